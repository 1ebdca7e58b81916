"""The commands that read a knowledge base."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import IO, TYPE_CHECKING, Any

import dist_kbp
from dist_kbp.cli.display import Commands, answers_text, matches_text, printable
from dist_kbp.schema import FORMATS, PUBLIC_TABLES

if TYPE_CHECKING:
    from dist_kbp import Answer


def add_filters(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("filters, which apply to every hop").add_argument
    add("--min-confidence", type=float, default=0, metavar="P", help="only facts this sure")
    add("--since", metavar="DATE", help="only documents from this year, month or day on, such as 2024-05")
    add("--until", metavar="DATE", help="only documents up to the end of it")
    add("--current", action="store_true", help="leave out facts that the latest evidence calls former")


def filters_of(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("min_confidence", "since", "until", "current")}


def output(path: str | None, format: str) -> AbstractContextManager[IO[Any]]:
    """The file at a path or URL, or else standard output."""
    if not path:
        if format == "parquet" and sys.stdout.isatty():
            raise dist_kbp.InputError("Parquet is not for a terminal. Give --out a file.")
        return nullcontext(sys.stdout.buffer if format == "parquet" else sys.stdout)
    import fsspec

    from dist_kbp.storage import locate

    # A spreadsheet recognises UTF-8 by the byte-order mark.
    text = {"mode": "wt", "encoding": "utf-8-sig" if format == "csv" else "utf-8", "newline": ""}
    file: AbstractContextManager[IO[Any]]
    locate(path)  # It refuses a URL that cannot be opened, with the reason.
    file = fsspec.open(path, compression="infer", expand=False, **({"mode": "wb"} if format == "parquet" else text))
    return file


def _format(options: Namespace, default: str) -> str:
    endings = (options.out or "").casefold().split(".")[1:][-2:]
    if not options.format and {"xlsx", "xls", "ods", "tsv"}.intersection(endings):
        raise dist_kbp.InputError(f"Cannot write {options.out}. For a spreadsheet, give a name that ends in .csv.")
    return options.format or next((format for format in FORMATS if format in endings), default)


def register(commands: Commands) -> None:
    def command(name: str, help: str, run: Callable[[Namespace], None], asks: bool = True) -> ArgumentParser:
        parser = commands.add_parser(name, help=help, description=help)
        parser.add_argument("kb", metavar="KB")
        parser.set_defaults(run=run)
        if asks:
            parser.add_argument("--json", action="store_true", help="print one array, with all the evidence")
            add_filters(parser)
        return parser

    add = command("query", "ask for an entity's facts, over one or two hops", _query).add_argument
    add("name", metavar="NAME", help="any name, or the id, of a person or an organisation")
    add("slot", nargs="?", metavar="SLOT", help="such as per:spouse (default: every slot)")
    add("then", nargs="?", metavar="SLOT", help="a slot to ask of each filler of the first")
    add("--inverse", action="store_true", help="ask who has NAME, which may be a place or a title, in the slot")

    add = command("chain", "find the shortest chains of facts between two entities", _chain).add_argument
    add("ends", nargs=2, metavar="NAME", help="a name or an id")
    add("--longest", type=int, default=4, metavar="N", help="the most facts in a chain (default: 4)")
    add("--limit", type=int, default=5, metavar="N", help="the most chains (default: 5)")

    add = command(
        "search", "find entities by a name that may be misspelt, or facts by their words", _search
    ).add_argument
    add("text", metavar="TEXT")
    add("--evidence", action="store_true", help="search the sentences that state facts, for all the words")
    add("--limit", type=int, default=10, metavar="N", help="the most entities or sentences (default: 10)")

    add = command("screen", "look up each name of a CSV list", _screen, asks=False).add_argument
    add("names", metavar="FILE", help="a CSV file with a column of names, or a name a line")
    add("--column", default="name", help="the column with the names (default: name)")
    add("--format", choices=["csv", "jsonl"], help="default: by the ending of --out, else csv")
    add("--out", metavar="FILE", help="default: standard output")

    add = command("export", "write out a table of a knowledge base", _export, asks=False).add_argument
    add("--table", choices=PUBLIC_TABLES, default="facts", help="default: facts")
    add("--format", choices=FORMATS, help="default: by the ending of FILE, else jsonl")
    add("--out", metavar="FILE", help="default: standard output")

    slots = commands.add_parser("slots", help="list the slots")
    slots.add_argument("kb", nargs="?", metavar="KB", help="default: those of the shipped model")
    slots.set_defaults(run=_slots)


def print_json(records: Sequence[Any]) -> None:
    from dataclasses import asdict

    print(json.dumps(list(map(asdict, records)), ensure_ascii=False))


def _answer(options: Namespace, ask: Callable[["dist_kbp.KnowledgeBase"], list["Answer"]], silence: str) -> None:
    try:
        answers = ask(dist_kbp.KnowledgeBase(options.kb))
    except dist_kbp.UnknownNameError:
        if options.json:
            print("[]")
        raise
    if options.json:
        print_json(answers)
    elif answers:
        print(answers_text(answers))
    else:
        print(printable(silence + " within these filters" * any(filters_of(options).values()) + "."), file=sys.stderr)


def _query(options: Namespace) -> None:
    name, slot, then, filters = options.name, options.slot, options.then, filters_of(options)
    asked = " > ".join(filter(None, (slot, then))) or "fact"

    def forward(kb: "dist_kbp.KnowledgeBase") -> list["Answer"]:
        try:
            return kb.query(name, slot, then, **filters)
        except dist_kbp.UnknownNameError as error:
            if then or not kb.inverse(name, slot):
                raise
            raise dist_kbp.UnknownNameError(f"{error} To ask who has it as a filler, add --inverse.") from error

    if not options.inverse:
        _answer(options, forward, f"The documents state no {asked} for {name}")
    elif then:
        raise dist_kbp.InputError("--inverse takes one slot. Ask the second of its answers in another query.")
    else:
        _answer(options, lambda kb: kb.inverse(name, slot, **filters), f"The documents give {name} as nobody's {asked}")


def _chain(options: Namespace) -> None:
    limits = {"longest": options.longest, "limit": options.limit} | filters_of(options)
    _answer(
        options, lambda kb: kb.chains(*options.ends, **limits), f"No chain of up to {options.longest} facts joins them"
    )


def _search(options: Namespace) -> None:
    text, limit, filters = options.text, options.limit, filters_of(options)
    if options.evidence:
        _answer(
            options, lambda kb: kb.search_evidence(text, limit, **filters), "No fact's sentence has all those words"
        )
        return
    if any(filters.values()):
        raise dist_kbp.InputError("The filters apply to facts. Add --evidence, or leave them out.")
    matches = dist_kbp.KnowledgeBase(options.kb).search(text, limit)
    if options.json:
        print_json(matches)
    else:
        print(matches_text(matches) or "No name is like that.", file=sys.stdout if matches else sys.stderr)


def _screen(options: Namespace) -> None:
    from dist_kbp.corpus.inputs import absolute
    from dist_kbp.query.export import WRITERS
    from dist_kbp.query.screening import COLUMNS, read_names, screened

    if options.out and absolute(options.out) == absolute(options.names):
        raise dist_kbp.InputError("--out is the list itself, which would be lost. Give it another name.")
    rows = screened(dist_kbp.KnowledgeBase(options.kb), read_names(options.names, options.column))
    format = "jsonl" if _format(options, "csv") == "jsonl" else "csv"
    with output(options.out, format) as file:
        WRITERS[format](COLUMNS, rows, file)


def _export(options: Namespace) -> None:
    from dist_kbp.query.export import check_format

    kb, format = dist_kbp.KnowledgeBase(options.kb), _format(options, "jsonl")
    check_format(options.table, format)
    with output(options.out, format) as file:
        kb.export(options.table, file, format)


def _slots(options: Namespace) -> None:
    from dist_kbp.schema.slots import default_slots

    for slot in dist_kbp.KnowledgeBase(options.kb).slots if options.kb else default_slots():
        print(f"{slot.name:<37} {'one ' if slot.single_valued else 'list'}  {printable(slot.description)}")
