"""Input files, how they divide into shards, and the documents in them."""
