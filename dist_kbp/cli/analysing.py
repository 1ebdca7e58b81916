"""The `analyse` commands, which make the tables and plots of Zhang et al. (2017)."""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dist_kbp
from dist_kbp.cli.display import Commands, printable
from dist_kbp.cli.training import (
    add_patterns_option,
    add_stanza_option,
    add_training_options,
    pair_options,
    show_progress,
)
from dist_kbp.errors import InputError

if TYPE_CHECKING:
    from dist_kbp.evaluation.analyses import Exam
    from dist_kbp.pipeline.experiments import Experiments
    from dist_kbp.tac.keys import Task

log = logging.getLogger(__name__)
Row = dict[str, Any]


def register(commands: Commands) -> None:
    analyse = commands.add_parser("analyse", help="make the tables and plots of the position-aware attention paper")
    analyses = analyse.add_subparsers(title="analyses", dest="analysis", metavar="ANALYSIS", required=True)

    def parser(
        name: str, text: str, run: Callable[[Namespace], None], trains: bool, needs_test: bool
    ) -> ArgumentParser:
        own = analyses.add_parser(name, help=text, description=text)
        own.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="for the table, plot and models")
        own.add_argument("--test", required=needs_test, metavar="FILE", help="the labelled data to report on")
        own.add_argument("--json", action="store_true", help="print the rows as JSON")
        (add_training_options if trains else add_stanza_option)(own)
        own.set_defaults(run=run)
        return own

    add = parser("models", "train and score every model, and the ensemble", _models, True, True).add_argument
    add("--architectures", nargs="+", metavar="NAME", help="default: those of the paper")
    add("--seeds", type=int, default=5, metavar="N", help="the members of the pa-lstm ensemble (default: 5)")
    add("--also", nargs="+", type=Path, default=[], metavar="FOLDER", help="trained models to add to the table")
    add = parser("ablation", "F1 of pa-lstm without each of its parts", _ablation, True, False).add_argument
    add("--seeds", type=int, default=1, metavar="N", help="report the median of this many runs (default: 1)")
    length = parser("length", "F1 by the length of the sentence", _length, False, True)
    filling = parser("slot-filling", "hop-0 and hop-all scores of extractors", _slot_filling, False, False)
    add_patterns_option(filling)
    negatives = parser("negatives", "slot-filling scores by the share of negative examples", _negatives, True, False)
    negatives.add_argument("--shares", nargs="+", type=float, default=[0.2, 0.4, 0.6, 0.8, 1.0], metavar="SHARE")
    for own in (length, filling):
        own.add_argument("models", nargs="+", type=Path, metavar="FOLDER", help="`default` is the shipped model")
    for own in (filling, negatives):
        add = own.add_argument_group("a TAC task, in place of the queries that are made from --test").add_argument
        add("--corpus", nargs="+", metavar="INPUT")
        add("--queries", metavar="FILE")
        add("--key", metavar="FILE")
        add("--match", choices=["provenance", "overlap", "string", "nocase"], default="nocase", help="as for `score`")
    add = parser("attention", "heat maps of a pa-lstm's attention", _attention, False, True).add_argument
    add("model", type=Path, metavar="FOLDER")
    add("--count", type=int, default=6, metavar="N", help="how many of the first true relations to show (default: 6)")


def _exam(options: Namespace) -> "Exam":
    """Its file is read at once, so that a fault in it is found before any training."""
    from dist_kbp.evaluation.analyses import Exam

    show_progress()
    exam = Exam(options.test, options.stanza_dir)
    log.info("%s has %d pairs", options.test, len(exam.pairs))
    return exam


def _experiments(options: Namespace, architectures: Sequence[str], exam: "Exam | None" = None) -> "Experiments":
    from dist_kbp.evaluation.scoring import check_labels
    from dist_kbp.pipeline.experiments import Experiments
    from dist_kbp.training.pairs.job import Data

    show_progress()
    if getattr(options, "seeds", 1) < 1:
        raise InputError("--seeds must be at least 1.")
    chosen, data = pair_options(options), Data.read(options.train, options.dev, architectures, options.stanza_dir)
    if exam:
        check_labels(data.config(architectures[0]), exam.pairs, options.test)
    folder = options.out.expanduser().resolve() / "models"
    return Experiments(data=data, options=chosen, folder=folder, workers=options.workers, address=options.address)


def _named(folders: Sequence[Path], taken: Sequence[str] = ()) -> dict[str, Path]:
    """By their folders' names, or their whole paths if those clash."""
    from dist_kbp.models.config import model_folder
    from dist_kbp.models.pairs.registry import load_config

    names = [model_folder(folder).name for folder in folders]
    if len(set(names) - set(taken)) < len(names):
        names = [str(folder.absolute()) for folder in map(model_folder, folders)]
    named = dict(zip(names, map(model_folder, folders), strict=True))
    for folder in named.values():
        load_config(folder)
    return named


def _publish(options: Namespace, rows: list[Row], plot: Callable[[Path], None], shown: list[Row] | None = None) -> None:
    from dist_kbp.evaluation.tables import table_text

    if not rows:
        raise InputError(f"{options.test} has no relation, so there is nothing to measure.")
    (out := options.out.expanduser()).mkdir(parents=True, exist_ok=True)
    table = table_text([{k: printable(v) if isinstance(v, str) else v for k, v in r.items()} for r in shown or rows])
    print(json.dumps(rows) if options.json else table)
    (out / f"{options.analysis}.md").write_text(table + "\n", encoding="utf-8")
    (out / f"{options.analysis}.json").write_text(json.dumps(rows, indent=1) + "\n", encoding="utf-8")
    plot(out / f"{options.analysis}.svg")
    log.info("Wrote %s.md, .json and .svg", out / options.analysis)


