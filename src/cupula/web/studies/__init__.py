"""Studies in the browser: the pages, and the child processes that do the work."""
