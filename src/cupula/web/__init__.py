"""The web app: a thin front over the library."""