def _models(options: Namespace) -> None:
    from dist_kbp.annotate.stanza_model import StanzaModel
    from dist_kbp.evaluation.plots import plot_bars
    from dist_kbp.pipeline.experiments import BASELINES
    from dist_kbp.training.pairs.job import TRAINERS

    names = options.architectures or BASELINES
    exam, others = _exam(options), _named(options.also, names)
    if unknown := set(names) - set(TRAINERS):
        raise InputError(f"There is no architecture {min(unknown)!r} here. Choose from {', '.join(TRAINERS)}.")
    experiments = _experiments(options, names if options.architectures else ["lr"], exam)
    is_parsed = all(pair.instance.sentence.heads for pair in (*experiments.data.train, *exam.pairs))
    if not (options.architectures or is_parsed or StanzaModel.find_if_present(options.stanza_dir)):
        log.warning("sdp-lstm is left out, since it needs parses.")
        names = [name for name in names if name != "sdp-lstm"]
    rows = exam.scores(experiments.models(names, options.seeds) | others)
    _publish(options, rows, lambda path: plot_bars(rows, ["f1"], path))


def _ablation(options: Namespace) -> None:
    from dist_kbp.evaluation.plots import plot_bars
    from dist_kbp.models.pairs.registry import load_config

    exam = _exam(options) if options.test else None
    models = _experiments(options, ["pa-lstm"], exam).ablations(options.seeds)
    rows = [{"model": name, "dev_f1": load_config(folder).training["dev_f1"]} for name, folder in models.items()]
    if exam:
        rows = [row | scores for row, scores in zip(rows, exam.scores(models), strict=True)]
    _publish(options, rows, lambda path: plot_bars(rows, ["f1" if exam else "dev_f1"], path))


def _length(options: Namespace) -> None:
    from dist_kbp.evaluation.plots import plot_lines

    rows = _exam(options).by_length(models := _named(options.models))
    _publish(options, rows, lambda path: plot_lines(rows, list(models), "F1", path))


def _attention(options: Namespace) -> None:
    from dist_kbp.evaluation.plots import plot_attention
    from dist_kbp.models.config import model_folder

    if not 1 <= options.count <= 100:
        raise InputError("--count must be from 1 to 100.")
    rows, shown = _exam(options).attention(model_folder(options.model), options.count), []
    for row in rows:
        heaviest = sorted(zip(row["weights"], row["words"], strict=True), reverse=True)[:3]
        most = ", ".join(f"{word} {weight:.2f}" for weight, word in heaviest)
        shown.append({"sentence": " ".join(row["words"]), "label": row["label"], "most attended": most})
    _publish(options, rows, lambda path: plot_attention(rows, path), shown)


def _task(options: Namespace) -> "Task":
    from dist_kbp.tac.keys import Task, make_task

    show_progress()
    given = options.corpus, options.queries, options.key
    if all(given) and not options.test:
        return Task(*given, options.match, complete=False)
    if any(given) or not options.test:
        raise InputError("Give either --test, or all of --corpus, --queries and --key.")
    return make_task(options.test, options.out.expanduser() / "task")


def _filled(task: "Task", models: Mapping[str, Path], heading: str, options: Namespace) -> list[Row]:
    """Each model's knowledge base is kept, so that a second analysis of it extracts nothing."""
    from dist_kbp.ids import digest
    from dist_kbp.models.pairs.registry import load_config

    rows = []
    for name, model in models.items():
        log.info("Filling slots with %s", model.name)
        folder = options.out.expanduser() / "runs" / f"{model.name}-{digest(str(model), task.queries)[:6]}"
        stanza_dir = options.stanza_dir if load_config(model).columns else None
        dist_kbp.build(task.corpus, folder / "kb", model=model, stanza_dir=stanza_dir, replace=True, progress=True)
        dist_kbp.expand(folder / "kb", task.queries, folder / "run")
        scores = dist_kbp.score(folder / "run" / "responses.tsv", task.key, match=task.match, complete=task.complete)
        row: Row = {heading: name}
        for hop, own in (("hop-0", scores["hop0"]), ("hop-all", scores["all"])):
            row |= {f"{hop}_precision": own.precision, f"{hop}_recall": own.recall, f"{hop}_f1": own.f1}
        rows.append(row)
    return rows


def _slot_filling(options: Namespace) -> None:
    from dist_kbp.evaluation.plots import plot_bars
    from dist_kbp.models.pairs.registry import load_config
    from dist_kbp.pipeline.experiments import combined

    models, named, task = {}, _named(options.models), _task(options)
    for name, folder in named.items():
        models[name] = folder
        if options.patterns and load_config(folder).architecture != "patterns":
            parent = options.out.expanduser().resolve() / "models"
            models[f"{name} + patterns"] = combined([folder], options.patterns, parent, f"{folder.name}-patterns")
    rows = _filled(task, models, "model", options)
    _publish(options, rows, lambda path: plot_bars(rows, ["hop-0_f1", "hop-all_f1"], path))


def _negatives(options: Namespace) -> None:
    from dist_kbp.evaluation.plots import plot_lines

    task, experiments = _task(options), _experiments(options, ["pa-lstm"])
    if not experiments.data.config("pa-lstm").outputs:
        raise InputError("The labels of --train are not slots, so its models cannot fill any.")
    rows = _filled(task, experiments.negatives(options.shares), "share_of_negatives", options)
    columns = ["hop-0_precision", "hop-0_recall", "hop-0_f1", "hop-all_f1"]
    _publish(options, rows, lambda path: plot_lines(rows, columns, "score", path))
