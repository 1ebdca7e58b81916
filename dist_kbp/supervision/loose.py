"""Sentences in which a seed's subject and its value occur under any of their variants, and pairs that they deny."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product

from dist_kbp.annotate.sentences import Span, split_sentences, words_at
from dist_kbp.annotate.variants import Words, short_and_long_forms
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.reader import Read
from dist_kbp.extract.referents import Referent, resolve
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Prediction
from dist_kbp.schema.names import Form, core_words, form_of, initials, is_generic, name_key, name_words, surname
from dist_kbp.schema.slots import ACTORS, ALIAS_SLOTS, PERSON, PLACES, default_slots
from dist_kbp.supervision.facts import Fact
from dist_kbp.supervision.fields import filler_types, turned
from dist_kbp.supervision.snippets import Pair, Snippet
from dist_kbp.supervision.subjects import Subject
from dist_kbp.supervision.variants import is_short_for, person_words, same_value, token_cues, value_cues

_SPARSEST, _BYTES_A_STEP = 8, 1 << 20
_LONGEST_SENTENCE, _MOST_MENTIONS = 1500, 60
_NAMES = (*ACTORS, *PLACES)
_ALIKE = {*product(PLACES, PLACES), ("NATIONALITY", "COUNTRY"), ("COUNTRY", "NATIONALITY")}
_USABLE = {(slot.subject, filler) for slot in default_slots() for filler in slot.fillers}
_POSSESSIVE = re.compile(r"['’]s\b")
_PRONOUNS = {
    Form.HE: re.compile(r"\b(?:[Hh]e|[Hh]is|him)\b"),
    Form.SHE: re.compile(r"\b(?:[Ss]he|[Hh]er)\b"),
    Form.IT: re.compile(r"\b(?:It|[Ii]ts|[Tt]he (?:band|club|company|firm|group|organi[sz]ation|school))\b"),
}


class LooseMatcher:
    def __init__(self, subjects: Sequence[Subject], corpus_bytes: int = 0) -> None:
        self._subjects = subjects
        self._one_in = min(1 + corpus_bytes // _BYTES_A_STEP, _SPARSEST)
        """Sentences that have a subject and none of its values give only negatives, so they are sampled."""
        self._names = [(person_words if own.type == PERSON else core_words)(own.name) for own in subjects]
        self._owners: defaultdict[str, list[int]] = defaultdict(list)
        """By a document's id or title."""
        self._ends: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        """By a name's last word, then its first."""
        self._longest: defaultdict[str, int] = defaultdict(int)
        for number, (subject, words) in enumerate(zip(subjects, self._names, strict=True)):
            for key in subject.docs or {subject.title}:
                self._owners[key].append(number)
            if len(words) > 1 or (words and subject.type != PERSON and not is_generic(words[0])):
                is_person = subject.type == PERSON
                last = surname(words) if is_person else words[-1]
                self._longest[last] = max(self._longest[last], len(words) + is_person)
                for first in {words[0], *(short_and_long_forms(words[0]) if is_person else ())}:
                    self._ends[last].setdefault(first, []).append(number)

    def subjects_in(self, document: Document) -> dict[int, bool]:
        """Those that the document names in full or is about, each with whether it is about them."""
        owners = self._owners.get(document.id) or self._owners.get(name_key(document.title or ""), [])
        present = {number: True for number in owners if self._names[number]}
        words = list(chain.from_iterable(map(name_words, _POSSESSIVE.sub("", document.text).split())))
        for end, word in enumerate(words, 1):
            if firsts := self._ends.get(word):
                for start in range(max(end - self._longest[word], 0), end):
                    for number in firsts.get(words[start], ()):
                        if number not in present and self._is_named(number, tuple(words[start:end]), document.text):
                            present[number] = False
        return present

    def _is_named(self, number: int, words: Words, text: str) -> bool:
        name, subject = self._names[number], self._subjects[number]
        if subject.type != PERSON:
            return words == name and (len(name) > 1 or subject.name.split()[0] in text or name[0].title() in text)
        return 1 < len(words) <= len(name) + 1 and is_short_for(words, name, PERSON)

    def snippets(
        self, document: Document, present: dict[int, bool], facts: Mapping[int, list[Fact]], read: Read
    ) -> Iterator[Snippet]:
        text, chosen = document.text, list(self._sentences(document.text, present, facts))
        sentences = [text[start:end] for (start, end), _ in chosen]
        for ((start, _), about), sentence, found in zip(chosen, sentences, read(sentences), strict=True):
            mentions, pairs = list(found.mentions), dict[tuple[int, int], Pair]()
            referents = resolve(sentence, found)
            for number, pronoun in about.items() if len(mentions) <= _MOST_MENTIONS else ():
                if not (own := self._mentions_of(number, pronoun, sentence, found, referents)):
                    continue
                for index in own:
                    mentions[index] = replace(mentions[index], type=self._subjects[number].type)
                matches = _matches(own, facts[number], sentence, mentions)
                for pair in _pairs(number, own, matches, sentence, mentions):
                    known = pairs.get((pair.subject, pair.filler))
                    if not known or (pair.matched and not known.matched):
                        pairs[pair.subject, pair.filler] = pair
            if pairs:
                yield _without_omitted(Snippet(document.id, start, sentence, mentions, list(pairs.values())))

    def _sentences(
        self, text: str, present: dict[int, bool], facts: Mapping[int, list[Fact]]
    ) -> Iterator[tuple[Span, dict[int, Form | None]]]:
        """Those worth annotating, each with its likely subjects and the pronoun that stands for each, if any.

        A pronoun stands for the one whom the document is about or, failing that, whom the sentence before named.
        """
        cues = {
            n: frozenset().union(*(value_cues(fact.text, fact.type) for fact in facts[n])) for n in present if facts[n]
        }
        called: defaultdict[str, list[int]] = defaultdict(list)
        for number in cues:
            name = self._names[number]
            for word in {surname(name)} if self._subjects[number].type == PERSON else {name[0], initials(name)}:
                for cue in token_cues(word):
                    called[cue].append(number)
        owners = [number for number in cues if present[number]]
        gender = max((Form.HE, Form.SHE), key=lambda form: len(_PRONOUNS[form].findall(text))) if owners else None
        focus = owners
        for start, end in split_sentences(text) if cues else ():
            sentence = text[start:end]
            words = frozenset().union(*map(token_cues, sentence.split()))
            named = sorted({number for word in words for number in called.get(word, ())})
            about: dict[int, Form | None] = dict.fromkeys(named)
            for number in focus:
                is_person = self._subjects[number].type == PERSON
                forms = [Form.IT] if not is_person else [gender] if gender else [Form.HE, Form.SHE]
                about.update((number, form) for form in forms if _PRONOUNS[form].search(sentence))
            focus = owners or (named if len(named) == 1 else [])
            is_sampled = zlib.crc32(sentence.encode()) % self._one_in == 0
            about = {number: form for number, form in about.items() if is_sampled or not cues[number].isdisjoint(words)}
            if about and len(sentence) <= _LONGEST_SENTENCE:
                yield (start, end), about

    def _mentions_of(
        self, number: int, pronoun: Form | None, text: str, found: Prediction, referents: dict[int, Referent]
    ) -> list[int]:
        name, kind = self._names[number], self._subjects[number].type
        own: list[int] = []
        for index, mention in enumerate(found.mentions):
            if mention.type not in _NAMES:
                continue
            if (form := form_of(words_at(text, mention.start, mention.end))) == Form.NAME:
                words = (person_words if kind == PERSON else core_words)(text[mention.start : mention.end])
                is_own = is_short_for(words, name, kind)
                is_own &= mention.type == kind or words in (name, name[-1:] if kind == PERSON else name[:1])
            elif mention.type == kind and not mention.omitted:
                referent = referents[index]
                is_meant = form == pronoun or (form, pronoun) == (Form.DESCRIPTION, Form.IT)
                is_own = referent.first_name in own if referent.name else is_meant
            else:
                is_own = False
            own += [index] * is_own
        return own


