"""Reading a knowledge base: one- and two-hop queries, and exports."""
