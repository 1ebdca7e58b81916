"""The fields of TAC's tab-separated files. Their offsets have inclusive ends."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from dist_kbp.annotate.sentences import PADDING
from dist_kbp.errors import InputError
from dist_kbp.expansion.queries import nist_hash

RUN_ID = "dist_kbp"
_LONGEST_SPAN = 150
_SEPARATOR = re.compile(r"[\s,#\x00-\x1f]")


class Span(NamedTuple):
    """Half-open."""

    doc_id: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{document_field(self.doc_id)}:{self.start}-{min(self.end, self.start + _LONGEST_SPAN) - 1}"


def check_run_id(run_id: str) -> None:
    if not re.fullmatch(r"[\w.-]+", run_id):
        raise InputError(f"The run id {run_id!r} may hold only letters, digits, dots, hyphens and underscores.")


def document_field(doc_id: str) -> str:
    return _SEPARATOR.sub(lambda match: quote(match[0]), doc_id)


def field(text: str) -> str:
    return " ".join(text.split())


def line(*fields: object) -> str:
    return "\t".join(field(str(own)) for own in fields) + "\n"


def confidence_field(confidence: float) -> str:
    """Above 0, with a decimal point and no exponent."""
    return f"{max(confidence, 0.0001):.4f}"


def role_span(evidence: Mapping[str, Any], role: str) -> Span:
    return Span(evidence["doc_id"], evidence[f"{role}_start"], evidence[f"{role}_end"])


def relation_provenance(evidence: Mapping[str, Any]) -> str:
    """From one argument to the other; where that is too long, each with the words that lead towards the other."""
    first, last = sorted((role_span(evidence, "subject"), role_span(evidence, "filler")))
    start, end = first.start, max(first.end, last.end)
    if end - start <= _LONGEST_SPAN:
        return str(Span(first.doc_id, start, end))
    return f"{Span(first.doc_id, start, end)},{Span(first.doc_id, end - _LONGEST_SPAN, end)}"


def name_span(mention: Mapping[str, Any], text: str) -> Span | None:
    """Where a row of `mentions` has its fullest name. Its `start` is that of the first name, which may be shorter."""
    name, start = mention["name"], mention["start"]
    if text.startswith(name, start):
        return Span(mention["doc_id"], start, start + len(name))
    words = (f"{PADDING}*".join(map(re.escape, word)) for word in name.split())
    match = re.compile(rf"[\s{PADDING}]+".join(words)).search(text, start)
    return Span(mention["doc_id"], *match.span()) if match else None


def hop1_id(parent: str, filler: str, provenance: str) -> str:
    return f"{parent}_{nist_hash(json.dumps(f'{parent}:{filler}:{provenance}', ensure_ascii=False)[1:-1], 12)}"
