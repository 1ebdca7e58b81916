"""From a model's folder and a labelled file to its figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dist_kbp.corpus.inputs import read_texts
from dist_kbp.evaluation.analyses import Exam
from dist_kbp.evaluation.examples import read_examples
from dist_kbp.evaluation.labelled import listed_labels
from dist_kbp.evaluation.report import report
from dist_kbp.evaluation.scoring import text_outcomes
from dist_kbp.models.pairs.registry import load_config
from dist_kbp.models.predictor import Predictor


def evaluate(
    model: Path,
    file: str,
    *,
    corpus: Sequence[str] = (),
    true_mentions: bool = False,
    most_errors: int = 5,
    stanza_dir: Path | None = None,
) -> dict[str, Any]:
    """The default architecture finds its own mentions, unless told not to or the file lists only single pairs."""
    texts = read_texts(corpus)
    if load_config(model).architecture != "default" or true_mentions or listed_labels([file]) is not None:
        return Exam(file, stanza_dir, texts).report(model, most_errors)
    predictor = Predictor.load(model)
    examples = read_examples(file, predictor.config.slots, texts)
    return report(text_outcomes(predictor, examples), (example.id for example in examples), most_errors)
