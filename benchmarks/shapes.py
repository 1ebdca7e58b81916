"""Time unusual documents through the API on one core, at a size and at ten times it.

python benchmarks/shapes.py [--words N] [--model FOLDER]
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random

from speed import PARAGRAPH

import dist_kbp
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor

RANDOM = Random(0)


def names() -> Iterator[str]:
    while True:
        given, family = ("".join(RANDOM.choices("ba de ki lo mu na ri so ta ven".split(), k=n)) for n in (2, 3))
        yield f"{given} {family}".title()


def story(name: str) -> str:
    return PARAGRAPH.replace("Ona Brel", name).replace("Tam Ruiz", next(names()))


SHAPES: dict[str, Callable[[int], list[str]]] = {
    "tweets": lambda words: [f"congrats {name} on joining Basin Air!! #pilot" for name in islice(names(), words // 8)],
    "one book": lambda words: ["\n\n".join(map(story, islice(names(), words // 21)))],
    "a table of names": lambda words: ["\n".join(f"{name}\tpilot\tReno" for name in islice(names(), words // 4))],
    "one sentence": lambda words: [" and ".join(["she flew to the coast with her sister"] * (words // 9))],
    "names in a sentence": lambda words: [f"Her sons are {', '.join(islice(names(), words // 2))}."],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=5000)
    parser.add_argument("--model")
    options = parser.parse_args()
    Extractor(Choices.checked(options.model).load(1))([Document(id="", text=PARAGRAPH)])  # Loads the gazetteers.
    for label, make in SHAPES.items():
        taken = []
        for words in (options.words, 10 * options.words):
            with tempfile.TemporaryDirectory() as scratch:
                corpus = Path(scratch, "corpus.json")
                corpus.write_text(json.dumps([{"text": text} for text in make(words)]), encoding="utf-8")
                started = time.monotonic()
                dist_kbp.build(corpus, Path(scratch, "kb"), workers=1, model=options.model)
                taken.append(time.monotonic() - started)
        print(f"{label}: {taken[0]:.1f} s, and {taken[1]:.1f} s for ten times as much", flush=True)


if __name__ == "__main__":
    main()
