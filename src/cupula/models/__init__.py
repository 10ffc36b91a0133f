"""The model file: its schema, its kinds, and how each predicts with numpy alone."""
