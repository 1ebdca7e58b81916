"""What a pair classifier is given."""

import re
from dataclasses import dataclass, replace

from dist_kbp.annotate.sentences import Span
from dist_kbp.annotate.words import Sentence
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Passage

_OPENING, _CLOSING = ("(", "[", "$", "-"), re.compile(r"[-,.;:!?%)\]']|'(?:s|d|m|ll|re|ve)|n't")


@dataclass(frozen=True, slots=True)
class Instance:
    """Two mentions, as half-open ranges of words that are not empty. The pairs of a sentence share its object."""

    sentence: Sentence
    subject: Span
    filler: Span
    subject_type: str | None = None
    filler_type: str | None = None
    passage: Passage | None = None
    """The text that the sentence's spans refer to, with all its mentions. Only the default model reads it."""

    @property
    def between(self) -> Span:
        """The words that part the two mentions."""
        start = min(self.subject[1], self.filler[1])
        return start, max(self.subject[0], self.filler[0], start)

    def untyped(self) -> "Instance":
        return replace(self, subject_type=None, filler_type=None) if self.subject_type or self.filler_type else self

    def marked(self) -> list[str]:
        """The words for a reader, with the subject in [ ] and the filler in { }."""
        words = list(self.sentence.words)
        for (start, end), (opening, closing) in ((self.subject, "[]"), (self.filler, "{}")):
            words[start] = opening + words[start]
            words[end - 1] += closing
        return words


def passage_of(instance: Instance) -> tuple[Passage, Mention, Mention]:
    """Running text with the subject and the filler as mentions of it. Words with no passage are joined by rule."""
    text, spans = "", instance.sentence.spans
    if not instance.passage:
        spans, previous = [], "("
        for word in instance.sentence.words:
            text += word if previous in _OPENING or _CLOSING.fullmatch(word) else f" {word}"
            spans.append((len(text) - len(word), len(text)))
            previous = word
    subject, filler = (
        Mention(spans[start][0], spans[end - 1][1], kind or "")
        for (start, end), kind in ((instance.subject, instance.subject_type), (instance.filler, instance.filler_type))
    )
    return instance.passage or Passage(text, [(0, len(text))], [subject, filler]), subject, filler


def overlap(one: Mention, other: Mention) -> bool:
    return one.start < other.end and other.start < one.end
