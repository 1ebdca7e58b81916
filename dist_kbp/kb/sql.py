"""An embedded DuckDB over the Parquet files of a knowledge base."""

import glob
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dist_kbp.storage import Folder

if TYPE_CHECKING:
    import duckdb


def connect(folder: Folder, **settings: str) -> "duckdb.DuckDBPyConnection":
    import duckdb  # Most queries do without it.

    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false", "temp_directory": ""}
    connection = duckdb.connect(config={**offline, **settings})
    connection.execute("SET enable_progress_bar = false")
    if not folder.is_local:
        connection.register_filesystem(folder.fs)
    return connection


def literal(value: str | float | Iterable[str] | None) -> str:
    """A value as SQL. Bound parameters would do as well, but DuckDB imports pandas for them, which doubles a query."""
    if isinstance(value, str):
        return "'" + value.encode(errors="replace").decode().replace("\0", "").replace("'", "''") + "'"
    if isinstance(value, Iterable):
        return f"[{', '.join(map(literal, value))}]"
    return "NULL" if value is None else repr(value)


def among(column: str, values: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, sorted(set(values)))) or 'NULL'})"


def scan(folder: Folder, files: Iterable[str]) -> str:
    """SQL that reads these files, whatever characters the folder's name has."""
    paths = (folder.path(name) if folder.is_local else folder.fs.unstrip_protocol(folder.path(name)) for name in files)
    return f"read_parquet({literal(map(glob.escape, paths))}, hive_partitioning = false)"
