"""`expand`: a file of queries in, both hops' answers out. docs/expand.md describes it."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dist_kbp
from dist_kbp.corpus.documents import Document, Fields
from dist_kbp.corpus.index import DocumentFinder, Search, opened_index
from dist_kbp.corpus.inputs import absolute, check_columns, list_files
from dist_kbp.errors import InputError
from dist_kbp.expansion.answering import FirstHops, Found, both_hops, first_hops
from dist_kbp.expansion.changes import Brief, Change, briefs, changes
from dist_kbp.expansion.edits import Edits
from dist_kbp.expansion.entry import Note
from dist_kbp.expansion.hops import Hop, Hops
from dist_kbp.expansion.queries import Query, read_queries
from dist_kbp.expansion.run import Run
from dist_kbp.garbage import without_gc
from dist_kbp.query.answers import Answer
from dist_kbp.query.facts import Filters
from dist_kbp.query.knowledge_base import KnowledgeBase
from dist_kbp.query.tables import State
from dist_kbp.search.address import is_web
from dist_kbp.storage import Location
from dist_kbp.tac.lines import RUN_ID, check_run_id
from dist_kbp.tac.responses import responses

if TYPE_CHECKING:
    from dist_kbp.pipeline.selecting import Selection

_MOST_ROUNDS = 5


@dataclass(frozen=True, kw_only=True)
class Expansion:
    out: str
    answers: dict[str, list[Answer]]
    """By query id: its hop 0, then its hop 1, each best first."""
    changes: list[Change] | None
    """None on a folder's first run."""
    notes: list[Note]
    deleted: int
    added: int
    """The user's edits of hop 0 that are in force."""
    extracted: int
    """The documents that this run extracted."""


def expand(
    kb: Location | KnowledgeBase,
    queries: Location,
    out: Location,
    *,
    run_id: str = RUN_ID,
    corpus: Location | Iterable[Location] | None = None,
    corpus_index: Location | None = None,
    finder: DocumentFinder | None = None,
    most_documents: int | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    date_column: str | None = None,
    date_order: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float | None = None,
    model: Location | None = None,
    annotator: str | None = None,
    stanza_dir: Location | None = None,
    coreference: bool | None = None,
    address: str | None = None,
    progress: bool = False,
    **filters: Any,
) -> Expansion:
    """Answer the queries into the folder `out`, keeping the edits of its hop 0.

    With a `corpus`, or a `finder` of one's own, the documents that the queries need are first extracted into `kb`.
    """
    wanted, run, selection = Filters(**filters), Run(out), None
    fields = Fields(text_column=text_column, id_column=id_column, date_column=date_column, date_order=date_order)
    check_run_id(run_id)
    run.check()
    reading = {"model": model, "annotator": annotator, "stanza_dir": stanza_dir, "coreference": coreference}
    if corpus is not None or finder:
        running = {"workers": workers, "gpus_per_worker": gpus_per_worker, "address": address, "progress": progress}
        selection = _selection(kb, run, most_documents, **running, **reading)
    elif corpus_index or any(reading.values()) or fields != Fields():
        raise InputError("The model, the index and the columns are those of a corpus. Add --corpus, or leave them out.")
    opened = cache(lambda: kb if isinstance(kb, KnowledgeBase) else dist_kbp.KnowledgeBase(kb))
    hops = Hops(selection.slots if selection else opened().slots)
    asked, task = read_queries(os.fspath(queries), hops)
    questions, extracted, notes = {query.question for query in asked}, 0, list[Note]()

    with run.claimed(), ExitStack() as resources:
        if selection:
            edits = run.edits(questions, hops)
            resources.enter_context(selection.claimed())
            if finder is None:
                index = Path(corpus_index) if corpus_index else selection.index
                finder = resources.enter_context(_index(index, corpus or [], fields, selection, run, notes))
            extracted = _gather(selection, finder, most_documents, asked, edits, wanted, notes)
        resources.enter_context(without_gc())
        edits, last = run.edits(questions, hops), run.last_answers()

        def read(state: State) -> tuple[FirstHops, list[Found], list[Brief], list[Change] | None, list[str] | None]:
            first = first_hops(state, asked, edits, wanted)
            now = briefs(found := both_hops(state, asked, first, wanted))
            lines = responses(state, task, asked, found, run_id) if task else None
            return first, found, now, None if last is None else changes(state, last, now), lines

        first, found, now, changed, lines = opened().tables.read(read)
        notes = list(dict.fromkeys(first.notes + notes))
        run.save_hop0(first, edits)
        run.save_responses(lines)
        run.save_answers(found, now, changed or (), notes)

    answers: dict[str, list[Answer]] = {query.id: [] for query in asked}
    for query, _, answer in found:
        answers[query.id].append(answer)
    return Expansion(
        out=run.url,
        answers=answers,
        changes=changed,
        notes=notes,
        deleted=sum(answer.question in questions and not answer.typed for answer in edits.deleted),
        added=sum(question in questions for question, _ in edits.added),
        extracted=extracted,
    )


