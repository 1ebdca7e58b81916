"""Choosing what to ask the teacher about the corpus, and weighing its answers."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from dist_kbp.annotate.sentences import Span
from dist_kbp.models.learned.heads import GATE, best_apart
from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.schema import definitions
from dist_kbp.schema.names import Form, form_of, name_key, name_words
from dist_kbp.supervision.learning.checking import CLEAR_LEAD, entailment, is_denied
from dist_kbp.supervision.learning.definition import Definition, Example
from dist_kbp.supervision.learning.notebook import Notebook
from dist_kbp.supervision.learning.student import Student
from dist_kbp.supervision.learning.teacher import Finder, Judge
from dist_kbp.supervision.learning.wording import POSSESSIVES, Wording, fill

_MOST_PICKS, _WORDS_BEFORE, _WORDS_AFTER = 4, 8, 5
_FOUND, _NEXT_ITEM = 0.25, 0.7
_UNANSWERED, _ANSWERED = -4, 3
"""The finder's logits at which a sentence surely has no answer, and has one."""
_PASSED_OVER = 0.4
"""The chance that a span is a filler though the finder preferred another."""
_LISTING = re.compile(r"[\"”]?(?:,|,?[\"”]? (?:and|or))[\"”]? (?:the |an? )?[\"“]?")
_SURE = 6.0
"""Log-odds beyond this tell nothing more."""
_MOST_TELLING = 0.5
"""The student's logit at which an answer teaches most. It leans to yes, since few couples are right."""
Party = tuple[int, ...]
"""The mentions of one subject in a sentence."""


class Verdict(NamedTuple):
    subject: int
    span: Span
    sentence: str
    filler: str
    chance: float


class _Pick(NamedTuple):
    span: Span
    found: float
    """The finder's chance that the span is in its answer."""
    answered: float
    """The logit of that answer, which is low where the sentence has none."""
    expected: float
    """The student's logit."""
    is_known: bool
    is_typed: bool
    """Whether the tagger or a list vouches for its kind, so that only the relation is in doubt."""

    @property
    def is_worth_judging(self) -> bool:
        return self.is_known or self.is_typed or self.found > _FOUND

    def chance(self, lead: float | None) -> float:
        """`lead` is the judge's log-odds, less those of a typical example; None if it was not asked.

        The judge all but accepts a phrase of the wrong kind, and a student that is taught these drifts off to them.
        So where the kind is in doubt, only a claim that does about as well as the examples is a yes.
        """
        if lead is None:
            return _PASSED_OVER if self.answered > _UNANSWERED and self.found else 0
        if self.is_typed:
            judge = float(np.interp(lead, [-8, -4, -2.5, -1], [-6, -1.5, 0, 4]))
            return 1 / (1 + math.exp(-judge + (self.found <= _FOUND) - 5 * self.is_known))
        judge = float(np.interp(lead, [-8, -4, -1.3, -0.5], [-6, -1.2, -0.5, 4]))
        finder = 1.2 * math.log(max(self.found, _FOUND)) + 0.3 * min(self.answered - _ANSWERED, 0)
        student = 0.25 * max(min(self.expected, 0), -_SURE)
        return 1 / (1 + math.exp(-judge - finder - student - 5 * self.is_known))


def _shape(filler: str) -> tuple[bool, bool]:
    """Whether its first word, and its last, could be part of a name."""
    words = filler.split() or [filler]
    return not words[0].islower(), not words[-1].islower()


class _Premise(NamedTuple):
    """A sentence in which the subject has a name, which may have replaced a pronoun."""

    text: str
    name: str
    pronoun_end: int = 0
    added: int = 0

    def around(self, filler: str) -> str:
        """From a few words before the subject and the filler to a few after. The judge's time goes by length."""
        text, parts = self.text, (self.name, filler)
        start, end = max(min(map(text.find, parts)), 0), max(text.rfind(part) + len(part) for part in parts)
        before, after = text[:start].split(" ")[-_WORDS_BEFORE - 1 :], text[end:].split(" ")[: _WORDS_AFTER + 1]
        return " ".join(before) + text[start:end] + " ".join(after)

    def restored(self, scores: Floats) -> Floats:
        """Scores of this text's characters, as those of the sentence's."""
        return np.append(
            np.resize(scores[: self.pronoun_end], self.pronoun_end), scores[self.pronoun_end + self.added :]
        )


