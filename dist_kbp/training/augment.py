"""Variations of a passage that keep its labels, so that the model reads the sentence instead of recalling a name."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from random import Random

from dist_kbp.evaluation.examples import Example
from dist_kbp.schema.names import Form, form_of
from dist_kbp.schema.slots import ACTORS, ORGANIZATION, PERSON

_NAME_WORD = re.compile(r"\b[^\W\d]{3,}\b")
_SWAPPED, _RECASED = 0.4, 0.04
_LONG_WORD = re.compile(r"(?<![\w'’])[a-z](?=[a-z]{3})")
_CASES: list[Callable[[str], str]] = [str.lower, str.upper, lambda text: _LONG_WORD.sub(lambda m: m[0].upper(), text)]


def _people(example: Example) -> list[tuple[list[str], Form | None]]:
    """The words of each full name in a passage, and its bearer's gender if a pronoun shows it."""
    mentions = [
        (entity, example.text[mention.start : mention.end])
        for mention, entity in zip(example.mentions, example.entities, strict=True)
        if mention.type == PERSON
    ]
    genders = {entity: form for entity, text in mentions if (form := form_of(text)) in (Form.HE, Form.SHE)}
    names = [(_NAME_WORD.findall(text), genders.get(entity)) for entity, text in mentions]
    return [(words, gender) for words, gender in names if 1 < len(words) < 4 and all(map(str.istitle, words))]


def _organisations(example: Example) -> set[str]:
    """The first word of each organisation's name."""
    names = (example.text[m.start : m.end] for m in example.mentions if m.type == ORGANIZATION)
    return {word[0] for name in names if (word := _NAME_WORD.match(name)) and word[0].istitle()}


class Augmenter:
    def __init__(self, examples: Sequence[Example]) -> None:
        # A first word that few passages have is a proper name, unlike "University" or "National".
        uses = Counter(word for example in examples for word in _organisations(example))
        common = {word for example in examples for word in example.text.split() if word.islower()}
        self._brands = {word for word, count in uses.items() if count <= 4 and word.lower() not in common}
        people = [person for example in examples for person in _people(example)]
        self._surnames = sorted({words[-1] for words, _ in people})
        self._given = {form: sorted({w[0] for w, gender in people if gender == form}) for form in (Form.HE, Form.SHE)}

    def __call__(self, example: Example, random: Random) -> Example:
        if random.random() < _SWAPPED:
            example = self._swap_names(example, random)
        if random.random() < _RECASED:  # As in a chat, a telegram or a headline.
            text = random.choice(_CASES)(example.text)
            if len(text) == len(example.text):
                example = replace(example, text=text)
        return example

    def _swap_names(self, example: Example, random: Random) -> Example:
        """Each word is replaced throughout, so that relatives still share a surname."""
        swaps: dict[str, str] = {}
        for words, gender in _people(example):
            swaps.setdefault(words[-1], random.choice(self._surnames or words[-1:]))
            if gender and self._given[gender]:
                swaps.setdefault(words[0], random.choice(self._given[gender]))
        for word in sorted(_organisations(example) & self._brands):
            swaps.setdefault(word, random.choice(self._surnames or [word]))
        found = [
            match
            for mention in sorted(example.mentions, key=lambda mention: mention.start)
            if mention.type in ACTORS
            for match in _NAME_WORD.finditer(example.text, mention.start, mention.end)
            if match[0] in swaps
        ]
        ends = [match.end() for match in found]
        growth = [0, *accumulate(len(swaps[match[0]]) - len(match[0]) for match in found)]

        def moved(offset: int) -> int:
            return offset + growth[bisect_right(ends, offset)]

        text = example.text
        for match in reversed(found):
            text = text[: match.start()] + swaps[match[0]] + text[match.end() :]
        return replace(
            example,
            text=text,
            sentences=[(moved(start), moved(end)) for start, end in example.sentences],
            mentions=[replace(m, start=moved(m.start), end=moved(m.end)) for m in example.mentions],
        )
