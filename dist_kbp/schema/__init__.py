"""The definitions kept as data in `schemas/`: slots, tables and closed lists."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

PUBLIC_TABLES = ("documents", "evidence", "entities", "facts", "mentions", "rejects")
FORMATS = ("jsonl", "csv", "parquet", "graphml")
ANNOTATORS = ("builtin", "stanza", "lists")
COLLATIONS = ("sources", "ubc1", "ubc2", "ubc3")

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the folder inside the package; a checkout has it at the top level.
_FOLDER = (_PACKAGE.parent if (_PACKAGE.parent / "schemas" / "slots.toml").exists() else _PACKAGE) / "schemas"
SURPRISE_SLOTS = _FOLDER / "surprise"


@cache
def definitions(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
