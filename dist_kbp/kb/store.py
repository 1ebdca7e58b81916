"""The folder of a knowledge base: shards, the reducer's steps, corrections, and a manifest that is replaced last."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from dist_kbp.errors import StoreError
from dist_kbp.kb.locking import locked
from dist_kbp.storage import Folder

FORMAT = 1
_STAMPS = ("ETag", "etag", "mtime", "created")
MANIFEST, CLAIM = "manifest.json", ".dist-kbp"
SHARDS, STEPS, CORRECTIONS = "shards", "tables", "corrections.jsonl"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    inputs: dict[str, dict[str, Any]]
    """Each input's URL, with the options that it is read by, in the order in which they were first given."""
    settings: dict[str, Any]
    """The fingerprints that the shards depend on, and the `order` of the inputs' files."""
    shard_size: int
    shards: list[str]
    steps: list[str]
    """The reducer's, which a later run reuses."""
    options: dict[str, Any]
    """The `model`, `threshold` and `collation` that it was built with."""
    tables: dict[str, list[str]]
    """Each table's Parquet files, relative to the folder."""
    counts: dict[str, int]
    slots: list[dict[str, Any]]

    @property
    def ranks(self) -> dict[str, int]:
        """Of the sorted files, each at which the rank changes. Of documents with one id, the lowest rank is kept."""
        return dict(self.settings.get("order", {}).get("ranks", {}))

    @property
    def tied(self) -> int:
        """How many inputs were stored with no order. They share the first rank, so their documents keep their ids."""
        return int(self.settings.get("order", {}).get("tied", len(self.inputs)))


class Store(Folder):
    def manifest(self, if_foreign: str = "") -> Manifest:
        """`if_foreign` is the remedy for a folder whose manifest is another program's."""
        if not self.exists(MANIFEST):
            if self.exists(CLAIM):
                raise StoreError(f"The knowledge base at {self.url} is not finished. Run its `extract` command again.")
            raise StoreError(f"There is no knowledge base at {self.url}. Build one with `dist-kbp extract`.")
        try:
            record = self.read_json(MANIFEST)
            if record["format"] > FORMAT and (self.exists(CLAIM) or "shards" in record):
                raise StoreError(f"{self.url} has the newer format {record['format']}. Upgrade dist-kbp to open it.")
            return Manifest(**record)
        except OSError as error:
            raise StoreError(f"Cannot read the {MANIFEST} of {self.url}: {error}") from error
        except (ValueError, KeyError, TypeError) as error:
            if not self.exists(CLAIM):
                raise self._foreign(if_foreign) from error
            remedy = f"If it is one, remove its {MANIFEST} and run `extract` again with all its inputs."
            raise StoreError(f"{self.url} is not a readable knowledge base ({error}). {remedy}") from error

    def previous(self) -> Manifest | None:
        """What a run builds on. Raises unless the folder is ours, empty or new."""
        remedy = "Give --out a new or empty folder."
        if self.fs.isfile(self.root):
            raise StoreError(f"{self.url} is a file. {remedy}")
        if not self.exists(CLAIM) and not self.exists(MANIFEST) and any(not n.startswith(".") for n in self.children()):
            raise self._foreign(remedy)
        return self.manifest(remedy) if self.exists(MANIFEST) else None

    def _foreign(self, remedy: str) -> StoreError:
        return StoreError(f"{self.url} holds other files, and is no knowledge base. {remedy}".rstrip())

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Mark the folder as ours, and keep other runs out of it."""
        if not self.exists(CLAIM):
            self.write_json(CLAIM, "A dist-kbp knowledge base.")
        with locked(self):
            yield

    def stamps(self, folder: str) -> dict[str, tuple[Any, ...]]:
        """Each file below a folder, with its size and the store's best sign of a change."""
        files = self.files(folder).items()
        return {name: (own["size"], str(next(filter(None, map(own.get, _STAMPS)), None))) for name, own in files}

    def publish(self, manifest: Manifest, keep_shards: bool = False) -> None:
        """Switch readers to a new state in one step, then drop what it does not use.

        `keep_shards` spares those that a stopped run may yet go on from.
        """
        self.write_json(MANIFEST, asdict(manifest))
        for folder, used in ((SHARDS, set(manifest.shards)), (STEPS, set(manifest.steps)))[keep_shards:]:
            for name in set(self.children(folder)) - used:
                self.remove(f"{folder}/{name}")


def shard_file(shard: str, table: str) -> str:
    return f"{SHARDS}/{shard}/{table}.parquet"


def shard_marker(shard: str) -> str:
    return f"{SHARDS}/{shard}/done.json"


def step_file(step: str, table: str) -> str:
    return f"{STEPS}/{step}/{table}.parquet"


def step_marker(step: str) -> str:
    return f"{STEPS}/{step}/done.json"
