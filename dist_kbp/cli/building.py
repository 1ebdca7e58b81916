"""The commands that build a knowledge base: `demo` and `extract`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout

import dist_kbp
from dist_kbp.cli import publishing
from dist_kbp.cli.display import Commands, answers_text, summary_text
from dist_kbp.schema import ANNOTATORS, COLLATIONS

_DEMO_QUERY = ("Ona Brel", "per:spouse", "per:title")


def add_fields(add: Callable[..., object]) -> None:
    for field in ("text", "id", "date"):
        add(f"--{field}-column", metavar="NAME", help=f"the column or key with the {field}, if not a usual one")
    add("--date-order", choices=["dmy", "mdy"], help="how to read a document date such as 01/02/2024")


def add_annotator(add: Callable[..., object]) -> None:
    """An option that is not given is None."""
    add("--annotator", choices=ANNOTATORS, help="what finds sentences and names (default: builtin)")
    add(
        "--stanza-dir",
        metavar="FOLDER",
        help="Stanza's models (default: $STANZA_RESOURCES_DIR, or Stanza's own folder)",
    )
    add("--coreference", action="store_true", default=None, help="take coreference from Stanza too")


def register(commands: Commands) -> None:
    demo = commands.add_parser("demo", help="build a knowledge base from invented news, and ask it a two-hop question")
    demo.add_argument("--out", metavar="KB", help="keep the knowledge base in this folder")
    demo.set_defaults(run=_demo)

    extract = commands.add_parser("extract", help="build or update a knowledge base from documents")
    add = extract.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a file of documents, a folder or a pattern, at a path or URL")
    add("--out", required=True, metavar="KB", help="the knowledge base's folder, at a path or URL")
    add("--workers", type=int, metavar="N", help="the number of actors (default: one a core)")
    add("--gpus-per-worker", type=float, metavar="SHARE", help="such as 0.25, or 0 (default: share any GPUs there are)")
    add_annotator(add)
    add("--model", metavar="FOLDER", help="a model that `train` wrote (default: the shipped one)")
    add("--address", metavar="RAY", help="a running Ray cluster (default: a private one on this machine)")
    add(
        "--threshold",
        type=float,
        metavar="P",
        help="the confidence from which a statement counts (default: the model's)",
    )
    add("--collation", choices=COLLATIONS, default=COLLATIONS[0], help="how statements become facts (default: sources)")
    add_fields(add)
    add("--replace", action="store_true", help="drop the inputs of earlier runs that are not named again")
    add("--publish", metavar="URL/NAME", help="then publish it to Elasticsearch or OpenSearch")
    publishing.add_credentials(extract)
    extract.set_defaults(run=_extract)


def _extract(options: Namespace) -> None:
    names = (
        "workers",
        "gpus_per_worker",
        "model",
        "annotator",
        "stanza_dir",
        "coreference",
        "address",
        "threshold",
        "collation",
        "replace",
        "text_column",
        "id_column",
        "date_column",
        "date_order",
    )
    if options.publish is not None:
        from dist_kbp.pipeline.publishing import check_destination

        check_destination(options.publish, **publishing.credentials_of(options))
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    with redirect_stdout(sys.stderr):  # Ray prints a notice when a worker or a node dies.
        summary = dist_kbp.build(options.inputs, options.out, progress=True, **given)
    print(summary_text(summary, options.out))
    if options.publish:
        publishing.run(options, options.out, options.publish)


def _demo(options: Namespace) -> None:
    import shlex
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or scratch
        summary = dist_kbp.build(Path(__file__).with_name("demo.jsonl"), out)
        print(summary_text(summary, options.out or "demo"), end="\n\n")
        print("$", shlex.join(["dist-kbp", "query", options.out or "demo", *_DEMO_QUERY]))
        print(answers_text(dist_kbp.KnowledgeBase(out).query(*_DEMO_QUERY)))
    if not options.out:
        print("\nTo keep this knowledge base and ask it more, run: dist-kbp demo --out demo")
