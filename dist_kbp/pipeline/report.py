"""The report that a run keeps in its knowledge base, and the progress bar that shows it."""

import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from tqdm import tqdm

from dist_kbp.errors import KbpError
from dist_kbp.kb.store import Store

if TYPE_CHECKING:
    from dist_kbp.pipeline.planning import Task

REPORT = "run.json"
_SAVE_SECONDS = 2
_BAR = "Extracting {percentage:3.0f}% |{bar:30}| {elapsed} gone, {remaining} left{postfix}"


class Stopwatch:
    """Divides time among stages."""

    def __init__(self, stage: str) -> None:
        self.seconds: dict[str, float] = {}
        self._stage, self._since = stage, time.monotonic()

    def begin(self, stage: str) -> None:
        now = time.monotonic()
        self.seconds[self._stage] = self.seconds.get(self._stage, 0) + now - self._since
        self._stage, self._since = stage, now


@dataclass(frozen=True, kw_only=True)
class ShardReport:
    size: int
    """Bytes of input that went through the model. A renumbered shard has none, and no words or device either."""
    words: int
    device: str | None
    seconds: dict[str, float]


@dataclass(kw_only=True)
class Report:
    """docs/reference.md describes the fields, under `status`."""

    id: str
    state: str = "running"
    stage: str = "planning"
    error: str | None = None
    started: float
    updated: float
    shards: int = 0
    finished_shards: int = 0
    reused_shards: int = 0
    bytes: int = 0
    finished_bytes: int = 0
    words: int = 0
    devices: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    worker_seconds: dict[str, float] = field(default_factory=dict)


class Run:
    def __init__(self, store: Store, listing_seconds: float) -> None:
        self.report = Report(id=uuid.uuid4().hex, started=time.time() - listing_seconds, updated=time.time())
        self._store, self._watch = store, Stopwatch(self.report.stage)
        self._watch.seconds["listing"] = listing_seconds

    def save(self) -> None:
        self._watch.begin(self.report.stage)
        self.report.seconds, self.report.updated = self._watch.seconds, time.time()
        self._store.write_json(REPORT, asdict(self.report))

    def begin(self, stage: str) -> None:
        self.report.stage = stage
        self.save()

    def planned(self, shards: int, pending: Sequence["Task"]) -> None:
        new = [task for task in pending if not task.twin]
        self.report.shards, self.report.finished_shards = shards, shards - len(pending)
        self.report.reused_shards, self.report.bytes = shards - len(new), sum(task.shard.size for task in new)

    def follow(self, shards: Iterable[ShardReport], show: bool) -> None:
        report, worker_seconds = self.report, Counter[str]()
        pause = 0.2 if sys.stderr.isatty() else 10
        hidden = not (show and report.bytes)
        with tqdm(total=report.bytes, bar_format=_BAR, mininterval=pause, smoothing=0.1, disable=hidden) as bar:
            for number, shard in enumerate(shards):
                report.finished_shards += 1
                report.finished_bytes += shard.size
                report.words += shard.words
                report.devices = sorted(filter(None, {*report.devices, shard.device}))
                worker_seconds.update(shard.seconds)
                report.worker_seconds = dict(worker_seconds)
                bar.set_postfix_str(f"{report.words:,} words", refresh=False)
                bar.update(shard.size)
                if not number or time.time() - report.updated >= _SAVE_SECONDS:
                    self.save()


@contextmanager
def reported(store: Store, listing_seconds: float) -> Iterator[Run]:
    run = Run(store, listing_seconds)
    run.save()
    try:
        yield run
        run.report.state = "finished"
    except KeyboardInterrupt:
        run.report.state = "stopped"
        raise
    except BaseException as error:
        run.report.state, run.report.error = "failed", str(error) or repr(error)
        raise
    finally:
        with suppress(KbpError):  # As on a full disk. The run's own outcome matters more.
            run.save()
