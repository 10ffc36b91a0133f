"""Learners: a dataset in, a predictor out."""
