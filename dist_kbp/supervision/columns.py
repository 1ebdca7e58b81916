"""The columns of a user's table of known facts."""

from collections.abc import Iterable
from dataclasses import dataclass

from dist_kbp.corpus.documents import Fields, column_key

SUBJECT, FILLER = ("subject", "entity", "name"), ("value", "filler", "object")


@dataclass(frozen=True)
class Columns(Fields):
    """Has the corpus readers look for such a table. Each column has several names."""

    names: tuple[tuple[str, ...], ...]
    remedy: str

    def is_text(self, column: str) -> bool:
        return column_key(column) in FILLER

    def is_used(self, column: str) -> bool:
        return any(column_key(column) in own for own in self.names)

    def no_text(self, columns: Iterable[str]) -> str:
        return f"There is no header with the column value, or filler. {self.remedy}"
