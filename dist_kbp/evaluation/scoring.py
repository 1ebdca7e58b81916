"""Precision, recall and F1 of a model's relations, from raw text to pairs of spans."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.evaluation.examples import Example
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Passage, Predictor


def overlap(one: Mention, other: Mention) -> bool:
    return one.start < other.end and other.start < one.end


def score(predictor: Predictor, examples: Sequence[Example]) -> dict[str, float]:
    """Micro-averaged over relations within a sentence, where a relation counts if it overlaps both true mentions."""
    thresholds = {slot.output: slot.threshold or 0 for slot in predictor.config.slots}
    tally: Counter[str] = Counter()
    predictions = predictor([Passage(example.text, split_sentences(example.text)) for example in examples])
    for example, prediction in zip(examples, predictions, strict=True):
        true = {
            (example.mentions[r.subject], r.output, example.mentions[r.filler])
            for r in example.relations
            if r.probability >= 0.5
        }
        true = {t for t in true if any(a <= t[0].start < b and a <= t[2].start < b for a, b in example.sentences)}
        found = set()
        for r in prediction.relations:
            subject, filler = prediction.mentions[r.subject], prediction.mentions[r.filler]
            if r.probability < thresholds[r.output] or subject.omitted or filler.omitted:
                continue
            if example.judged is None or any(
                r.output in judged.outputs and judged.start <= subject.start < judged.end for judged in example.judged
            ):
                near = ([m for m in example.mentions if overlap(m, own)] for own in (subject, filler))
                matches = {(one, r.output, other) for one, other in product(*near)} & true
                found |= matches
                tally["wrong"] += not matches
        tally.update(found=len(found), missed=len(true - found))
    right, wrong, missed = tally["found"], tally["wrong"], tally["missed"]
    return {
        "precision": right / (right + wrong) if right + wrong else 1.0,
        "recall": right / max(right + missed, 1),
        "f1": 2 * right / max(2 * right + wrong + missed, 1),
    }
