"""Whether a worker sees the files that the driver does."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from dist_kbp.corpus.parts import Part
from dist_kbp.errors import InputError, StoreError
from dist_kbp.kb.store import Store
from dist_kbp.pipeline.report import REPORT
from dist_kbp.storage import exists, locate

_MOST_SAMPLES = 32
_REMEDY = "Use a bucket or a shared disk that every node can reach, with the same path and credentials."


def _visible(url: str) -> bool:
    with suppress(OSError):
        return exists(*locate(url))
    return False


@dataclass(frozen=True)
class Reach:
    out: str
    run: str
    samples: list[str]

    @classmethod
    def of(cls, out: str, run: str, parts: Iterable[Part]) -> "Reach":
        """It takes a file from each input. A file's name is its path within that."""
        urls = {(part.url.removesuffix(part.name) or posixpath.dirname(part.url)): part.url for part in parts}
        return cls(out, run, list(islice(filter(_visible, urls.values()), _MOST_SAMPLES)))

    def check(self) -> None:
        for url in self.samples:
            if not _visible(url):
                raise InputError(f"A worker cannot see the input {url}. {_REMEDY}")
        with suppress(OSError):
            # A folder of the same name on the worker's own disk would not have this run's report.
            if Store(self.out).read_json(REPORT)["id"] == self.run:
                return
        raise StoreError(f"A worker cannot see the output {self.out}. {_REMEDY}")
