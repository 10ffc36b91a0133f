"""Tables in, typed columns out."""
