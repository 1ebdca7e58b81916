"""A folder's narrow columns kept in memory, for a process that stays. Nothing is written to the knowledge base."""
