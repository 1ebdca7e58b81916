"""Files and folders at any fsspec URL."""

import json
import os
import posixpath
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any
from urllib.parse import urlsplit

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dist_kbp.errors import InputError, StoreError

Location = str | os.PathLike[str]
_PASSWORD = re.compile(r"://[^/@]*:[^/@]*@")


def locate(location: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    if _PASSWORD.search(os.fspath(location)):
        remedy = "Give it to fsspec's driver through its configuration or the environment."
        raise InputError(f"A URL may not hold a password, since the knowledge base records its inputs. {remedy}")
    try:
        fs, path = fsspec.url_to_fs(os.fspath(location))
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"Cannot open {location}: {error}") from error
    return fs, path


def full_url(fs: fsspec.AbstractFileSystem, path: str, via: Location) -> str:
    """A name for a file that means the same in any process and working directory.

    `via` is the URL by which it was found. A file system's own paths drop the host, and the rest of a chain.
    """
    if isinstance(fs, LocalFileSystem):
        return path
    first, chain, rest = os.fspath(via).partition("::")
    if "://" not in first:  # A layer, such as a cache, over the file system that has the file.
        return f"{first}::{full_url(locate(rest)[0], path, rest)}"
    parts = urlsplit(first)
    if parts.netloc and path.startswith("/") and not f"{path}/".startswith(f"/{parts.netloc}/"):
        path = parts.netloc + path
    own = path if "://" in path else f"{parts.scheme}://{path}"
    return own + chain + (rest and full_url(*locate(rest), rest))


class Folder:
    def __init__(self, location: Location) -> None:
        self.fs, self.root = locate(location)
        self.is_local = isinstance(self.fs, LocalFileSystem)
        self.url = full_url(self.fs, self.root, location)

    def path(self, name: str) -> str:
        return posixpath.join(self.root, name)

    def exists(self, name: str) -> bool:
        self.fs.invalidate_cache(self.path(name))
        return bool(self.fs.exists(self.path(name)))

    def children(self, name: str = "") -> list[str]:
        self.fs.invalidate_cache()
        try:
            return sorted(posixpath.basename(path.rstrip("/")) for path in self.fs.ls(self.path(name), detail=False))
        except FileNotFoundError:
            return []

    def remove(self, name: str) -> None:
        # `rm` would read a bracket in the folder's name as a pattern.
        if self.is_local:
            self.fs.rm(self.path(name), recursive=True)
        else:
            for path in self.fs.find(self.path(name)):
                self.fs.rm_file(path)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears whole or not at all."""
        path = self.path(name)
        draft = f"{path}.{uuid.uuid4().hex}.part"
        try:
            self.fs.makedirs(posixpath.dirname(path), exist_ok=True)
            with self.fs.open(draft, "wb") as file:
                yield file
            self.fs.mv(draft, path)
        except OSError as error:
            remedy = "Make room or fix the permissions, then run the same command again: finished work is kept."
            raise StoreError(f"Cannot write {name} in {self.url}: {error}. {remedy}") from error
        finally:
            with suppress(OSError):
                self.fs.rm_file(draft)

    def read_json(self, name: str) -> Any:
        return json.loads(self.fs.cat_file(self.path(name)))

    def write_json(self, name: str, value: object) -> None:
        with self.writing(name) as file:
            file.write(json.dumps(value, indent=1).encode() + b"\n")
