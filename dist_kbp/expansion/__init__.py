"""Answering a file of queries in bulk, into a folder that a later run goes on from."""
