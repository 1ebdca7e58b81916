"""The main job: a corpus in, a knowledge base out."""

import hashlib
import os
import sys
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from dist_kbp.corpus.documents import Fields
from dist_kbp.corpus.inputs import absolute, check_columns, list_files
from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.shards import plan_shards, shard_size
from dist_kbp.errors import InputError
from dist_kbp.extract.extractor import FLOOR
from dist_kbp.ids import digest
from dist_kbp.kb.store import Manifest, Store, shard_marker
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig, model_folder
from dist_kbp.pipeline.reducing import reduce_shards
from dist_kbp.pipeline.worker import ShardReport, ShardWorker, Task, WorkerConfig
from dist_kbp.schema.slots import Slots
from dist_kbp.storage import Location


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The counts are of the whole knowledge base; the rate is of the text that this run extracted."""

    out: str
    documents: int
    rejects: int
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
    model: Location | None = None,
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
    _check(named, workers, threshold)
    folder = None if model is None else model_folder(Path(model))
    slots = ModelConfig.load(folder or DEFAULT_MODEL).slots
    if threshold is not None:
        slots = Slots(record | {"threshold": threshold} for record in slots.records())

    settings = {"model": _model_digest(folder or DEFAULT_MODEL), "version": version("dist-kbp")}

    store = Store(out)
    store.previous()
    fields = Fields(text_column=text_column, id_column=id_column, date_column=date_column, date_order=date_order)
    sources = dict.fromkeys(sorted(map(absolute, named)), fields)
    files = list_files(sources, store.url)
    check_columns(files, fields)
    with store.claimed():
        previous = None if replace else store.previous()
        if previous and (earlier := {url: Fields(**own) for url, own in previous.inputs.items() if url not in sources}):
            sources = dict(sorted((sources | earlier).items()))
            files = _with_earlier(sources, store)
        size = previous.shard_size if previous and previous.shard_size * 8 > shard_size(files) else shard_size(files)
        tasks = [Task(digest(asdict(shard), settings), shard) for shard in plan_shards(files, size)]
        pending = [task for task in tasks if not store.exists(shard_marker(task.id))]

        config = WorkerConfig(out=store.url, model=folder)
        with closing(_run(pending, config, workers, address)) as running:
            reports = list(_shown(running, pending) if progress and pending else running)
        shards = [task.id for task in tasks]
        steps, tables, counts = vars(reduce_shards(store, shards, slots, collation, address)).values()
        if not counts["documents"]:
            raise _nothing_read(store, tables)
        store.publish(
            Manifest(
                inputs={url: asdict(own) for url, own in sources.items()},
                settings=settings,
                shard_size=size,
                shards=shards,
                steps=steps,
                collation=collation,
                tables=tables,
                counts=counts,
                slots=slots.records(),
            )
        )
    seconds = time.monotonic() - started
    return Summary(
        out=store.url,
        **{name: counts[name] for name in ("documents", "rejects", "entities", "facts", "words")},
        shards=len(tasks),
        reused_shards=len(tasks) - len(pending),
        seconds=seconds,
        words_per_second=sum(report.words for report in reports) / seconds,
        device=" and ".join(sorted({report.device for report in reports})) or None,
    )


def _check(inputs: Sequence[Location], workers: int | None, threshold: float | None) -> None:
    if not inputs or not all(map(os.fspath, inputs)):
        raise InputError("No input was given. Name a file, a folder or a pattern such as *.jsonl.")
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    if threshold is not None and not FLOOR <= threshold <= 1:
        raise InputError(f"The threshold must be from {FLOOR} to 1, not {threshold}.")


def _model_digest(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".onnx", ".safetensors"))
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])


def _with_earlier(sources: dict[str, Fields], store: Store) -> list[Part]:
    try:
        return list_files(sources, store.url)
    except InputError as error:
        remedy = "Restore it, or pass --replace to keep only the inputs that you name now."
        raise InputError(f"{store.url} also holds an earlier input, which is gone. {remedy} ({error})") from error


def _nothing_read(store: Store, tables: dict[str, list[str]]) -> InputError:
    import pyarrow.parquet as pq

    with store.fs.open(store.path(tables["rejects"][0]), "rb") as file:
        rejects = pq.ParquetFile(file)
        if not rejects.metadata.num_rows:
            return InputError("The input is empty: it has no documents.")
        [first] = next(rejects.iter_batches(1)).to_pylist()
    where = first["file"] + (f", line {first['line']}" if first["line"] else "")
    return InputError(f"No document could be read ({rejects.metadata.num_rows:,} rejected). {where}: {first['detail']}")


def _run(
    tasks: Sequence[Task], config: WorkerConfig, workers: int | None, address: str | None
) -> Generator[ShardReport, None, None]:
    if len(tasks) > 1 or (tasks and address):
        from dist_kbp.pipeline.actors import run_on_ray

        yield from run_on_ray(tasks, config, workers, address)
    elif tasks:
        yield ShardWorker(config, threads=workers)(tasks[0])


def _shown(reports: Iterator[ShardReport], tasks: Sequence[Task]) -> Iterator[ShardReport]:
    total, words = sum(task.shard.size for task in tasks), 0
    layout = "Extracting {percentage:3.0f}% |{bar:30}| {elapsed} gone, {remaining} left{postfix}"
    with tqdm(total=total, bar_format=layout, mininterval=0.2 if sys.stderr.isatty() else 10, smoothing=0.1) as bar:
        for report in reports:
            words += report.words
            bar.set_postfix_str(f"{words:,} words", refresh=False)
            bar.update(report.size)
            yield report
