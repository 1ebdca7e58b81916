"""TACRED's scorer, with figures for each label, a bootstrap interval and the worst errors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

_DIRECTION = re.compile(r"\(e[12],\s*e[12]\)$")
_RESAMPLES = 1000


class Outcome(NamedTuple):
    """A label of a pair that is true, or asserted, or both."""

    source: str
    label: str
    is_true: bool
    is_asserted: bool
    probability: float
    sentence: str
    """Only of an error."""


def figures(outcomes: Iterable[Outcome]) -> dict[str, float]:
    """Micro-averaged. With nothing asserted, precision is 1."""
    right = asserted = true = 0
    for outcome in outcomes:
        right += outcome.is_true and outcome.is_asserted
        asserted += outcome.is_asserted
        true += outcome.is_true
    return {
        "precision": right / asserted if asserted else 1.0,
        "recall": right / max(true, 1),
        "f1": 2 * right / max(asserted + true, 1),
    }


def macro_f1(outcomes: Sequence[Outcome]) -> float:
    """SemEval's official score: the mean over relations, whose two directions are pooled but must be right."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[_DIRECTION.sub("", outcome.label)].append(outcome)
    scores = [figures(own)["f1"] for own in groups.values() if any(outcome.is_true for outcome in own)]
    return sum(scores) / max(len(scores), 1)


def interval(outcomes: Sequence[Outcome], sources: Iterable[str]) -> list[float]:
    """The middle 95% of F1 when whole records are drawn again, since the pairs of a passage err together."""
    rows = {source: row for row, source in enumerate(dict.fromkeys(sources))}
    counts, random = np.zeros((len(rows), 2)), np.random.default_rng(0)
    for outcome in outcomes:
        counts[rows[outcome.source]] += outcome.is_true and outcome.is_asserted, outcome.is_true + outcome.is_asserted
    kinds, often = np.unique(counts, axis=0, return_counts=True)
    right, both = (random.multinomial(len(rows), often / len(rows), _RESAMPLES) @ kinds).T
    return list(map(float, np.quantile(2 * right / np.maximum(both, 1), [0.025, 0.975])))


def report(outcomes: Sequence[Outcome], sources: Iterable[str], most_errors: int) -> dict[str, Any]:
    """What `evaluate --json` prints. The worst errors are the surest wrong assertions and the surest misses."""
    by_label = defaultdict(list)
    for outcome in outcomes:
        by_label[outcome.label].append(outcome)
    wrong = sorted((own for own in outcomes if not own.is_true), key=lambda own: -own.probability)
    missed = sorted((own for own in outcomes if not own.is_asserted), key=lambda own: own.probability)
    return figures(outcomes) | {
        "f1_interval": interval(outcomes, sources),
        "macro_f1": macro_f1(outcomes),
        "slots": {
            label: figures(own) | {"true": sum(o.is_true for o in own), "asserted": sum(o.is_asserted for o in own)}
            for label, own in sorted(by_label.items())
        },
        "errors": [
            {"kind": kind, "id": o.source, "label": o.label, "probability": o.probability, "sentence": o.sentence}
            for kind, errors in (("wrong", wrong), ("missed", missed))
            for o in errors[:most_errors]
        ],
    }
