"""The commands for models: `train`, `label`, `calibrate` and `evaluate`."""

import json
import logging
from argparse import Namespace
from pathlib import Path

from dist_kbp.cli.display import Commands


def register(commands: Commands) -> None:
    train = commands.add_parser("train", help="train a model on labelled passages")
    add = train.add_argument
    add("--architecture", choices=["default"], default="default")
    add("--train", nargs="+", action="extend", required=True, metavar="FILE", help="labelled passages, as JSONL")
    add("--dev", metavar="FILE", help="labelled passages to score after each epoch; nothing is learned from them")
    add("--out", required=True, type=Path, metavar="FOLDER", help="the model's folder; a stopped run goes on from it")
    add("--corpus", nargs="+", default=[], metavar="INPUT", help="the documents of passages that are given as offsets")
    add("--distil", nargs="+", default=[], metavar="FILE", help="passages from `label`, each seen once")
    start = train.add_mutually_exclusive_group().add_argument
    start(
        "--encoder", metavar="NAME", help="a BERT or RoBERTa encoder, by hub name or folder (default: all-MiniLM-L6-v2)"
    )
    start(
        "--from", dest="start", type=Path, metavar="FOLDER", help="go on from this model; `default` is the shipped one"
    )
    add("--epochs", type=int, metavar="N", help="default: 8")
    add("--learning-rate", type=float, metavar="RATE", help="the encoder's (default: 3e-4; a base encoder needs 9e-5)")
    add("--seed", type=int, metavar="N", help="default: 0")
    train.set_defaults(run=_train)

    label = commands.add_parser("label", help="label passages with a model, as training data for a smaller one")
    add = label.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="documents, as for `extract`")
    add("--model", required=True, type=Path, metavar="FOLDER", help="the teacher")
    add("--out", required=True, metavar="FILE", help="where the labelled passages go, as JSONL")
    add("--words", type=int, default=1_000_000, metavar="N", help="the size of the sample (default: 1,000,000)")
    add("--exclude", type=Path, metavar="FILE", help="ids of documents to leave out, one a line")
    add("--partly-labelled", action="store_true", help="the inputs are training files, whose unjudged labels are added")
    label.set_defaults(run=_label)

    calibrate = commands.add_parser("calibrate", help="make a model's confidence the chance of being right")
    add = calibrate.add_argument
    add("model", type=Path, metavar="FOLDER", help="a model's folder, whose config is updated")
    add("files", nargs="+", metavar="FILE", help="labelled passages that the model has not learned from")
    add("--corpus", nargs="+", default=[], metavar="INPUT", help="the documents of passages that are given as offsets")
    calibrate.set_defaults(run=_calibrate)

    evaluate = commands.add_parser("evaluate", help="score a model on labelled passages")
    evaluate.add_argument("model", type=Path, metavar="FOLDER", help="a model's folder; `default` is the shipped one")
    evaluate.add_argument("file", metavar="FILE", help="labelled passages, as JSONL")
    evaluate.add_argument("--json", action="store_true", help="print an object with precision, recall and f1")
    evaluate.set_defaults(run=_evaluate)


def _train(options: Namespace) -> None:
    from dist_kbp.models.config import model_folder
    from dist_kbp.training.job import train
    from dist_kbp.training.trainer import Recipe

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("dist_kbp").setLevel(logging.INFO)
    given = {
        name: value for name in ("epochs", "learning_rate", "seed") if (value := getattr(options, name)) is not None
    }
    start = options.start and model_folder(options.start)
    sources = {name: getattr(options, name) for name in ("dev", "corpus", "distil", "encoder")}
    train(options.train, options.out, Recipe(**given), start=start, **sources)
    print(f"Saved the model in {options.out}. Use it with: dist-kbp extract INPUT --out KB --model {options.out}")


def _label(options: Namespace) -> None:
    from dist_kbp.models.config import model_folder
    from dist_kbp.training.distillation import label_corpus, label_files

    if options.partly_labelled:
        count = label_files(model_folder(options.model), options.inputs, options.out)
    else:
        excluded = options.exclude.read_text(encoding="utf-8-sig").splitlines() if options.exclude else ()
        count = label_corpus(
            model_folder(options.model), options.inputs, options.out, options.words, frozenset(excluded)
        )
    print(f"Wrote {count:,} model-labelled passages to {options.out}.")


def _calibrate(options: Namespace) -> None:
    from dist_kbp.corpus.inputs import read_documents
    from dist_kbp.evaluation.examples import read_examples
    from dist_kbp.models.config import ModelConfig
    from dist_kbp.training.calibrating import calibrate

    slots = ModelConfig.load(options.model).slots
    texts = {document.id: document.text for document in read_documents(options.corpus)}
    facts = calibrate(options.model, [e for file in options.files for e in read_examples(file, slots, texts)])
    print(f"Calibrated {options.model} on {facts:,} facts.")


def _evaluate(options: Namespace) -> None:
    from dist_kbp.evaluation.examples import read_examples
    from dist_kbp.evaluation.scoring import score
    from dist_kbp.models.config import model_folder
    from dist_kbp.models.predictor import Predictor

    predictor = Predictor.load(model_folder(options.model))
    figures = score(predictor, read_examples(options.file, predictor.config.slots))
    print(json.dumps(figures) if options.json else "  ".join(f"{name} {value:.3f}" for name, value in figures.items()))
