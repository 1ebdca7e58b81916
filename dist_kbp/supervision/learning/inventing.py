"""Sentences made from the examples and from general frames, with what each is known or judged to state."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

from dist_kbp.schema import definitions
from dist_kbp.schema.slots import ACTORS, PHRASE
from dist_kbp.supervision.learning.definition import Definition, Example
from dist_kbp.supervision.learning.teacher import Judge
from dist_kbp.supervision.learning.wording import FILLER, SUBJECT, Wording, fill, template

_ENTAILED, _NOT_ENTAILED, _NONSENSE = 4.5, -1.0, "Verrin"
_FROM_EXAMPLES, _FROM_FRAMES, _FROM_ONE_FRAME, _UNSTATED, _DISTRACTED = 100, 60, 8, 130, 40
_ARTICLE = re.compile(r"(?i)\b(?:the|an?) $")
_VERB = re.compile(r"\{S\} (?:(is|was|has been|had been|has(?= \w+(?:ed|n)\b))|(?!and\b)[a-z]+)\b")


class Kind(Enum):
    STATED = auto()
    UNSTATED = auto()
    """Denied, doubted, said of another party, or in the words of another relation."""
    WRONG_FILLER = auto()


class Invented(NamedTuple):
    example: Example
    kind: Kind
    weight: float = 0.5


class _Filler(NamedTuple):
    article: str
    words: str


def _filler(example: Example) -> _Filler:
    article = _ARTICLE.search(example.text[: example.filler[0]])
    return _Filler(article[0].lower() if article else "", example.words[1])


def _frame(example: Example) -> str:
    """The example as a frame that can stand inside another sentence."""
    frame = re.sub(r"(?i)\b(?:the|an?) \{f\}", FILLER, template(example, "{f}")).rstrip(".!")
    is_common = frame.split()[0].lower() in definitions("words")["abbreviations"]["openers"]
    return frame[0].lower() + frame[1:] if is_common else frame


def _denials(frame: str) -> list[str]:
    """The frame with its subject's verb denied."""
    if not (verb := _VERB.search(frame)):
        return []
    if verb[1]:
        return [f"{frame[: verb.end()]} {word}{frame[verb.end() :]}" for word in ("not", "never")]
    words = ("never", "never actually", "denied that they", "almost")
    return [frame.replace(SUBJECT, f"{SUBJECT} {word}", 1) for word in words]


class Inventor:
    def __init__(self, definition: Definition, random: Random) -> None:
        self._definition, self._random, self._lists = definition, random, definitions("learning")
        self._names: list[str] = self._lists["names"][definition.subject]
        self._fillers = [_filler(example) for example in definition.examples]

    def _sentence(self, frame: str, filler: _Filler, subject: str | None = None) -> Example:
        name, other = self._random.sample([own for own in self._names if own != filler.words], 2)
        if self._random.random() < 0.2 and _VERB.match(frame):
            name = self._random.choice(self._lists["pronouns"][self._definition.subject])
        text, spans = "", {}
        for part in re.split(r"(\{[SFf]\})", fill(frame, O=other)):
            text += filler.article * (part == FILLER)
            words = fill(part, S=subject or name, F=filler.words, f=filler.words)
            spans[part.upper()] = len(text), len(text) + len(words)
            text += words
        return Example(text[0].upper()[0] + text[1:], spans[SUBJECT], spans[FILLER])

    def _told(self, frame: str, filler: _Filler) -> Example:
        """In surroundings that leave the fact stated."""
        if _VERB.match(frame) and self._random.random() < 0.25:
            frame = frame.replace(SUBJECT, self._random.choice(self._lists["same"][self._definition.subject]), 1)
        return self._sentence(self._random.choice(self._lists["settings"]["stated"]).replace("{}", frame), filler)

    def _untold(self, frame: str, filler: _Filler, way: int) -> Example:
        choose = self._random.choice
        if way == 0 and (denials := _denials(frame)):
            return self._told(choose(denials), filler)
        if way == 1 and _VERB.match(frame):
            other = choose(self._lists["others"][self._definition.subject])
            return self._sentence(frame.replace(SUBJECT, other, 1) + ".", filler)
        return self._sentence(choose(self._lists["settings"]["unstated"]).replace("{}", frame), filler)

    def _sort_frames(self, judge: Judge, wording: Wording) -> tuple[list[str], list[str]]:
        """The general frames that the teacher takes for wordings of the slot, and for other relations."""

        def judged(frames: Sequence[str], fillers: Sequence[_Filler]) -> list[tuple[str, float]]:
            tried = [self._sentence(f"{f}.", self._random.choice(fillers), self._names[-1]) for f in frames]
            odds = judge([(own.text, fill(wording.claim, S=self._names[-1], F=own.words[1])) for own in tried])
            return list(zip(frames, odds.tolist(), strict=True))

        first = judged(self._lists["frames"]["any"] + self._lists["frames"][self._definition.subject], self._fillers)
        # A filler of the right kind makes the teacher lenient, so a wording must also do with one that means nothing.
        second = judged([frame for frame, odds in first if odds > _ENTAILED], [_Filler("", _NONSENSE)])
        return [f for f, odds in second if odds > _ENTAILED], [f for f, odds in first if odds < _NOT_ENTAILED]

    def sentences(self, judge: Judge, wording: Wording) -> Iterator[Invented]:
        definition, choose = self._definition, self._random.choice
        entailed, others = self._sort_frames(judge, wording)
        known = [*definition.fillers, *(filler for _, filler in definition.pairs)]
        if not known and (kind := definition.filler_types[0]) in ACTORS:
            known = self._lists["names"][kind][:3]
        sampled = self._random.sample(known, min(len(known), _FROM_FRAMES))
        fillers = self._fillers + [choose(self._fillers)._replace(words=words) for words in sampled]

        yield from (Invented(example, Kind.STATED, 2) for example in definition.examples)
        stating = list(islice(cycle(map(_frame, definition.examples)), _FROM_EXAMPLES))
        stating += islice(entailed * _FROM_ONE_FRAME, _FROM_FRAMES)
        yield from (Invented(self._told(frame, choose(fillers)), Kind.STATED) for frame in stating)
        yield from (Invented(self._told(frame, choose(fillers)), Kind.UNSTATED) for frame in others)
        for counter in definition.counter_examples:
            yield Invented(counter, Kind.UNSTATED, 4)
            yield from (Invented(self._told(_frame(counter), _filler(counter)), Kind.UNSTATED, 3) for _ in range(8))
        for turn in range(_UNSTATED):
            yield Invented(self._untold(choose(stating), choose(fillers), turn % 3), Kind.UNSTATED)
        is_open = PHRASE in definition.filler_types and not definition.fillers
        for phrase in islice(cycle(self._lists["distractors"]["phrases"]), _DISTRACTED * is_open):
            wrong = _Filler(*re.findall(r"^((?:an?|the) )?(.*)", phrase)[0])
            yield Invented(self._told(choose(stating), wrong), Kind.WRONG_FILLER)
