"""Pair classifiers: models that are given two mentions in a sentence, and say which relations hold between them."""