def _matches(own: list[int], facts: Sequence[Fact], text: str, mentions: list[Mention]) -> list[dict[str, int]]:
    """For each mention, the facts whose value it is, by output. A name of another type than its fact's is retyped."""
    matches: list[dict[str, int]] = [{} for _ in mentions]
    for index, mention in enumerate(mentions):
        words, kind = words_at(text, mention.start, mention.end), mention.type
        for number, fact in enumerate(facts) if kind not in ACTORS or form_of(words) == Form.NAME else ():
            if fact.output in ALIAS_SLOTS or (kind in ACTORS and kind != fact.type):
                is_same = kind in _NAMES and fact.type in _NAMES and name_key(words) == name_key(fact.text)
            else:
                is_like = kind == fact.type or (kind, fact.type) in _ALIKE
                is_same = is_like and same_value(words, fact.text, kind if kind == "NATIONALITY" else fact.type)
            if is_same and (index not in own or fact.output in ALIAS_SLOTS):
                if kind in ACTORS and not matches[index]:
                    mentions[index] = replace(mention, type=fact.type)
                if mentions[index].type in filler_types(fact.output):
                    matches[index].setdefault(fact.output, number)
    return matches


def _pairs(
    about: int, own: list[int], matches: list[dict[str, int]], text: str, mentions: list[Mention]
) -> Iterator[Pair]:
    """A subject's mentions with each other mention, and its fillers with each other subject."""
    spellings = [text[mention.start : mention.end] for mention in mentions]
    present = [index for index, mention in enumerate(mentions) if not mention.omitted]
    names = {
        i: set(name_words(spellings[i]))
        for i in present
        if mentions[i].type in ACTORS and form_of(spellings[i]) == Form.NAME
    }

    def has_rival(subject: int, filler: int) -> bool:
        """Another name stands between the two, or is nearer and touches the filler; or it is "his teacher"."""
        one, other = mentions[subject], mentions[filler]
        return (other.type == "TITLE" and spellings[subject].lower() in ("his", "her")) or any(
            mentions[rival].type == one.type
            and rival not in (subject, filler)
            and (
                min(subject, filler) < rival < max(subject, filler)
                or _gap(mentions[rival], other) <= 2 < _gap(one, other)
            )
            and words.isdisjoint(names.get(subject, ()))
            for rival, words in names.items()
        )

    def pair(subject: int, filler: int, matched: dict[str, int]) -> list[Pair]:
        is_usable = (mentions[subject].type, mentions[filler].type) in _USABLE
        return [Pair(subject, filler, about, matched, has_rival(subject, filler))] if is_usable else []

    for filler in present:
        matched = matches[filler]
        inverse = {name: fact for output, fact in matched.items() if (name := turned(output))}
        for subject in own:
            if filler not in own or (matched and subject in names and subject < filler and not matches[subject]):
                yield from pair(subject, filler, matched)
                yield from pair(filler, subject, inverse)
        for other in present if matched else ():
            if other not in own and other != filler and mentions[other].type == mentions[own[0]].type:
                yield from pair(other, filler, {})


def _gap(one: Mention, other: Mention) -> int:
    return max(one.start - other.end, other.start - one.end)


def _without_omitted(snippet: Snippet) -> Snippet:
    if not any(mention.omitted for mention in snippet.mentions):
        return snippet
    kept = {old: new for new, old in enumerate(i for i, own in enumerate(snippet.mentions) if not own.omitted)}
    pairs = [replace(pair, subject=kept[pair.subject], filler=kept[pair.filler]) for pair in snippet.pairs]
    return replace(snippet, mentions=[snippet.mentions[old] for old in kept], pairs=pairs)
