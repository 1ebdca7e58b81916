"""The command `learn`."""

from argparse import Namespace
from pathlib import Path

from dist_kbp.cli.display import Commands
from dist_kbp.cli.training import show_progress
from dist_kbp.supervision.learning import FINDER, JUDGE, QUESTIONS


def register(commands: Commands) -> None:
    learn = commands.add_parser("learn", help="add a slot to a model, from a few examples")
    add = learn.add_argument
    shipped = "per:diseases, per:awards_won, per:charity_supported or org:products"
    add("slot", type=Path, metavar="SLOT.yaml", help=f"the slot's definition, or a shipped one: {shipped}")
    add("--corpus", nargs="+", action="extend", required=True, metavar="INPUT", help="documents, as for `extract`")
    add("--out", required=True, type=Path, metavar="FOLDER", help="a new folder for the model")
    add("--model", "--from", type=Path, metavar="FOLDER", help="the model to add the slot to")
    add("--questions", type=int, default=QUESTIONS, metavar="N", help=f"to the teacher (default: {QUESTIONS})")
    add(
        "--teacher",
        default=JUDGE,
        metavar="NAME",
        help=f"an entailment model, by hub name or folder (default: {JUDGE})",
    )
    add("--finder", default=FINDER, metavar="NAME", help=f"a question-answering model, likewise (default: {FINDER})")
    add("--text-column", metavar="NAME", help="the corpus's column that holds the text")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    learn.set_defaults(run=_learn)


def _learn(options: Namespace) -> None:
    from dist_kbp.models.config import DEFAULT_MODEL, model_folder
    from dist_kbp.supervision.learning.definition import read_definition
    from dist_kbp.supervision.learning.job import learn

    show_progress()
    definition = read_definition(options.slot)
    given = {name: getattr(options, name) for name in ("teacher", "finder", "questions", "text_column", "seed")}
    learn(definition, options.corpus, options.out, model=model_folder(options.model or DEFAULT_MODEL), **given)
    print(f"Learned {definition.name}. Use it with: dist-kbp extract INPUT --out KB --model {options.out}")
