"""A model's assertions against the labels: on given pairs of mentions, or from raw text."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example
from dist_kbp.evaluation.labelled import Labelled
from dist_kbp.evaluation.report import Outcome, figures
from dist_kbp.models.mentions import Mention
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import overlap
from dist_kbp.models.pieces import Floats
from dist_kbp.models.predictor import Passage, Prediction, Predictor
from dist_kbp.schema.slots import Slots, default_slots


def check_labels(config: PairConfig, pairs: Sequence[Labelled], file: str) -> None:
    true = {label for pair in pairs for label in pair.labels}
    if true and true.isdisjoint([*config.labels, *config.outputs.values()]):
        raise InputError(
            f"The labels of {file} (such as {min(true)}) are not the model's (such as {config.labels[0]}). "
            "Train a model on data with the same labels."
        )


def pair_outcomes(config: PairConfig, pairs: Sequence[Labelled], probabilities: Floats) -> list[Outcome]:
    true = {label for pair in pairs for label in pair.labels}
    # KnowledgeNet names a family of slots where the model names one.
    names = [
        label if label in true or config.outputs.get(label) not in true else config.outputs[label]
        for label in config.labels
    ]
    is_single = np.array([pair.single for pair in pairs])
    # TACRED's format has one label a pair, and TACRED none of the slots that we add to TAC's.
    is_ours = np.array([name not in true and name in config.slots and not config.slots[name].tac for name in names])
    is_learned = is_ours & np.array([name not in default_slots() for name in names])
    asserted = config.decide(probabilities) & ~(is_single[:, None] & is_ours) & ~is_learned
    asserted &= ~is_single[:, None] | (np.arange(len(names)) == (probabilities * asserted).argmax(1)[:, None])

    outcomes, column_of = [], {name: column for column, name in enumerate(names)}
    for row, (pair, is_any) in enumerate(zip(pairs, asserted.any(1).tolist(), strict=True)):
        said = {names[column]: column for column in np.flatnonzero(asserted[row]).tolist()} if is_any else {}
        for label in sorted(pair.labels.union(said if pair.asked is None else said.keys() & pair.asked)):
            column, is_right = said.get(label, column_of.get(label)), label in said and label in pair.labels
            probability = 0.0 if column is None else round(float(probabilities[row, column]), 4)
            sentence = "" if is_right else " ".join(pair.instance.marked())
            outcomes.append(Outcome(pair.source, label, label in pair.labels, label in said, probability, sentence))
    return outcomes


def score(predictor: Predictor, examples: Sequence[Example]) -> dict[str, float]:
    return figures(text_outcomes(predictor, examples))


def text_outcomes(predictor: Predictor, examples: Sequence[Example]) -> list[Outcome]:
    """Of relations within a sentence, where the model finds the mentions, which must overlap the true ones."""
    predictions = predictor([Passage(example.text, split_sentences(example.text)) for example in examples])
    return [
        outcome
        for example, prediction in zip(examples, predictions, strict=True)
        for outcome in _judged(example, prediction, predictor.config.slots)
    ]


def _judged(example: Example, prediction: Prediction, slots: Slots) -> Iterator[Outcome]:
    def outcome(subject: Mention, output: str, filler: Mention, is_true: bool, is_asserted: bool, p: float) -> Outcome:
        slot = slots.for_types(output, subject.type, filler.type)
        sentence = "" if is_true and is_asserted else _marked(example, subject, filler)
        label = slot.name if slot and not example.judged else output
        return Outcome(example.id, label, is_true, is_asserted, round(p, 4), sentence)

    thresholds = {slot.output: slot.threshold or 0 for slot in slots}
    best = {
        (subject, r.output, filler): 0.0
        for r in example.relations
        for subject, filler in [(example.mentions[r.subject], example.mentions[r.filler])]
        if r.probability >= 0.5 and any(a <= subject.start < b and a <= filler.start < b for a, b in example.sentences)
    }
    listed = {(example.mentions[subject], example.mentions[filler]) for subject, filler in example.listed}
    for r in prediction.relations:
        subject, filler = prediction.mentions[r.subject], prediction.mentions[r.filler]
        near = set(product(*([m for m in example.mentions if overlap(m, own)] for own in (subject, filler))))
        is_judged = example.judged is None or any(
            r.output in judged.outputs and judged.start <= subject.start < judged.end for judged in example.judged
        )
        if (is_judged or near & listed) and not (subject.omitted or filler.omitted):
            matches = {(one, r.output, other) for one, other in near} & best.keys()
            best |= {match: max(best[match], r.probability) for match in matches}
            if not matches and r.probability >= thresholds[r.output]:
                yield outcome(subject, r.output, filler, False, True, r.probability)
    yield from (outcome(*true, True, p > 0 and p >= thresholds[true[1]], p) for true, p in best.items())


def _marked(example: Example, subject: Mention, filler: Mention) -> str:
    marks = sorted([(subject.start, "["), (subject.end, "]"), (filler.start, "{"), (filler.end, "}")])
    at = max((start for start, _ in example.sentences if start <= marks[0][0]), default=0)
    end, text = min((end for _, end in example.sentences if end >= marks[-1][0]), default=len(example.text)), ""
    for offset, mark in (*marks, (end, "")):
        text, at = text + example.text[at:offset] + mark, offset
    return " ".join(text.split())
