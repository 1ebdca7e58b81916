"""Training the SVMs: every feature set at every cost, of which the best on the development pairs is kept."""

import logging
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.metrics import precision_recall_curve
from sklearn.svm import LinearSVC

from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import Labelled
from dist_kbp.models.pairs.config import PairConfig, with_settings
from dist_kbp.models.pairs.svm import Svm, Types
from dist_kbp.models.pairs.svm_features import FEATURE_SETS, PAPERS_SETS, features_of, matrix_of, vocabulary_of
from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.training.pairs.lesson import Lesson

COSTS = (0.01, 1.0, 10.0, 20.0, 50.0, 100.0, 200.0)
_PAPERS_COST = 10
_FEWEST_TO_TUNE, _LOWEST, _HIGHEST = 10, -0.3, 1.0
"""Distant data has few of the negatives that real text has, so it cannot vouch for a threshold far below 0."""
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SvmSettings:
    features: str = "best"
    cost: float = 0.0
    """0 tries each of `COSTS`."""
    thresholds: bool = True
    """Whether each slot has its own."""


class _Task(NamedTuple):
    """The pairs that one machine sees, and which of them are positive."""

    rows: Ints
    truth: NDArray[np.bool_]


class _Trial(NamedTuple):
    f1: float
    features: str
    cost: float
    vocabulary: dict[str, int]
    weights: Floats
    biases: Floats
    margins: Floats


def fit(lesson: Lesson) -> Svm:
    paper = lesson.options.recipe == "paper"
    settings = with_settings(SvmSettings(thresholds=not paper), lesson.options.settings)
    if settings.features not in ("best", *FEATURE_SETS) or not 0 <= settings.cost < 1e9:
        raise InputError(f"The features are best, {', '.join(FEATURE_SETS)}, and the cost is 0 or more.")
    sets = [settings.features] if settings.features != "best" else PAPERS_SETS if paper else FEATURE_SETS
    machine_of, types = _labels(lesson.config, lesson.train)
    names = sorted(set(machine_of.values()))
    takes = {name: {own for label in machine_of if machine_of[label] == name for own in types[label]} for name in names}
    train = [_task(lesson.train, name, machine_of, takes[name], paper) for name in names]
    dev = [_task(lesson.dev, name, machine_of, takes[name], paper) for name in names]
    if all(task.truth.all() for task in train):
        remedy = "Add pairs that are labelled no_relation, or with another slot of the same subject."
        raise InputError(f"An SVM needs negative examples, and there are none. {remedy}")

    costs = [settings.cost] if settings.cost else COSTS
    best = max((_best_cost(lesson, name, costs, train, dev) for name in sets), key=lambda trial: trial.f1)
    thresholds = [
        _threshold(best.margins[task.rows, at], task.truth) * settings.thresholds for at, task in enumerate(dev)
    ]
    log.info("Chose the features %s with C = %g.", best.features, best.cost)
    is_tagged = "pos" in lesson.config.columns and best.features in ("mintz", "both")
    config = replace(
        lesson.config,
        labels=list(machine_of),
        exclusive=False,
        columns=["pos"] * is_tagged,
        needs_parse=is_tagged,  # No conjunction would match without its tags.
        settings={"features": best.features, "cost": best.cost, "paper": paper}
        | {"thresholds": {name: round(own, 3) for name, own in zip(names, thresholds, strict=True)}},
    )
    used = np.count_nonzero(best.weights, axis=1) > 0
    return Svm(
        config=config,
        vocabulary=vocabulary_of([compress(best.vocabulary, used)]),
        machines=[names.index(name) for name in machine_of.values()],
        types=[sorted(types[label], key=str) for label in machine_of],
        weights=best.weights[used],
        biases=best.biases - np.array(thresholds, np.float32),
    )


def _types(pair: Labelled) -> Types:
    return pair.instance.subject_type, pair.instance.filler_type


