"""The mentions among a sentence's words, told by their capitals, the closed lists and the gazetteer."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from dist_kbp.annotate.closed_lists import LONGEST_PHRASE, closed_list, is_post, phrases
from dist_kbp.annotate.places import cities, city_key, nationality, place
from dist_kbp.annotate.regions import is_country, locate
from dist_kbp.annotate.variants import short_and_long_forms
from dist_kbp.models.mentions import Mention
from dist_kbp.schema import definitions
from dist_kbp.schema.names import GENERATIONS, LEGAL_SUFFIXES, PARTICLES
from dist_kbp.schema.slots import CITY, COUNTRY, LOCATION, ORGANIZATION, PERSON, STATE

UNSURE = 0.99
"""The probability of a name whose type is a guess, which a fuller form of it elsewhere overrules."""

_WORDS = definitions("words")
_ABBREVIATIONS = frozenset((*_WORDS["abbreviations"]["leading"], *_WORDS["abbreviations"]["closing"]))
_HONORIFICS = frozenset(
    (*(word for own in _WORDS["honorifics"].values() for word in own), *_WORDS["abbreviations"]["leading"])
)
_PERSONAL = frozenset((*_WORDS["pronouns"]["he"], *_WORDS["pronouns"]["she"]))
_COMMON = frozenset(_WORDS["abbreviations"]["openers"]) | closed_list("function_words")
_BODIES = closed_list("bodies") | LEGAL_SUFFIXES
_DESCRIBED = frozenset({"band", "club", "company", "firm", "group", "organisation", "organization", "school"})
_TOKEN = re.compile(r"(?:[A-Z]\.){1,4}(?:[A-Z][a-z]{1,2}\.)?|\w+(?:(?:-(?!based|born)|['’](?!s\b))\w+)*|['’]s\b|\S")
_AFTER_PERSON = frozenset({"'s", "’s", "also", "became", "had", "has", "is", "said", "says", "was", "who"})
_PLAIN = re.compile(r"^\w+(?:ology|ics|tion|ment|ing|ism|ity|ence|ance|ture|ly)s?$")  # A field of study, or the like.
_SELDOM_POSTS = frozenset({"academic", "general", "justice", "model", "official"})  # When alone, in lower case.
_BEFORE_PLACE, _BEFORE_BODY = frozenset({"in", "near"}), frozenset({"the", "at", "for", "joined", "founded"})
_LONGEST_NAME, _LARGE_CITY = 12, 100_000


@lru_cache(maxsize=1 << 16)
def _known(name: str) -> str | None:
    """The type that a list or the gazetteer gives this name."""
    if name.lower() in phrases() or name.lower() in closed_list("others"):
        return phrases().get(name.lower())
    if is_country(nationality(name)):
        return COUNTRY if place(name, LOCATION)[1] == COUNTRY else "NATIONALITY"
    is_american = locate(place(name, STATE)[0], STATE, {}, frozenset).place_id
    if is_american or place(name, CITY)[1] == STATE or name.endswith("shire"):
        return STATE
    if "-" in name and all(_known(part) == "NATIONALITY" for part in name.split("-")):
        return "NATIONALITY"
    return None


def _population(name: str) -> int:
    return cities()[key][0].population if (key := city_key(name)) in cities() else 0


class Words:
    """The words of a sentence. Those that a pattern has taken are blank."""

    def __init__(self, text: str, start: int, end: int, taken: Sequence[Mention]) -> None:
        self._spans, self._words = list[tuple[int, int]](), list[str]()
        for low, high in ((mention.start, mention.end) for mention in (*taken, Mention(end, end, ""))):
            for token in _TOKEN.finditer(text, start, low):
                if token[0] == "." and self._words and self._words[-1].istitle() and self._is_cut(token.start()):
                    self._spans[-1], self._words[-1] = (self._spans[-1][0], token.end()), self._words[-1] + "."
                else:
                    self._spans.append(token.span())
                    self._words.append(token[0])
            self._spans.append((low, high))
            self._words.append("")
            start = high
        self._words += [""] * 3  # So that a look ahead, or before the first word, finds a blank.
        self._plain = [word.lower().removesuffix(".") if word.count(".") < 2 else word.lower() for word in self._words]
        self._first = next((at for at, word in enumerate(self._words) if word[:1].isalnum() or not word), 0)

    def _is_cut(self, stop: int) -> bool:
        return self._spans[-1][1] == stop and self._words[-1].lower() in _ABBREVIATIONS

    def mentions(self) -> Iterator[Mention]:
        at = 0
        while at < len(self._spans):
            if self._is_capital(at):
                end = self._run_end(at)
                found, at = self._run(at, end)
            else:
                found, at = self._common(at)
            yield from found

    def _mention(self, start: int, end: int, kind: str, probability: float = 1.0) -> Mention:
        return Mention(self._spans[start][0], self._spans[end - 1][1], kind, probability)

    def _name(self, start: int, end: int) -> str:
        return " ".join(self._words[start:end])

    def _is_capital(self, at: int) -> bool:
        word, plain = self._words[at], self._plain[at]
        is_common = plain in _COMMON and plain not in _HONORIFICS and word[1:] in ("", plain[1:])
        return (word[:1].isupper() or plain[:3] in ("al-", "el-")) and not is_common and plain not in _PERSONAL

    def _run_end(self, start: int) -> int:
        """Past the capitalised words from `start`, with the particles, "&" and quoted nicknames among them."""
        end = start + 1
        while end - start < _LONGEST_NAME:
            word, plain = self._words[end], self._plain[end]
            if self._is_capital(end):
                end += 1
            elif self._is_capital(end + 1) and (plain in PARTICLES or word == "&" or self._is_suffix(end)):
                end += 2
            elif word in ('"', "“") and self._words[end + 2] in ('"', "”") and self._is_capital(end + 3):
                end += 4
            else:
                break
        return end

    def _is_suffix(self, at: int) -> bool:
        return self._words[at] == "," and self._plain[at + 1] in ("inc", "llc", "ltd", "jr")

    def _common(self, at: int) -> tuple[list[Mention], int]:
        """What starts at a word in lower case, and where to go on."""
        plain = self._plain[at]
        if plain in _PERSONAL:
            return [self._mention(at, at + 1, PERSON)], at + 1
        if plain == "its" or self._words[at] == "It":
            return [self._mention(at, at + 1, ORGANIZATION)], at + 1
        if plain == "the" and self._words[at + 1] in _DESCRIBED:
            return [self._mention(at, at + 2, ORGANIZATION)], at + 2
        for end in range(at + LONGEST_PHRASE, at, -1):
            if kind := phrases().get(" ".join(self._plain[at:end]).replace(" 's", "'s")):
                return [self._mention(at, end, kind)], end
        end, last = at, at
        while end - at < _LONGEST_NAME and (
            is_post(plain := self._plain[end]) or plain in closed_list("post_modifiers")
        ):
            if end > at and self._is_capital(end) and not self._words[end].isupper():
                break
            end += 1
            last = end if is_post(plain) else last
        if last > at + 1 or (last > at and self._plain[at] not in _SELDOM_POSTS):
            return [self._mention(at, last, "TITLE")], last
        return [], at + 1

    def _run(self, start: int, end: int) -> tuple[list[Mention], int]:
        """The mentions in a run of capitalised words, and where to go on, which may be past an "of" after it."""
        if start == end:
            return [], end
        plain = self._plain
        if kind := _known(name := self._name(start, end)):
            if kind == STATE and not (self._words[start - 1] == "," and self._is_capital(start - 2)):
                kind = CITY if _population(name) > 5 * _LARGE_CITY else ORGANIZATION if len(name) == 2 else kind
            return [self._mention(start, end, kind)], end
        body = max((at for at in range(start, end) if plain[at] in _BODIES), default=-1)
        if (post := self._last_post(start, end)) > body:
            return self._around_post(start, post, end)
        if body >= 0:
            return self._body(start, end)
        for cut in range(min(start + 2, end - 1), start, -1):
            if (kind := _known(self._name(start, cut))) == "NATIONALITY" and (
                end - cut > 1 or _known(self._words[cut])
            ):
                return [self._mention(start, cut, kind), *self._run(cut, end)[0]], end
        if not closed_list("others").isdisjoint(plain[start:end]) and plain[start] not in PARTICLES:
            is_continued = plain[end] in ("of", "in") and self._is_capital(end + 1)  # As in "Bachelor of Arts".
            return [], self._run_end(end + 1) if is_continued else end
        while start < end and (plain[start] in _HONORIFICS or plain[start] in ("former", "major", "member")):
            start += 1
        guess = self._guess(start, end) if start < end else None
        return [self._mention(start, end, *guess)] if guess else [], end

    def _last_post(self, start: int, end: int) -> int:
        """In "Martin Luther King" the last word is a surname."""
        posts = [at for at in range(start, end) if is_post(self._plain[at])]
        is_named = len(posts) == 1 and posts[0] > start and short_and_long_forms(self._plain[start])
        is_surname = is_named and posts[0] >= end - 1 - (self._plain[end - 1] in GENERATIONS)
        return -1 if is_surname else max(posts, default=-1)

    def _around_post(self, start: int, post: int, end: int) -> tuple[list[Mention], int]:
        """As in "French Prime Minister Ann Lee" and "Secretary of State Ann Lee"."""
        plain, first, last = self._plain, post, post + 1
        while first > start and (is_post(plain[first - 1]) or plain[first - 1] in closed_list("post_modifiers")):
            first -= 1
        if last == end and plain[end] in ("of", "for"):
            field = end + 1 + (plain[end + 1] == "the")
            if plain[field] in closed_list("fields") and self._is_capital(field):
                end = self._run_end(last := field)
                while last < end and plain[last] in closed_list("fields"):
                    last += 1
        while start < first and (plain[start] in closed_list("post_modifiers") or plain[start] == "former"):
            start += 1  # As in "Acting U.S. Attorney".
        before = [
            Mention(mention.start, mention.end, ORGANIZATION) if mention.type == PERSON else mention
            for mention in self._run(start, first)[0]
        ]
        title, name = self._mention(first, last, "TITLE"), last
        while name < end and plain[name] in _HONORIFICS:
            name += 1
        return [*before, title, *([self._mention(name, end, PERSON)] if name < end else [])], end

    def _body(self, start: int, end: int) -> tuple[list[Mention], int]:
        """An organisation's name goes on over "of", as in "Institute for the Study of Arts and Crafts"."""
        first = end
        while end - start < _LONGEST_NAME:
            word, following = self._words[end], end + 1 + (self._words[end + 1] == "the")
            if not self._is_capital(following):
                break
            further = self._run_end(following)
            is_joined = word in ("of", "for", "on") and (word == "of" or self._plain[end - 1] in _BODIES)
            is_pair = word == "and" and end > first and following == end + 1 and further == following + 1
            if not (is_joined and (end == first or following == end + 1)) and not is_pair:
                break
            end = further
        is_bare = end - start == 1 and start == self._first
        return [] if is_bare else [self._mention(start, end, ORGANIZATION)], end

    def _guess(self, start: int, end: int) -> tuple[str, float] | None:
        name, before, is_one = self._name(start, end), self._plain[start - 1], end - start == 1
        if before in _HONORIFICS:
            return PERSON, 1.0
        if self._plain[end - 1] in closed_list("areas"):
            return LOCATION, 1.0
        region = self._run_end(end + 1) if self._words[end] == "," and self._is_capital(end + 1) else end
        is_placed = region > end and (
            _known(self._name(end + 1, region)) in (STATE, COUNTRY) or self._plain[region - 1] == "county"
        )
        is_given = bool(short_and_long_forms(self._plain[start]))
        population = _population(name)
        if not population and not is_given and _PLAIN.search(name):
            return None
        if is_placed or (population and not is_one) or (before in _BEFORE_PLACE and (population or not is_given)):
            return CITY, 1.0
        if is_one and name.isupper():
            return (ORGANIZATION, 1.0) if len(name.replace(".", "")) > 1 and name.lower() not in GENERATIONS else None
        if is_given and before != "the":
            return PERSON, UNSURE if is_one else 1.0
        if population >= _LARGE_CITY or (population and before in ("of", "from", "to", "at")):
            return CITY, UNSURE
        if before in _BEFORE_BODY and (before != "for" or is_one):
            return ORGANIZATION, UNSURE
        following = self._plain[end]
        if not is_one or following in _AFTER_PERSON or following.endswith("ed"):
            return PERSON, UNSURE
        return ORGANIZATION if before in ("of", "with", "by") or is_post(following) else "", UNSURE
