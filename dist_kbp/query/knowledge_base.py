"""The query interface of a knowledge base. docs/api.md describes it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import IO, TYPE_CHECKING, Any

from dist_kbp.errors import InputError, UnknownNameError
from dist_kbp.query import naming
from dist_kbp.query.answers import Answer, Document, Entity, Fact, Match, Mention
from dist_kbp.query.export import check_table, export, to_arrow
from dist_kbp.query.facts import Filters, answers, check_hops, facts_of, with_evidence
from dist_kbp.query.fillers import pointing_at
from dist_kbp.query.folder import FolderTables
from dist_kbp.query.matches import described
from dist_kbp.query.tables import Row, State, Tables
from dist_kbp.schema.names import name_key, name_words, sentence_words
from dist_kbp.schema.slots import Slots
from dist_kbp.storage import Location

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_LISTED, _LONGEST_TEXT = 10, 1000


class KnowledgeBase:
    """A knowledge base at a path or an fsspec URL. Each call reads its latest complete state."""

    def __init__(self, location: Location) -> None:
        self.tables = self._open(location)

    def _open(self, location: Location) -> Tables:
        return FolderTables(location)

    @property
    def slots(self) -> Slots:
        return self.tables.read(lambda state: state.slots)

    def find(self, name: str) -> list[Entity]:
        """The entities that have this name or id. Namesakes and short forms, such as a surname, give several."""
        return self.tables.read(lambda state: naming.find(state, name))

    def one_entity(self, name: str) -> Entity:
        """As `find`, but several are an error that lists their ids."""
        if len(found := self.find(name)) == 1:
            return found[0]
        matches = self.tables.read(lambda state: described(state, [(entity, 1.0) for entity in found[:_MOST_LISTED]]))
        choices = "; ".join(f"{m.entity.id} ({', '.join([m.entity.name, *m.facts.values()])})" for m in matches)
        raise InputError(f"{len(found)} entities have the name {name!r}. Give the id of one: {choices}")

    def facts(self, name: str, slot: str, filler: str | None = None) -> list[Fact]:
        """The facts in an entity's slot or, of those, the ones with this filler. None is an error."""
        facts = [answer.path[0] for answer in self.query(name, slot)]
        fitting = facts if filler is None else [fact for fact in facts if name_key(fact.filler) == name_key(filler)]
        if filler is not None and not fitting:
            rows = self.tables.read(lambda state: pointing_at(state, filler[:_LONGEST_TEXT], state.slots[slot]))
            fitting = [fact for fact in facts if fact.id in {row["id"] for row in rows}]
        if not fitting:
            shown = (fact.filler_with_region for fact in facts[:_MOST_LISTED])
            others = f"It has: {'; '.join(shown)}. " if facts else ""
            hint = "If a correction rejected it, `correct KB log` shows which to undo."
            raise UnknownNameError(f"{name} has no {slot}{f' {filler!r}' if filler else ''}. {others}{hint}")
        return fitting

    def query(self, name: str, slot: str | None = None, then: str | None = None, **filters: Any) -> list[Answer]:
        """The fillers of `slot`, or of every slot, best first; with `then`, that slot of each of those fillers."""
        wanted = Filters(**filters)

        def read(state: State) -> list[Answer]:
            first, second = (None if spelling is None else state.slots[spelling] for spelling in (slot, then))
            if first and second:
                check_hops(first, second)
            subjects = [entity.id for entity in naming.find(state, name)]
            hops = [fact for own in facts_of(state, subjects, first, wanted).values() for fact in own]
            if second is None:
                return answers([hop] for hop in hops)
            onward = facts_of(state, {hop.filler_id for hop in hops if hop.filler_id}, second, wanted)
            return answers([hop, fact] for hop in hops for fact in onward.get(hop.filler_id or "", ()))

        return self.tables.read(read)

    def inverse(self, filler: str, slot: str | None = None, **filters: Any) -> list[Answer]:
        """Who has this entity or value in `slot`, or in any slot. Each answer's `filler` is such a subject."""
        wanted = Filters(**filters)

        def read(state: State) -> list[Answer]:
            rows = pointing_at(state, filler[:_LONGEST_TEXT], None if slot is None else state.slots[slot])
            found = answers([fact] for fact in with_evidence(state, rows, wanted))
            return [replace(answer, filler=answer.path[0].subject) for answer in found]

        return self.tables.read(read)

    def chains(self, one: str, other: str, *, longest: int = 4, limit: int = 5, **filters: Any) -> list[Answer]:
        """The shortest chains of facts from one entity to the other, the surest first."""
        from dist_kbp.query.chains import chains  # Other queries do without NumPy.

        def read(state: State) -> list[Answer]:
            starts, ends = ({entity.id: entity.name for entity in naming.find(state, name)} for name in (one, other))
            return chains(state, starts, ends, Filters(**filters), longest, _checked(limit))

        return self.tables.read(read)

    def search(self, text: str, limit: int = 10) -> list[Match]:
        """The entities with a name like `text`, allowing for slips and unfinished words."""
        return self.tables.read(lambda state: described(state, naming.alike(state, text, _checked(limit))))

    def screen(self, names: str | Iterable[str], limit: int | None = None) -> dict[str, list[Match]]:
        """For each name, every entity that bears it, and then those whose name is close: `limit` at most, if given."""
        asked = [names] if isinstance(names, str) else list(dict.fromkeys(names))
        most = None if limit is None else _checked(limit)

        def read(state: State) -> dict[str, list[Match]]:
            exact, full_names = naming.find_all(state, asked), naming.full_names(state, len(asked))
            scored = {
                name: [(entity, 1.0) for entity in exact[name]]
                + naming.close(state, name, most, full_names, exact[name])
                for name in asked
            }
            matches = iter(described(state, [pair for own in scored.values() for pair in own]))
            return {name: list(islice(matches, len(own))) for name, own in scored.items()}

        return self.tables.read(read)

    def search_evidence(self, text: str, limit: int = 20, **filters: Any) -> list[Answer]:
        """The facts of the `limit` surest sentences that have all these words, each with only those sentences."""
        words, wanted = name_words(text[:_LONGEST_TEXT]), Filters(**filters)

        def read(state: State) -> list[Answer]:
            found: dict[tuple[str, int], None] = {}
            facts: dict[str, str] = {}
            for row in _sentences_with(state, words, wanted):
                if (place := (row["doc_id"], row["sentence_start"])) not in found and len(found) == _checked(limit):
                    break
                found[place], facts[row["fact_id"]] = None, row["subject_id"]
            rows = (row for row in state.rows("facts", "subject_id", set(facts.values())) if row["id"] in facts)
            return answers(
                [replace(fact, evidence=[e for e in fact.evidence if (e.doc_id, e.sentence_start) in found])]
                for fact in with_evidence(state, rows, wanted)
            )

        return self.tables.read(read) if words else []

    def fact(self, id: str) -> Fact:
        found = self.tables.read(lambda state: with_evidence(state, state.rows("facts", "id", [id]), Filters()))
        if not found:
            raise UnknownNameError(f"No fact or entity has the id {id[:100]!r}. `query --json` gives today's ids.")
        return found[0]

    def mentions(self, name: str) -> list[Mention]:
        """Each document's mention of the entities with this name or id, and why it belongs to them."""

        def read(state: State) -> list[Mention]:
            rows = state.rows("mentions", "entity_id", [entity.id for entity in naming.find(state, name)])
            found = (Mention(**{name: row[name] for name in Mention.__annotations__}) for row in rows)
            return sorted(found, key=lambda mention: (mention.entity_id, mention.doc_id, mention.start))

        return self.tables.read(read)

    def document(self, id: str) -> Document:
        for row in self.tables.read(lambda state: state.rows("documents", "id", [id])):
            return Document(**{name: row[name] for name in Document.__annotations__})
        raise UnknownNameError(f"No document has the id {id[:100]!r}. `export --table documents` lists them.")

    def files(self, table: str) -> list[str]:
        """The Parquet files that hold a table now."""
        check_table(table)
        if not isinstance(self.tables, FolderTables):
            raise InputError("Only a knowledge base in a folder has files. Use `export` instead.")
        return self.tables.state().files(table)

    def table(self, table: str) -> "pa.Table":
        """A whole table, in memory."""
        check_table(table)
        return self.tables.read(lambda state: to_arrow(state, table))

    def export(self, table: str, file: IO[Any], format: str = "jsonl") -> None:
        """Stream a table to a file: a binary one for Parquet, else text, opened with `newline=""` for CSV."""
        export(self.tables, table, file, format)


def _checked(limit: int) -> int:
    if limit < 1:
        raise InputError(f"The limit must be at least 1, not {limit}.")
    return limit


def _sentences_with(state: State, words: tuple[str, ...], filters: Filters) -> Iterator[Row]:
    """The rows of a sentence come together, as it is reached, so that a limit takes the same ones from any store."""
    rows = (row for row in state.evidence_with(words) if row["fact_id"] and filters.keeps_date(row["date"]))
    for sentence, own in groupby(rows, lambda row: row["sentence"]):
        if set(words).issubset(sentence_words(sentence)):
            yield from own
