"""Token and dependency patterns: those of `schemas/patterns.toml`, and literal ones found in training data."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.syntax import lowered, path_steps
from dist_kbp.models.pieces import Floats
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import TYPES, default_slots
from dist_kbp.storage import Folder

PATTERNS_FILE = "patterns.json"
_AROUND, _FARTHEST, _LONGEST_LITERAL = 6, 24, 6
Rules = dict[str, dict[str, float]]
"""For each key that `Patterns.keys` may give, the probability of the labels that it means."""


def written_patterns() -> dict[str, Any]:
    """`doubt`, and a list of [kind, output, regular expression] with the names of word classes spelled out."""
    source = definitions("patterns")

    def expanded(pattern: str) -> str:
        return re.sub(r"\{([a-z_]+)\}", lambda name: f"(?:{expanded(source['classes'][name[1]])})", pattern)

    kinds = ("tokens", "paths")
    listed = [[kind, output, expanded(one)] for kind in kinds for output, own in source[kind].items() for one in own]
    return {"doubt": expanded("{doubt}"), "listed": listed}


def written_key(rank: int, subject_type: str | None, filler_type: str | None) -> str:
    return f"written {rank} {subject_type} {filler_type}"


class Patterns:
    def __init__(self, config: PairConfig, written: dict[str, Any], rules: Rules) -> None:
        self.config, self.written, self.rules = config, written, rules
        self._doubt = re.compile(f" {written['doubt']} ")
        self._compiled = [re.compile(f" (?:{own}) " if kind == "tokens" else own) for kind, _, own in written["listed"]]
        self._ranks = cache(self._fitting)

    def _fitting(self, subject_type: str | None, filler_type: str | None) -> list[int]:
        """The written patterns that these types leave possible."""
        slots, types = default_slots(), (subject_type or "", filler_type or "")
        is_open = not set(types) <= set(TYPES)
        outputs = (output for _, output, _ in self.written["listed"])
        return [n for n, own in enumerate(outputs) if is_open or slots.for_types(own, *types)]

    def keys(self, instance: Instance) -> Iterator[str]:
        """The written patterns that match, and the pair's own words between and path, as literal patterns."""
        instance = instance if self.config.typed else instance.untyped()
        start, end = instance.between
        words = lowered(instance.sentence.words)
        types, is_forward = (instance.subject_type, instance.filler_type), instance.subject < instance.filler
        path = " ".join(path_steps(instance, words) or ())
        if end - start <= _LONGEST_LITERAL:
            yield f"{types[0]} {'<' if is_forward else '>'} {types[1]} {' '.join(words[start:end])}"
        if path:
            yield f"{types[0]} {types[1]} path {path}"
        if end - start > _FARTHEST:
            return
        first, last = min(instance.subject[0], instance.filler[0]), max(instance.subject[1], instance.filler[1])
        before, after = words[max(first - _AROUND, 0) : first], words[last : last + _AROUND]
        if self._doubt.search(f" {' '.join(before[-3:] + words[start:end])} "):
            return
        # Where labels are not slots, the first mention need not be a slot's subject, so the pair is also turned.
        for is_turned in (False,) if self.config.outputs else (False, True):
            one, other = "SO" if is_forward != is_turned else "OS"
            text = f" {' '.join([*before, one, *words[start:end], other, *after])} "
            if is_turned:
                path = " ".join(path_steps(Instance(instance.sentence, instance.filler, instance.subject), words) or ())
            for rank in self._ranks(*(types[::-1] if is_turned else types)):
                pattern = self._compiled[rank]
                if pattern.search(text) if self.written["listed"][rank][0] == "tokens" else pattern.fullmatch(path):
                    yield written_key(rank, *types) + " turned" * is_turned

    def predict(self, instances: Sequence[Instance]) -> Floats:
        """A label has the precision of its best pattern."""
        columns = {label: column for column, label in enumerate(self.config.labels)}
        probabilities = np.zeros((len(instances), len(columns)), np.float32)
        for row, instance in zip(probabilities, instances, strict=True):
            found = [(p, label) for key in self.keys(instance) for label, p in self.rules.get(key, {}).items()]
            for probability, label in sorted(found)[-1 if self.config.exclusive else 0 :]:
                row[columns[label]] = probability
        return probabilities

    def save(self, folder: Path) -> None:
        Folder(folder).write_json(PATTERNS_FILE, {"written": self.written, "rules": self.rules})

    @classmethod
    def load(cls, folder: Path, config: PairConfig) -> Self:
        return cls(config, **json.loads((folder / PATTERNS_FILE).read_bytes()))
