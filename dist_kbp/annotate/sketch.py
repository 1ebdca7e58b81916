"""Small signatures by which copies and near-copies of a story or a sentence are recognised."""

import hashlib
import re
import zlib

import numpy as np

_WIDE_MARK = re.compile(r"[^\x00-\x7f\w]")
_MARKS_AS_SPACES = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_BANDS, _BLOCK = 8, 1 << 14
_PERMUTATIONS = np.array(
    [zlib.crc32(bytes([n])) << 32 | zlib.crc32(bytes([n, n])) | 1 for n in range(2 * _BANDS)], "u8"
)
_MIX = np.uint64(0x9E3779B97F4A7C15)


def _words(text: str) -> list[bytes]:
    """The runs of letters and digits, in one case. Splitting bytes takes half the time of a regular expression."""
    return _WIDE_MARK.sub(" ", text.casefold()).encode().translate(_MARKS_AS_SPACES).split()


def sketch(text: str) -> list[int]:
    """MinHash over runs of three words, in bands of two hashes.

    Two texts share a band nine times in ten if they share half their runs, and one time in twelve if a tenth.
    """
    hashes = list(map(zlib.crc32, _words(text)))
    words = np.array(hashes + [0] * (3 - len(hashes)), np.uint64)
    runs = ((words[:-2] * _MIX + words[1:-1]) * _MIX + words[2:]) * _MIX
    runs ^= runs >> np.uint64(32)
    blocks = (runs[start : start + _BLOCK] for start in range(0, len(runs), _BLOCK))
    least = np.min([np.outer(_PERMUTATIONS, block).min(axis=1) for block in blocks], axis=0)
    return list(((least[::2] * _MIX + least[1::2]) >> np.uint64(1)).tolist())


def wording(sentence: str) -> int:
    """A hash of a sentence's words, whatever its case, spacing and punctuation."""
    return int.from_bytes(hashlib.blake2b(b" ".join(_words(sentence)), digest_size=8).digest(), signed=True)
