"""Planning shards of similar size: large files are split between records, and small ones are grouped."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import IO, Any

from dist_kbp.corpus.formats.plain import read_jsonl
from dist_kbp.corpus.parts import Part, Problem
from dist_kbp.corpus.readers import (
    WHOLE_FILE_READERS,
    compression_of,
    is_store_failure,
    open_input,
    read_records,
    reader_for,
)
from dist_kbp.errors import InputError

_SMALLEST_SHARD, _LARGEST_SHARD, _SHARDS_WANTED = 1 << 17, 1 << 24, 1024
# A compressed file cannot be entered in the middle, so each of its shards decompresses all that comes before it.
_MOST_COMPRESSED_PARTS = 256
_MOST_PARSED_PARTS = 64  # Likewise, in a format other than JSONL each shard parses all the records before it.
_FILE_COST, _RECORD_COST = 256, 16

_Item = tuple[int, bytes]
"""A file or a record: its size, and a hash."""
Layout = list[tuple[list[str], dict[str, Any]]]
"""Shards in brief, as JSON: the keys of each one's files and, for a part of a file, how it differs from the whole."""


@dataclass(frozen=True)
class Shard:
    parts: tuple[Part, ...]
    whole: Part | None = field(default=None, compare=False)
    """The file that its one part was cut from."""

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def shard_size(files: Sequence[Part], earlier: int = 0) -> int:
    """It follows the corpus, and not the number of workers. An earlier size stays while it is near enough."""
    wanted = sum(file.size for file in files) // _SHARDS_WANTED
    size = min(max(1 << wanted.bit_length(), _SMALLEST_SHARD), _LARGEST_SHARD)
    return earlier if size / 8 < earlier < size * 8 else size


def layout_of(shards: Iterable[Shard]) -> Layout:
    cut = ("version", "size", "start", "end", "first_line")
    return [
        ([shard.whole.key], {name: getattr(shard.parts[0], name) for name in cut})
        if shard.whole
        else ([part.key for part in shard.parts], {})
        for shard in shards
    ]


def plan_shards(files: Sequence[Part], size: int, earlier: Layout | None = None) -> list[Shard]:
    """An earlier shard whose files have not changed stays as it is, and they are not opened."""
    by_key = {file.key: file for file in files}
    shards: list[Shard] = []
    placed: set[str] = set()
    for keys, cut in earlier or ():
        if all(key in by_key for key in keys):
            own = tuple(by_key[key] for key in keys)
            shards.append(Shard((replace(own[0], **cut),), own[0]) if cut else Shard(own))
            placed.update(keys)
    small = []
    for file in (file for file in files if file.key not in placed):
        if file.size > size and (reader := reader_for(file.url)) not in (None, *WHOLE_FILE_READERS):
            split = _split_lines if reader is read_jsonl else _split_records
            shards += [Shard((part,), file) for part in split(file, size)]
        else:
            small.append(file)
    start = 0
    for count, _, _ in _runs(((file.size, _hash(ascii(file.name).encode())) for file in small), size, _FILE_COST):
        shards.append(Shard(tuple(small[start : start + count])))
        start += count
    return sorted(shards, key=lambda shard: (shard.parts[0].url, shard.parts[0].start))


def _hash(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest()


def _runs(items: Iterable[_Item], size: int, cost: int) -> Iterator[tuple[int, int, str]]:
    """Divide the items into runs of 0.5 to 1.5 times `size`. Gives each one's number of items, size and hash.

    A run ends at the item in that range with the lowest hash. After an insertion or a deletion that is mostly the same
    item as before, so the later runs stay as they were.
    """
    sizes: list[int] = []
    hashes: list[bytes] = []

    def take(count: int) -> tuple[int, int, str]:
        run = count, sum(sizes[:count]), _hash(b"".join(hashes[:count])).hex()
        del sizes[:count], hashes[:count]
        return run

    filled = 0
    for length, content in items:
        sizes.append(length)
        hashes.append(content)
        filled += length + cost
        while filled > size * 1.5:
            ends = list(accumulate(length + cost for length in sizes))
            last = min(range(bisect_left(ends, size // 2), len(ends)), key=hashes.__getitem__)
            filled -= ends[last]
            yield take(last + 1)
    if sizes:
        yield take(len(sizes))


def _lines(stream: IO[bytes]) -> Iterator[_Item]:
    """A line of any length takes little memory."""
    while piece := stream.readline(_LARGEST_SHARD):
        length, content = len(piece), _hash(piece)
        while not piece.endswith(b"\n") and (piece := stream.readline(_LARGEST_SHARD)):
            length, content = length + len(piece), _hash(content + piece)
        yield length, content


def _split_lines(file: Part, size: int) -> Iterator[Part]:
    if compression_of(file.url):
        size = max(size, 1 << (file.size // _MOST_COMPRESSED_PARTS).bit_length())
    start, line = 0, 1
    try:
        with open_input(file.url) as stream:
            for count, length, version in _runs(_lines(stream), size, _RECORD_COST):
                yield replace(file, version=version, size=length, start=start, end=start + length, first_line=line)
                start, line = start + length, line + count
    except Exception as error:  # Each decompressor has its own.
        if is_store_failure(error):
            raise _unreadable(file, str(error)) from error
        # The worker reads what it can of the rest, and reports where the damage begins.
        yield replace(file, size=size, start=start, first_line=line)


def _records(file: Part) -> Iterator[_Item]:
    for line, record in read_records(file):
        if isinstance(record, Problem) and record.reason == "unreadable":
            raise _unreadable(file, record.detail)
        unread = isinstance(record, Problem) and record.reason == "missing_package"
        data = repr(file.version if unread else (line, record)).encode()
        yield len(data), _hash(data)


def _split_records(file: Part, size: int) -> Iterator[Part]:
    size = max(size, 1 << (file.size // _MOST_PARSED_PARTS).bit_length())
    runs, start = list(_runs(_records(file), size, _RECORD_COST)), 0
    for number, (count, length, version) in enumerate(runs, 1):
        yield replace(
            file, version=version, size=length, start=start, end=start + count if number < len(runs) else None
        )
        start += count


def _unreadable(file: Part, cause: str) -> InputError:
    """Going on without a large file would discard the work that earlier runs did on it."""
    return InputError(f"Cannot read {file.url}, so nothing was changed. Run again when it can be read. ({cause})")
