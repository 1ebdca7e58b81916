"""The commands that make models: `train` and `ensemble`."""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any

from dist_kbp.cli.display import Commands
from dist_kbp.errors import InputError

if TYPE_CHECKING:
    from dist_kbp.training.pairs.lesson import Options

RunOf = Callable[[int, Path], Callable[[], None]]
_ARCHITECTURES = "default, patterns, lr, svm, cnn, cnn-pe, sdp-lstm, lstm, pa-lstm or transformer"


def add_stanza_option(parser: ArgumentParser) -> None:
    parser.add_argument("--stanza-dir", type=Path, metavar="FOLDER", help="the Stanza model for files that lack tags")


def add_training_options(parser: ArgumentParser) -> None:
    """Those that `train` shares with the analyses."""
    add = parser.add_argument
    add(
        "--train", nargs="+", action="extend", required=True, metavar="FILE", help="labelled passages, or TACRED's JSON"
    )
    add("--dev", metavar="FILE", help="labelled data to score after each epoch, and to stop by")
    add("--epochs", type=int, metavar="N", help="the most passes over the data")
    add("--patience", type=int, metavar="N", help="stop after this many epochs with no gain, and keep the best")
    add("--learning-rate", type=float, metavar="RATE")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--workers", type=int, metavar="N", help="how many models to train at once on Ray (default: one a GPU or core)")
    add("--address", metavar="RAY", help="a running Ray cluster, whose nodes share the output folder")
    add = parser.add_argument_group("for all architectures but default").add_argument
    add("--recipe", choices=["fast", "paper"], help="fast (the default), or the paper's 30 epochs of SGD")
    add("--vectors", metavar="FILE|ENCODER", help="a GloVe file, or an encoder (default: the shipped model's)")
    add("--batch-size", type=int, metavar="N")
    add("--sample", type=int, metavar="N", help="learn from at most this many pairs")
    add("--negatives", type=float, metavar="SHARE", help="learn from this share of the negative pairs (default: 1)")
    add("--set", dest="settings", action="append", metavar="NAME=VALUE", help="a setting of the architecture")
    add_stanza_option(parser)


def register(commands: Commands) -> None:
    train = commands.add_parser("train", help="train a model on labelled data")
    add = train.add_argument
    add("--architecture", default="default", metavar="NAME", help=_ARCHITECTURES)
    add("--out", required=True, type=Path, metavar="FOLDER", help="the model's folder; a stopped run goes on from it")
    add_training_options(train)
    add("--seeds", type=int, default=1, metavar="N", help="train this many models, from --seed up, as one ensemble")
    add("--corpus", nargs="+", default=[], metavar="INPUT", help="the documents of passages that are given as offsets")
    add("--distil", nargs="+", default=[], metavar="FILE", help="passages from `label`, each seen once")
    add("--keep", type=float, metavar="SHARE", help="with --from: first prune the encoder to this share of its work")
    start = train.add_mutually_exclusive_group().add_argument
    start("--encoder", metavar="NAME", help="for default and transformer: a pretrained encoder, by hub name or folder")
    start(
        "--from", dest="start", type=Path, metavar="FOLDER", help="fine-tune this model; `default` is the shipped one"
    )
    train.set_defaults(run=_train)

    ensemble = commands.add_parser("ensemble", help="combine models into one, or join them with patterns")
    add = ensemble.add_argument
    add("models", nargs="+", type=Path, metavar="FOLDER", help="models' folders; `default` is the shipped one")
    add("--out", required=True, type=Path, metavar="FOLDER")
    add("--method", choices=["vote", "mean"], default="vote", help="a majority vote (the default), or mean probability")
    add_patterns_option(ensemble)
    ensemble.set_defaults(run=_ensemble)


def add_patterns_option(parser: ArgumentParser) -> None:
    text = "add what these patterns find: a model of that architecture, or with no folder the written ones"
    parser.add_argument("--patterns", nargs="?", const=Path("written"), type=Path, metavar="FOLDER", help=text)


def show_progress() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("dist_kbp").setLevel(logging.INFO)


def pair_options(options: Namespace) -> "Options":
    from dist_kbp.training.pairs.lesson import Options

    given = {own.name: value for own in fields(Options) if (value := getattr(options, own.name, None)) is not None}
    return replace(Options(**given), settings=dict(map(_setting, options.settings or ())))


def _setting(text: str) -> tuple[str, Any]:
    name, is_split, value = text.partition("=")
    if not is_split:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}.")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value


