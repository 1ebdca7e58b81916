"""A knowledge base a page at a time, for the explorer: no call's work follows the size of a hub's evidence."""