def _selection(kb: Location | KnowledgeBase, run: Run, most_documents: int | None, **options: Any) -> "Selection":
    from dist_kbp.pipeline.selecting import Selection

    if isinstance(kb, KnowledgeBase) or is_web(kb):
        raise InputError("--corpus extracts into a folder. Give the path of one as KB, and publish it afterwards.")
    if most_documents is not None and most_documents < 1:
        raise InputError(f"The most documents for a name must be at least 1, not {most_documents}.")
    selection = Selection(kb, options)
    if any(f"{run.url}/".startswith(f"{folder.url}/") for folder in (selection.store, selection.folder)):
        raise InputError("The run would lie in the knowledge base. Give --out a folder of its own.")
    return selection


@contextmanager
def _index(
    path: Path,
    corpus: Location | Iterable[Location],
    fields: Fields,
    selection: "Selection",
    run: Run,
    notes: list[Note],
) -> Iterator[DocumentFinder]:
    named = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    if not named or not all(map(os.fspath, named)):
        raise InputError("No corpus was given. Name a file, a folder or a pattern such as *.jsonl.")
    if len(named) == 1 and is_web(named[0]):
        from dist_kbp.search.client import NoSearchServerError
        from dist_kbp.search.finder import ServerFinder

        try:
            server = ServerFinder(str(named[0]))
        except NoSearchServerError:
            pass  # A file on a plain web server.
        else:
            yield server
            return
    ours = (f"{selection.folder.url}/", f"{run.url}/", absolute(path))
    files = list_files(dict.fromkeys(sorted(map(absolute, named)), fields), selection.store.url)
    files = [file for file in files if not file.url.startswith(ours)]
    check_columns(files, fields)
    with opened_index(path) as index:
        if selection.options["progress"]:
            print(f"Updating the index {path}", file=sys.stderr)
        index.refresh(files)
        notes += (
            Note(url, "rejects", f"{n:,} of its records cannot be read. {why}") for url, n, why in index.rejects()
        )
        yield index


def _gather(
    selection: "Selection",
    finder: DocumentFinder,
    most_documents: int | None,
    queries: Sequence[Query],
    edits: Edits,
    filters: Filters,
    notes: list[Note],
) -> int:
    """Extract round by round, since each may bring another name for an entity, or another hop-0 answer."""
    from dist_kbp.expansion.searches import first_searches, further_searches
    from dist_kbp.expansion.skimming import Limits, choose

    limits = Limits.exactly(most_documents) if most_documents else Limits()
    searches, done, extracted = first_searches(queries), set[tuple[Search, Hop]](), 0
    cut: dict[str, Note] = {}
    for _ in range(_MOST_ROUNDS):
        hops: dict[Search, list[Hop]] = {}
        for search, hop in searches:
            hops.setdefault(search, []).append(hop)
        documents: list[Document] = []
        for search, own in hops.items():
            chosen, found = choose(finder, search, own, limits, selection.claims)
            documents += chosen
            if len(chosen) < found:
                share = f"{len(chosen):,} of its {found:,}{' or more' * (found == limits.found)} documents"
                detail = f"Only the {share} likeliest to answer were taken. For more, give --most-documents {found}."
                cut[search.name] = Note(search.name, "many_documents", detail)
        done.update(searches)
        extracted += selection.extract(documents)
        if not selection.store.previous():
            why = "".join(f" {note.name}: {note.detail}" for note in notes[:1])
            raise InputError(f"No document of the corpus has any of the queries' names. Check the names.{why}")
        tables = dist_kbp.KnowledgeBase(selection.store.url).tables
        further = tables.read(lambda state: further_searches(state, queries, edits, filters))
        if not (searches := [search for search in dict.fromkeys(further) if search not in done]):
            break
    detail = f"Its documents were not reached in {_MOST_ROUNDS} rounds. Run the command again to go on."
    notes += [*cut.values(), *(Note(search.name, "not_searched", detail) for search, _ in searches)]
    for id, file in selection.clashes.items():
        detail = f"This document of {file} was left out, as another file's has its id. Give it an id of its own."
        notes.append(Note(id, "repeated_id", detail))
    return extracted
