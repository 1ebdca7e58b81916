"""The peer: spaCy's small English pipeline, annotating its share of a corpus and storing nothing.

python spacy_annotate.py CORPUS.jsonl INDEX COUNT
"""

import json
import sys
from itertools import islice

import spacy

path, index, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with open(path, encoding="utf-8") as lines:
    texts = (json.loads(line)["text"] for line in islice(lines, index, None, count))
    for _ in spacy.load("en_core_web_sm").pipe(texts, batch_size=16):
        pass
