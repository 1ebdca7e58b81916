"""The relation head's attention over one sentence, for one pair. It is not stored, so the model reads it again."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from dist_kbp.annotate.sentences import Span, split_sentences
from dist_kbp.errors import ModelError
from dist_kbp.models.mentions import Mention
from dist_kbp.models.pieces import Floats, to_pieces
from dist_kbp.models.predictor import Passage, Predictor, load_tokenizer
from dist_kbp.models.runtime import Runtime, Table
from dist_kbp.schema.slots import Slot

_BEFORE, _AFTER = 6000, 1500  # Characters. A sentence this near the start gets the very window that `extract` gave it.


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What a sentence of a document was found to state, with each mention of its two parties."""

    text: str
    sentence: Span
    slot: Slot
    filler_type: str
    subjects: Sequence[Span]
    fillers: Sequence[Span]

    def has(self, mention: Span) -> bool:
        """A party that the sentence leaves out is given by an earlier mention."""
        return self.sentence[0] <= mention[0] < self.sentence[1]


@dataclass(frozen=True, kw_only=True)
class Word:
    start: int
    end: int
    weight: float
    """Its pieces' share of the attention, averaged over the heads. A sentence's weights add up to 1."""


@dataclass(frozen=True, kw_only=True)
class Heat:
    """Offsets are in the document. A party that the sentence leaves out has an empty span."""

    words: list[Word]
    subject: Span
    filler: Span


def heat_of(words: Iterable[Span], weights: Floats, subject: Span, filler: Span) -> Heat:
    weighed = zip(words, weights.tolist(), strict=True)
    found = [Word(start=start, end=end, weight=round(weight, 4)) for (start, end), weight in weighed]
    return Heat(words=found, subject=subject, filler=filler)


class _Watched:
    """A runtime that keeps the logits and the attention of each pair of mentions."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.pairs: dict[tuple[int, int], tuple[Floats, Floats]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runtime, name)

    def run(self, stage: str, *inputs: Table) -> Sequence[Table]:
        outputs = self._runtime.run(stage, *inputs)
        if stage == "relations":
            pairs = zip(inputs[4].tolist(), inputs[5].tolist(), strict=True)
            self.pairs.update(zip(pairs, zip(*map(self._runtime.fetch, outputs[:2]), strict=True), strict=True))
        return outputs


class Attention:
    def __init__(self, folder: Path) -> None:
        self._predictor, self._tokenizer = Predictor.load(folder), load_tokenizer(folder)
        self._predictor.config = replace(self._predictor.config, screened=False)  # Every pair is to be scored.
        self._predictor.watchers.clear()  # Learned slots run the relation head too, on pairs numbered otherwise.

    def __call__(self, claim: Claim) -> Heat:
        """Where the sentence mentions a party twice, this is for the pair that the model finds likeliest."""
        text, sentence, slot, outputs = claim.text, claim.sentence, claim.slot, self._predictor.config.slots.outputs
        if slot.output not in outputs:
            raise ModelError(f"{slot.name} is a learned slot, which has no attention of its own to show.")
        sentences = self._window(text, sentence)
        origin, end = sentences[0][0], sentences[-1][1]
        own, sentences = text[origin:end], [(low - origin, high - origin) for low, high in sentences]
        start, stop = sentence[0] - origin, sentence[1] - origin

        def inside(spans: Sequence[Span]) -> set[Span]:
            return {(span[0] - origin, span[1] - origin) if claim.has(span) else (start, start) for span in spans}

        parties = inside(claim.subjects), inside(claim.fillers)
        given = dict.fromkeys(parties[0], slot.subject) | dict.fromkeys(parties[1], claim.filler_type)

        def amend(tagged: list[Mention], _: Span) -> list[Mention]:
            # The gazetteer may have changed a type since, and the model saw the tagger's.
            seen = {(m.start, m.end): m.type for m in tagged if m.type in slot.fillers and slot.subject != m.type}
            others = [m for m in tagged if not any(m.start < high and low < m.end for low, high in given)]
            return others + [Mention(*span, seen.get(span, kind)) for span, kind in given.items()]

        predictor, watched = copy(self._predictor), _Watched(self._predictor.runtime)
        predictor.runtime = cast(Runtime, watched)
        spans = [(m.start, m.end) for m in predictor([Passage(own, sentences, amend=amend)])[0].mentions]
        scored = [pair for pair in watched.pairs if spans[pair[0]] in parties[0] and spans[pair[1]] in parties[1]]
        if not scored:
            raise ModelError("The model does not pair these two in this sentence, so there is no attention to show.")
        best = max(scored, key=lambda pair: watched.pairs[pair][0][outputs.index(slot.output)])

        pieces = to_pieces(self._tokenizer, own, [(start, stop)])
        first = np.flatnonzero(pieces.begins_word)
        weights = np.add.reduceat(watched.pairs[best][1].mean(0)[: len(pieces.ids)], first)
        starts, ends = pieces.starts[first] + origin, pieces.ends[np.append(first[1:], 0) - 1] + origin
        subject, filler = ((spans[at][0] + origin, spans[at][1] + origin) for at in best)
        return heat_of(zip(starts.tolist(), ends.tolist(), strict=True), weights, subject, filler)

    def _window(self, text: str, sentence: Span) -> list[Span]:
        """The sentences that the encoder reads together with this one."""
        origin = max(sentence[0] - _BEFORE, 0)
        near, start, end = text[origin : sentence[1] + _AFTER], sentence[0] - origin, sentence[1] - origin
        after = ((low + end, high + end) for low, high in split_sentences(near[end:]))
        pieces = to_pieces(self._tokenizer, near, [*split_sentences(near[:start]), (start, end), *after])
        [at], _ = pieces.covering([(start, end)])
        window = next(own for own in pieces.windows(self._predictor.config.window) if at < own[1])
        first, last = pieces.sentence_of(np.array(window))
        return [(low + origin, high + origin) for low, high in pieces.sentences[first:last]]
