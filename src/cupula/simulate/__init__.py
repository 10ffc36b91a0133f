"""Made-up patients, for examples and timing. Never evidence of accuracy."""
