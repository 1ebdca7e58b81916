"""Text as word pieces, and sentences packed into windows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dist_kbp.annotate.sentences import Span
from dist_kbp.models.config import ModelConfig

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

LONGEST_WINDOW = 256
LONGEST_SENTENCE = LONGEST_WINDOW - 2
SHAPES = 13
_MOST_KEPT, _LONGEST_KEPT = 200_000, 32
_ROW_BYTES = 3 * np.int32().itemsize
_BLANK = re.compile(r"[\x00-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_PLAIN_QUOTES = str.maketrans("“”‘’", "\"\"''")


@dataclass(frozen=True)
class Pieces:
    """One text's word pieces. Sentence i holds the pieces from `bounds[i]` to `bounds[i + 1]`."""

    ids: Ints
    shapes: Ints
    starts: Ints
    ends: Ints
    begins_word: NDArray[np.bool_]
    bounds: Ints
    sentences: list[Span]

    def sentence_of(self, pieces: Ints) -> Ints:
        return np.searchsorted(self.bounds, pieces, side="right") - 1

    def covering(self, spans: Sequence[Span]) -> tuple[Ints, Ints]:
        """The first and the last piece of each character span."""
        starts, ends = np.array(spans, dtype=np.int64).reshape(-1, 2).T
        first = np.minimum(np.searchsorted(self.ends, starts, side="right"), len(self.ids) - 1)
        return first, np.maximum(np.searchsorted(self.starts, ends) - 1, first)

    def windows(self, size: int) -> Iterator[Span]:
        """Ranges of pieces that hold whole sentences, each sentence once."""
        bounds = self.bounds.tolist()
        start = 0
        for previous, end in zip(bounds[1:], bounds[2:], strict=False):
            if end - start > size - 2:
                yield start, previous
                start = previous
        if bounds[-1] > start:
            yield start, bounds[-1]


@cache
def _character_classes() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each of the first code points is a capital, and whether it can stand inside a word."""
    characters = [chr(point) for point in range(0x2000)] + [" "]
    inside = [c.isalnum() or "\u0300" <= c <= "\u036f" or c == "\xad" for c in characters]
    return np.array([c.isupper() for c in characters]), np.array(inside)


class _Spellings:
    """The id, start and end of each piece of a word, packed. Most words recur, and the tokenizer is slow."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._kept = tokenizer, {"": b""}
        tokenizer.encode_special_tokens = True  # "[SEP]" in a document is text.

    def __call__(self, words: list[str]) -> list[bytes]:
        known = list(map(self._kept.get, words))
        new = self._spell(list({word for word, own in zip(words, known, strict=True) if own is None}))
        if len(self._kept) < _MOST_KEPT:
            self._kept.update((word, own) for word, own in new.items() if len(word) <= _LONGEST_KEPT)
        return [new[word] if own is None else own for word, own in zip(words, known, strict=True)]

    def _spell(self, words: list[str]) -> dict[str, bytes]:
        """In one call, which takes a third of the time of one for each word."""
        if not words:
            return {}
        # The leading space gives a byte-level tokenizer the piece that it would use in running text.
        found = self._tokenizer.encode(f" {' '.join(words)}".translate(_PLAIN_QUOTES), add_special_tokens=False)
        spaces = np.cumsum([0, *(len(word) + 1 for word in words)])
        offsets = np.fromiter(chain.from_iterable(found.offsets), np.int64).reshape(-1, 2)
        cuts = np.searchsorted(offsets[:, 0], spaces)
        offsets = np.maximum(offsets - np.repeat(spaces[:-1] + 1, np.diff(cuts))[:, None], 0)
        packed = np.column_stack([found.ids, offsets]).astype(np.int32).tobytes()
        return {word: packed[a:b] for word, (a, b) in zip(words, pairwise((cuts * _ROW_BYTES).tolist()), strict=True)}


_spellings = lru_cache(maxsize=2)(_Spellings)


def _encode(spellings: _Spellings, plain: str, sentences: Sequence[Span]) -> tuple[Ints, Ints, Ints, Ints]:
    """Each piece's id, start and end, and the number of pieces in each sentence."""
    split = [plain[start:end].split(" ") for start, end in sentences]
    words = list(chain.from_iterable(split))
    packed = spellings(words)
    ids, starts, ends = np.frombuffer(b"".join(packed), np.int32).reshape(-1, 3).T.astype(np.int64)
    sizes, steps, lengths = (np.fromiter(map(len, own), np.int64) for own in (packed, words, split))
    sizes //= _ROW_BYTES
    openers, places = np.cumsum(lengths) - lengths, np.cumsum(steps + 1) - steps - 1
    places += np.repeat(np.array([start for start, _ in sentences], np.int64) - places[openers], lengths)
    origins = np.repeat(places, sizes)
    return ids, starts + origins, ends + origins, np.add.reduceat(sizes, openers)


def to_pieces(tokenizer: Tokenizer, text: str, sentences: Sequence[Span]) -> Pieces:
    """Sentences with no pieces are left out, and those too long for a window are cut at a clause."""
    plain = _BLANK.sub(" ", text)
    ids, starts, ends, counts = _encode(_spellings(tokenizer), plain, sentences)

    capital, inside = _character_classes()
    points = np.minimum(np.frombuffer(f"{plain}  ".encode("utf-32-le"), np.uint32), len(capital) - 1)
    begins_word = ~(inside[points[starts]] & inside[points[starts - 1]])
    spacing = (points[starts - 1] != ord(" ")).astype(np.int64)

    bounds, spans = [0], []
    for (start, end), count in zip(sentences, counts.tolist(), strict=True):
        last = bounds[-1] + count
        while last - bounds[-1] > LONGEST_SENTENCE:
            reach = slice(bounds[-1] + LONGEST_SENTENCE // 3, bounds[-1] + LONGEST_SENTENCE)
            before = points[starts[reach.start - 1 : reach.stop - 1]]
            merit = 4 * (before == ord(";")) + 2 * (before == ord(",")) + (spacing[reach] == 0)
            bounds.append(reach.stop - 1 - int(merit[::-1].argmax()))
            spans.append((start, int(ends[bounds[-1] - 1])))
            start = int(starts[bounds[-1]])
        if count:
            bounds.append(last)
            spans.append((start, end))
    spacing[bounds[:-1]] = 2
    begins_word[bounds[:-1]] = True
    case = capital[points[starts]] + 2 * (capital[points[starts + 1]] & (ends - starts > 1))
    return Pieces(ids, 1 + case + 4 * spacing, starts, ends, begins_word, np.array(bounds, dtype=np.int64), spans)


def frame(config: ModelConfig, ids: Ints, shapes: Ints, windows: Sequence[Span]) -> tuple[Ints, Ints, Ints]:
    """Windows as the encoder takes them, each [windows, length].

    Returns ids and shapes with the opening and closing pieces, padded with shape -1; and each cell's index in `ids`,
    which is -1 for those three.
    """
    starts, ends = np.array(windows, dtype=np.int64).T[..., None]
    column = np.arange((ends - starts).max() + 2)
    is_padding = column > ends - starts + 1
    sources = np.where((column > 0) & (column <= ends - starts), starts + column - 1, -1)
    framed_ids = np.append(ids, config.closing_piece)[sources]
    framed_ids[:, 0] = config.opening_piece
    return framed_ids, np.append(shapes, 0)[sources] - is_padding, sources
