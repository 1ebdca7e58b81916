"""Files and folders at any fsspec URL. What fails for a passing reason is tried again."""

import errno
import io
import json
import os
import posixpath
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

import fsspec
from fsspec.implementations.local import LocalFileSystem
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from dist_kbp.errors import InputError, StoreError

Location = str | os.PathLike[str]
T = TypeVar("T")
_PASSWORD = re.compile(r"://[^/@]*:[^/@]*@")
_TRIES, _BLOCK = 7, 1 << 22
_LASTING = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError, NotADirectoryError)
_LASTING_CODES = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EINVAL, errno.ELOOP, errno.ENAMETOOLONG}
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "az", "abfs"}


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, (*_LASTING, KeyError, ValueError)):
        return False
    return isinstance(error, Exception) and getattr(error, "errno", None) not in _LASTING_CODES


def retried(call: Callable[[], T]) -> T:
    """Make a call to a store, for some seconds if need be. Drivers have errors of their own; this raises OSError."""
    wait, stop = wait_random_exponential(0.25), stop_after_attempt(_TRIES)
    try:
        return Retrying(retry=retry_if_exception(_may_pass), wait=wait, stop=stop, reraise=True)(call)
    except OSError:
        raise
    except Exception as error:
        raise OSError(errno.EIO, str(error)) from error


def refuse_password(location: Location) -> None:
    if _PASSWORD.search(os.fspath(location)):
        remedy = "Give it to fsspec's driver through its configuration or the environment."
        raise InputError(f"A URL may not hold a password, since inputs are recorded. {remedy}")


def locate(location: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    refuse_password(location)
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


class _ResumingFile(io.RawIOBase):
    """A remote file that is opened again, at the same position, when a read fails."""

    def __init__(self, fs: fsspec.AbstractFileSystem, path: str) -> None:
        self._fs, self._path, self._position = fs, path, 0
        self._file: IO[bytes] | None = None

    def _at_position(self, action: Callable[[IO[bytes]], T]) -> T:
        def attempt() -> T:
            file, self._file = self._file, None
            file = file or self._fs.open(self._path, "rb", block_size=_BLOCK)
            if file.tell() != self._position:
                file.seek(self._position)
            result = action(file)
            self._file, self._position = file, file.tell()
            return result

        return retried(attempt)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at_position(lambda file: file.seek(offset, whence))
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._at_position(lambda file: file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()


def open_file(fs: fsspec.AbstractFileSystem, path: str) -> IO[bytes]:
    """For reading. The buffer also stands in for fsspec's `readline`, which copies a whole block for each line."""
    return open(path, "rb") if isinstance(fs, LocalFileSystem) else io.BufferedReader(_ResumingFile(fs, path), 1 << 18)


def exists(fs: fsspec.AbstractFileSystem, path: str) -> bool:
    """Unlike fsspec's own, this does not take a store's failure for a missing file."""
    fs.invalidate_cache(path)
    try:
        retried(lambda: fs.info(path))
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


class Folder:
    def __init__(self, location: Location) -> None:
        self.fs, self.root = locate(location)
        self.is_local = isinstance(self.fs, LocalFileSystem)
        self.url = full_url(self.fs, self.root, location)
        self.guard: Callable[[], None] | None = None
        """Called before each change, which it prevents by raising."""

    def path(self, name: str) -> str:
        return posixpath.join(self.root, name)

    @contextmanager
    def _explained(self, action: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            remedy = "Make room" if full else "Check the store and your access to it"
            again = "then run the same command again: finished work is kept"
            raise StoreError(f"Cannot {action} {name or 'files'} in {self.url}: {error}. {remedy}, {again}.") from error

    def exists(self, name: str) -> bool:
        with self._explained("look for", name):
            return exists(self.fs, self.path(name))

    def children(self, name: str = "") -> list[str]:
        self.fs.invalidate_cache()
        with self._explained("list", name), suppress(FileNotFoundError):
            paths = retried(lambda: self.fs.ls(self.path(name), detail=False))
            return sorted(posixpath.basename(path.rstrip("/")) for path in paths)
        return []

    def check_ours(self, mark: str, command: str, remedy: str) -> None:
        """A command writes only to a folder that is new, or empty, or has the mark that it leaves."""
        if self.fs.isfile(self.root):
            raise StoreError(f"{self.url} is a file. {remedy}")
        if not self.exists(mark) and any(not name.startswith(".") for name in self.children()):
            raise StoreError(f"{self.url} holds files that `{command}` did not write. {remedy}")

    def files(self, name: str) -> dict[str, dict[str, Any]]:
        """The details of the files at any depth below `name`, by their paths from this folder."""
        self.fs.invalidate_cache()
        with self._explained("list", name):
            found = retried(lambda: self.fs.find(self.path(name), detail=True))
            return {path[len(self.path("")) :]: details for path, details in found.items()}

    def remove_file(self, name: str) -> None:
        with self._explained("remove", name), suppress(FileNotFoundError):
            retried(lambda: self.fs.rm_file(self.path(name)))

    def remove(self, name: str) -> None:
        if self.guard:
            self.guard()
        if self.is_local:
            self.fs.rm(self.path(name), recursive=True)
        else:  # `rm` would read a bracket in the folder's name as a pattern.
            for file in self.files(name):
                self.remove_file(file)

    @contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        with self._explained("read", name), open_file(self.fs, self.path(name)) as file:
            yield file

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears whole or not at all. A remote one is written here first, so that it can be sent again."""
        path = self.path(name)
        with self._explained("write", name):
            if self.is_local:
                with self._draft(path) as draft, open(draft, "wb") as file:
                    yield file
            else:
                with tempfile.TemporaryDirectory() as scratch:
                    with open(copy := os.path.join(scratch, "file"), "wb") as file:
                        yield file
                    if self.guard:
                        self.guard()
                    retried(lambda: self._upload(copy, path))

    def _upload(self, copy: str, path: str) -> None:
        if self.url.partition("://")[0] in _OBJECT_STORES:  # They show a file only once it is whole.
            self.fs.put_file(copy, path)
        else:
            with self._draft(path) as draft:
                self.fs.put_file(copy, draft)

    @contextmanager
    def _draft(self, path: str) -> Iterator[str]:
        draft = f"{path}.{uuid.uuid4().hex}.part"
        self.fs.makedirs(posixpath.dirname(path), exist_ok=True)
        try:
            yield draft
            self.fs.mv(draft, path)
        finally:
            with suppress(OSError):
                self.fs.rm_file(draft)

    def read_json(self, name: str) -> Any:
        return json.loads(retried(lambda: self.fs.cat_file(self.path(name))))

    def write_json(self, name: str, value: object, indent: int | None = 1) -> None:
        with self.writing(name) as file:
            file.write(json.dumps(value, indent=indent).encode() + b"\n")
