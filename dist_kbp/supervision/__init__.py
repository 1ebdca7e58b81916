"""Training data from facts that are known already, with no labelled text."""
