"""Extracting chosen documents of a corpus into a knowledge base, beside whatever it holds already."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from dist_kbp.corpus.documents import Document, Fields
from dist_kbp.corpus.inputs import list_files
from dist_kbp.corpus.shards import shard_size
from dist_kbp.errors import InputError
from dist_kbp.extract.choices import Choices, model_slots
from dist_kbp.ids import digest
from dist_kbp.kb.locking import locked
from dist_kbp.kb.store import Store
from dist_kbp.pipeline.claims import Claims
from dist_kbp.pipeline.reducing import forgotten
from dist_kbp.query.folder import FolderTables
from dist_kbp.query.tables import Row
from dist_kbp.storage import Folder, Location

_MARK, _DOCUMENTS = ".dist-kbp-corpus", "documents"


class Selection:
    """The folder KB.corpus. Its copies of the chosen documents are an input of the knowledge base, like any other."""

    def __init__(self, kb: Location, options: Mapping[str, Any]) -> None:
        self.store = Store(kb)
        previous = self.store.previous()
        self.folder = Folder(f"{self.store.url}.corpus")
        remedy = "The chosen documents are kept there. Move it, or give KB another name."
        self.folder.check_ours(_MARK, "expand", remedy)
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("annotator", "stanza") != "stanza":
            given.setdefault("coreference", False)
        stored = previous.options if previous else {}
        self.options = stored | given
        """For `build`. Left to its defaults, it would undo the model, threshold and collation of earlier runs."""
        choices = Choices.stored(stored, **given)
        self.slots = model_slots(choices.model)
        self.claims = Claims(self.folder, choices, self.options.get("workers"))
        self.clashes: dict[str, str] = {}
        """By id, the file of a document that was left out because another file's has that id."""
        self._resources = ExitStack()

    @property
    def index(self) -> Path:
        if self.folder.is_local:
            return Path(self.folder.path("index.sqlite"))
        return Path.home() / ".cache" / "dist-kbp" / f"{digest(self.store.url)}.sqlite"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.folder.write_json(_MARK, "The documents that `dist-kbp expand --corpus` chose, and its index.")
        with locked(self.folder), self._resources:
            yield

    def extract(self, documents: Sequence[Document]) -> int:
        """Gives how many of the documents the knowledge base lacked, or had in an older form, and now has."""
        erased, copies = forgotten(self.store), f"{self.folder.url}/{_DOCUMENTS}"
        previous = self.store.previous()
        # `extract --replace` drops the copies from the inputs. A move only changes their URL.
        if previous and not any(url.endswith(f".corpus/{_DOCUMENTS}") for url in previous.inputs):
            for name in self.folder.children(_DOCUMENTS):
                self.folder.remove_file(f"{_DOCUMENTS}/{name}")
        wanted = {own.id: own for own in documents if own.id not in erased}
        held = self._held(wanted)
        if not (lacking := self._without_clashes(_lacking(wanted, held), held)):
            return 0
        inputs = {url: Fields(**own) for url, own in previous.inputs.items() if url != copies} if previous else {}
        covered: set[str] = set()
        with suppress(InputError):  # `build` says what to do about an input that is gone.
            covered = {file.url for file in list_files(inputs, self.store.url)}
        # A document needs no copy if it comes from a file that is an input already.
        files = {id: held[id]["file"] if id in held else own.file for id, own in lacking.items()}
        self._copy({id: own for id, own in lacking.items() if files[id] not in covered})

        from dist_kbp.pipeline.job import build

        # `build` would start Ray for more than one shard, and stop it again in every round.
        if sum(len(own.text) for own in lacking.values()) > 2 * (previous.shard_size if previous else shard_size(())):
            from dist_kbp.pipeline.cluster import connected

            self._resources.enter_context(connected(self.options.get("address")))
        if self.folder.children(_DOCUMENTS):
            build(copies, self.store.url, **self.options)
        else:
            build(next(iter(inputs)), self.store.url, **self.options)  # Any one input brings them all up to date.
        return len(lacking) - len(_lacking(lacking, self._held(lacking)))

    def _held(self, documents: Mapping[str, Document]) -> dict[str, Row]:
        if not self.store.previous():
            return {}
        rows = FolderTables(self.store.url).read(lambda state: state.rows("documents", "id", documents))
        return {row["id"]: row for row in rows}

    def _without_clashes(self, documents: Mapping[str, Document], held: Mapping[str, Row]) -> dict[str, Document]:
        """A document replaces another of its id only if that came from its own file, or a local one that is gone."""
        sources = {id: held[id]["file"] for id in documents if id in held}
        for copy in set(sources.values()):
            if (name := copy.removeprefix(f"{self.folder.url}/")) != copy and self.folder.exists(name):
                with self.folder.reading(name) as file:
                    sources |= {own["id"]: own.get("file") for own in map(json.loads, file) if own["id"] in sources}
        present = {url for url in set(sources.values()) if url and ("://" in url or Path(url).exists())}
        rivals = {id: own.file for id, own in documents.items() if sources.get(id) in present - {own.file}}
        self.clashes |= rivals
        return {id: own for id, own in documents.items() if id not in rivals}

    def _copy(self, documents: Mapping[str, Document]) -> None:
        """Into a new file, so that finished shards stay as they are. An older copy of a document is taken out."""
        lines = {id: _line(document) for id, document in sorted(documents.items())}
        for name in (f"{_DOCUMENTS}/{name}" for name in self.folder.children(_DOCUMENTS)):
            if not name.endswith(".jsonl"):  # A killed run's draft.
                self.folder.remove_file(name)
                continue
            with self.folder.reading(name) as file:
                old = {json.loads(line)["id"]: line for line in file}
            kept = {id: line for id, line in old.items() if lines.get(id, line) == line}
            lines = {id: line for id, line in lines.items() if id not in kept}
            if kept != old:
                self._write(name, kept)
        if lines:
            self._write(f"{_DOCUMENTS}/{digest([line.decode() for line in lines.values()])}.jsonl", lines)

    def _write(self, name: str, lines: Mapping[str, bytes]) -> None:
        with self.folder.writing(name) as file:
            file.writelines(lines.values())


def _lacking(documents: Mapping[str, Document], held: Mapping[str, Row]) -> dict[str, Document]:
    contents = {id: (row["text"], row["date"]) for id, row in held.items()}
    return {id: own for id, own in documents.items() if contents.get(id) != (own.text, own.date)}


def _line(document: Document) -> bytes:
    date = document.date and document.date.partition("-XX")[0]
    record = {"id": document.id, "date": date, "title": document.title, "text": document.text, "file": document.file}
    return json.dumps(record).encode() + b"\n"
