"""A knowledge base on Elasticsearch or OpenSearch: publishing it, and reading it from there."""
