"""Small labelled files in TACRED's format."""

import json
from itertools import product

NAMES = ["Ona Brel", "Tam Ruiz", "Kit Amsel", "Sela Munt"]
# The words between a person and a filler, the filler with its type, and the label.
FRAMES = [
    ("was born in", "Riga", "CITY", "per:city_of_birth"),
    ("flew to", "Riga", "CITY", "no_relation"),
    ("married", "Ivo", "PERSON", "per:spouse"),
    ("met", "Ivo", "PERSON", "no_relation"),
    ("is a", "pilot", "TITLE", "per:title"),
    ("hired a", "pilot", "TITLE", "no_relation"),
]


def record(name, between, filler, kind, label):
    words = [*name.split(), *between.split(), filler, "."]
    verb, last = 3 + between.startswith("was"), len(words) - 2
    return {
        "id": f"{name} {between}",
        "relation": label,
        "token": words,
        "subj_start": 0,
        "subj_end": 1,
        "obj_start": last,
        "obj_end": last,
        "subj_type": "PERSON",
        "obj_type": kind,
        "stanford_pos": ["NNP", "NNP", *["VBD"] * (last - 2), "NN", "."],
        "stanford_ner": ["PERSON", "PERSON", *["O"] * last],
        "stanford_head": [2, *(0 if at == verb else verb for at in range(2, len(words) + 1))],
        "stanford_deprel": ["compound", "nsubj", *["dep"] * (last - 2), "dobj", "punct"],
    }


TACRED = [record(name, *frame) for name, frame in product(NAMES, FRAMES)]


def write_json(path, records):
    path.write_text(json.dumps(records, indent=1), encoding="utf-8")
    return str(path)
