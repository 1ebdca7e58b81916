"""Whether a text is plainly not English. Short texts, lists of names and capitals get the benefit of the doubt."""

import re

from dist_kbp.schema import definitions

_COMMON = frozenset(definitions("words")["english"])
# Common in the languages that also have some of those: "of" is Dutch, "at" and "for" Danish, "to" and "by" Polish.
_FOREIGN = frozenset(
    "dat een en het hij ik naar niet ook voor werd zij zijn af av det er han hun ikke jeg med og på som til "
    "ale jak je jest nie się že że".split()
)
_LETTERS = re.compile(r"[^\W\d_]+")
_SAMPLES, _SAMPLE_CHARACTERS, _FEWEST = 8, 500, 20
_LAST_LATIN = "\u024f"


def is_foreign(text: str) -> bool:
    step = max(len(text) // _SAMPLES, _SAMPLE_CHARACTERS)
    words = _LETTERS.findall(" ".join(text[at : at + _SAMPLE_CHARACTERS] for at in range(0, len(text), step)))
    english = sum(word.lower() in _COMMON for word in words)
    lower_case = [word for word in words if word.islower()]
    other_scripts = sum(len(word) for word in words if word[0] > _LAST_LATIN)
    if other_scripts >= _FEWEST and other_scripts > 20 * english and 2 * other_scripts > sum(map(len, words)):
        return True
    is_prose = len(lower_case) >= max(_FEWEST, 0.4 * len(words))  # Unlike a table of names and posts.
    return is_prose and (english < 0.04 * len(lower_case) or english < sum(map(_FOREIGN.__contains__, lower_case)))
