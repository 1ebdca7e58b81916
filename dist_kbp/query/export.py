"""Rows as JSON lines or CSV."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

Rows = Iterable[dict[str, Any]]
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_jsonl(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    for row in rows:
        # These three are legal inside JSON strings, but many readers take them for line ends.
        line = json.dumps(row, ensure_ascii=False).replace("\x85", "\\u0085")
        file.write(line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula; after an apostrophe it stays text.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA) else value


def write_csv(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([_cell(value) for value in row.values()] for row in rows)


WRITERS: dict[str, Callable[[Sequence[str], Rows, TextIO], None]] = {"jsonl": write_jsonl, "csv": write_csv}
