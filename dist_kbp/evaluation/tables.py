"""Rows of figures as a table that reads well in a terminal and in Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

Row = dict[str, Any]


def table_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """The first column names the row. Scores have three decimals, and a missing one is a dash."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[name.replace("_", " ") for name in names], *([_cell(row.get(name)) for name in names] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (
        [
            cell.rjust(width) if at else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(own, widths, strict=True))
        ]
        for own in cells
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value).replace("|", "\\|")
