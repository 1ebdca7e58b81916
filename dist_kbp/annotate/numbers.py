"""Whole numbers, in digits or in words."""

import re
from decimal import Decimal

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SMALL = {word: n for n, word in enumerate(_UNITS)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_FACTORS = {"dozen": 12, "hundred": 100}
_SCALES = {"thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7, "billion": 10**9}
_GROUP_MARK = re.compile(r"(?<=[0-9])[,\s'’](?=[0-9]{3}(?![0-9]))")


def read_number(words: str) -> int | None:
    """None for what is not one whole number, such as "hundreds" or "40-50"."""
    total, current, room = Decimal(0), Decimal(0), 10**15
    tokens = re.findall(r"[0-9]+(?:\.[0-9]+)?|[^\s\-0-9]+", _GROUP_MARK.sub("", words.casefold()))
    for position, token in enumerate(tokens):
        if token in _SMALL or token[0] in "0123456789" or (token in ("a", "an") and not position):
            value = Decimal(_SMALL.get(token, token if token[0].isdigit() else 1))
            if value >= room:
                return None
            current += value
            room = 10 if token in _TENS else 0
        elif token in _FACTORS:
            current, room = (current or Decimal(1)) * _FACTORS[token], 100
        elif token in _SCALES:
            total, current, room = total + (current or Decimal(1)) * _SCALES[token], Decimal(0), 1000
        elif token != "and" or not position:
            return None
    total += current
    return int(total) if tokens and total == total.to_integral_value() else None
