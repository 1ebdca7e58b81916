"""The files that a user's inputs name."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from glob import has_magic
from itertools import islice
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from dist_kbp.corpus.documents import Document, Fields, column_key
from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.readers import WHOLE_FILE_READERS, compression_of, read_part, read_records, reader_for
from dist_kbp.errors import InputError
from dist_kbp.ids import digest
from dist_kbp.storage import Location, full_url, locate, retried

_EXPANSION = 3
_FILES_CHECKED, _RECORDS_CHECKED = 20, 100


def absolute(location: Location) -> str:
    return full_url(*locate(location), location)


def list_files(inputs: Mapping[str, Fields], leave_out: str | None = None) -> list[Part]:
    """Every file of the inputs once, in order, apart from hidden ones and those in the folder `leave_out`."""
    return list(ranked_files(inputs, leave_out, tied=len(inputs)))


def ranked_files(inputs: Mapping[str, Fields], leave_out: str | None, tied: int) -> dict[Part, int]:
    """Each with the place of the first input that has it. The first `tied` inputs share one place.

    Of files with one name, one that ranks before all the others keeps it. The others go by their URLs. A file that
    several inputs have takes the options of them all, and where they differ those of the one with the fewest files.
    """
    files: dict[str, tuple[Part, int]] = {}
    narrowest: dict[str, int] = {}
    for place, (location, fields) in enumerate(inputs.items()):
        fs, path = locate(location)
        fs.invalidate_cache()
        try:
            if not has_magic(path) or fs.exists(path):
                roots, base = {path: retried(partial(fs.info, path))}, posixpath.dirname(path)
            else:
                base = posixpath.dirname(path[: min(path.find(c) for c in "*?[" if c in path)])
                roots, base = retried(partial(fs.glob, path, detail=True)), posixpath.dirname(base)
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
            file = Part(url=url, name=name[len(base) :].lstrip("/"), version=digest(stamp), size=size, fields=fields)
            if url in files:
                first_seen, rank = files[url]
                both = (first_seen.fields, fields) if len(own) <= narrowest[url] else (fields, first_seen.fields)
                files[url] = replace(first_seen, fields=both[0].overridden(both[1])), rank
            else:
                files[url] = file, 0 if place < tied else place
            narrowest[url] = min(len(own), narrowest.get(url, len(own)))
    uses = Counter((file.name, rank) for file, rank in files.values())
    first = dict(reversed(uses))
    return {
        file if first[file.name] == rank and uses[file.name, rank] == 1 else replace(file, name=url): rank
        for url, (file, rank) in sorted(files.items())
    }


def _walk(fs: Any, folder: str, above: tuple[str, ...] = ()) -> dict[str, Any]:
    """A folder's files. Unlike `find`, this follows links, and does not pass over a folder that it cannot read."""
    files: dict[str, Any] = {}
    real = os.path.realpath(folder) if isinstance(fs, LocalFileSystem) else folder
    if real in above:
        return files
    for info in retried(lambda: fs.ls(folder, detail=True)):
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


def check_columns(files: Sequence[Part], fields: Fields) -> None:
    """Refuse a column name that the first records do not have, which is likely a slip."""
    if not fields.named:
        return
    tables = (
        file for file in files if file.fields == fields and reader_for(file.url) not in (None, *WHOLE_FILE_READERS)
    )
    present: dict[str, str] = {}
    for file in islice(tables, _FILES_CHECKED):
        for _, record in islice(read_records(file), _RECORDS_CHECKED):
            present |= {column_key(column): column for column in record} if isinstance(record, Mapping) else {}
    for field, key in fields.named.items():
        if present and fields.keys[field] and key not in present:
            raise InputError(
                f"There is no column {key!r} for --{field}-column. There are: {', '.join(present.values())}."
            )


def read_documents(inputs: Iterable[Location]) -> Iterator[Document]:
    """The readable documents of the inputs, in this process."""
    return (
        item
        for file in list_files(dict.fromkeys((os.fspath(location) for location in inputs), Fields()))
        for item in read_part(file)
        if isinstance(item, Document)
    )


def read_texts(inputs: Sequence[str]) -> dict[str, str]:
    return {document.id: document.text for document in read_documents(inputs)}
