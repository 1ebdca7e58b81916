"""Fitting a model's calibration on labelled passages that it has not learned from."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from dist_kbp.corpus.documents import Document
from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example
from dist_kbp.extract.extractor import Extractor, Row
from dist_kbp.models.calibration import Calibration, is_hedged, logit
from dist_kbp.models.predictor import Predictor
from dist_kbp.schema.slots import ACTORS, ALIAS_SLOTS

_FEWEST_FACTS, _BATCH = 200, 256
_SHRINKAGE = 4.0  # Draws each relation's offset toward zero, most where it has few facts.


def judged_facts(example: Example, statements: Sequence[Row], outputs: dict[str, str]) -> Iterator[tuple[Row, bool]]:
    """Each named fact's surest statement, and whether the labels have that fact."""
    keys = [
        entity if mention.type in ACTORS else example.text[mention.start : mention.end].casefold()
        for mention, entity in zip(example.mentions, example.entities, strict=True)
    ]
    true = {(keys[r.subject], r.output, keys[r.filler]) for r in example.relations}
    true |= {(filler, output, subject) for subject, output, filler in true if output in ALIAS_SLOTS}

    def labelled(row: Row, role: str) -> object:
        """A person or an organisation is judged by the name that it was resolved to."""
        name = row[f"{role}_referent"]
        start, end = (row[f"{role}_start"], row[f"{role}_end"]) if name is None else (name, name + 1)
        found = (key for m, key in zip(example.mentions, keys, strict=True) if m.start < end and start < m.end)
        return next(found, (row[role],))

    surest = {
        (labelled(row, "subject"), outputs[row["slot"]], labelled(row, "filler")): row
        for row in sorted(statements, key=lambda row: row["confidence"])
        if row["subject"] and row["filler"]
    }
    return ((row, fact in true) for fact, row in surest.items())


def calibrate(folder: Path, examples: Sequence[Example]) -> tuple[Calibration, int]:
    """Store the calibration in the model's folder. Also gives the number of facts that it rests on."""
    if any(example.judged is not None for example in examples):
        raise InputError('Calibration needs fully labelled passages, with "judged": "all".')
    predictor = Predictor.load(folder)
    config = predictor.config = replace(predictor.config, calibration_record={})
    extract, outputs = Extractor(predictor), {slot.name: slot.output for slot in config.slots}
    features, right = [], []
    for start in range(0, len(examples), _BATCH):
        batch = examples[start : start + _BATCH]
        rows = extract([Document(id=str(n), text=e.text) for n, e in enumerate(batch)])["statements"].to_pylist()
        for number, example in enumerate(batch):
            for row, is_right in judged_facts(example, [r for r in rows if r["doc_id"] == str(number)], outputs):
                ends = [
                    row[f"{role}_{end}"] - row["sentence_start"]
                    for role in ("subject", "filler")
                    for end in ("start", "end")
                ]
                own = [output == outputs[row["slot"]] for output in config.slots.outputs]
                features.append([logit(row["confidence"]), 1, is_hedged(row["sentence"], min(ends), max(ends)), *own])
                right.append(is_right)
    if len(right) < _FEWEST_FACTS:
        raise InputError(f"The model finds {len(right)} facts in these passages. Give enough for {_FEWEST_FACTS}.")

    x, y = np.array(features, float), np.array(right, float)
    weights, penalty = np.zeros(x.shape[1]), np.diag([0.1, 0.1, 1, *[_SHRINKAGE] * len(config.slots.outputs)])
    for _ in range(25):  # Newton's method.
        p = 1 / (1 + np.exp(-x @ weights))
        weights -= np.linalg.solve((x.T * p * (1 - p)) @ x + penalty, x.T @ (p - y) + penalty @ weights)
    slope, intercept, hedged, *offsets = weights.round(3).tolist()
    fitted = Calibration(
        slope=slope, intercept=intercept, hedged=hedged, outputs=dict(zip(config.slots.outputs, offsets, strict=True))
    )
    replace(config, calibration_record=asdict(fitted)).save(folder)
    return fitted, len(right)
