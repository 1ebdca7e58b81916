"""A reader for each file format. Those that need an optional library import it when they run."""
