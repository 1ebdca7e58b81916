"""A model supplies the labels that a passage lacks: what was not judged in a partly labelled set, or all of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from dist_kbp.evaluation.examples import Example
from dist_kbp.extract.referents import resolve
from dist_kbp.models.mentions import Mention
from dist_kbp.models.pairs.instances import overlap
from dist_kbp.models.predictor import Passage, Prediction, Predictor, Relation
from dist_kbp.schema.names import RELATIVE_PRONOUNS, Form, form_of
from dist_kbp.schema.slots import ACTORS, PERSON, PLACES, Slots


def complete(predictor: Predictor, examples: Sequence[Example]) -> list[Example]:
    """Fully labelled examples, in which people's judgements stand and the model's probabilities fill the rest."""
    slots = predictor.config.slots
    predictions = predictor([Passage(example.text, example.sentences) for example in examples])
    amended = {}
    for index, (example, prediction) in enumerate(zip(examples, predictions, strict=True)):
        found = [mention for mention in prediction.mentions if not mention.omitted]
        if (mentions := _with_arguments(example, found, slots)) != found:
            amended[index] = Passage(example.text, example.sentences, mentions)
    for index, prediction in zip(amended, predictor(list(amended.values())), strict=True):
        predictions[index] = prediction
    return [_merge(example, prediction, slots) for example, prediction in zip(examples, predictions, strict=True)]


def _types(output: str, slots: Slots) -> tuple[list[str], list[str]]:
    own = [slot for slot in slots if slot.output == output]
    return [own[0].subject], [filler for slot in own for filler in slot.fillers]


def _with_arguments(example: Example, mentions: list[Mention], slots: Slots) -> list[Mention]:
    """The model's mentions, which follow our conventions, and the labelled arguments that it missed or mistyped."""
    for relation in example.relations:
        for index, types in zip((relation.subject, relation.filler), _types(relation.output, slots), strict=True):
            argument = example.mentions[index]
            rivals = [mention for mention in mentions if overlap(mention, argument)]
            is_plural = types[0] == PERSON and form_of(example.text[argument.start : argument.end]) == Form.IT
            if not is_plural and all(m.type not in types and m.type in ACTORS + PLACES for m in rivals):
                mentions = [m for m in mentions if m not in rivals] + [
                    replace(argument, type=argument.type or types[0])
                ]
    # Only some data sets mark relative pronouns, so extraction finds them by rule instead.
    mentions = [m for m in mentions if example.text[m.start : m.end] not in RELATIVE_PRONOUNS]
    return sorted(mentions, key=lambda mention: mention.start)


def _merge(example: Example, prediction: Prediction, slots: Slots) -> Example:
    mentions, referents = prediction.mentions, resolve(example.text, prediction)
    inverses = {slot.output: slots[slot.inverse].output for slot in slots if slot.inverse}

    def is_judged(relation: Relation) -> bool:
        names, at = {relation.output, inverses.get(relation.output)}, mentions[relation.subject].start
        return any(judged.start <= at < judged.end and names & judged.outputs for judged in example.judged or ())

    def standing_for(argument: Mention) -> set[int]:
        """The mentions that overlap a labelled argument, and those in their sentence with the same referent."""
        direct = {index for index, mention in enumerate(mentions) if overlap(mention, argument)}
        same = {m for i in direct & referents.keys() for m in referents[i].certainty if not mentions[m].omitted}
        return direct | {m for m in same if any(prediction.sentence_of[m] == prediction.sentence_of[i] for i in direct)}

    guesses = {relation[:3]: relation for relation in prediction.relations}
    relations = {key: relation for key, relation in guesses.items() if not is_judged(relation)}
    for pair in set(example.listed) - {relation[:2] for relation in example.relations}:
        for one, other in product(*(standing_for(example.mentions[index]) for index in pair)):
            for denied in slots.outputs:
                relations.pop((one, other, denied), None)
                relations.pop((other, one, inverses.get(denied, "")), None)
    for labelled in example.relations:
        arguments = (standing_for(example.mentions[index]) for index in (labelled.subject, labelled.filler))
        for one, other in product(*arguments):
            if referents.get(one, one) == referents.get(other, other):
                continue
            for subject, filler, output in ((one, other, labelled.output), (other, one, inverses.get(labelled.output))):
                if output and slots.for_types(output, mentions[subject].type, mentions[filler].type):
                    guess = guesses.get((subject, filler, output))
                    relations[subject, filler, output] = Relation(
                        subject, filler, output, 1.0, guess.former if guess else 0
                    )

    # In a training file, an omitted subject is a relation to the referent's latest mention.
    kept = [index for index, mention in enumerate(mentions) if not mention.omitted]
    place = {index: rank for rank, index in enumerate(kept)}
    place |= {index: place[known.omissions[index]] for index, known in referents.items() if index in known.omissions}
    return replace(
        example,
        sentences=prediction.sentences,
        mentions=[replace(mentions[index], probability=1.0) for index in kept],
        entities=[str(min(referents[index].certainty)) if index in referents else None for index in kept],
        relations=[
            relation._replace(subject=place[relation.subject], filler=place[relation.filler])
            for relation in relations.values()
            if relation.subject in place and relation.filler in place
        ],
        judged=None,
        listed=(),
    )
