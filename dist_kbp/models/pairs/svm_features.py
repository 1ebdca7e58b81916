"""The three feature sets of Intxaurrondo et al. (2010, section 3.3), and a wider one for whole sentences."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby, pairwise, starmap

import numpy as np
from scipy.sparse import csr_array

from dist_kbp.annotate.closed_lists import closed_list
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import LOCATION, ORGANIZATION, PERSON, PLACES

_NAME, _PLACE, _NUMBER = "<name>", "<place>", "<NUMBER>"
_PRONOUNS = dict.fromkeys(("he", "she"), "<he>") | dict.fromkeys(("his", "her"), "<his>")
_COMMON = frozenset(definitions("words")["abbreviations"]["openers"]) | closed_list("function_words")
_SLIGHT = frozenset({_NAME, _PLACE, _NUMBER, "<DATE>", "<NATIONALITY>", ",", "-", ".", "a", "an", "and", "the"})
_PREPOSITIONS = frozenset({"as", "at", "by", "for", "from", "in", "of", "on", "to", "with"})


def _sides(instance: Instance) -> tuple[int, int, str, str]:
    """Where the first mention starts and the second ends, and their types. The subject's has a star."""
    filler = LOCATION if instance.filler_type in PLACES else instance.filler_type
    types = f"{instance.subject_type}*", f"{filler}"
    first, second = types if instance.subject < instance.filler else types[::-1]
    return min(instance.subject[0], instance.filler[0]), max(instance.subject[1], instance.filler[1]), first, second


def mintz(instance: Instance) -> Iterator[str]:
    """One conjunction of everything, for each window of 0, 1 and 2 words (Table 2)."""
    sentence, (start, end, first, second) = instance.sentence, _sides(instance)

    def words(low: int, high: int) -> str:
        own = sentence.words[low:high]
        return " ".join(map("/".join, zip(own, sentence.pos[low:high], strict=True)) if sentence.pos else own)

    middle = f"{first} {words(*instance.between)} {second}"
    for k in range(3):
        yield f"{k} [{words(max(start - k, 0), start)}] {middle} [{words(end, end + k)}]"


def zhou(instance: Instance) -> Iterator[str]:
    words, (start, end, first, second) = instance.sentence.words, _sides(instance)
    between = words[slice(*instance.between)]
    yield f"types {first} {second}"
    if len(between) < 2:
        yield f"{len(between)} between"
    if between:
        yield from (f"first {between[0]}", f"last {between[-1]}", *(f"other {word}" for word in between[1:-1]))
    yield from (f"before{rank} {word}" for rank, word in enumerate(words[max(start - 2, 0) : start][::-1], 1))
    yield from (f"after{rank} {word}" for rank, word in enumerate(words[end : end + 2], 1))


def both(instance: Instance) -> Iterator[str]:
    return chain(mintz(instance), zhou(instance))


@lru_cache(maxsize=1 << 16)
def _class_of(word: str) -> str:
    plain = word.lower()
    return _NUMBER if word[0].isdigit() else _NAME if word[0].isupper() and plain not in _COMMON else plain


def _with_classes(instances: Iterable[Instance]) -> Iterator[tuple[Instance, list[str]]]:
    """Each with its sentence's words, in which a mention that the passage has is only its type."""
    for _, of_passage in groupby(instances, lambda own: id(own.passage)):
        pairs = list(of_passage)
        mentions = sorted(pairs[0].passage and pairs[0].passage.mentions or (), key=lambda own: own.start)
        starts = [mention.start for mention in mentions]
        for _, of_sentence in groupby(pairs, lambda own: id(own.sentence)):
            own = list(of_sentence)
            sentence = own[0].sentence
            classes = list(map(_class_of, sentence.words))
            for mention in mentions[
                bisect_left(starts, sentence.spans[0][0]) : bisect_left(starts, sentence.spans[-1][1])
            ]:
                start, end = sentence.covering(mention.start, mention.end)
                kind = _PLACE if mention.type in PLACES else f"<{mention.type}>"
                classes[start:end] = [_PRONOUNS.get(word.lower(), kind) for word in sentence.words[start:end]]
            yield from ((instance, classes) for instance in own)


