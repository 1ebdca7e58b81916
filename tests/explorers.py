"""A small knowledge base for the explorer's tests, from the real model, with markup wherever a document can put it."""

import json
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import dist_kbp
from tests.corpora import NEWS

MARKUP = "\"'><img src=x onerror=alert(1)><script>alert(1)</script>"
_GIVEN, _FAMILY = ("Anna", "Boris", "Clara", "Denis", "Elena", "Hugo"), ("Valdrin", "Korsby", "Meltzoff", "Pellam")
_DOCUMENTS = [
    *NEWS,
    {"id": f"a/b?c#{MARKUP}", "title": MARKUP, "text": f"😀 {MARKUP}\n\nTam Ruiz was born in Lima, as <b>he</b> says."},
    {"text": "Jonas Drumm was born in New York, N.Y. He died in Albany, New York."},
    {"id": "other", "text": "Tam Ruiz is a dentist."},
    {"id": "twice", "text": "Edith Marlow, who says that Edith Marlow is a pen name, was born in Zürich."},
    {"id": "long", "text": "A note." + " " * 45_000 + "\n\nIlze Brel was born in Riga."},
    {"id": MARKUP, "text": ""},
    *({"text": f"{given} {family} works for Orrow Rail."} for given in _GIVEN for family in _FAMILY),
]


@cache
def _built():
    corpus = Path((scratch := TemporaryDirectory()).name, "corpus.jsonl")
    corpus.write_text("\n".join(map(json.dumps, _DOCUMENTS)))
    dist_kbp.build(corpus, corpus.with_name("kb"), workers=1)
    return scratch


def new_kb(folder):
    return shutil.copytree(Path(_built().name, "kb"), folder / "kb")