class Examiner:
    def __init__(
        self,
        definition: Definition,
        wording: Wording,
        is_symmetric: bool,
        notebook: Notebook,
        judge: Judge,
        finder: Finder,
    ) -> None:
        self._wording, self._notebook, self._judge, self._finder = wording, notebook, judge, finder
        self._stand_in = definitions("learning")["names"][definition.subject][0]
        self._known = {(definition.short_name(subject), name_key(filler)) for subject, filler in definition.known_pairs}
        named = name_words(f"{definition.description} {definition.name}")
        self._generic = {form for word in named for form in (word, word.removesuffix("s"), f"{word}s")}
        known = [filler for _, filler in definition.known_pairs]
        self._shapes = Counter(map(_shape, known))
        self._wants_names = not any(own.islower() for own in chain(known, definition.fillers))
        self._typical = float(np.median(entailment(judge, wording, definition.examples)))
        self._has_converse = definition.subject in definition.filler_types and not is_symmetric
        self._definition = definition
        self._asked: set[Party] = set()

    def ask(self, student: Student, ranked: Sequence[int], count: int) -> list[Verdict]:
        """About `count` more subjects in the sentences of `ranked`."""
        notebook, picks = self._notebook, self._picks(student, self._choose(student, ranked, count))
        claims = {
            row: (premise.around(own.filler), fill(self._wording.claim, S=premise.name, F=own.filler))
            for row, (own, pick, premise) in enumerate(picks)
            if pick.is_worth_judging
        }
        odds = dict(zip(claims, (self._judge(list(claims.values())) - self._typical).tolist(), strict=True))
        verdicts = [own._replace(chance=pick.chance(odds.get(row))) for row, (own, pick, _) in enumerate(picks)]
        for row, own in enumerate(verdicts):
            said = Example(own.sentence, notebook.mention(own.subject), notebook.characters(*own.span))
            if own.chance > 0.5 and is_denied(self._definition, said):
                verdicts[row] = own._replace(chance=0.5)
        if self._has_converse:
            for row, converse in self._converses(verdicts, claims, [premise.name for *_, premise in picks]):
                # A judge that accepts a claim whichever way round its parties are has told nothing.
                if (lead := odds[row] - converse) < CLEAR_LEAD:
                    verdicts[row] = verdicts[row]._replace(chance=0.5 if lead > -CLEAR_LEAD else 0)
        return verdicts

    def _picks(self, student: Student, chosen: dict[Party, dict[Span, float]]) -> list[tuple[Verdict, _Pick, _Premise]]:
        """The spans that may be fillers of these subjects, with what the finder makes of them."""
        notebook, reading = self._notebook, self._notebook.reading
        premises = [self._premise(party) for party in chosen]
        answers = self._finder([(fill(self._wording.question, S=own.name), own.text) for own in premises])
        logits, picks = student.filler_logits(student.spans), []
        for (party, guesses), premise, (chances, answered) in zip(chosen.items(), premises, answers, strict=True):
            sentence = reading.sentence[reading.first[party[0]]]
            rows = slice(*np.searchsorted(student.spans[:, 0], reading.bounds[sentence : sentence + 2]))
            text = notebook.lines[sentence].text
            found = dict(self._found(party, student.spans[rows], logits[rows], premise.restored(chances)))
            for span, chance in self._spread_over_lists(text, found).items():
                near = (logit for own, logit in guesses.items() if own[0] <= span[1] and span[0] <= own[1])
                key = name_key(filler := notebook.words(*span))
                is_known = not premise.pronoun_end and any((w, key) in self._known for w in name_words(premise.name))
                # "An illness" is a true answer, and no filler. Nor is "a car" where all the examples are names.
                is_generic = key in self._generic or (self._wants_names and filler.islower())
                is_able = not is_generic and notebook.type_at(span) not in self._definition.other_types
                is_typed = is_able and not student.head.is_open
                pick = _Pick(span, chance * is_able, answered, max(near, default=-_SURE), is_known, is_typed)
                if chance > _FOUND or pick.expected > -2 or is_known or is_typed:
                    picks.append((Verdict(party[0], span, text, filler, 0), pick, premise))
        return picks

    def _converses(
        self, verdicts: Sequence[Verdict], claims: dict[int, tuple[str, str]], subjects: Sequence[str]
    ) -> Iterator[tuple[int, float]]:
        """The rows of the accepted claims, each with its lead when subject and filler change places."""
        rows = [row for row in claims if verdicts[row].chance > 0.5]
        turned = [(claims[row][0], fill(self._wording.claim, S=verdicts[row].filler, F=subjects[row])) for row in rows]
        return zip(rows, (self._judge(turned) - self._typical).tolist(), strict=True)

    def _spread_over_lists(self, text: str, found: dict[Span, float]) -> dict[Span, float]:
        """The finder often gives one item of a list, which speaks for those beside it."""
        characters = {span: self._notebook.characters(*span) for span in sorted(found)}
        listed = [
            (a, b) for a, b in pairwise(characters) if _LISTING.fullmatch(text[characters[a][1] : characters[b][0]])
        ]
        for one, other in listed + listed[::-1]:
            least = _NEXT_ITEM * max(found[one], found[other])
            found |= {span: max(found[span], least) for span in (one, other)}
        return found

    def _choose(self, student: Student, ranked: Sequence[int], count: int) -> dict[Party, dict[Span, float]]:
        """Subjects, with the student's guesses: half where it is unsure, and half in order, for its blind spots."""
        notebook, able = self._notebook, set(ranked)
        spans, couples, logits = student.find(GATE - 1.5)
        guesses: defaultdict[Party, dict[Span, float]] = defaultdict(dict)
        best: dict[int, Party] = {}
        for row in np.argsort(-logits, kind="stable").tolist():
            first, last = spans[couples.span[row]].tolist()
            if (sentence := int(notebook.reading.sentence[first])) in able:
                party = notebook.lines[sentence].parties[int(couples.subject[row])]
                best.setdefault(sentence, party)
                guesses[party].setdefault((first, last), float(logits[row]))
        distance = {party: abs(max(own.values()) - _MOST_TELLING) for party, own in guesses.items()}
        unsure = [party for party in sorted(distance, key=distance.__getitem__) if party not in self._asked]
        in_order = [best[sentence] for sentence in ranked if sentence in best and best[sentence] not in self._asked]
        chosen = list(dict.fromkeys([*unsure[: count // 2], *in_order, *unsure]))[:count]
        self._asked.update(chosen)
        return {party: guesses[party] for party in chosen}

    def _premise(self, party: Party) -> _Premise:
        notebook = self._notebook
        text = notebook.lines[notebook.reading.sentence[notebook.reading.first[party[0]]]].text
        for start, end in map(notebook.mention, party):
            if form_of(text[start:end]) == Form.NAME:
                return _Premise(text, text[start:end])
        start, end = notebook.mention(party[0])
        name = self._stand_in + ("'s" if POSSESSIVES.match(text, start) else " " * (start == end))
        return _Premise(text[:start] + name + text[end:], self._stand_in, end, len(name) - (end - start))

    def _found(self, party: Party, spans: Ints, logits: Floats, chances: Floats) -> Iterator[tuple[Span, float]]:
        """The few spans that best fit the finder's answer, the student's guess and the examples' capitals."""
        reading = self._notebook.reading
        written = [at for at in party if len(set(self._notebook.mention(at))) > 1]
        is_apart = ((spans[:, :1] > reading.last[written]) | (spans[:, 1:] < reading.first[written])).all(1)
        spans, logits = spans[is_apart], logits[is_apart]
        starts, ends = reading.characters[spans[:, 0], 0], reading.characters[spans[:, 1], 1]
        sums, letters = np.append(0, np.cumsum(chances)), np.append(0, np.cumsum(chances > 0))
        inside, length = sums[ends] - sums[starts], np.maximum(letters[ends] - letters[starts], 1)
        merit = np.log(2 * inside / (length + sums[-1]) + 0.02) + 0.3 * logits
        alike = np.array([self._shapes[_shape(self._notebook.words(*span))] for span in spans.tolist()])
        merit += 0.5 * np.log(alike / self._shapes.total() + 0.1)
        for row in sorted(best_apart(spans, merit).tolist(), key=lambda row: -merit[row])[:_MOST_PICKS]:
            yield (int(spans[row, 0]), int(spans[row, 1])), float(inside[row] / length[row])
