"""Stretches of text in which a seed's subject stands beside possible fillers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from dist_kbp.ids import digest
from dist_kbp.models.mentions import Mention


@dataclass(slots=True)
class Pair:
    """Two of a snippet's mentions, and what the seeds say of them."""

    subject: int
    filler: int
    about: int
    """The index of the seeds' subject whose facts these are."""
    matched: Mapping[str, int] = field(default_factory=dict)
    """For each output that the seeds give this pair, the index of the fact."""
    has_rival: bool = False
    """Whether the filler more likely belongs to someone else in the sentence."""
    agreement: Mapping[str, float] | None = None
    """The default model's probabilities, if it was asked."""


@dataclass
class Snippet:
    doc_id: str
    start: int
    text: str
    mentions: list[Mention]
    pairs: list[Pair]

    @cached_property
    def rank(self) -> tuple[str, str, str, int]:
        """A random order that keeps a subject's snippets together, whatever the order of the corpus."""
        spans = [(mention.start, mention.end) for mention in self.mentions]
        return digest(self.pairs[0].about), digest(self.text, spans), self.doc_id, self.start

    @property
    def types(self) -> list[tuple[str, str]]:
        """Of each pair's subject and filler."""
        return [(self.mentions[pair.subject].type, self.mentions[pair.filler].type) for pair in self.pairs]
