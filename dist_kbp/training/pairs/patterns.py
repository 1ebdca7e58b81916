"""Weighing the written patterns against labelled pairs, and finding more in them."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace

from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import Labelled
from dist_kbp.models.pairs.config import PairConfig, with_settings
from dist_kbp.models.pairs.patterns import Patterns, Rules, written_key, written_patterns
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.pairs.lesson import Lesson

# A written pattern starts as if it had been right 3 times in 3. Every pattern starts with one more error.
_WRITTEN_CREDIT = 3


@dataclass(frozen=True, kw_only=True)
class PatternSettings:
    mine: bool = True
    """Add the literal sequences of words, and the paths, that predict a label in training."""
    precision: float = 0.75
    """A pattern is kept if training shows it to be this precise."""

    def __post_init__(self) -> None:
        if not 0.5 < self.precision <= 1:
            raise InputError("The setting precision must be above 0.5 and at most 1.")


def fit_patterns(lesson: Lesson) -> Patterns:
    return _weighed(lesson.config, lesson.train, with_settings(PatternSettings(), lesson.options.settings))


def unweighed_patterns() -> Patterns:
    """The written patterns for all slots, with no training."""
    slots = default_slots()
    config = PairConfig(
        architecture="patterns",
        labels=[slot.name for slot in slots],
        exclusive=False,
        typed=True,
        columns=["heads", "deprels"],
        slot_records=slots.records(),
    )
    return _weighed(config, [], PatternSettings(mine=False))


def _weighed(config: PairConfig, pairs: list[Labelled], settings: PatternSettings) -> Patterns:
    patterns = Patterns(replace(config, settings=asdict(settings)), written_patterns(), {})
    seen, right = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for rank, (_, output, _) in enumerate(patterns.written["listed"]):
        for slot in config.slots:
            for filler in slot.fillers if slot.output == output and slot.name in config.labels else ():
                key = written_key(rank, slot.subject, filler)
                seen[key] = right[key][slot.name] = _WRITTEN_CREDIT
    for pair in pairs:
        for key in patterns.keys(pair.instance):
            if settings.mine or key.startswith("written "):
                seen[key] += 1
                right[key].update(pair.labels)
    precisions = {key: {label: count / (seen[key] + 1) for label, count in own.items()} for key, own in right.items()}
    kept: Rules = {
        key: {label: round(p, 3) for label, p in sorted(own.items()) if p >= settings.precision}
        for key, own in sorted(precisions.items())
    }
    patterns.rules = {key: own for key, own in kept.items() if own}
    return patterns
