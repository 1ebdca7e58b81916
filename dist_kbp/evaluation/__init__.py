"""Labelled passages, and how a model scores on them."""
