"""Training pair classifiers."""
