"""A new slot from a few examples, by bootstrapping from a corpus and a teacher."""

JUDGE, FINDER = "cross-encoder/nli-deberta-v3-base", "distilbert/distilbert-base-cased-distilled-squad"
QUESTIONS, MOST_QUESTIONS = 600, 5000
