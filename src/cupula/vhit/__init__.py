"""Video head impulse tests: a reader per format gives a `Recording`, measured into a `Test`."""
