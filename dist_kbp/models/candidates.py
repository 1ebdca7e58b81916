"""The pairs that the relation head scores, and the antecedents that the link head chooses from."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from dist_kbp.annotate.variants import Words
from dist_kbp.models.mentions import KINDS, Mention
from dist_kbp.models.pieces import Ints
from dist_kbp.schema.names import Form, core_words, form_of, initials, surname
from dist_kbp.schema.slots import ACTORS, TYPES, Slots

_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 36, 54])
_BUCKETS = len(_STEPS) + 1
_LIKENESSES, _FORMS = 9, len(Form)
# The number of values that each column of features takes.
PAIR_FEATURES = (2 * _BUCKETS, 2 * _BUCKETS, 2 * 4, 2 * 4, len(KINDS) ** 2)
LINK_FEATURES = (_BUCKETS, _BUCKETS, 2 * _LIKENESSES, _FORMS * (_FORMS + 1), 3 * _FORMS, 5 * _FORMS)
# Pairs with more mentions than this between them are not scored, which keeps a list of names linear.
FARTHEST_PAIR = 48
_RECENT, _ALIKE, _OPENING = 14, 5, 2
_SALIENT, _UNREAD = np.array([1, 2, 4, 8]), (0, (), None)


def allowed_outputs(slots: Slots) -> NDArray[np.bool_]:
    """[subject kind, filler kind, output]: what the types leave possible."""
    allowed = np.array([[[bool(slots.for_types(o, s, f)) for o in slots.outputs] for f in KINDS] for s in KINDS])
    allowed[len(TYPES) :, len(TYPES) :] = False
    return allowed


def _bucket(distance: Ints) -> Ints:
    return np.searchsorted(_STEPS, distance, side="right")


def stack(columns: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """Columns of features as rows of one embedding table."""
    rows: Ints = np.stack(columns, axis=1) + np.cumsum([0, *sizes[:-1]])
    return rows


@dataclass(frozen=True)
class Pairs:
    """Ordered pairs of mentions in one sentence, with that sentence's first piece and length."""

    subject: Ints
    filler: Ints
    features: Ints
    origin: Ints
    length: Ints

    def only(self, rows: NDArray[np.bool_]) -> "Pairs":
        return Pairs(*(column[rows] for column in vars(self).values()))

    def batches(self, step: int, cells: int) -> Iterator[tuple[Ints, int]]:
        """Rows whose sentences round up to the same multiple of `step`, and that multiple."""
        padded = -(-self.length // step) * step
        for length in np.unique(padded).tolist():
            rows = np.flatnonzero(padded == length)
            for start in range(0, len(rows), size := max(cells // length, 1)):
                yield rows[start : start + size], length

    def inputs(self, rows: Ints, length: int, first: Ints, last: Ints) -> tuple[Ints, ...]:
        """What `RelationHead` takes after its tables. Padding has the piece -1."""
        subject, filler, column = self.subject[rows], self.filler[rows], np.arange(length)
        pieces = self.origin[rows, None] + column
        # Zhang et al. 2017, equation 1: zero inside the mention, negative before it and positive after it.
        offsets = [pieces - np.minimum(np.maximum(pieces, first[m, None]), last[m, None]) for m in (subject, filler)]
        return subject, filler, self.features[rows], np.where(column < self.length[rows, None], pieces, -1), *offsets


def pair_features(
    pieces: Ints, mentions: Ints, rivals: Sequence[Ints], backward: NDArray[np.bool_], subject: Ints, filler: Ints
) -> Ints:
    """From how many pieces and mentions apart two are, how many of each one's kind lie between, and their kinds."""
    columns = [_bucket(pieces), _bucket(mentions), *(np.minimum(own, 3) for own in rivals)]
    return stack([*(2 * column + backward for column in columns), subject * len(KINDS) + filler], PAIR_FEATURES)


def find_pairs(kinds: Ints, first: Ints, last: Ints, bounds: Ints, allowed: NDArray[np.bool_]) -> Pairs:
    """Every type-compatible pair among mentions that are in text order."""
    sentence = np.searchsorted(bounds, first, side="right") - 1
    index = np.arange(len(kinds))
    opening = np.searchsorted(sentence, sentence)
    low = np.maximum(opening, index - FARTHEST_PAIR)
    counts = np.minimum(np.searchsorted(sentence, sentence, side="right"), index + FARTHEST_PAIR + 1) - low
    subject = np.repeat(index, counts)
    filler = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - low, counts)
    keep = (subject != filler) & np.asarray(allowed.any(-1))[kinds[subject], kinds[filler]]
    subject, filler = subject[keep], filler[keep]

    left, right, backward = np.minimum(subject, filler), np.maximum(subject, filler), subject > filler
    seen = np.cumsum(kinds[:, None] == np.arange(len(KINDS)), axis=0)
    rivals = [seen[right - 1, kinds[m]] - seen[left, kinds[m]] for m in (subject, filler)]
    features = pair_features(first[right] - last[left], right - left, rivals, backward, kinds[subject], kinds[filler])
    return Pairs(subject, filler, features, bounds[sentence[subject]], np.diff(bounds)[sentence[subject]])


@dataclass(frozen=True)
class Links:
    """Rows of (mention, candidate antecedent), grouped by mention. A group opens with the mention itself: "none"."""

    mention: Ints
    candidate: Ints
    features: Ints


def likeness(name: Words, earlier: Words) -> int:
    """How the words of a name stand to those of an earlier one; 0 when they share nothing."""
    if name == earlier:
        return 1
    mine, theirs = set(name), set(earlier)
    if mine.isdisjoint(theirs):
        return 2 * (name == (initials(earlier),) or earlier == (initials(name),))
    if mine < theirs:
        return 3 if len(name) > 1 else 4 if name[-1] == surname(earlier) else 5
    if theirs < mine:
        return 6
    return 7 if name[0] == earlier[0] else 8


@lru_cache(maxsize=1 << 16)
def _read(surface: str) -> tuple[int, Words, str | None]:
    """A mention's form and, if it is a name, its words and its surname."""
    words = core_words(surface) if (form := form_of(surface)) == Form.NAME else ()
    return int(form), words, surname(words) if words else None


def _candidates(mentions: Sequence[Mention], names: Sequence[Words]) -> tuple[Ints, Ints, Ints, Ints]:
    """The mention and the candidate of each row. Then each mention's rank in its type, and among the first names."""
    anaphors, counts, candidates = [], [], list[int]()
    ranks, leads = [0] * len(mentions), [0] * len(mentions)
    seen: dict[str, tuple[list[int], list[int], defaultdict[str, dict[Words, int]]]]
    seen = {actor: ([], [], defaultdict(dict)) for actor in ACTORS}
    for index, (mention, words) in enumerate(zip(mentions, names, strict=True)):
        if mention.type not in seen:
            continue
        earlier, opening, by_word = seen[mention.type]
        keys, own = (*words, initials(words)) if len(words) > 1 else words, {*earlier[-_RECENT:], *opening}
        for key in keys[:8]:
            own.update(by_word[key].values())
        anaphors.append(index)
        counts.append(1 + len(own))
        candidates += index, *sorted(own)
        ranks[index] = len(earlier)
        if not mention.omitted:
            earlier.append(index)
        if words and len(opening) < _OPENING:
            opening.append(index)
            leads[index] = len(opening)
        for key in keys:
            latest = by_word[key]
            latest.pop(words, None)
            latest[words] = index
            if len(latest) > _ALIKE:
                del latest[next(iter(latest))]
    return np.repeat(_ints(anaphors), _ints(counts)), _ints(candidates), _ints(ranks), _ints(leads)


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def _numbered(values: Iterable[Hashable]) -> Ints:
    """Each value as the index at which it first occurs."""
    firsts: dict[Hashable, int] = {}
    return _ints(map(firsts.setdefault, values, count()))


def find_links(text: str, mentions: Sequence[Mention], sentence: Ints) -> Links:
    """Each person's and organisation's candidates: the latest mentions, the latest like names, and the first names.

    They come from the whole document, whatever its windows, and are few enough to keep the work linear.
    """
    readings = [_read(text[m.start : m.end]) if m.type in ACTORS else _UNREAD for m in mentions]
    names, size = [words for _, words, _ in readings], len(mentions)
    mention, candidate, ranks, leads = _candidates(mentions, names)
    forms, actors = _ints(form for form, _, _ in readings), _ints(m.type == ACTORS[1] for m in mentions)
    is_name, is_other, form = _ints(map(len, names)) > 0, mention != candidate, forms[mention]

    alike, both, spelled = np.zeros_like(mention), is_other & is_name[mention] & is_name[candidate], _numbered(names)
    pairs, rows = np.unique(spelled[mention[both]] * size + spelled[candidate[both]], return_inverse=True)
    sides = (map(names.__getitem__, side.tolist()) for side in np.divmod(pairs, size))
    alike[both] = _ints(map(likeness, *sides))[rows]

    # How often the candidate's surname has been used before the mention.
    families = _numbered((m.type, own[2]) for m, own in zip(mentions, readings, strict=True)) * size
    uses = np.sort((families + np.arange(size))[is_name])
    used = np.searchsorted(uses, families[candidate] + mention) - np.searchsorted(uses, families)[candidate]
    columns = [
        _bucket(ranks[mention] - ranks[candidate]),
        _bucket(sentence[mention] - sentence[candidate]),
        2 * alike + actors[mention],
        form * (_FORMS + 1) + np.where(is_other, forms[candidate], _FORMS),
        3 * form + leads[candidate] * is_other,
        5 * form + np.searchsorted(_SALIENT, used * is_other, side="right"),
    ]
    return Links(mention, candidate, stack(columns, LINK_FEATURES))
