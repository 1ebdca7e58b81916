"""Which matches to believe, and which other pairs to take as negatives.

For each output, a logistic regression learns to tell matched pairs from unmatched ones. It scores only subjects that
it has not seen, so that it cannot believe a match for having learned it.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

from dist_kbp.annotate.words import plain_sentence
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.svm_features import features_of
from dist_kbp.models.pieces import Ints
from dist_kbp.models.predictor import Passage
from dist_kbp.supervision.fields import takes
from dist_kbp.supervision.snippets import Pair, Snippet

Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]
_FOLDS, _FEWEST_TO_JUDGE = 3, 20
_DISAGREES, _ASSERTS = 0.1, 0.5
_NEGATIVES_EACH, _NEGATIVES_MORE = 3, 100


class _Cuts(NamedTuple):
    """Scores, as shares of the mean score of each fact's best sentence."""

    best: float
    """A fact's best sentence is a positive from here..."""
    other: float
    """...and its others from here."""
    false: float
    """A match below this is a negative."""
    missing: float
    """An unmatched pair from here is no negative."""


# A relative, a place or a year often stands beside a subject by chance, and the seeds have most of the true ones.
_STRICT = _Cuts(best=0.6, other=0.8, false=0.5, missing=0.7)
# A post or an employer seldom does, and the seeds lack most.
_LENIENT = _Cuts(best=0.0, other=0.2, false=0.0, missing=0.1)
_OPEN = ("per:title", "per:employee_of", "per:schools_attended", "per:political_affiliation")


@dataclass
class Labels:
    """Pairs are numbered through all the snippets."""

    positives: dict[int, set[str]] = field(default_factory=dict)
    negatives: set[int] = field(default_factory=set)
    noise: dict[str, float] = field(default_factory=dict)
    """For each output with enough facts to tell, the share of its matches that seem not to state it."""
    missing: dict[str, int] = field(default_factory=dict)
    """Likewise, the unmatched pairs that seem to state it."""


class _Verdict(NamedTuple):
    positive: Flags
    unclear: Flags
    noise: float | None = None
    missing: int = 0


def trusted(snippets: Sequence[Snippet], outputs: Sequence[str]) -> Labels:
    """As the paper has it: every match is a positive, and other slots' positives are the only negatives."""
    pairs = (pair for snippet in snippets for pair in snippet.pairs)
    return Labels({row: own for row, pair in enumerate(pairs) if (own := pair.matched.keys() & outputs)})


def judged(snippets: Sequence[Snippet], outputs: Sequence[str]) -> Labels:
    """A pair is a negative only if every output that it could hold is ruled out."""
    pairs, kinds = [pair for own in snippets for pair in own.pairs], [kind for own in snippets for kind in own.types]
    hasher = FeatureHasher(1 << 20, input_type="string", alternate_sign=False)
    matrix = hasher.transform(features_of(_instances(snippets), "wide"))
    labels, unclear, able = Labels(), set[int](), set[int]()
    for output in outputs:
        rows = np.array([row for row, kind in enumerate(kinds) if kind in takes(output)], np.int64)
        verdict = _judge(output, [pairs[row] for row in rows], matrix[rows])
        for row in rows[verdict.positive].tolist():
            labels.positives.setdefault(row, set()).add(output)
        if verdict.noise is not None:
            labels.noise[output], labels.missing[output] = verdict.noise, verdict.missing
        unclear.update(rows[verdict.unclear].tolist())
        able.update(rows.tolist())

    room = Counter(kinds[row] for row in labels.positives for _ in range(_NEGATIVES_EACH))
    for row in sorted(able - unclear - labels.positives.keys(), key=lambda row: zlib.crc32(b"%d" % row)):
        if room[kinds[row]] > -_NEGATIVES_MORE:
            room[kinds[row]] -= 1
            labels.negatives.add(row)
    return labels


def _instances(snippets: Sequence[Snippet]) -> Iterator[Instance]:
    for snippet in snippets:
        passage = Passage(snippet.text, [(0, len(snippet.text))], snippet.mentions)
        sentence = plain_sentence(snippet.text, None, (at for own in snippet.mentions for at in (own.start, own.end)))
        spans = [sentence.covering(own.start, own.end) for own in snippet.mentions]
        for pair, types in zip(snippet.pairs, snippet.types, strict=True):
            yield Instance(sentence, spans[pair.subject], spans[pair.filler], *types, passage)


def _judge(output: str, pairs: Sequence[Pair], matrix: csr_array) -> _Verdict:
    """At-least-one learning: of the sentences that match a fact, only the best is taken to state it."""
    cuts = _LENIENT if output in _OPEN else _STRICT
    is_matched = np.array([output in pair.matched for pair in pairs], bool)
    has_rival = np.array([pair.has_rival for pair in pairs], bool)
    agreement = np.array([np.nan if pair.agreement is None else pair.agreement.get(output, 0) for pair in pairs])
    is_asserted, is_refused = agreement >= _ASSERTS, (agreement < _DISAGREES) | (has_rival & (cuts is _LENIENT))
    may_state = is_matched & (is_asserted | ~is_refused)
    bags = defaultdict(list)
    for row in np.flatnonzero(may_state).tolist():
        bags[pairs[row].about, pairs[row].matched[output]].append(row)
    positive, negative = may_state, ~is_matched & ~is_asserted
    if min(len(bags), negative.sum()) < _FEWEST_TO_JUDGE:
        return _Verdict(positive, ~negative)

    folds = np.unique([pair.about for pair in pairs], return_inverse=True)[1] % _FOLDS
    matrix = matrix[:, np.unique(matrix.indices)]
    for _ in range(2):
        scores = _held_out(matrix, positive, negative, folds)
        best = [max(rows, key=scores.__getitem__) for rows in bags.values()]
        scores /= scores[best].mean()
        positive = may_state & (scores >= cuts.other)
        positive[best] = scores[best] >= cuts.best
        positive |= is_matched & is_asserted
        is_missing = ~is_matched & (is_asserted | ((scores >= cuts.missing) & ~has_rival))
        negative = (~is_matched & ~is_missing) | (is_matched & ~positive & ((scores < cuts.false) | ~may_state))
    seems_stated = is_missing & (is_asserted | (scores >= _STRICT.missing))
    return _Verdict(
        positive, ~negative, round(1 - float(positive.sum() / is_matched.sum()), 3), int(seems_stated.sum())
    )


def _held_out(matrix: csr_array, positive: Flags, negative: Flags, folds: Ints) -> Scores:
    scores = np.full(len(folds), positive.mean() or 1.0)
    for fold in np.unique(folds):
        seen = (positive | negative) & (folds != fold)
        if len(np.unique(positive[seen])) == 2:
            model = LogisticRegression(C=0.3, solver="liblinear", dual=True, tol=0.3, random_state=0)
            scores[folds == fold] = model.fit(matrix[seen], positive[seen]).predict_proba(matrix[folds == fold])[:, 1]
    return scores
