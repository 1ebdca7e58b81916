"""Distant supervision: seeds and a corpus in, training files and a report out."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache, lru_cache, partial
from os import PathLike
from typing import Any, NamedTuple

from tqdm import tqdm

from dist_kbp.annotate.listed import find_listed
from dist_kbp.corpus.documents import Fields
from dist_kbp.corpus.inputs import absolute, check_columns, list_files
from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.shards import plan_shards, shard_size
from dist_kbp.errors import InputError
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.reader import Read, read_plainly
from dist_kbp.kb.locking import locked
from dist_kbp.models.predictor import Predictor
from dist_kbp.pipeline.limits import check_workers
from dist_kbp.pipeline.reducing import has_ray
from dist_kbp.storage import Folder, Location
from dist_kbp.supervision.agreement import with_agreement
from dist_kbp.supervision.examples import MARK, REPORT, write_examples
from dist_kbp.supervision.fields import read_fields
from dist_kbp.supervision.labelling import judged, trusted
from dist_kbp.supervision.matching import Found, Search, read_ids
from dist_kbp.supervision.report import Report, first_reject, learnable, slot_reports, unread
from dist_kbp.supervision.seeds import read_triples
from dist_kbp.supervision.snippets import Snippet
from dist_kbp.supervision.subjects import gather

_WORTH_STARTING_RAY = 1 << 22
_SMALLEST_SHARD = 1 << 20  # Most sentences are never annotated, so a shard takes much less work than in `extract`.
_SNIPPETS_A_TASK = 256


class _Runner(NamedTuple):
    run: Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]
    """The calls' results, in any order."""
    search: Callable[[], Search]


def supervise(
    seeds: Location | Iterable[Location],
    corpus: Location | Iterable[Location],
    out: Location,
    *,
    recipe: str = "fixed",
    fields: Location | None = None,
    annotator: str = "builtin",
    stanza_dir: Location | None = None,
    filter: bool = True,
    exclude: Location | None = None,
    most: int = 4000,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
    **columns: str | None,
) -> Report:
    """docs/supervise.md describes the options. `columns` say how the corpus is read, as in `build`."""
    if recipe not in ("fixed", "paper"):
        raise InputError(f"There is no recipe {recipe!r}. The recipes are fixed and paper.")
    if most < 10:
        raise InputError("--most must be at least 10.")
    check_workers(workers)
    paper, choices, folder = recipe == "paper", Choices.checked(None, annotator, stanza_dir), Folder(out)
    folder.check_ours(MARK, "supervise", "Choose a new --out.")
    files = list_files(dict.fromkeys(map(absolute, _each(corpus)), Fields(**columns)), folder.url)
    check_columns(files, Fields(**columns))
    excluded, triples = read_ids(exclude), (triple for file in _each(seeds) for triple in read_triples(file))
    known = gather(triples, read_fields(fields), lambda texts: _reader(choices)(texts), paper)

    size = sum(file.size for file in files)
    on_ray = has_ray(address) or (size > _WORTH_STARTING_RAY and workers != 1)
    shards = (
        [own.parts for own in plan_shards(files, max(shard_size(files), _SMALLEST_SHARD))]
        if on_ray
        else [[file] for file in files]
    )
    found = Found(most)
    with _runner(Search(known.subjects, paper, excluded, most, size), on_ray, address, workers) as runner:

        def results(stage: str, calls: Sequence[Callable[[], Any]]) -> Iterable[Any]:
            return tqdm(runner.run(calls), stage, len(calls), leave=False, disable=None if progress else True)

        for own in results("matching", [partial(_search, runner.search, choices, parts) for parts in shards]):
            found.merge(own)
        outputs, snippets = learnable(known, found), found.snippets()
        if filter and not paper:
            calls = [
                partial(_ask, snippets[at : at + _SNIPPETS_A_TASK]) for at in range(0, len(snippets), _SNIPPETS_A_TASK)
            ]
            snippets = sorted((own for batch in results("filtering", calls) for own in batch), key=lambda own: own.rank)

    labels = (trusted if paper else judged)(snippets, outputs)
    if not labels.positives:
        remedy = "Check that the properties are the right slots, or keep the matches with --no-filter."
        raise InputError(f"Seeds match the corpus, but none of those sentences seems to state its fact. {remedy}")
    values = unread(known, found)
    with locked(folder):
        report = Report(
            triples=known.triples,
            subjects=len(known.subjects),
            unmapped_fields=dict(known.unmapped.most_common(100)),
            unread_values=len(values),
            first_unread=next(iter(values), None),
            documents=found.documents,
            rejects=found.rejects,
            first_reject=first_reject(found),
            slots=slot_reports(known, found, snippets, labels, paper),
            files=write_examples(folder, snippets, labels, inverses=not paper),
        )
        folder.write_json(REPORT, asdict(report))
    return report


def _each(given: Location | Iterable[Location]) -> list[Location]:
    return [given] if isinstance(given, str | PathLike) else list(given)


@contextmanager
def _runner(search: Search, on_ray: bool, address: str | None, workers: int | None) -> Iterator[_Runner]:
    if not on_ray:
        yield _Runner(lambda calls: (call() for call in calls), lambda: search)
        return
    import ray.cloudpickle

    from dist_kbp.pipeline.cluster import connected
    from dist_kbp.pipeline.partitions import calls_on_ray

    with connected(address):
        # The seeds may be large, so they go to each worker once, and not with each task.
        reference = ray.cloudpickle.dumps(ray.put(search))  # type: ignore[no-untyped-call]
        yield _Runner(partial(calls_on_ray, most=workers), partial(_fetch, reference))


@lru_cache(maxsize=1)
def _fetch(reference: bytes) -> Search:
    import ray

    search: Search = ray.get(pickle.loads(reference))
    return search


@cache
def _reader(choices: Choices) -> Read:
    return partial(read_plainly, find_listed) if choices.annotator == "lists" else choices.load(threads=1).read


@cache
def _default_model() -> Predictor:
    return Predictor.load(threads=1)


def _search(search: Callable[[], Search], choices: Choices, parts: Sequence[Part]) -> Found:
    return search()(parts, _reader(choices))


def _ask(snippets: Sequence[Snippet]) -> list[Snippet]:
    return with_agreement(snippets, _default_model())
