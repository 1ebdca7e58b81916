"""What the default model says of each pair, for `labelling` to filter by."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dist_kbp.extract.reader import Predict
from dist_kbp.models.predictor import Passage
from dist_kbp.supervision.snippets import Snippet


def with_agreement(snippets: Sequence[Snippet], model: Predict) -> list[Snippet]:
    passages = [Passage(own.text, [(0, len(own.text))], own.mentions) for own in snippets]
    asked = []
    for snippet, found in zip(snippets, model(passages), strict=True):
        said: defaultdict[tuple[int, ...], dict[str, float]] = defaultdict(dict)
        for relation in found.relations:
            subject, filler = found.mentions[relation.subject], found.mentions[relation.filler]
            if not subject.omitted and not filler.omitted:
                said[subject.start, filler.start][relation.output] = relation.probability
        starts = [mention.start for mention in snippet.mentions]
        pairs = [replace(own, agreement=said[starts[own.subject], starts[own.filler]]) for own in snippet.pairs]
        asked.append(replace(snippet, pairs=pairs))
    return asked
