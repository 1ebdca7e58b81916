"""The main job: a corpus in, a knowledge base out."""

import os
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from importlib.metadata import version

from dist_kbp.corpus.documents import Fields
from dist_kbp.corpus.inputs import absolute, check_columns, ranked_files
from dist_kbp.corpus.parts import Part
from dist_kbp.errors import InputError
from dist_kbp.extract.choices import Choices, model_slots
from dist_kbp.extract.extractor import FLOOR
from dist_kbp.kb.forgetting import reopen
from dist_kbp.kb.store import Manifest, Store
from dist_kbp.pipeline.limits import check_workers
from dist_kbp.pipeline.model_files import fingerprints
from dist_kbp.pipeline.planning import Task, plan
from dist_kbp.pipeline.reducing import forgotten, reduce_shards
from dist_kbp.pipeline.report import ShardReport, reported
from dist_kbp.pipeline.rerunning import announce_changes, joined, rank_changes
from dist_kbp.pipeline.worker import ShardWorker, WorkerConfig
from dist_kbp.schema import COLLATIONS
from dist_kbp.search.address import check_folder
from dist_kbp.storage import Location


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The counts are of the whole knowledge base; the rate is of the text that this run extracted."""

    out: str
    documents: int
    rejects: int
    id_clashes: int
    """The rejects whose id is that of another file's document, with other text."""
    entities: int
    facts: int
    words: int
    shards: int
    reused_shards: int
    seconds: float
    words_per_second: float
    device: str | None


def build(
    inputs: Location | Iterable[Location],
    out: Location,
    *,
    workers: int | None = None,
    gpus_per_worker: float | None = None,
    model: Location | None = None,
    annotator: str = "builtin",
    stanza_dir: Location | None = None,
    coreference: bool = False,
    address: str | None = None,
    threshold: float | None = None,
    collation: str = "sources",
    text_column: str | None = None,
    id_column: str | None = None,
    date_column: str | None = None,
    date_order: str | None = None,
    replace: bool = False,
    progress: bool = False,
) -> Summary:
    """Extract the inputs into the knowledge base at `out`, doing only the work that earlier runs left undone.

    The inputs of earlier runs stay in it, unless `replace` is set. docs/reference.md describes the options.
    """
    started = time.monotonic()
    named = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    _check(named, workers, gpus_per_worker, threshold)
    check_folder(out, "extract into")
    if collation not in COLLATIONS:
        raise InputError(f"There is no collation {collation!r}. The policies are {', '.join(COLLATIONS)}.")
    choices = Choices.checked(model, annotator, stanza_dir, coreference)
    slots = model_slots(choices.model)
    if threshold is not None:
        slots = slots.with_threshold(threshold)

    settings = fingerprints(choices) | {"version": version("dist-kbp")}
    options = choices.options() | {"threshold": threshold, "collation": collation}

    store = Store(out)
    previous = store.previous()
    fields = Fields(text_column=text_column, id_column=id_column, date_column=date_column, date_order=date_order)
    urls = dict.fromkeys(map(absolute, named))
    listed = {url: own for url, own in joined(None if replace else previous, urls, fields).items() if url in urls}
    files = ranked_files(listed, store.url, tied=0)
    for own in dict.fromkeys(listed.values()) if fields.named else ():
        check_columns(list(files), own)
    listing = time.monotonic() - started
    with store.claimed(), reported(store, listing) as run, ExitStack() as connection:
        previous = store.previous()  # Another run may have finished since.
        kept = None if replace else previous
        sources, tied = joined(kept, urls, fields), kept.tied if kept else 0
        if tied > 1 or list(sources.items()) != list(listed.items()):
            files = _with_earlier(sources, store, tied)
        if previous:
            announce_changes(previous, options, settings, sources)
        reopen(store, forgotten(store))
        size, tasks, pending = plan(store, list(files), settings)
        run.planned(len(tasks), pending)

        if pending:
            run.begin("starting")
            config = WorkerConfig(
                out=store.url,
                run=run.report.id,
                choices=choices,
                model=choices.model,
                model_digest=settings["model"],
                stanza_digest=settings.get("stanza", ""),
            )
            if len(pending) > 1 or address or gpus_per_worker is not None:
                from dist_kbp.pipeline.actors import run_on_ray
                from dist_kbp.pipeline.cluster import connected

                connection.enter_context(connected(address))
                running = run_on_ray(pending, config, workers, gpus_per_worker, lambda: run.begin("extracting"))
            else:
                run.begin("extracting")
                running = _run_here(pending[0], config, workers)
            with closing(running):
                run.follow(running, show=progress)

        run.begin("reducing")
        shards, ranks = [task.id for task in tasks], rank_changes(files)
        reduction = reduce_shards(store, shards, slots, collation, ranks, address)
        if not (counts := reduction.counts)["documents"] and not forgotten(store):
            raise _nothing_read(store, reduction.tables)
        store.publish(
            Manifest(
                inputs={url: asdict(own) for url, own in sources.items()},
                settings=settings | {"order": {"ranks": ranks, "tied": tied}},
                shard_size=size,
                shards=shards,
                options=options,
                slots=slots.records(),
                **vars(reduction),
            )
        )
    seconds = time.monotonic() - started
    return Summary(
        out=store.url,
        **{name: counts[name] for name in ("documents", "rejects", "id_clashes", "entities", "facts", "words")},
        shards=len(tasks),
        reused_shards=run.report.reused_shards,
        seconds=seconds,
        words_per_second=run.report.words / seconds,
        device=" and ".join(run.report.devices) or None,
    )


def _check(inputs: Sequence[Location], workers: int | None, gpus: float | None, threshold: float | None) -> None:
    if not inputs or not all(map(os.fspath, inputs)):
        raise InputError("No input was given. Name a file, a folder or a pattern such as *.jsonl.")
    check_workers(workers)
    if gpus is not None and gpus != 0 and not 0.01 <= gpus <= 1:
        raise InputError(f"A worker's share of a GPU must be from 0.01 to 1, or 0 for none, not {gpus}.")
    if threshold is not None and not FLOOR <= threshold <= 1:
        raise InputError(f"The threshold must be from {FLOOR} to 1, not {threshold}.")


def _with_earlier(sources: dict[str, Fields], store: Store, tied: int) -> dict[Part, int]:
    try:
        return ranked_files(sources, store.url, tied)
    except InputError as error:
        remedy = "Restore it, or pass --replace to keep only the inputs that you name now."
        raise InputError(f"{store.url} also holds an earlier input, which is gone. {remedy} ({error})") from error


def _nothing_read(store: Store, tables: dict[str, list[str]]) -> InputError:
    import pyarrow.parquet as pq

    with store.reading(tables["rejects"][0]) as file:
        rejects = pq.ParquetFile(file)
        if not rejects.metadata.num_rows:
            return InputError("The input is empty: it has no documents.")
        [first] = next(rejects.iter_batches(1)).to_pylist()
    where = first["file"] + (f", line {first['line']}" if first["line"] else "")
    return InputError(f"No document could be read ({rejects.metadata.num_rows:,} rejected). {where}: {first['detail']}")


def _run_here(task: Task, config: WorkerConfig, threads: int | None) -> Generator[ShardReport, None, None]:
    yield ShardWorker(config, threads)(task)
