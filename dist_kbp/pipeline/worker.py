"""The work on one shard, the same in an actor and in the driver's own process."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from dist_kbp.corpus.documents import PASSING_REASONS
from dist_kbp.corpus.shards import Shard
from dist_kbp.errors import StoreError
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor
from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.store import SHARDS, Store, shard_file, shard_marker
from dist_kbp.pipeline.batches import Tables, extracted, read_batches, renumbered
from dist_kbp.pipeline.isolation import Isolated
from dist_kbp.pipeline.planning import Task
from dist_kbp.pipeline.report import ShardReport, Stopwatch
from dist_kbp.schema.tables import SHARD_TABLES


@dataclass(frozen=True, kw_only=True)
class WorkerConfig:
    out: str
    run: str
    """The id in the run's report."""
    choices: Choices
    model: Path | None
    """Where the worker finds the chosen model: the driver's folder, or a copy of it."""
    model_digest: str
    stanza_digest: str


class ShardWorker:
    def __init__(self, config: WorkerConfig, threads: int | None) -> None:
        self._store, self._threads = Store(config.out), threads
        stanza = config.choices.stanza and config.choices.stanza.find_copy(config.stanza_digest)
        self._choices = replace(config.choices, model=config.model, stanza=stanza)

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._choices.load(self._threads))

    def __call__(self, task: Task) -> ShardReport:
        """Write the shard's tables, then its marker. Running it twice does no harm."""
        watch, size, device = Stopwatch("writing"), task.shard.size, None
        if task.twin:
            _, complete = self._write(task, renumbered(self._store, task.twin, task.lines_moved), watch)
            size = words = 0
        else:
            begun = f"{SHARDS}/{task.id}/begun.json"  # Only the death of the process leaves this behind.
            died = self._store.exists(begun)
            self._store.write_json(begun, True)
            try:
                if died:
                    isolated = Isolated(task.shard, self._choices, self._threads)
                    words, complete = self._write(task, isolated, watch)
                    device = isolated.device
                else:
                    words, complete = self._write(task, self._extracted(task.shard, watch), watch)
                    device = self._extractor.reader.device
            finally:
                with suppress(StoreError):
                    self._store.remove_file(begun)
        report = ShardReport(size=size, words=words, device=device, seconds=watch.seconds)
        if complete:
            self._store.write_json(shard_marker(task.id), asdict(report))
        return report

    def _extracted(self, shard: Shard, watch: Stopwatch) -> Iterator[Tables]:
        watch.begin("loading")
        extract = self._extractor
        watch.begin("reading")
        for batch in read_batches(shard):
            watch.begin("extracting")
            yield extracted(extract, batch)
            watch.begin("reading")

    def _write(self, task: Task, batches: Iterable[Tables], watch: Stopwatch) -> tuple[int, bool]:
        """Gives the number of words, and whether the shard is done for good."""
        words, reasons = 0, set[str]()
        with ExitStack() as files:
            append = {
                t: files.enter_context(table_writer(self._store, shard_file(task.id, t), t)) for t in SHARD_TABLES
            }
            watch.begin(between := "renumbering" if task.twin else "extracting")
            for tables in batches:
                watch.begin("writing")
                for table, rows in tables.items():
                    append[table](rows)
                words += sum(tables["documents"]["words"].to_pylist()) if "documents" in tables else 0
                reasons.update(tables["rejects"]["reason"].to_pylist() if "rejects" in tables else ())
                watch.begin(between)
            watch.begin("writing")
        watch.begin("writing")
        return words, not reasons & PASSING_REASONS
