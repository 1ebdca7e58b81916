"""The commands for models: `label`, `calibrate` and `evaluate`."""

import json
from argparse import Namespace
from pathlib import Path

from dist_kbp.cli.display import Commands, printable
from dist_kbp.cli.training import add_stanza_option


def register(commands: Commands) -> None:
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
    calibrate.set_defaults(run=_calibrate)

    evaluate = commands.add_parser("evaluate", help="score a model on labelled data")
    add = evaluate.add_argument
    add("model", type=Path, metavar="FOLDER", help="a model's folder; `default` is the shipped one")
    add("file", metavar="FILE", help="labelled passages, or TACRED's JSON")
    add("--json", action="store_true", help="print an object with precision, recall, f1 and the rest")
    add("--true-mentions", action="store_true", help="give the default architecture the mentions, as the others are")
    add("--errors", type=int, default=5, metavar="N", help="how many of each kind of worst error to show (default: 5)")
    add_stanza_option(evaluate)
    evaluate.set_defaults(run=_evaluate)
    for own in (calibrate, evaluate):
        given = "the documents of passages that are given as offsets"
        own.add_argument("--corpus", nargs="+", default=[], metavar="INPUT", help=given)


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
    from dist_kbp.corpus.inputs import read_texts
    from dist_kbp.evaluation.examples import read_examples
    from dist_kbp.models.config import ModelConfig
    from dist_kbp.training.calibrating import calibrate

    slots = ModelConfig.load(options.model).slots
    texts = read_texts(options.corpus)
    facts = calibrate(options.model, [e for file in options.files for e in read_examples(file, slots, texts)])
    print(f"Calibrated {options.model} on {facts:,} facts.")


def _evaluate(options: Namespace) -> None:
    from dist_kbp.evaluation.job import evaluate
    from dist_kbp.evaluation.tables import table_text
    from dist_kbp.models.config import model_folder

    given = {"corpus": options.corpus, "true_mentions": options.true_mentions, "stanza_dir": options.stanza_dir}
    report = evaluate(model_folder(options.model), options.file, most_errors=max(options.errors, 0), **given)
    if options.json:
        print(json.dumps(report))
        return
    print("  ".join(f"{name} {report[name]:.3f}" for name in ("precision", "recall", "f1")))
    print("95% interval of f1 {:.3f} to {:.3f}  macro f1 {:.3f}\n".format(*report["f1_interval"], report["macro_f1"]))
    print(table_text([{"slot": printable(slot)} | own for slot, own in report["slots"].items()]))
    for error in report["errors"]:
        title, sentence = "{kind}: {label} ({probability:.2f}) in {id}".format(**error), error["sentence"]
        print(f"\n{printable(title)}\n  {printable(sentence)}")
