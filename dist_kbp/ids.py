"""Stable identifiers."""

import hashlib
import json


def digest(*parts: object) -> str:
    """16 hexadecimal digits. The parts are delimited, so ("ab", "c") and ("a", "bc") differ."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).hexdigest()
