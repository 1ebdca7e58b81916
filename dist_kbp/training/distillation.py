"""Training data from a teacher: passages of a corpus, labelled with its probabilities."""

import heapq
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import fsspec
from tqdm import tqdm

from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.corpus.documents import Document
from dist_kbp.corpus.inputs import read_documents
from dist_kbp.evaluation.examples import Example, read_examples
from dist_kbp.ids import digest
from dist_kbp.models.predictor import Predictor
from dist_kbp.training.completion import complete

_PASSAGE_CHARACTERS, _BATCH = 720, 64
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+ [A-Z]|\b(?:[Hh]is|[Hh]er?|[Ss]he)\b")


def _passages(document: Document) -> Iterator[tuple[float, str, str]]:
    """Runs of sentences, each with a random key that tends to be low near the top and where names are many."""
    start, number = None, 0
    sentences = split_sentences(document.text)
    for low, high in sentences:
        start = low if start is None else start
        if high - start >= _PASSAGE_CHARACTERS or high == sentences[-1][1]:
            text, name = document.text[start:high], f"{document.id}:{start}"
            weight = min(len(_NAME.findall(text)) + 0.3, 6) / (1 + number)
            if len(text) < 4 * _PASSAGE_CHARACTERS:
                yield int(digest(name), 16) / weight, name, text
            start, number = None, number + 1


def sample_passages(inputs: Sequence[str], words: int, excluded: frozenset[str]) -> list[Example]:
    """About `words` words, always the same ones, in memory that does not grow with the corpus."""
    documents = (document for document in read_documents(inputs) if document.id not in excluded)
    examples = []
    for _, name, text in heapq.nsmallest(words // 40 + 1, (p for document in documents for p in _passages(document))):
        if words <= 0:
            break
        examples.append(
            Example(
                id=name, text=text, sentences=split_sentences(text), mentions=[], entities=[], relations=[], judged=[]
            )
        )
        words -= len(text.split())
    return examples


def label_corpus(model: Path, inputs: Sequence[str], out: str, words: int, excluded: frozenset[str]) -> int:
    return _write(Predictor.load(model), sample_passages(inputs, words, excluded), out)


def label_files(model: Path, files: Iterable[str], out: str) -> int:
    teacher = Predictor.load(model)
    return _write(teacher, [example for file in files for example in read_examples(file, teacher.config.slots)], out)


def _write(teacher: Predictor, examples: Sequence[Example], out: str) -> int:
    with fsspec.open(out, "wt", compression="infer", encoding="utf-8") as file:
        for start in tqdm(range(0, len(examples), _BATCH), desc="Labelling", unit="batch", disable=None):
            batch = examples[start : start + _BATCH]
            partial = complete(teacher, [example for example in batch if example.judged is not None])
            for example in [*partial, *(example for example in batch if example.judged is None)]:
                file.write(json.dumps(example.record(teacher.config.slots), ensure_ascii=False) + "\n")
    return len(examples)