def _distinct(words: Sequence[str]) -> list[str]:
    return [word for word, _ in groupby(words)]


def wide(instance: Instance, classes: list[str]) -> Iterator[str]:
    """Names, posts and numbers are only classes, so that it learns wordings and not the seeds' own fillers."""
    words, subject, filler = instance.sentence.words, instance.subject, instance.filler
    between = _distinct(classes[slice(*instance.between)])
    order, outward = (">", between) if subject < filler else ("<", between[::-1])
    form = _PRONOUNS.get(words[subject[0]].lower(), "") if subject[1] - subject[0] == 1 else ""
    kind = f"{order}{LOCATION if instance.filler_type in PLACES else instance.filler_type}"
    far, rivals = len(between).bit_length(), min(between.count(f"<{instance.subject_type}>"), 2)
    is_possessive = form == "<his>" or classes[subject[1] : subject[1] + 1] in (["'s"], ["’s"])

    yield from (
        kind,
        f"{order} {form}",
        f"{kind} far {far}",
        f"{order} rivals {rivals}",
        f"{order} owns {is_possessive}",
    )
    if len(between) <= 6:
        yield from (f"{kind} all {' '.join(between)}", f"{order} {form} all {' '.join(between)}")
    content = [word for word in between if word not in _SLIGHT]
    yield f"{order} content {' '.join(content)}" if len(content) <= 4 else f"{order} long"
    if far <= 4:
        yield from (f"{order} word {word}" for word in between)
        yield from (f"{order} words {one} {other}" for one, other in pairwise(between))
    yield from (f"{order} leaves {form} {' '.join(outward[:size])}" for size in (1, 2, 3))
    before = ["^", *_distinct(classes[max(filler[0] - 12, 0) : filler[0]])]
    yield from (f"{order} before {' '.join(before[-size:])}" for size in (1, 2, 3))
    cues = [word for word in before if word not in _SLIGHT]
    verb = next(word for word in reversed(cues) if word not in _PREPOSITIONS)
    yield from (f"cue {verb}", f"{order} cue {verb} {cues[-1]}")
    after = [*_distinct(classes[filler[1] : filler[1] + 5]), "$"]
    yield from (f"{order} after {' '.join(after[:size])}" for size in (1, 2))
    yield f"{order} around {before[-1]} {after[0]}"
    yield f"{order} behind {classes[max(subject[0] - 1, 0) : subject[0]]}"
    yield f"{order} beyond {classes[subject[1] : subject[1] + 1]}"
    if instance.filler_type == ORGANIZATION:
        yield from (f"body {word}" for word in words[slice(*filler)] if word.lower() in closed_list("bodies"))
    elif instance.filler_type == PERSON:
        yield f"{order} surname {words[subject[1] - 1] == words[filler[1] - 1]} {min(filler[1] - filler[0], 2)}"


_PAPERS = {"mintz": mintz, "zhou": zhou, "both": both}
PAPERS_SETS, FEATURE_SETS = tuple(_PAPERS), ("wide", *_PAPERS)  # Of equally good ones, training takes the first.


def features_of(instances: Iterable[Instance], name: str) -> Iterator[Iterator[str]]:
    return starmap(wide, _with_classes(instances)) if name == "wide" else map(_PAPERS[name], instances)


def vocabulary_of(rows: Iterable[Iterable[str]]) -> dict[str, int]:
    return {feature: at for at, feature in enumerate(dict.fromkeys(chain.from_iterable(rows)))}


def matrix_of(rows: Iterable[Iterable[str]], vocabulary: Mapping[str, int]) -> csr_array:
    """Binary, with a column for each feature of the vocabulary."""
    columns, ends = array("i"), array("i", [0])
    for row in rows:
        columns.extend(sorted({at for at in map(vocabulary.get, row) if at is not None}))
        ends.append(len(columns))
    cells = np.ones(len(columns)), np.array(columns, np.int32), np.array(ends, np.int32)
    return csr_array(cells, shape=(len(ends) - 1, len(vocabulary)))
