"""Fitting a model's calibration on labelled passages that it has not learned from."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from dist_kbp.corpus.documents import Document
from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example
from dist_kbp.extract.extractor import Extractor, Row
from dist_kbp.extract.reader import Reader
from dist_kbp.models.calibration import Calibration
from dist_kbp.models.predictor import Predictor
from dist_kbp.schema.slots import ACTORS, ALIAS_SLOTS, Slots

_FEWEST_FACTS = 200
_SHRINKAGE = 4.0  # Draws each relation's offset toward zero, most where it has few facts.


def judged_facts(example: Example, statements: Sequence[Row], slots: Slots) -> Iterator[tuple[Row, bool]]:
    """Each named fact's surest statement, and whether the labels have that fact."""
    keys = [
        entity if mention.type in ACTORS else example.text[mention.start : mention.end].casefold()
        for mention, entity in zip(example.mentions, example.entities, strict=True)
    ]
    true: set[tuple[object, str, object]] = {(keys[r.subject], r.output, keys[r.filler]) for r in example.relations}
    true |= {(filler, output, subject) for subject, output, filler in true if output in ALIAS_SLOTS}

    def labelled(row: Row, role: str) -> object:
        """A person or an organisation is judged by the name that it was resolved to."""
        name = row[f"{role}_referent"]
        start, end = (row[f"{role}_start"], row[f"{role}_end"]) if name is None else (name, name + 1)
        found = (key for m, key in zip(example.mentions, keys, strict=True) if m.start < end and start < m.end)
        return next(found, (row[role],))

    surest = {
        (labelled(row, "subject"), slots[row["slot"]].output, labelled(row, "filler")): row
        for row in sorted(statements, key=lambda row: row["confidence"])
        if row["subject"] and row["filler"]
    }
    return ((row, fact in true) for fact, row in surest.items())


def fit(cues: Sequence[dict[str, float]], right: Sequence[bool], slots: Slots) -> Calibration:
    names = sorted({name for own in cues for name in own})
    x, y = np.array([[own.get(name, 0) for name in names] for own in cues], float), np.array(right, float)
    weights, penalty = np.zeros(len(names)), np.diag([_SHRINKAGE if name in slots.outputs else 1 for name in names])
    for _ in range(25):  # Newton's method.
        p = 1 / (1 + np.exp(-x @ weights))
        weights -= np.linalg.solve((x.T * p * (1 - p)) @ x + penalty, x.T @ (p - y) + penalty @ weights)
    return Calibration(weights=dict(zip(names, weights.round(3).tolist(), strict=True)))


def calibrate(folder: Path, examples: Sequence[Example]) -> int:
    """Store the calibration in the model's folder. Gives the number of facts that it rests on."""
    if any(example.judged is not None for example in examples):
        raise InputError('Calibration needs fully labelled passages, with "judged": "all".')
    predictor = Predictor.load(folder)
    predictor.watchers.clear()  # The passages say nothing of learned slots.
    config = predictor.config = replace(predictor.config, calibration_record={})
    extract = Extractor(Reader.of(predictor))
    facts = [
        fact
        for example in examples
        for fact in judged_facts(
            example, extract.rows([Document(id="", text=example.text)])["statements"], config.slots
        )
    ]
    if len(facts) < _FEWEST_FACTS:
        raise InputError(f"The model finds {len(facts)} facts in these passages. Give enough for {_FEWEST_FACTS}.")
    fitted = fit([row["cues"] for row, _ in facts], [is_right for _, is_right in facts], config.slots)
    replace(config, calibration_record=asdict(fitted)).save(folder)
    return len(facts)
