"""Hop 0 as a table for the user, and the edits that show in it when it comes back."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date

from dist_kbp.corpus.documents import read_date
from dist_kbp.errors import InputError
from dist_kbp.expansion.answering import FirstHops
from dist_kbp.expansion.edits import Edits, Saved
from dist_kbp.expansion.hops import ADDED, Hops
from dist_kbp.expansion.queries import Question
from dist_kbp.query.export import cell_text
from dist_kbp.query.tables import Row
from dist_kbp.schema.names import name_key

_DAY_ZERO = date(1899, 12, 30)  # From which spreadsheets count days.
COLUMNS = ("name", "slot", "filler", "at", "confidence", "source", "sentence")
KEY = "row_"
"""The last column numbers the rows. Its header ends in the edition, which says what the rows were when written."""


def sheet(first: FirstHops) -> tuple[list[Row], list[Saved]]:
    rows: list[Row] = []
    saved = []
    for question, steps in first.steps.items():
        query = first.asked[question]
        for step, typed in steps:
            source = [(own.doc_id, " ".join(own.sentence.split())) for own in step.fact.evidence[:1]] or [("", "")]
            cells = query.name, question.slot, step.filler, question.at, step.fact.confidence, *source[0], len(rows) + 1
            rows.append(dict(zip((*COLUMNS, KEY), cells, strict=True)))
            stated = step.fact.verdict != ADDED
            saved.append(Saved(question, step.start_id, step.end_id, step.filler, step.key, typed, stated))
    return rows, saved


def edition_of(rows: Iterable[Row]) -> str | None:
    return next((column.removeprefix(KEY) for row in rows for column in row if column.startswith(KEY)), None)


def take_edits(
    edits: Edits, rows: list[Row], written: list[Saved], questions: Collection[Question], hops: Hops
) -> None:
    """Add to `edits` how the rows differ from those written. Taking the same rows again changes nothing."""
    numbered, key = {str(number): answer for number, answer in enumerate(written, 1)}, f"{KEY}{edition_of(rows)}"
    answers: defaultdict[Question, list[Saved]] = defaultdict(list)
    for answer in written:
        answers[answer.question].append(answer)
    asked: defaultdict[tuple[str, str], list[Question]] = defaultdict(list)
    for question in {*questions, *answers}:
        asked[question.name, question.slot].append(question)

    gone: defaultdict[Question, list[Saved]] = defaultdict(list)
    for answer in edits.deleted:
        gone[answer.question] += [answer] * (not answer.typed)

    kept, added = set(), set()
    for row in ({column: cell_text(cell) for column, cell in row.items()} for row in rows):
        if not (filler := row["filler"]):
            continue
        for question in _questions(row, asked, hops):
            same = [answer for answer in answers[question] if _is_same(answer.filler, filler)]
            if numbered.get(row.get(key, "")) in same:  # Namesakes differ only in their row's number.
                kept.add(numbered[row[key]])
            elif same := same or [answer for answer in gone[question] if _is_same(answer.filler, filler)]:
                kept.update(same)
            else:
                added.add((question, filler))
    deleted = set(written) - kept
    withdrawn = {(answer.question, answer.typed) for answer in deleted if answer.typed}
    added |= {(own.question, own.end_id or own.filler) for own in kept if (own.question, own.typed) in withdrawn}
    edits.deleted = (edits.deleted - kept) | {answer for answer in deleted if answer.stated}
    edits.added = (edits.added - withdrawn) | added


def _questions(row: Row, asked: Mapping[tuple[str, str], list[Question]], hops: Hops) -> list[Question]:
    name, slot, at = row.get("name", ""), row.get("slot", ""), row.get("at")
    own = asked.get((name_key(name), hops[slot].name), []) if slot else []
    if found := [question for question in own if question.at == at] or ([] if at else own):
        return found
    where = f" at {at}" if at else ""
    raise InputError(f"No query asks for the slot {slot!r} of {name!r}{where}. Correct or delete that row.")


def _is_same(filler: str, cell: str) -> bool:
    """A spreadsheet writes dates and numbers back in its own way."""
    if cell == filler.strip():
        return True
    if filler.isdigit():
        return cell.removesuffix(".00").removesuffix(".0").replace(",", "").lstrip("0") == filler.lstrip("0")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", filler):
        century = 0 if re.search(r"\d{4}", cell) else 2  # It is left out of 5/2/70.
        for order in ("dmy", "mdy"):
            with suppress(ValueError):
                if cell == str((date.fromisoformat(filler) - _DAY_ZERO).days):
                    return True
                if (read_date(cell, order) or "")[century:] == filler[century:]:
                    return True
    return False
