"""What a statement's confidence is calibrated on: its probabilities, its wording, and its rivals in the sentence."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from dist_kbp.annotate.sentences import Span
from dist_kbp.extract.arguments import Argument
from dist_kbp.models.calibration import logit
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import Slot

_HEDGE = re.compile(rf"(?i)\b(?:{'|'.join(definitions('words')['hedges'])})\b|n['’]t\b")
_HEDGE_REACH, _WIDEST_LEAD = 60, 3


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


def _leads(candidates: Sequence[Candidate], contests: Sequence[Hashable]) -> Iterator[float]:
    """By how much each trails the best in its contest."""
    best: defaultdict[Hashable, float] = defaultdict(float)
    for candidate, contest in zip(candidates, contests, strict=True):
        best[contest] = max(best[contest], candidate.relation)
    return (
        min(logit(best[own]) - logit(c.relation), _WIDEST_LEAD) for c, own in zip(candidates, contests, strict=True)
    )


def cues_of(text: str, candidates: Sequence[Candidate]) -> Iterator[dict[str, float]]:
    """The model scores each pair alone, so it may give one age or birthplace to two people, or two to one."""
    for_filler = _leads(candidates, [(c.sentence, c.slot.output, c.filler.spans) for c in candidates])
    for_subject = _leads(candidates, [(c.sentence, c.slot.name, c.subject.spans) for c in candidates])
    for own, other_subject, other_filler in zip(candidates, for_filler, for_subject, strict=True):
        gap, start, end = min(
            (max(one[0] - other[1], other[0] - one[1]), min(one[0], other[0]), max(one[1], other[1]))
            for one in own.subject.spans
            for other in own.filler.spans
        )
        hedges = _HEDGE.finditer(text, max(start - _HEDGE_REACH, own.sentence[0]), end)
        is_omitted = start < own.sentence[0]
        yield {
            "constant": 1,
            own.slot.output: 1,
            "product": logit(own.product),
            "relation": logit(own.relation),
            "hedged": any(hedge[0] != "May" for hedge in hedges),
            "omitted": is_omitted,
            "distance": 0 if is_omitted else math.log1p(max(gap, 0) / 10),
            "other_subject": other_subject,
            "other_filler": other_filler * own.slot.single_valued,
        }
