"""A slot in words that the teacher can take: a claim to judge, and a question to answer."""

import re
from typing import NamedTuple

from dist_kbp.schema import definitions
from dist_kbp.schema.slots import PERSON
from dist_kbp.supervision.learning.definition import Definition, Example

SUBJECT, FILLER = "{S}", "{F}"
POSSESSIVES = re.compile(r"(?i)(?:his|its|their|my|our|her(?= (?!(?:an?|as|at|for|from|in|on|the|to|with)\b)))\b")
_TRIMMED = re.compile(r" ?\([^()]*\)|[ .!?]+$")
_AFTERTHOUGHT = re.compile(r"(?:[;:] |(?<=[a-z]{3})\. |, (?:not|but|e\.g|for example|like)\b|,? such as\b| [-–—] ).*")
_ARTICLE = r"(?:the|this|that|an?)"
_PRONOUN = re.compile(r"(?i)\b(?:he or she|s/he|he|she|they|someone|somebody|it|(?P<own>his or her|their|its))\b")
_RELATIVE = re.compile(r"\b(?:that|which|whom|where|when|by|of|to) (the \w+)")
_CLAUSE = re.compile(rf"\{{S\}} (?!(?:who|whom|whose|that|which|to|by|for|from|with|of|in)\b)(.+?) {_ARTICLE} .*")
_PLACEHOLDER = re.compile(r"\{[SFfO]\}")


def fill(template: str, **words: str) -> str:
    """Unlike `str.format`, this leaves any other braces in a user's text alone."""
    return _PLACEHOLDER.sub(lambda match: words.get(match[0][1], match[0]), template)


class Wording(NamedTuple):
    claim: str
    question: str


def _with_subject(description: str, subject: str) -> str | None:
    """The description with a placeholder where it speaks of the subject: "an award that {S} has won"."""
    nouns = "|".join(definitions("learning")["subjects"][subject].split())
    named = list(re.finditer(rf"(?i)\b{_ARTICLE} (?:{nouns})\b", description))
    # In "a company that bought the company", the first is the filler.
    inner = [match for match in named if match.start()]
    inner.sort(key=lambda match: not match[0].lower().startswith("th"))
    if inner:
        start, end = inner[0].span()
    elif pronoun := _PRONOUN.search(description):
        return description[: pronoun.start()] + SUBJECT + "'s" * bool(pronoun["own"]) + description[pronoun.end() :]
    elif named and re.match(rf"['’]s |{_CLAUSE.pattern[5:]}", description[named[0].end() :]):
        start, end = named[0].span()
    elif relative := _RELATIVE.search(description):
        start, end = relative.span(1)
    else:
        return None
    return description[:start] + SUBJECT + description[end:]


def described(description: str, definition: Definition) -> Wording:
    whole = _TRIMMED.sub("", description).strip() or description
    brief = _AFTERTHOUGHT.sub("", whole) or whole
    words = _with_subject(brief, definition.subject) or _with_subject(whole, definition.subject)
    words = words or f"{brief} of {SUBJECT}"
    if clause := _CLAUSE.fullmatch(words):
        return Wording(f"{SUBJECT} {clause[1]} {FILLER}.", f"{SUBJECT} {clause[1]} what?")
    words = words if words.startswith(SUBJECT) else words[0].lower() + words[1:]
    if not re.match(rf"(?:{_ARTICLE}|another|any|some\w*|what|who|where|when)\b|\{{S\}}", words):
        words = f"the {words}"
    return Wording(f"{FILLER} is {words}.", f"{'Who' if definition.filler_types == (PERSON,) else 'What'} is {words}?")


def template(example: Example, filler: str = FILLER) -> str:
    subject = SUBJECT + "'s" * bool(POSSESSIVES.match(example.text, example.subject[0]))
    (first, one), (second, other) = sorted([(example.subject, subject), (example.filler, filler)])
    text = example.text
    return text[: first[0]] + one + text[first[1] : second[0]] + other + text[second[1] :]


def wordings(definition: Definition) -> list[Wording]:
    """From the description, its clause, the name, and then the three examples whose brackets are nearest."""
    name = definition.name.partition(":")[2].replace("_", " ").removesuffix(" of")
    cores = (re.findall(r"\{[SF]\}.*\{[SF]\}", template(example))[0] for example in definition.examples)
    quoted = sorted(dict.fromkeys(core for core in cores if " " in core[4:-4]), key=len)[:3]
    whole = described(definition.description, definition)
    # The teacher takes "a book, play or film that {S} wrote" badly, and "{S} wrote it" well.
    clauses = re.findall(r" or .+ (?:that|which|whom) (\{S\} .+)\.", whole.claim)
    return [
        whole,
        *(Wording(f"{clause} {FILLER}.", f"{clause} what?") for clause in clauses),
        described(name, definition),
        *(Wording(f"{core}.", fill(f"{core}?", F="what")) for core in quoted),
    ]
