"""The declared Arrow schema of each table."""

from functools import cache

import pyarrow as pa

from dist_kbp.schema import definitions

SHARD_TABLES = ("documents", "rejects", "referents", "statements")
_INTERNAL = ("record", "sketch", "value", "filler_key", "name_id", "key", "is_full_name")


@cache
def table_schema(table: str) -> pa.Schema:
    fields = []
    for name, declared in definitions("tables")[table].items():
        kind = pa.type_for_alias(declared.strip("[]?"))
        fields.append(pa.field(name, pa.list_(kind) if declared[0] == "[" else kind, declared.endswith("?")))
    return pa.schema(fields)


@cache
def public_schema(table: str) -> pa.Schema:
    """The columns that an export has."""
    return pa.schema(field for field in table_schema(table) if field.name not in _INTERNAL)
