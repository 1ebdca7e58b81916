"""The folder of a run: its results, and what the next run needs to know of it."""

import hashlib
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import IO, Any

from dist_kbp.errors import InputError, StoreError, UnknownSlotError
from dist_kbp.expansion.answering import FirstHops, Found
from dist_kbp.expansion.changes import Brief, Change
from dist_kbp.expansion.edits import Edits, Saved
from dist_kbp.expansion.entry import Note
from dist_kbp.expansion.hops import Hops
from dist_kbp.expansion.queries import Question
from dist_kbp.expansion.sheet import COLUMNS, KEY, edition_of, sheet, take_edits
from dist_kbp.kb.locking import locked
from dist_kbp.query.export import write_csv, write_jsonl
from dist_kbp.query.screening import read_table
from dist_kbp.query.tables import Row
from dist_kbp.storage import Folder, full_url

ANSWERS, HOP0, CHANGES, NOTES, RESPONSES = "answers.jsonl", "hop0.csv", "changes.csv", "notes.csv", "responses.tsv"
_STATE = ".dist-kbp-run"
_EDITS, _LAST = f"{_STATE}/edits.json", f"{_STATE}/answers.json"


def _fingerprint(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def _saved(record: Sequence[Any]) -> Saved:
    return Saved(Question(*record[0]), *record[1:])


class Run(Folder):
    _seen: bytes | None = None
    """What hop0.csv held when its edits were last taken."""

    def check(self) -> None:
        self.check_ours(_STATE, "expand", "Give --out a new or empty folder, or that of an earlier run.")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.write_json(f"{_STATE}/about.json", "What `dist-kbp expand` keeps between runs, your edits included.")
        with locked(self):
            yield

    def _state(self, name: str) -> Any:
        try:
            return self.read_json(name) if self.exists(name) else None
        except ValueError as error:
            raise StoreError(f"{name} in {self.url} is damaged ({error}). Restore it, or use another --out.") from None

    def _hop0(self) -> bytes | None:
        if not self.exists(HOP0):
            return None
        with self.reading(HOP0) as file:
            return file.read()

    def edits(self, questions: Collection[Question], hops: Hops) -> Edits:
        """Those of earlier runs, and those made since."""
        last = self._state(_EDITS) or {"deleted": [], "added": [], "edition": None, "content": None}
        edits = Edits(set(map(_saved, last["deleted"])), {(Question(*own), typed) for own, typed in last["added"]})
        self._seen = content = self._hop0()
        if content is None or _fingerprint(content) == last["content"]:
            return edits
        remedy = "Restore the header, or delete the file to have it written again with your earlier edits."
        rows = read_table(full_url(self.fs, self.path(HOP0), self.url), "filler", remedy, short_rows=True)
        edition = edition_of(rows) or ""
        written = self._state(f"{_STATE}/{edition}.json") if edition.isalnum() else None
        if written is None:
            written = self._state(f"{_STATE}/{last['edition']}.json") or []
        try:
            take_edits(edits, rows, list(map(_saved, written)), questions, hops)
        except (InputError, UnknownSlotError) as error:
            raise type(error)(f"{self.url}/{HOP0}: {error}") from None
        with self.writing(f"edited/hop0-{_fingerprint(content)}.csv") as file:  # It may hold the user's own columns.
            file.write(content)
        return edits

    def save_hop0(self, first: FirstHops, edits: Edits) -> None:
        """The edits are stored before the file that showed them is replaced, so a run may stop anywhere."""
        rows, saved = sheet(first)
        edition, text = _fingerprint(ascii(saved).encode()), io.StringIO(newline="")
        write_csv((*COLUMNS, KEY + edition), rows, text)
        content = text.getvalue().encode("utf-8-sig")
        self.write_json(f"{_STATE}/{edition}.json", saved, indent=None)
        if self._hop0() != self._seen:
            raise StoreError(f"{self.url}/{HOP0} was saved during the run. Run the command again to take that in.")
        stored = {"deleted": sorted(edits.deleted, key=str), "added": sorted(edits.added)}
        self.write_json(_EDITS, stored | {"edition": edition, "content": _fingerprint(content)})
        with self.writing(HOP0) as file:
            file.write(content)

    def last_answers(self) -> list[Brief] | None:
        last = self._state(_LAST)
        return None if last is None else [Brief(*record) for record in last]

    def save_answers(
        self, found: Iterable[Found], briefs: list[Brief], changes: Iterable[Change], notes: Iterable[Note]
    ) -> None:
        with self._text(ANSWERS) as file:
            write_jsonl((), map(_record, found), file)
        for name, kind, records in ((CHANGES, Change, changes), (NOTES, Note, notes)):
            with self._text(name, "utf-8-sig") as file:
                write_csv([field.name for field in fields(kind)], map(vars, records), file)
        self.write_json(_LAST, briefs, indent=None)

    def save_responses(self, lines: Iterable[str] | None) -> None:
        if lines is None:
            self.remove_file(RESPONSES)
            return
        with self._text(RESPONSES) as file:
            file.writelines(lines)

    @contextmanager
    def _text(self, name: str, encoding: str = "utf-8") -> Iterator[IO[str]]:
        with self.writing(name) as file, io.TextIOWrapper(file, encoding, newline="") as text:
            yield text


def _record(found: Found) -> Row:
    """`dataclasses.asdict` would give the same, several times slower."""
    query, _, answer = found
    path = [vars(fact) | {"evidence": list(map(vars, fact.evidence))} for fact in answer.path]
    return {"query": query.id, "name": query.name, "hop": len(path) - 1} | vars(answer) | {"path": path}