def _labels(config: PairConfig, pairs: Sequence[Labelled]) -> tuple[dict[str, str], defaultdict[str, set[Types]]]:
    """Each label's machine and types. As in the paper, one machine finds a place, and its type picks the slot."""
    machine_of = {label: label for label in config.labels}
    types: defaultdict[str, set[Types]] = defaultdict(set)
    for pair in pairs:
        for label in pair.labels:
            types[label].add(_types(pair) if config.typed else (None, None))
    outputs = {config.outputs[label] for label in config.labels if label in config.slots and config.typed}
    for slot in (slot for slot in config.slots if slot.output in outputs):
        machine_of[slot.name] = slot.output
        seen = () if slot.relation else types[slot.name]
        types[slot.name] = {*seen, *((slot.subject, filler) for filler in slot.fillers)}
    return machine_of, types


def _task(pairs: Sequence[Labelled], name: str, machine_of: dict[str, str], takes: set[Types], paper: bool) -> _Task:
    """The paper's negatives are the other slots of the same kind of subject. Ours have the filler's type too."""
    labels = {label for label, machine in machine_of.items() if machine == name}
    subjects = {subject for subject, _ in takes}
    rows = [
        row
        for row, pair in enumerate(pairs)
        if (pair.instance.subject_type in subjects or None in subjects)
        and (pair.asked is None or name in pair.asked or not labels.isdisjoint(pair.asked))
    ]
    near = [row for row in rows if _types(pairs[row]) in takes]
    if not paper and any(labels.isdisjoint(pairs[row].labels) for row in near):
        rows = near
    return _Task(np.array(rows, np.int64), np.array([not labels.isdisjoint(pairs[row].labels) for row in rows], bool))


def _best_cost(lesson: Lesson, name: str, costs: Sequence[float], train: list[_Task], dev: list[_Task]) -> _Trial:
    def features(pairs: Sequence[Labelled]) -> list[list[str]]:
        instances = (own.instance if lesson.config.typed else own.instance.untyped() for own in pairs)
        return list(map(list, features_of(instances, name)))

    vocabulary = vocabulary_of(rows := features(lesson.train))
    known, unseen = matrix_of(rows, vocabulary), matrix_of(features(lesson.dev), vocabulary)
    used = [np.unique(known[task.rows].indices) for task in train]
    matrices = [known[task.rows][:, columns] for task, columns in zip(train, used, strict=True)]
    truth = np.concatenate([task.truth for task in dev])

    def trial(cost: float) -> _Trial:
        weights, biases = np.zeros((len(vocabulary), len(train)), np.float32), np.zeros(len(train), np.float32)
        for at, task in enumerate(train):
            weights[used[at], at], biases[at] = _machine(matrices[at], task.truth, cost, lesson.options.seed)
        margins = unseen @ weights + biases
        said = np.concatenate([margins[task.rows, at] >= 0 for at, task in enumerate(dev)])
        f1 = 2 * (said & truth).sum() / max(said.sum() + truth.sum(), 1)
        log.info("%-5s  C = %-4g  dev F1 %.3f", name, cost, f1)
        return _Trial(f1, name, cost, vocabulary, weights, biases, margins)

    # Little data gives ties, which go to the C nearest the paper's choice.
    return max(map(trial, costs), key=lambda own: (own.f1, -abs(math.log(own.cost / _PAPERS_COST))))


def _machine(matrix: csr_array, truth: NDArray[np.bool_], cost: float, seed: int) -> tuple[Floats, float]:
    """Weights and a bias. One that has seen no negative, or no positive, asserts nothing."""
    if truth.all() or not truth.any():
        return np.zeros(matrix.shape[1], np.float32), -10.0
    # The paper's SVM-perf has C for the mean loss in per cent, where liblinear has it for the sum.
    machine = LinearSVC(C=100 * cost / len(truth), loss="hinge", max_iter=100, tol=0.1, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # The highest costs stop short of convergence.
        machine.fit(matrix, truth)
    return machine.coef_[0], float(machine.intercept_[0])


def _threshold(margins: Floats, truth: NDArray[np.bool_]) -> float:
    """The margin with the best F1, or 0 if too few pairs show it."""
    if min(truth.sum(), (~truth).sum()) < _FEWEST_TO_TUNE:
        return 0.0
    precision, recall, cuts = precision_recall_curve(truth, margins)
    best = int(np.argmax((precision * recall / np.maximum(precision + recall, 1e-9))[:-1]))
    return float(np.clip((cuts[best] + cuts[max(best - 1, 0)]) / 2, _LOWEST, _HIGHEST))
