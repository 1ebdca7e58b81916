"""What a statement's confidence is calibrated on: its probabilities, its reach, and its rivals in the sentence."""

import math
from collections.abc import Hashable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from dist_kbp.annotate.sentences import Span
from dist_kbp.extract.arguments import Argument
from dist_kbp.models.calibration import logit
from dist_kbp.schema.slots import Slot

_WIDEST_LEAD = 3


class Candidate(NamedTuple):
    sentence: Span
    slot: Slot
    subject: Argument
    filler: Argument
    relation: float
    """The probability of the relation alone."""
    product: float
    """With those of the two mentions, and of their links to a name."""
    former: bool


def _leads(logits: Sequence[float], contests: Sequence[Hashable]) -> list[float]:
    """By how much each trails the best in its contest."""
    entries = list(zip(contests, logits, strict=True))
    best = dict(sorted(entries, key=itemgetter(1)))
    return [min(best[contest] - own, _WIDEST_LEAD) for contest, own in entries]


def cues_of(candidates: Sequence[Candidate]) -> Iterator[dict[str, float]]:
    """The model scores each pair alone, so it may give one age or birthplace to two people, or two to one."""
    logits = [logit(own.relation) for own in candidates]
    for_filler = _leads(logits, [(c.sentence, c.slot.output, c.filler.spans) for c in candidates])
    for_subject = _leads(logits, [(c.sentence, c.slot.name, c.subject.spans) for c in candidates])
    for own, other_subject, other_filler in zip(candidates, for_filler, for_subject, strict=True):
        gap = min(max(a[0] - b[1], b[0] - a[1]) for a in own.subject.spans for b in own.filler.spans)
        is_omitted = min(own.subject.spans + own.filler.spans)[0] < own.sentence[0]
        yield {
            "constant": 1,
            own.slot.output: 1,
            "product": logit(own.product),
            "omitted": is_omitted,
            "distance": 0 if is_omitted else math.log1p(max(gap, 0) / 10),
            "other_subject": other_subject,
            "other_filler": other_filler * own.slot.single_valued,
        }
