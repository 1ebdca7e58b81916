"""The sentences of confirmed and rejected facts, as partly labelled training passages."""

from collections import defaultdict
from collections.abc import Iterator

from dist_kbp.query.tables import Row, State


def judged_passages(state: State) -> Iterator[Row]:
    """A passage says that its slots were judged, so the other statements of them in its sentence count as right."""
    judged = state.rows("evidence", "verdict", ["confirmed", "rejected"])
    slots: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
    for row in judged:
        slots[row["doc_id"], row["sentence_start"]].add(row["slot"])
    ids = {doc_id for doc_id, _ in slots}
    texts = {row["id"]: row["text"] for row in state.rows("documents", "id", ids)}
    statements = defaultdict(list)
    for row in state.rows("evidence", "doc_id", ids):
        sentence = row["doc_id"], row["sentence_start"]
        # Slots that differ only in their filler's type are one output of the model, and are judged together.
        if state.slots[row["slot"]].output in {state.slots[slot].output for slot in slots.get(sentence, ())}:
            statements[sentence].append(row)
    for (doc_id, start), rows in sorted(statements.items()):
        rows.sort(key=lambda row: (row["slot"], row["subject_start"], row["filler_start"]))
        yield {"id": f"{doc_id}:{start}"} | _passage(state, texts[doc_id], rows)


def _passage(state: State, text: str, rows: list[Row]) -> Row:
    start, end = rows[0]["sentence_start"], rows[0]["sentence_start"] + len(rows[0]["sentence"])
    origin = min(start, *(row[f"{role}_start"] for row in rows for role in ("subject", "filler")))
    mentions: dict[tuple[int, int], Row] = {}
    relations = []
    for row in rows:
        at = []
        for role, kind in (("subject", state.slots[row["slot"]].subject), ("filler", row["filler_type"])):
            span = row[f"{role}_start"] - origin, row[f"{role}_end"] - origin
            mentions.setdefault(span, {"start": span[0], "end": span[1], "type": kind, "entity": row[f"{role}_id"]})
            at.append(list(mentions).index(span))
        if row["verdict"] != "rejected":
            relations.append({"subject": at[0], "label": row["slot"], "object": at[1], "former": row["former"]})
    labels = sorted({row["slot"] for row in rows})
    return {
        "text": text[origin:end],
        "mentions": list(mentions.values()),
        "relations": relations,
        "judged": [{"start": start - origin, "end": end - origin, "labels": labels}],
    }