def _refuse(options: Namespace, names: str, reason: str) -> None:
    for name in names.split():
        if getattr(options, name) not in (None, []):
            flag = {"start": "from", "settings": "set"}.get(name, name).replace("_", "-")
            raise InputError(f"--{flag} does not apply to {reason}.")


def _train(options: Namespace) -> None:
    from dist_kbp.evaluation.labelled import is_slot, listed_labels
    from dist_kbp.models.pairs.registry import load_config
    from dist_kbp.pipeline.seeds import run_all, train_members
    from dist_kbp.training.pairs.job import TRAINERS
    from dist_kbp.training.resuming import check_free

    show_progress()
    if options.architecture not in ("default", *TRAINERS):
        raise InputError(f"There is no architecture {options.architecture!r}. Choose {_ARCHITECTURES}.")
    if not 1 <= options.seeds <= 100:
        raise InputError("--seeds must be from 1 to 100.")
    check_free(out := options.out.expanduser().resolve())
    # Listed pairs teach the whole default model only where a trained one can supply their mentions and other slots.
    is_joint = options.architecture == "default" and (
        (labels := listed_labels(options.train)) is None or (all(map(is_slot, labels)) and not options.encoder)
    )
    run_of, name = _joint_runs(options) if is_joint else _pair_runs(options)
    if options.seeds == 1:
        run_all({out: run_of(options.seed, out)}, options.workers, options.address)
    else:
        seeds = range(options.seed, options.seed + options.seeds)
        members = train_members(run_of, seeds, out, f"{name}-{len(seeds)}", options.workers, options.address)
        scores = {member.name: load_config(member).training["dev_f1"] for member in members if not is_joint}
        for member, f1 in scores.items():
            print(f"{member}: dev F1 {f1:.3f}" + " (the median)" * (f1 == median_low(scores.values())))
    _announce(options.out)


def _announce(out: Path) -> None:
    from dist_kbp.models.pairs.registry import load_config

    is_of_slots = load_config(out.expanduser()).outputs
    use = f"extract INPUT --out KB --model {out}" if is_of_slots else f"evaluate {out} FILE"
    print(f"Saved the model in {out}. Use it with: dist-kbp {use}")


def _joint_runs(options: Namespace) -> tuple[RunOf, str]:
    from dist_kbp.ids import digest
    from dist_kbp.models.config import model_folder
    from dist_kbp.training.job import train
    from dist_kbp.training.trainer import Recipe

    _refuse(options, "recipe vectors batch_size sample negatives settings", "the default architecture")
    names = ("epochs", "learning_rate", "patience", "seed")
    recipe = Recipe(**{name: value for name in names if (value := getattr(options, name)) is not None})
    sources = {name: getattr(options, name) for name in ("dev", "corpus", "distil", "encoder", "keep")}
    start = options.start and model_folder(options.start)

    def run_of(seed: int, out: Path) -> Callable[[], None]:
        return partial(train, options.train, out, replace(recipe, seed=seed), start=start, **sources)

    return run_of, digest(options.train, sources, str(start), asdict(recipe))


def _pair_runs(options: Namespace) -> tuple[RunOf, str]:
    from dist_kbp.corpus.inputs import read_texts
    from dist_kbp.models.config import model_folder
    from dist_kbp.training.pairs.job import WORD_MODELS, Data, Run

    name, chosen = options.architecture.replace("default-pairs", "default"), pair_options(options)
    unused = ["distil", "keep", *["vectors"] * (name not in WORD_MODELS), *["start"] * (name != "default")]
    _refuse(options, " ".join(unused + ["encoder"] * (name not in ("default", "transformer"))), f"{name} on this data")
    if name == "default":
        logging.getLogger(__name__).info("Training the default model's encoder and relation head on the listed pairs.")
        name, chosen = (
            "default-pairs",
            replace(chosen, encoder=str(model_folder(options.start)) if options.start else chosen.encoder),
        )
    texts = read_texts(options.corpus)
    data = Data.read(options.train, options.dev, [name], options.stanza_dir, texts)
    return lambda seed, out: Run(name, data, replace(chosen, seed=seed), out), Run(name, data, chosen, Path()).digest


def _ensemble(options: Namespace) -> None:
    from dist_kbp.models.config import model_folder
    from dist_kbp.training.pairs.combining import combine

    if len(options.models) < 2 and not options.patterns:
        raise InputError("An ensemble needs two models, or one and --patterns.")
    combine(list(map(model_folder, options.models)), options.out.expanduser(), options.method, options.patterns)
    _announce(options.out)
