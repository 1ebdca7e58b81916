"""Every name's words, so that what a user types is compared with each distinct word once."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from dist_kbp.query.naming import SHORT_FORM, begun_score, most_slips, name_score, slipped_score
from dist_kbp.query.outlines import ranges, ranked
from dist_kbp.query.resident.parts import Places

Scores = NDArray[np.float64]


class NameIndex:
    """It ranks as `naming.alike` does."""

    def __init__(self, names: pa.Table, entities: pa.Table) -> None:
        """Both are as `ResidentTable` holds them. Entities are in the order of their ids."""
        split = pc.split_pattern(names["key"].combine_chunks(), " ")
        coded = split.flatten().dictionary_encode()
        order = pc.sort_indices(coded.dictionary).to_numpy()
        vocabulary = coded.dictionary.take(order)
        self._words: list[str] = vocabulary.to_numpy(zero_copy_only=False).tolist()
        self._lengths = pc.utf8_length(vocabulary).to_numpy()
        used = np.argsort(order)[coded.indices.to_numpy()]
        self._starts = np.append(0, np.cumsum(np.bincount(used, minlength=len(order))))
        self._users = pc.list_parent_indices(split).to_numpy()[np.argsort(used)].astype(np.int32)
        self._sizes = pc.list_value_length(split).to_numpy()
        self._is_short = names["rank"].to_numpy() > 0
        self._bearers = np.searchsorted(entities["id"].to_numpy(), names["entity_id"].to_numpy())
        self._documents = entities["documents"].to_numpy()

    def _beginning(self, text: str) -> slice:
        return slice(bisect_left(self._words, text), bisect_left(self._words, text + "\U0010ffff"))

    def _scores(self, word: str) -> Scores:
        """For each name, that of its word which is most like this one."""
        scores, near, begun = np.zeros(len(self._words)), self._beginning(word[0]), self._beginning(word)
        if most := most_slips(word):
            slips = cdist([word], self._words[near], scorer=OSA.distance, score_cutoff=most)[0]
            scores[near] = slipped_score(slips, np.maximum(self._lengths[near], len(word))) * (slips <= most)
        scores[begun] = np.maximum(scores[begun], begun_score(len(word), self._lengths[begun]))
        like = np.flatnonzero(scores)
        starts, ends, best = self._starts[like], self._starts[like + 1], np.zeros(len(self._sizes))
        np.maximum.at(best, self._users[ranges(starts, ends)], scores[like].repeat(ends - starts))
        return best

    def alike(self, words: Sequence[str], start: int, end: int) -> tuple[Places, Scores, int]:
        """The places and likenesses of a slice of the best entities, and the number of all that are alike."""
        total = self._scores(words[0])
        total = total[names := np.flatnonzero(total)]
        for word in words[1:]:
            scores = self._scores(word)[names]
            names, total = names[scores > 0], (total + scores)[scores > 0]
        sizes, asked = self._sizes[names], len(words)
        scores = name_score(total, asked, np.minimum(sizes, asked), np.maximum(sizes, asked)).round(3)
        best = np.zeros(len(self._documents))
        np.maximum.at(best, self._bearers[names], scores * np.where(self._is_short[names], SHORT_FORM, 1))
        entities = np.flatnonzero(best)
        chosen = entities[ranked([-best[entities], -self._documents[entities]], start, end)]
        return chosen, best[chosen], len(entities)
