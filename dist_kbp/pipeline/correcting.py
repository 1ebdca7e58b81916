"""A user's corrections: each is checked, added to the log, and applied at once."""

import getpass
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import IO, Any

from dist_kbp.errors import InputError, KbpError
from dist_kbp.ids import digest
from dist_kbp.kb.corrections import Correction, append, in_force, read_log
from dist_kbp.kb.store import Store
from dist_kbp.pipeline.reducing import forgotten, reduce_shards
from dist_kbp.query.answers import Fact
from dist_kbp.query.examples import judged_passages
from dist_kbp.query.export import write_jsonl
from dist_kbp.query.knowledge_base import KnowledgeBase
from dist_kbp.query.tables import Row
from dist_kbp.schema.names import name_key
from dist_kbp.schema.slots import Slots
from dist_kbp.search.address import check_folder
from dist_kbp.storage import Location

Entry = tuple[str, dict[str, Any]]
"""A correction's summary and target."""
_ANCHORS = 200
_UNLOGGED = ("sentence", "date", "slot", "value", "subject_id", "filler_id", "fact_id", "independent", "verdict")


class Corrections:
    """The corrections of the knowledge base in a folder. Entities are given by name or id, and facts by id."""

    def __init__(self, location: Location, author: str | None = None) -> None:
        check_folder(location, "correct")
        self._store, self._kb, self._author = Store(location), KnowledgeBase(location), author

    def log(self) -> list[Correction]:
        return read_log(self._store)

    def reject(self, fact: str, note: str | None = None) -> Correction:
        return self._add("reject", note, lambda: self._verdict(self._kb.fact(fact), is_right=False))

    def confirm(self, fact: str, note: str | None = None) -> Correction:
        return self._add("confirm", note, lambda: self._verdict(self._kb.fact(fact), is_right=True))

    def merge(self, entity: str, other: str, note: str | None = None) -> Correction:
        """The first keeps its id and name."""

        def entry() -> Entry:
            kept, joining = self._kb.one_entity(entity), self._kb.one_entity(other)
            if kept == joining:
                raise InputError(f"Those are already one entity, {kept.name} ({kept.id}).")
            if kept.type != joining.type:
                raise InputError("A person and an organisation cannot be merged.")
            sides = {"entity": _references(self._mentions(kept.id)), "other": _references(self._mentions(joining.id))}
            return f"{joining.name} <{joining.id}> is {kept.name} <{kept.id}>", sides

        return self._add("merge", note, entry)

    def split(
        self,
        entity: str,
        *,
        documents: str | Iterable[str] = (),
        names: str | Iterable[str] = (),
        note: str | None = None,
    ) -> Correction:
        """Make a new entity of the mentions in these documents, and of those, now or later, with these names."""
        documents, names = ([own] if isinstance(own, str) else own for own in (documents, names))

        def entry() -> Entry:
            whole, ids = self._kb.one_entity(entity), set(documents)
            mentions = self._mentions(whole.id)
            keys = {name: name_key(name) for name in names}
            leaving = [m for m in mentions if m["doc_id"] in ids or name_key(m["name"]) in keys.values()]
            hint = f"`dist-kbp explain KB {whole.id}` lists its documents and names."
            known = {text for m in mentions for text in (m["doc_id"], name_key(m["name"]))}
            for missing in (*sorted(ids - known), *(name for name, key in keys.items() if key not in known)):
                raise InputError(f"{whole.name} has no mention in a document, or by the name, {missing!r}. {hint}")
            if len(leaving) in (0, len(mentions)):
                raise InputError(f"Give some of the documents or names of {whole.name}, but not all. {hint}")
            gone = {mention["id"] for mention in leaving}
            staying = [mention for mention in mentions if mention["id"] not in gone]
            parts = [*(f"in {doc_id}" for doc_id in sorted(ids)), *(f"as {name}" for name in keys)]
            return f"{whole.name} <{whole.id}> is someone else {', '.join(parts)}", {
                "entity": _references(staying),
                "other": _references(leaving, None if ids else _ANCHORS),
                "keys": sorted(keys.values()),
                "lists_all": len(staying) <= _ANCHORS,
            }

        return self._add("split", note, entry)

    def forget(self, document: str, note: str | None = None) -> Correction:
        """Erase the document's text and all that was found in it, and keep it out of later runs."""
        return self._add("forget", note, lambda: (document, {"doc_id": self._kb.document(document).id}))

    def undo(self, number: int, note: str | None = None) -> Correction:
        def entry() -> Entry:
            log = self.log()
            undone = next((correction for correction in log if correction.number == number), None)
            if undone is None:
                raise InputError(f"There is no correction {number}. `dist-kbp correct KB log` lists them.")
            if undone not in in_force(log, with_undos=True):
                raise InputError(f"Correction {number} is already undone.")
            return f"{number} ({undone.action} {undone.summary})", {"number": number}

        before, undoing = forgotten(self._store), self._add("undo", note, entry)
        if before - forgotten(self._store):  # The text was erased, so its shard is read again.
            from dist_kbp.extract.choices import Choices
            from dist_kbp.pipeline.job import build

            manifest = self._store.manifest()
            try:
                Choices.stored(manifest.options)
                build(next(iter(manifest.inputs)), self._store.url, **manifest.options)
            except KbpError as error:
                raise InputError(
                    f"It is undone, but the document returns only with the next `extract`: {error}"
                ) from error
        return undoing

    def export_training(self, file: IO[str]) -> int:
        """Write the sentences of confirmed and rejected facts as passages for `train`, and count them."""
        passages = self._kb.tables.read(lambda state: list(judged_passages(state)))
        write_jsonl((), passages, file)
        return len(passages)

    def _add(self, action: str, note: str | None, entry: Callable[[], Entry]) -> Correction:
        with self._store.claimed():
            summary, target = entry()
            correction = Correction(
                number=max((earlier.number for earlier in self.log()), default=0) + 1,
                time=datetime.now(UTC).isoformat(timespec="seconds"),
                author=self._author or getpass.getuser(),
                action=action,
                summary=summary,
                note=note,
                target=target,
            )
            append(self._store, correction)
            manifest = self._store.manifest()
            reduction = reduce_shards(
                self._store, manifest.shards, Slots(manifest.slots), manifest.options["collation"], manifest.ranks
            )
            self._store.publish(replace(manifest, **vars(reduction)), keep_shards=True)
        return correction

    def _rows(self, table: str, column: str, value: str, slot: str | None = None) -> list[Row]:
        return self._kb.tables.read(lambda state: state.rows(table, column, [value], slot))

    def _mentions(self, entity_id: str | None, documents: Sequence[str] | None = None) -> list[Row]:
        """The entity's mentions, or those in these documents, in their order."""
        place = {doc_id: at for at, doc_id in enumerate(dict.fromkeys(documents or ()))}
        own = self._rows("mentions", "entity_id", entity_id) if entity_id else []
        chosen = [mention for mention in own if mention["doc_id"] in place] or own
        return sorted(chosen, key=lambda m: (place.get(m["doc_id"], 0), m["doc_id"], m["start"]))

    def _verdict(self, fact: Fact, is_right: bool) -> Entry:
        rows = [
            row for row in self._rows("evidence", "subject_id", fact.subject_id, fact.slot) if row["fact_id"] == fact.id
        ]
        # A rejection also covers the vaguer values that the fact took in, and a confirmation only its own.
        exact = [row for row in rows if fact.filler_type != "DATE" or row["value"] == fact.filler]
        best = max(exact or rows, key=lambda row: (row["value"].count("|"), row["confidence"]))
        statement = {name: value for name, value in best.items() if name not in _UNLOGGED}
        statement["sentence_end"] = best["sentence_start"] + len(best["sentence"])
        documents = [best["doc_id"], *sorted(row["doc_id"] for row in rows)]
        return f"{fact.subject} > {fact.slot} > {fact.filler_with_region}, from {best['doc_id']}", {
            "entity": _references(self._mentions(fact.subject_id, documents)),
            "slot": fact.slot,
            "other": _references(self._mentions(fact.filler_id, documents)),
            "values": [] if fact.filler_id else [best["value"]] if is_right else sorted({row["value"] for row in rows}),
            "statement": statement | {"sentence_digest": digest(best["sentence"])},
        }


def _references(mentions: Sequence[Row], most: int | None = _ANCHORS) -> list[dict[str, Any]]:
    """By which an entity can be found again, though some of its documents go."""
    return [{name: m[name] for name in ("type", "key", "is_full_name", "doc_id", "start")} for m in mentions[:most]]
