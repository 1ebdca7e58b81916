"""A labelled passage as the arrays that the losses need."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dist_kbp.annotate.sentences import Span
from dist_kbp.evaluation.examples import Example
from dist_kbp.models.candidates import Links, find_links
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.mentions import Mention, to_tags
from dist_kbp.models.pieces import LONGEST_WINDOW, Floats, Ints, Pieces, to_pieces
from dist_kbp.models.predictor import Relation
from dist_kbp.schema.slots import ACTORS

_DECOYS, _SPLIT = 0.06, 0.15


@dataclass(frozen=True, kw_only=True)
class Targets:
    pieces: Pieces
    windows: list[Span]
    tags: Ints
    omitted: Floats
    """[sentences, actors]: whether the sentence states a fact about someone whom it does not mention."""
    first: Ints
    last: Ints
    kinds: Ints
    relations: list[Relation]
    links: Links
    right_links: NDArray[np.bool_]

    @property
    def longest(self) -> int:
        return max(end - start for start, end in self.windows)


def to_targets(example: Example, config: ModelConfig, tokenizer: Tokenizer, random: Random) -> Targets | None:
    pieces = to_pieces(tokenizer, example.text, example.sentences)
    if not len(pieces.ids):
        return None
    sentence = pieces.sentence_of(pieces.covering([(m.start, m.end) for m in example.mentions])[0]).tolist()
    entities: defaultdict[Mention, set[str]] = defaultdict(set)
    for index, (mention, entity) in enumerate(zip(example.mentions, example.entities, strict=True)):
        entities[mention].add(entity or f"#{index}")

    def omitted_in(number: int, actor: str) -> Mention:
        at = int(pieces.starts[pieces.bounds[number]])
        return Mention(at, at, actor)

    omitted = np.zeros((len(pieces.sentences), len(ACTORS)), np.float32)
    stated = []
    for relation in example.relations:
        ends, number = [], max(sentence[relation.subject], sentence[relation.filler])
        for index in (relation.subject, relation.filler):
            mention = example.mentions[index]
            if sentence[index] == number:
                ends.append(mention)
            elif mention.type in ACTORS:
                ends.append(omitted_in(number, mention.type))
                entities[ends[-1]] |= entities[mention]
                cell = number, ACTORS.index(mention.type)
                omitted[cell] = max(omitted[cell], relation.probability)
        if len(ends) == 2:
            stated.append((ends, relation))
    # The relation head must also learn to say nothing when a subject was wrongly thought omitted.
    for number in range(1, len(pieces.sentences)):
        for actor in ACTORS:
            if random.random() < _DECOYS:
                entities.setdefault(omitted_in(number, actor), set())

    mentions = sorted(entities, key=lambda mention: (mention.start, mention.end, mention.type))
    place = {mention: index for index, mention in enumerate(mentions)}
    first, last = pieces.covering([(mention.start, mention.end) for mention in mentions])
    links = find_links(example.text, mentions, pieces.sentence_of(first))
    keys = [entities[mention] for mention in mentions]
    rows = zip(links.mention.tolist(), links.candidate.tolist(), strict=True)
    right = np.array([one != other and not keys[one].isdisjoint(keys[other]) for one, other in rows], dtype=bool)
    right |= (links.mention == links.candidate) & ~np.isin(links.mention, links.mention[right])

    # Short windows teach the link head to work across them; long ones train the last positions.
    size = random.randint(32, 128) if random.random() < _SPLIT else random.randint(config.window - 32, LONGEST_WINDOW)
    count = -(-len(pieces.ids) // (size - 2))
    return Targets(
        pieces=pieces,
        windows=list(pieces.windows(min(size, len(pieces.ids) // count + 24))),
        tags=to_tags(len(pieces.ids), mentions, first, last),
        omitted=omitted,
        first=first,
        last=last,
        kinds=np.array([mention.kind for mention in mentions], dtype=np.int64),
        relations=[relation._replace(subject=place[ends[0]], filler=place[ends[1]]) for ends, relation in stated],
        links=links,
        right_links=right,
    )
