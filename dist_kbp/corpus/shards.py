"""Planning shards of similar size: large files are split between lines, and small ones are grouped."""

import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from glob import has_magic
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from dist_kbp.corpus.documents import Document
from dist_kbp.corpus.readers import READ_ERRORS, Part, compression_of, open_input, read_jsonl, read_part, reader_for
from dist_kbp.errors import InputError
from dist_kbp.ids import digest
from dist_kbp.storage import Location, full_url, locate

_SMALLEST_SHARD, _LARGEST_SHARD, _SHARDS_WANTED = 1 << 17, 1 << 24, 1024
_EXPANSION = 3
# A compressed file cannot be entered in the middle, so each of its shards decompresses all that comes before it.
_MOST_COMPRESSED_PARTS = 256
_FILE_COST = 256


@dataclass(frozen=True)
class Shard:
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def absolute(location: Location) -> str:
    return full_url(*locate(location), location)


def list_files(inputs: Iterable[Location], leave_out: str | None = None) -> list[Part]:
    """Every file of the inputs once, in order, apart from hidden ones and those in the folder `leave_out`."""
    files: dict[str, Part] = {}
    for location in inputs:
        fs, path = locate(location)
        try:
            if fs.exists(path) or not has_magic(path):
                roots, base = {path: fs.info(path)}, posixpath.dirname(path)
            else:
                base = posixpath.dirname(path[: min(path.find(c) for c in "*?[" if c in path)])
                roots, base = fs.glob(path, detail=True), posixpath.dirname(base)
            found: dict[str, Any] = {}
            for root, info in roots.items():
                inside = _walk(fs, root) if info["type"] == "directory" else {root: info}
                found |= {
                    name: entry for name, entry in inside.items() if root == path or "/." not in name[len(base) :]
                }
        except FileNotFoundError:
            raise InputError(
                f"{location} does not exist. Give a file, a folder or a pattern such as *.jsonl."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot list {location}: {error}") from error
        own = {full_url(fs, name, location): (name, info) for name, info in found.items()}
        own = {url: entry for url, entry in own.items() if not (leave_out and url.startswith(f"{leave_out}/"))}
        if not own:
            raise InputError(f"There are no files in {location}.")
        for url, (name, info) in own.items():
            stamp = [str(info.get(key)) for key in ("size", "mtime", "ETag", "etag", "LastModified", "created")]
            size = (info.get("size") or 0) * (_EXPANSION if compression_of(url) else 1)
            files.setdefault(url, Part(url=url, name=name[len(base) :].lstrip("/"), version=digest(stamp), size=size))
    uses = Counter(file.name for file in files.values())
    return [replace(file, name=url) if uses[file.name] > 1 else file for url, file in sorted(files.items())]


def _walk(fs: Any, folder: str, above: tuple[str, ...] = ()) -> dict[str, Any]:
    """A folder's files. Unlike `find`, this follows links, and does not pass over a folder that it cannot read."""
    files: dict[str, Any] = {}
    real = os.path.realpath(folder) if isinstance(fs, LocalFileSystem) else folder
    if real in above:
        return files
    for info in fs.ls(folder, detail=True):
        name = info["name"].rstrip("/")
        if name == folder or posixpath.basename(name).startswith("."):
            continue
        if info.get("islink") and fs.exists(name):
            info = fs.info(name)
        if info["type"] != "directory":
            files[name] = info
        else:
            files |= _walk(fs, name, (*above, real))
    return files


def shard_size(files: Sequence[Part]) -> int:
    """It depends on the corpus alone, so that the number of workers changes no shard."""
    wanted = sum(file.size for file in files) // _SHARDS_WANTED
    return min(max(1 << wanted.bit_length(), _SMALLEST_SHARD), _LARGEST_SHARD)


def plan_shards(files: Sequence[Part], size: int) -> list[Shard]:
    shards: list[Shard] = []
    group: list[Part] = []
    filled = 0
    for file in files:
        if file.size > size and reader_for(file.url) is read_jsonl:
            shards += [Shard((part,)) for part in _split(file, size)]
            continue
        group.append(file)
        filled += file.size + _FILE_COST
        if filled >= size:
            shards.append(Shard(tuple(group)))
            group, filled = [], 0
    return [*shards, Shard(tuple(group))] if group else shards


def _split(file: Part, size: int) -> Iterator[Part]:
    """Runs of whole lines, versioned by their content, so that appending to a file leaves its earlier parts alone."""
    if compression_of(file.url):
        size = max(size, 1 << (file.size // _MOST_COMPRESSED_PARTS).bit_length())
    start, line = 0, 1
    try:
        with open_input(file.url) as stream:
            while block := stream.read(size):
                content, length, lines = hashlib.blake2b(digest_size=8), 0, 0
                while block:
                    content.update(block)
                    length, lines = length + len(block), lines + block.count(b"\n")
                    block = b"" if block.endswith(b"\n") else stream.readline(size)
                yield replace(
                    file, version=content.hexdigest(), size=length, start=start, end=start + length, first_line=line
                )
                start, line = start + length, line + lines
    except READ_ERRORS as error:
        if getattr(error, "errno", None):  # The store failed, not the file: going on would drop finished work.
            raise InputError(
                f"Cannot read {file.url}: {error}. Run the same command again when it can be read."
            ) from error
        # The worker reads what it can of the rest, and reports where the damage begins.
        yield replace(file, size=size, start=start, first_line=line)


def read_documents(inputs: Iterable[Location]) -> Iterator[Document]:
    """The readable documents of the inputs, in this process."""
    return (item for file in list_files(inputs) for item in read_part(file) if isinstance(item, Document))
