"""External validation: any model, on a cohort that it was not fitted to."""
