"""Text, JSON lines and JSON."""

import json
import re
from codecs import BOM_UTF8
from typing import IO

import ijson

from dist_kbp.corpus.parts import LONGEST_RECORD, NOT_UTF8, TOO_LONG, Part, Problem, Records

_LONGEST_OPENING = 1 << 16
_UNFINISHED_LINE = re.compile(rb"\{(.*[,:\[{])?[ \t\r]*\n")


def read_text(file: IO[bytes], part: Part) -> Records:
    data = file.read(LONGEST_RECORD)
    try:
        yield None, TOO_LONG if len(data) == LONGEST_RECORD else {"id": part.name, "text": data.decode("utf-8-sig")}
    except UnicodeDecodeError:
        yield None, NOT_UTF8


def read_jsonl(file: IO[bytes], part: Part) -> Records:
    if part.start:
        file.seek(part.start)
    position, number = part.start, part.first_line - 1
    while (part.end is None or position < part.end) and (line := file.readline(LONGEST_RECORD)):
        position, number = position + len(line), number + 1
        try:
            if len(line) == LONGEST_RECORD:
                while line and not line.endswith(b"\n"):
                    position += len(line := file.readline(LONGEST_RECORD))
                yield number, TOO_LONG
            elif (text := line.decode("utf-8-sig")).strip():
                yield number, json.loads(text, strict=False)
        except UnicodeDecodeError:
            yield number, NOT_UTF8
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            remedy = "Give one whole JSON object a line, in UTF-8; an array belongs in a .json file."
            yield number, Problem("not_json", f"The line is not JSON ({cause}). {remedy}")


def read_json(file: IO[bytes], part: Part) -> Records:
    """An array of objects, an object of several lines, or an object a line."""
    head = file.read(_LONGEST_OPENING)
    file.seek(len(BOM_UTF8) * head.startswith(BOM_UTF8))
    opening = head.removeprefix(BOM_UTF8).lstrip()
    if not (is_array := opening.startswith(b"[")) and not _UNFINISHED_LINE.match(opening):
        yield from read_jsonl(file, Part(url=part.url, name=part.name, version="", size=0))
        return
    number = 0
    try:
        records = ijson.items(file, "item" if is_array else "", multiple_values=True, use_float=True)
        for number, record in enumerate(records, 1):
            yield number, record
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0][:100]
        remedy = "Mend it there, or save it with one object a line, where NaN and raw control characters are read too."
        yield number + 1, Problem("not_json", f"From this record on, the file is not JSON in UTF-8 ({cause}). {remedy}")
