"""How names are compared: the same rules serve the model, the reducer and queries."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache

from dist_kbp.schema import definitions

_WORDS = definitions("words")
LEGAL_SUFFIXES = frozenset(_WORDS["legal_suffixes"])
GENERATIONS = frozenset(_WORDS["generations"])
PARTICLES = frozenset(_WORDS["particles"])
RELATIVE_PRONOUNS = frozenset(_WORDS["relative_pronouns"])
_GENERIC = frozenset(_WORDS["generic_names"])
_ALSO_GIVEN_NAMES = ("Al", "Del", "Della", "Di", "Le")
_WORD = re.compile(r"[^\W_]+[+#]*")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff'’ʻʼ]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "&": " and "})
_DOTTED = re.compile(r"\b(?:[^\W\d]\. ?)+[^\W\d]\b")


class Form(IntEnum):
    """The way in which a mention refers to a person or an organisation."""

    NAME = 0
    HE = 1
    SHE = 2
    SPEAKER = 3
    IT = 4
    DESCRIPTION = 5
    OMITTED = 6


_PRONOUNS = {word: Form[form.upper()] for form, words in _WORDS["pronouns"].items() for word in words}
_DESCRIPTIONS, _FUNCTION_WORDS = (
    frozenset(_WORDS["descriptions"]),
    RELATIVE_PRONOUNS | set(_WORDS["abbreviations"]["openers"]),
)
_DESCRIPTION = re.compile(r"(?i:the|this|that|an?) [^A-Z]+")


def folded(text: str) -> str:
    """Without case or accents."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)


@lru_cache(maxsize=1 << 16)
def name_words(name: str) -> tuple[str, ...]:
    """The words of a name without case, accents or punctuation. Initials run together: "J. P." is "jp"."""
    words = _WORD.findall(_DOTTED.sub(lambda match: re.sub(r"[. ]", "", match[0]), folded(name)))
    return tuple(words[1:] if len(words) > 1 and words[0] == "the" else words)


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    return " ".join(name_words(name))


def sentence_words(sentence: str) -> tuple[str, ...]:
    """The words that a sentence is found by, perhaps repeated. "Brel's" gives both "brels" and "brel"."""
    apart = sentence.replace("’", " ").replace("'", " ")
    return name_words(sentence) + (name_words(apart) if apart != sentence else ())


@lru_cache(maxsize=1 << 16)
def core_words(name: str) -> tuple[str, ...]:
    """The words of a name, less a closing legal suffix."""
    words = name_words(name)
    while len(words) > 1 and (words[-1] in LEGAL_SUFFIXES or words[-1] == "and"):
        words = words[:-1]
    return words


@lru_cache(maxsize=1 << 16)
def initials(words: tuple[str, ...]) -> str:
    return "".join(word[0] for word in words if word not in ("of", "and", "for", "the", "on", "in"))


def surname(words: tuple[str, ...]) -> str:
    return words[-2] if len(words) > 1 and words[-1] in GENERATIONS else words[-1]


def is_full_name(name: str) -> bool:
    """Whether a person's name has two parts, unlike "Penner", "J. Smith", "van Gogh" and "Smith Jr."."""
    words = name_words(name)
    is_regnal = words[-1:] != words[:1] and words[-1] in GENERATIONS - {"jr", "sr"}
    is_given = name.partition(" ")[0] in _ALSO_GIVEN_NAMES
    parts = [word for word in words[:-1] if len(word) > 1 and (is_given or word not in PARTICLES)]
    return bool(parts) and len(words[-1]) > 1 and (len(parts) > 1 or is_regnal or words[-1] not in GENERATIONS)


def is_generic(key: str) -> bool:
    """Whether many countries may have an organisation of this name."""
    return _GENERIC.issuperset(key.split())


def block_of(name: str, is_person: bool) -> str | None:
    """The word that a name shares with its variants in other documents. A lone name has none, and stays in its own."""
    if is_person:
        words = name_words(name)
        return surname(words) if is_full_name(name) or (len(words) > 1 and len(words[0]) == 1) else None
    words = core_words(name)
    return next(iter(words[2:] if words[1:2] == ("of",) else ()), words[0]) if words else None


@lru_cache(maxsize=1 << 16)
def form_of(text: str) -> Form:
    if not text:
        return Form.OMITTED
    if text != "US" and (pronoun := _PRONOUNS.get(text.casefold())):
        return pronoun
    plain = text.casefold().removeprefix("the ")
    if _DESCRIPTION.fullmatch(text) or plain in _DESCRIPTIONS or (text.islower() and plain in _FUNCTION_WORDS):
        return Form.DESCRIPTION
    return Form.NAME
