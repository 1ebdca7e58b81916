"""Draw accuracy against speed from the first table of docs/speed.md, as docs/speed.svg.

python benchmarks/plot.py
"""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

DOCS = Path(__file__).parent.parent / "docs"


def main() -> None:
    table = next(block for block in (DOCS / "speed.md").read_text(encoding="utf-8").split("\n\n") if block[0] == "|")
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for line in table.splitlines()[2:]:
        name, _, words, f1 = (cell.strip(" `*") for cell in line.strip("|").split("|"))
        rate, colour = float(words.replace(",", "")), "#0f5f5c" if name == "dist-kbp" else "#666666"
        if f1:
            axes.plot(rate, float(f1), "o", color=colour)
            axes.annotate(name, (rate, float(f1)), (0, 8), textcoords="offset points", ha="center", color=colour)
        else:
            axes.axvline(rate, linestyle=":", color=colour)
            axes.annotate(name, (rate, 0.52), (-5, 0), textcoords="offset points", ha="right", color=colour)
    axes.set(xscale="log", xlim=(15, 60_000), ylim=(0.5, 0.95), xlabel="Words a second on two cores", ylabel="F1")
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dist-kbp"}):
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
