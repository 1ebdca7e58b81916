"""The commands for files of queries and for TAC: `expand`, `score` and `coldstart`."""

import json
import sys
from argparse import Namespace
from collections import Counter
from contextlib import redirect_stdout

import dist_kbp
from dist_kbp.cli.building import add_annotator, add_fields
from dist_kbp.cli.display import Commands, counted, printable
from dist_kbp.cli.querying import add_filters, filters_of, output

_MOST_SHOWN = 10


def register(commands: Commands) -> None:
    expand = commands.add_parser("expand", help="answer a file of one-hop and two-hop queries, or do so again")
    add = expand.add_argument
    add("kb", metavar="KB")
    add("queries", metavar="QUERIES", help="CSV with the columns name, slot0 and slot1; JSONL; or TAC's XML")
    add("--out", required=True, metavar="RUN", help="a new folder, or that of an earlier run")
    add("--run-id", metavar="NAME", help="for TAC's responses (default: dist_kbp)")
    add_filters(expand)
    add = expand.add_argument_group("extracting only the documents that the queries need").add_argument
    add("--corpus", nargs="+", metavar="INPUT", help="files, folders or patterns, as for `extract`")
    add("--corpus-index", metavar="FILE", help="its full-text index (default: KB.corpus/index.sqlite)")
    add("--most-documents", type=int, metavar="N", help="take N for a name (default: those likely to answer)")
    add("--workers", type=int, metavar="N", help="the number of actors (default: one a core)")
    add("--gpus-per-worker", type=float, metavar="SHARE", help="as for `extract`")
    add("--model", metavar="FOLDER", help="default: that of KB, or else the shipped one")
    add_annotator(add)
    add("--address", metavar="RAY", help="a running Ray cluster (default: a private one on this machine)")
    add_fields(add)
    expand.set_defaults(run=_expand)

    score = commands.add_parser("score", help="score TAC responses against a key, at hop 0, hop 1 and over both")
    add = score.add_argument
    add("responses", metavar="RESPONSES", help="in the format of Cold Start or of TAC 2010")
    add("key", metavar="KEY", help="query, slot, filler, provenance, judgment and class, with tabs between")
    add("--match", default="provenance", metavar="HOW", help="provenance (the default), overlap, string or nocase")
    add("--complete", action="store_true", help="the key has every right answer, so any other response is wrong")
    add("--kb", metavar="KB", help="take the slots from this knowledge base (default: the shipped ones)")
    add("--json", action="store_true", help="print one object")
    score.set_defaults(run=_score)

    coldstart = commands.add_parser("coldstart", help="write a knowledge base as TAC's Cold Start KB file")
    coldstart.add_argument("kb", metavar="KB")
    coldstart.add_argument("--run-id", metavar="NAME", help="default: dist_kbp")
    coldstart.add_argument("--out", metavar="FILE", help="default: standard output")
    coldstart.set_defaults(run=_coldstart)


def _expand(options: Namespace) -> None:
    names = (
        "run_id corpus corpus_index most_documents workers model annotator stanza_dir coreference address "
        "gpus_per_worker text_column id_column date_column date_order"
    )
    given = {name: value for name in names.split() if (value := getattr(options, name)) is not None}
    with redirect_stdout(sys.stderr):  # Ray prints a notice when a worker or a node dies.
        done = dist_kbp.expand(options.kb, options.queries, options.out, progress=True, **given, **filters_of(options))
    for note in done.notes[:_MOST_SHOWN]:
        print(printable(f"{note.name[:100]}: {note.detail}"), file=sys.stderr)
    if len(done.notes) > _MOST_SHOWN:
        print(f"notes.csv has all {len(done.notes):,} such notes.", file=sys.stderr)
    hops = Counter(len(answer.path) for answers in done.answers.values() for answer in answers)
    queries = f"{counted(len(done.answers), 'query', 'queries')} ({sum(map(bool, done.answers.values())):,} answered)"
    print(f"{options.out}: {queries}, {counted(hops[1], 'answer')} at hop 0, {hops[2]:,} at hop 1")
    if options.corpus:
        print(f"Extracted {counted(done.extracted, 'document')}")
    if done.deleted or done.added:
        print(f"Your edits of hop0.csv: {done.deleted:,} deleted, {done.added:,} added")
    if done.changes is not None:
        kinds = Counter(change.change for change in done.changes)
        print("Since the last run: " + ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("new", "gone", "changed")))
        for change in done.changes[:_MOST_SHOWN]:
            path = " > ".join(filter(None, (change.name, change.slot0, change.via, change.slot1, change.filler)))
            print(f"  {change.change:<8}{printable(path)}")
        if len(done.changes) > _MOST_SHOWN:
            print("  changes.csv has them all.")


def _score(options: Namespace) -> None:
    slots = dist_kbp.KnowledgeBase(options.kb).slots if options.kb else None
    scores = dist_kbp.score(options.responses, options.key, match=options.match, complete=options.complete, slots=slots)
    if options.json:
        print(json.dumps({name: vars(own) for name, own in scores.items()}))
        return
    print(" " * 4 + "".join(f"{column:>11}" for column in vars(scores["all"])))
    for name, own in scores.items():
        print(f"{name:<4}" + "".join(f"{n:11.3f}" if isinstance(n, float) else f"{n:11,}" for n in vars(own).values()))


def _coldstart(options: Namespace) -> None:
    from dist_kbp.tac.kb_file import kb_lines
    from dist_kbp.tac.lines import RUN_ID

    lines = dist_kbp.KnowledgeBase(options.kb).tables.read(lambda state: kb_lines(state, options.run_id or RUN_ID))
    with output(options.out, "tsv") as file:
        file.writelines(lines)
