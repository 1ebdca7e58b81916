"""The TAC source corpus: newswire and forum threads, in SGML that no XML parser accepts.

Markup is blanked out, not removed, so an offset in the text is the same offset in the raw document, from its `<DOC`.
"""

import html
import io
import re
from typing import IO, Any

from dist_kbp.annotate.sentences import PADDING
from dist_kbp.corpus.documents import valid_text
from dist_kbp.corpus.parts import LONGEST_RECORD, NOT_UTF8, TOO_LONG, Part, Problem, Records

_EDGE = re.compile(r"(?i)(?=<doc[\s>])|(?<=</doc>)")
_TAG = re.compile(r"<(/?)([A-Za-z_]+)[^<>]*>")
_ENTITY = re.compile(r"&#?\w{1,8};")
_ID = re.compile(r"""(?i)<doc\s[^<>]*\bid=["']([^"']+)|<docid>\s*([^<\s]+)""")
_DATE = re.compile(r"""(?i)(?:<date_?time>\s*|\bdatetime=["'])(\d{4}-\d\d-\d\d)""")
_DATE_IN_ID = re.compile(r"_((?:19|20)\d\d[01]\d[0-3]\d)[._]")
# A quote repeats an earlier post, so it is no fresh evidence.
_HIDDEN = frozenset({"docid", "doctype", "datetime", "date_time", "poster", "postdate", "author", "quote"})
_INLINE = frozenset({"a", "b", "i", "img"})


def read_tac(file: IO[bytes], part: Part) -> Records:
    lines = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape", newline="")
    unclosed = Problem("no_text", "The document has no </DOC>. Check whether the file was cut short.")
    raw, first, found = io.StringIO(), 0, False
    for number, line in enumerate(lines, 1):
        for piece in _EDGE.split(line):
            if piece[:5].casefold().rstrip() in ("<doc", "<doc>"):
                if first:
                    yield first, unclosed
                raw, first, found = io.StringIO(), number, True
            if first and raw.tell() < LONGEST_RECORD:
                raw.write(piece)
            if first and piece[-6:].casefold() == "</doc>":
                yield first, _record(raw.getvalue())
                first = 0
    if first:
        yield first, unclosed
    if not found:
        yield None, Problem("unknown_format", "The file has no <DOC>. Only the XML of the TAC source corpus is read.")


def _record(raw: str) -> dict[str, Any] | Problem:
    if len(raw) >= LONGEST_RECORD:
        return TOO_LONG
    if valid_text(raw) != raw:
        return NOT_UTF8
    pieces, done, hidden = [], 0, 0
    for tag in _TAG.finditer(raw):
        text, name = raw[done : tag.start()], tag[2].casefold()
        pieces.append("\n" * len(text) if hidden else _ENTITY.sub(_unescaped, text))
        pieces.append((" " if name in _INLINE else "\n") * len(tag[0]))
        if name in _HIDDEN and not tag[0].endswith("/>"):
            hidden = max(hidden - 1, 0) if tag[1] else hidden + 1
        done = tag.end()
    named = _ID.search(raw)
    doc_id = named and (named[1] or named[2])
    # Each post of a thread has its own date; one stands for the document only if they all share it.
    days = set(_DATE.findall(raw)) or set(_DATE_IN_ID.findall(doc_id or ""))
    return {"id": doc_id, "text": "".join(pieces), "date": days.pop() if len(days) == 1 else None}


def _unescaped(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]).ljust(len(entity[0]), PADDING)
