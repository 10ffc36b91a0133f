"""What the commands do, as functions: read, study, write."""
