"""One cohort: a module per study, reading like its paper's Methods."""
