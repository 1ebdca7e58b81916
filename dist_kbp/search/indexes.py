"""The names and mappings of the indexes. A generation is the set of them that one publish makes."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from dist_kbp.schema import definitions

_DEFINED = definitions("indexes")
FORMAT: int = _DEFINED["format"]
TABLES: tuple[str, ...] = tuple(_DEFINED["tables"])
LONGEST_KEYWORD: int = _DEFINED["kinds"]["keyword"]["ignore_above"]
_ROWS_A_SHARD = 20_000_000


def alias_of(name: str, table: str) -> str:
    return f"{name}-{table}"


def is_ours(name: str, index: str, mappings: dict[str, Any]) -> bool:
    """The mark holds the index's own name, so that a user's clone or restored copy of one is not ours."""
    return bool(mappings.get("_meta", {}).get("dist-kbp") == {"name": name, "index": index})


@dataclass(frozen=True)
class Generation:
    name: str
    id: str

    @classmethod
    def new(cls, name: str) -> "Generation":
        return cls(name, f"{time.strftime('%Y%m%dt%H%M%S', time.gmtime())}_{secrets.token_hex(4)}")

    @classmethod
    def of(cls, name: str, index: str) -> "Generation":
        return cls(name, index.rpartition(".")[2])

    def index(self, table: str) -> str:
        return f"{alias_of(self.name, table)}.{self.id}"

    def inlet(self, table: str) -> str:
        """The alias that rows are loaded through. A late write to a deleted index's own name would make it anew."""
        return f"{self.index(table)}.loading"

    def definition(self, table: str, rows: int) -> dict[str, Any]:
        fields = {field: _DEFINED["kinds"][kind] for kind, own in _DEFINED["tables"][table].items() for field in own}
        mark = {"dist-kbp": {"name": self.name, "index": self.index(table)}}
        return {
            "settings": _DEFINED["settings"] | {"number_of_shards": 1 + rows // _ROWS_A_SHARD},
            "mappings": {"dynamic": "strict", "_meta": mark, "properties": fields},
            "aliases": {self.inlet(table): {}},
        }
