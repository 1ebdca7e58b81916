"""The peer: spaCy's small English pipeline, annotating its share of a corpus.

python spacy_annotate.py CORPUS.jsonl INDEX COUNT [print]

It stores nothing. With `print` it writes each sentence's words, tags and names as a line of JSON.
"""

import json
import sys
from itertools import islice

import spacy

path, index, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with open(path, encoding="utf-8") as lines:
    texts = (json.loads(line)["text"] for line in islice(lines, index, None, count))
    for document in spacy.load("en_core_web_sm").pipe(texts, batch_size=16):
        for sentence in document.sents if sys.argv[4:] else ():
            columns = zip(*((word.text, word.tag_, word.ent_type_ or "O") for word in sentence), strict=True)
            names = [(name.start - sentence.start, name.end - sentence.start, name.label_) for name in sentence.ents]
            print(json.dumps([*columns, names]))
