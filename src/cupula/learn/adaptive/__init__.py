"""Learning a Bayes model that asks each patient only a few questions."""
