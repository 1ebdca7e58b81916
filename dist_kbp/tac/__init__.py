"""The files of TAC KBP: responses, the Cold Start knowledge base, and scoring."""
