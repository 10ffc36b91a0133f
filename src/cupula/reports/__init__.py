"""Views of results, as HTML and figures."""
