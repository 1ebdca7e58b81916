"""The knowledge base on disk, and the reducer that derives its tables."""
