"""The resampling engine and the metrics."""
