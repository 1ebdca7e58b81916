"""The analyses' figures, as SVG files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dist_kbp.evaluation.tables import Row

_WORDS_A_LINE = 12


@contextmanager
def _drawing(path: Path, height: float, width: float = 7) -> Iterator[Axes]:
    """Text stays text, whatever its dollar signs, and the same figure gives the same bytes."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False}):
        figure = Figure((width, height), layout="constrained")
        axes = figure.add_subplot()
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def plot_bars(rows: Sequence[Row], columns: Sequence[str], path: Path) -> None:
    """A group of bars for each row, which its first value names."""
    with _drawing(path, 1 + 0.3 * len(rows) * len(columns)) as axes:
        for rank, column in enumerate(columns):
            places = [row + 0.8 * (rank + 0.5) / len(columns) - 0.4 for row in range(len(rows))]
            bars = axes.barh(places, [row[column] for row in rows], 0.8 / len(columns), label=column.replace("_", " "))
            axes.bar_label(bars, fmt="%.3f", padding=3)
        axes.set_yticks(range(len(rows)), [next(iter(row.values())) for row in rows])
        axes.set_xlim(0, 1)
        axes.invert_yaxis()
        axes.figure.legend(loc="outside upper right", ncols=len(columns), frameon=False)


def plot_lines(rows: Sequence[Row], columns: Sequence[str], measure: str, path: Path) -> None:
    """A line for each column, along the rows, which their first values name."""
    with _drawing(path, 4) as axes:
        along = next(iter(rows[0]))
        for column in columns:
            values = [float("nan") if row[column] is None else row[column] for row in rows]
            axes.plot([str(row[along]) for row in rows], values, marker="o", label=column.replace("_", " "))
        axes.set(xlabel=along.replace("_", " "), ylabel=measure)
        axes.figure.legend(loc="outside right upper", frameon=False)


def plot_attention(rows: Sequence[Row], path: Path) -> None:
    """Each row's `words` under its `label`, shaded by their `weights` as a share of the greatest."""
    lines = sum(1.5 + -(-len(row["words"]) // _WORDS_A_LINE) for row in rows)
    with _drawing(path, 0.3 * lines, 10) as axes:
        axes.set(xlim=(0, _WORDS_A_LINE), ylim=(lines, 0))
        axes.set_axis_off()
        top, shade = 0.5, matplotlib.colormaps["Oranges"]
        for row in rows:
            axes.text(0, top, row["label"], weight="bold", va="center")
            for rank, (word, weight) in enumerate(zip(row["words"], row["weights"], strict=True)):
                line, place = divmod(rank, _WORDS_A_LINE)
                axes.barh(top + line + 1, 0.97, 0.9, place, color=shade(0.7 * weight / max(row["weights"])))
                axes.text(place + 0.5, top + line + 1, word, ha="center", va="center", size=min(9, 95 / len(word)))
            top += 1.5 + -(-len(row["words"]) // _WORDS_A_LINE)
