"""The command `supervise`: training data from facts that are known already."""

import shlex
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from dist_kbp.cli.building import add_fields
from dist_kbp.cli.display import Commands, counted, printable
from dist_kbp.schema import ANNOTATORS

if TYPE_CHECKING:
    from dist_kbp.supervision.report import Report

_COLUMNS = ("seeds", "facts", "contradictory", "matched", "positives", "negatives", "noise", "missing")


def register(commands: Commands) -> None:
    parser = commands.add_parser("supervise", help="make training data from a table of known facts and a corpus")
    add = parser.add_argument
    add("seeds", nargs="+", metavar="SEEDS", help="CSV or JSONL with subject, property and value, or TAC's KB XML")
    add("--corpus", nargs="+", action="extend", required=True, metavar="INPUT", help="documents, as for `extract`")
    add("--out", required=True, metavar="FOLDER", help="where train.jsonl, dev.jsonl and report.json go")
    add("--recipe", choices=["fixed", "paper"], default="fixed", help="paper: UBC's system of 2010 (default: fixed)")
    add("--fields", metavar="FILE", help='your own fields, as TOML: "per:spouse" = ["wife", "husband"]')
    add("--annotator", choices=ANNOTATORS, default=ANNOTATORS[0], help="what finds the mentions")
    add("--stanza-dir", metavar="FOLDER", help="Stanza's models, for --annotator stanza")
    add("--no-filter", dest="filter", action="store_false", help="keep matches with which the default model disagrees")
    add("--exclude", metavar="FILE", help="ids of documents to leave out, one a line")
    add("--most", type=int, default=4000, metavar="N", help="sentences to keep for each slot (default: 4,000)")
    add("--workers", type=int, metavar="N", help="tasks at a time; 1 starts no Ray (default: one a core)")
    add("--address", metavar="RAY", help="a running Ray cluster (default: a private one, if the corpus is large)")
    add_fields(add)
    parser.set_defaults(run=_supervise)


def _supervise(options: Namespace) -> None:
    from dist_kbp.pipeline.supervising import supervise

    with redirect_stdout(sys.stderr):  # Ray prints a notice when a worker or a node dies.
        given = {name: value for name, value in vars(options).items() if name not in ("run", "version")}
        report = supervise(**given, progress=True)
    print(_report_text(report))
    command = ["dist-kbp", "train", "--architecture", "svm", *(["--recipe", "paper"] * (options.recipe == "paper"))]
    for name in report.files:
        command += [f"--{name.removesuffix('.jsonl')}", f"{options.out.rstrip('/')}/{name}"]
    print(f"\nTo train on it: {shlex.join(command)} --out MODEL")


def _report_text(report: "Report") -> str:
    seeded = [own for own in report.slots if own.seeds]
    rows = [["slot", *_COLUMNS]]
    for own in seeded:
        cells = ((name, getattr(own, name)) for name in _COLUMNS)
        rows.append(
            [own.slot, *("-" if n is None else f"{n:.0%}" if name == "noise" else f"{n:,}" for name, n in cells)]
        )
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([slot.ljust(first), *map(str.rjust, cells, widths)]) for slot, *cells in rows]
    counts = counted(report.triples, "seed"), counted(report.subjects, "subject"), counted(report.documents, "document")
    lines += ["", f"{', '.join(counts)}: {counted(sum(report.files.values()), 'passage')}"]
    if lacking := [own.slot for own in seeded if not own.positives]:
        lines.append(f"Too few matches, and so no examples: {', '.join(lacking)}")
    if report.unmapped_fields:
        commonest = ", ".join(f"{name[:40]} ({count:,})" for name, count in list(report.unmapped_fields.items())[:5])
        lines.append(printable(f"Properties that hold no slot, unless you map them with --fields: {commonest}"))
    if report.unread_values:
        unread = f"{counted(report.unread_values, 'value')} held no filler of the slot, as {report.first_unread}"
        lines.append(printable(unread))
    if report.rejects:
        lines.append(printable(f"{counted(report.rejects, 'record')} could not be read. {report.first_reject}"))
    return "\n".join(lines)
