"""Two usual recipes, each on one core: a tagger, and then a classifier once for each pair of names.

python benchmarks/recipes.py CORPUS.jsonl INDEX COUNT CHECKPOINT [SPACY_PYTHON]

The tagger is spaCy's if an interpreter with it is given, and else dslim/bert-base-NER. Neither finds titles or
pronouns, so they have fewer pairs to classify than a full system would. Nothing is resolved or stored.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations
from pathlib import Path

import torch

from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.annotate.words import Sentence, given_sentence, plain_sentence
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.registry import load_classifier
from dist_kbp.schema.slots import ACTORS

TYPES = {"PERSON": "PERSON", "PER": "PERSON", "ORG": "ORGANIZATION", "GPE": "CITY", "LOC": "LOCATION"}
TYPES |= {"DATE": "DATE", "CARDINAL": "NUMBER", "NORP": "NATIONALITY", "MISC": "NATIONALITY"}
Tagged = Iterator[tuple[Sentence, list[tuple[int, int, str]]]]


def by_spacy(python: str, share: list[str]) -> Tagged:
    command = [python, Path(__file__).with_name("spacy_annotate.py"), *share, "print"]
    for words, pos, ner, names in map(json.loads, subprocess.check_output(command).splitlines()):
        yield replace(given_sentence(words), pos=pos, ner=ner), names


def by_bert(path: str, index: str, count: str) -> Tagged:
    from transformers import pipeline

    with open(path, encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in islice(lines, int(index), None, int(count))]
    sentences = sorted((text[start:end] for text in texts for start, end in split_sentences(text)), key=len)
    tagger = pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="first")
    for text, names in zip(sentences, tagger(sentences, batch_size=16), strict=True):
        sentence = plain_sentence(text)
        yield sentence, [(*sentence.covering(name["start"], name["end"]), name["entity_group"]) for name in names]


def main() -> None:
    torch.set_num_threads(1)
    share, checkpoint, spacy = sys.argv[1:4], Path(sys.argv[4]), sys.argv[5:]
    instances = [
        Instance(sentence, tuple(one[:2]), tuple(other[:2]), TYPES[one[2]], TYPES[other[2]])
        for sentence, names in (by_spacy(spacy[0], share) if spacy else by_bert(*share))
        for one, other in permutations((name for name in names if name[2] in TYPES), 2)
        if TYPES[one[2]] in ACTORS
    ]
    load_classifier(checkpoint).predict(instances)


if __name__ == "__main__":
    main()
