"""The commands that read a knowledge base: `query`, `export` and `slots`."""

import json
import sys
from argparse import Namespace

import dist_kbp
from dist_kbp.cli.display import Commands, answers_text, printable
from dist_kbp.schema import PUBLIC_TABLES


def register(commands: Commands) -> None:
    query = commands.add_parser("query", help="ask for an entity's facts, over one or two hops")
    query.add_argument("kb", metavar="KB")
    query.add_argument("name", metavar="NAME", help="any name of a person or an organisation")
    query.add_argument("slot", nargs="?", metavar="SLOT", help="such as per:spouse (default: every slot)")
    query.add_argument("then", nargs="?", metavar="SLOT", help="a slot to ask of each filler of the first")
    query.add_argument("--json", action="store_true", help="print one array of answers, with all their evidence")
    query.set_defaults(run=_query)

    export = commands.add_parser("export", help="write out a table of a knowledge base")
    export.add_argument("kb", metavar="KB")
    export.add_argument("--table", choices=PUBLIC_TABLES, default="facts", help="default: facts")
    export.add_argument("--format", choices=["jsonl", "csv"], help="default: csv if FILE ends in .csv, else jsonl")
    export.add_argument("--out", metavar="FILE", help="default: standard output")
    export.set_defaults(run=_export)

    slots = commands.add_parser("slots", help="list the slots")
    slots.add_argument("kb", nargs="?", metavar="KB", help="default: those of the shipped model")
    slots.set_defaults(run=_slots)


def _query(options: Namespace) -> None:
    from dataclasses import asdict

    try:
        answers = dist_kbp.KnowledgeBase(options.kb).query(options.name, options.slot, options.then)
    except dist_kbp.UnknownNameError:
        if options.json:
            print("[]")
        raise
    if options.json:
        print(json.dumps([asdict(answer) for answer in answers], ensure_ascii=False))
    elif answers:
        print(answers_text(answers))
    else:
        asked = " > ".join(filter(None, (options.slot, options.then))) or "fact"
        print(printable(f"The documents state no {asked} for {options.name}."), file=sys.stderr)


def _export(options: Namespace) -> None:
    kb = dist_kbp.KnowledgeBase(options.kb)
    format = options.format or ("csv" if ".csv" in (options.out or "").casefold()[-8:] else "jsonl")
    if not options.out:
        kb.export(options.table, sys.stdout, format)
        return
    import fsspec

    # A spreadsheet recognises UTF-8 by the byte-order mark.
    encoding = "utf-8-sig" if format == "csv" else "utf-8"
    with fsspec.open(options.out, "wt", compression="infer", encoding=encoding, newline="", expand=False) as file:
        kb.export(options.table, file, format)


def _slots(options: Namespace) -> None:
    from dist_kbp.schema.slots import default_slots

    for slot in dist_kbp.KnowledgeBase(options.kb).slots if options.kb else default_slots():
        print(f"{slot.name:<37} {'one ' if slot.single_valued else 'list'}  {printable(slot.description)}")
