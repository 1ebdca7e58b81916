"""Planning shards of similar size: large files are split between records, and small ones are grouped."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
_FILE_COST = 256


@dataclass(frozen=True)
class Shard:
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def shard_size(files: Sequence[Part]) -> int:
    """It depends on the corpus alone, so that the number of workers changes no shard."""
    wanted = sum(file.size for file in files) // _SHARDS_WANTED
    return min(max(1 << wanted.bit_length(), _SMALLEST_SHARD), _LARGEST_SHARD)


def plan_shards(files: Sequence[Part], size: int) -> list[Shard]:
    """The parts of a split file are versioned by their content, so appending to it leaves the earlier ones alone."""
    shards: list[Shard] = []
    group: list[Part] = []
    filled = 0
    for file in files:
        if file.size > size and (reader := reader_for(file.url)) not in (None, *WHOLE_FILE_READERS):
            shards += [
                Shard((part,)) for part in (_split_lines if reader is read_jsonl else _split_records)(file, size)
            ]
            continue
        group.append(file)
        filled += file.size + _FILE_COST
        if filled >= size:
            shards.append(Shard(tuple(group)))
            group, filled = [], 0
    return [*shards, Shard(tuple(group))] if group else shards


def _split_lines(file: Part, size: int) -> Iterator[Part]:
    if compression_of(file.url):
        size = max(size, 1 << (file.size // _MOST_COMPRESSED_PARTS).bit_length())
    start, line = 0, 1
    try:
        with open_input(file.url) as stream:
            while block := stream.read(size):
                content, end, lines = hashlib.blake2b(digest_size=8), start, 0
                while block:
                    content.update(block)
                    end, lines = end + len(block), lines + block.count(b"\n")
                    block = b"" if block.endswith(b"\n") else stream.readline(size)
                yield replace(
                    file, version=content.hexdigest(), size=end - start, start=start, end=end, first_line=line
                )
                start, line = end, line + lines
    except Exception as error:  # Each decompressor has its own.
        if is_store_failure(error):
            raise _unreadable(file, str(error)) from error
        # The worker reads what it can of the rest, and reports where the damage begins.
        yield replace(file, size=size, start=start, first_line=line)


def _split_records(file: Part, size: int) -> Iterator[Part]:
    size = max(size, 1 << (file.size // _MOST_PARSED_PARTS).bit_length())
    content, start, length = hashlib.blake2b(digest_size=8), 0, 0
    for end, (line, record) in enumerate(read_records(file), 1):
        if isinstance(record, Problem) and record.reason == "unreadable":
            raise _unreadable(file, record.detail)
        content.update(data := repr((line, record)).encode())
        if (length := length + len(data)) >= size:
            yield replace(file, version=content.hexdigest(), size=length, start=start, end=end)
            content, start, length = hashlib.blake2b(digest_size=8), end, 0
    if length:
        yield replace(file, version=content.hexdigest(), size=length, start=start)


def _unreadable(file: Part, cause: str) -> InputError:
    """Going on without a large file would discard the work that earlier runs did on it."""
    return InputError(f"Cannot read {file.url}, so nothing was changed. Run again when it can be read. ({cause})")
