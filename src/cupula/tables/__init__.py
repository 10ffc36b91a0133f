"""Files in, cells of text out, and back. Nothing here knows what a column means."""
