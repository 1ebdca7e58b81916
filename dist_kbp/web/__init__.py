"""The explorer: a web application over the query layer. docs/explorer.md describes it."""
