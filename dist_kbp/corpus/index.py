"""Finding the documents that hold a name, through a full-text index of a corpus in SQLite."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from dist_kbp.annotate.sentences import PADDING
from dist_kbp.corpus.documents import PASSING_REASONS, Document, valid_text
from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.readers import read_part
from dist_kbp.errors import StoreError
from dist_kbp.schema.names import folded

_APPLICATION, _COMMIT_BYTES, _WAIT_SECONDS = 0x4B425031, 1 << 24, 60
_VERSION = 1
"""An index of another version is built again."""
_UNFOLDED = re.compile("[øłđıæœßØŁĐÆŒ]")  # SQLite takes accents off all other letters.
_TABLES = f"""
BEGIN;
DROP TABLE IF EXISTS files;
DROP TABLE IF EXISTS documents;
DROP TABLE IF EXISTS words;
PRAGMA user_version = {_VERSION};
PRAGMA application_id = {_APPLICATION};
CREATE TABLE files (url TEXT PRIMARY KEY, version TEXT, rejects INTEGER, first_reject TEXT);
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT, file TEXT, line INTEGER, date TEXT, title TEXT, text TEXT);
CREATE INDEX by_id ON documents (id, file, line);
CREATE INDEX by_file ON documents (file);
CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'unicode61 remove_diacritics 2');
COMMIT;
"""


class Phrase(NamedTuple):
    """Pieces of plain text, to be found whatever their case, accents and punctuation, within `gap` other words."""

    pieces: tuple[str, ...]
    gap: int = 0


class Search(NamedTuple):
    name: str
    phrases: tuple[Phrase, ...]
    doc_id: str | None = None


class DocumentFinder(Protocol):
    def find(self, search: Search, limit: int) -> Sequence[Document]:
        """The document `doc_id`, if there is one, then those with any of the phrases, best first: `limit` at most."""


def _plain(text: str) -> str:
    return _UNFOLDED.sub(lambda letter: folded(letter[0]), text.replace(PADDING, ""))


def _expression(phrase: Phrase) -> str:
    """Within double quotes, nothing is query syntax."""
    quoted = " ".join('"' + _plain(piece).replace('"', " ").replace("\0", " ") + '"' for piece in phrase.pieces)
    return f"NEAR({quoted}, {phrase.gap})" if len(phrase.pieces) > 1 else quoted


class CorpusIndex:
    """It keeps a copy of each document, since a compressed file cannot be entered in the middle."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def refresh(self, files: Sequence[Part]) -> int:
        """Read the files that are new or changed, and drop those that are gone. Gives the number read."""
        versions = {valid_text(file.url): file.key for file in files}
        stored = dict(self._sql.execute("SELECT url, version FROM files"))
        for url in (url for url, version in stored.items() if versions.get(url) != version):
            for number, text in self._sql.execute("SELECT number, text FROM documents WHERE file = ?", [url]):
                self._sql.execute(
                    "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (number, _plain(text))
                )
            self._sql.execute("DELETE FROM documents WHERE file = ?", [url])
            self._sql.execute("DELETE FROM files WHERE url = ?", [url])
        pending, size = [file for file in files if stored.get(valid_text(file.url)) != file.key], 0
        for file in pending:
            self._add(file)
            if (size := size + file.size) > _COMMIT_BYTES:  # A stopped run keeps the files that it finished.
                self._sql.commit()
                size = 0
        self._sql.commit()
        return len(pending)

    def _add(self, file: Part) -> None:
        version, rejects, first = file.key, 0, None
        for item in read_part(file):
            if isinstance(item, Document):
                row = item.id, item.file, item.line, item.date, item.title, item.text
                number = self._sql.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
                self._sql.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, _plain(item.text)))
            else:
                rejects, first = rejects + 1, first or (f"Line {item.line}: " if item.line else "") + item.detail
                version = "" if item.reason in PASSING_REASONS else version
        self._sql.execute("INSERT INTO files VALUES (?, ?, ?, ?)", (valid_text(file.url), version, rejects, first))

    def rejects(self) -> list[tuple[str, int, str]]:
        """Each file with records that cannot be read, their number, and what is wrong with the first."""
        return list(self._sql.execute("SELECT url, rejects, first_reject FROM files WHERE rejects ORDER BY url"))

    def find(self, search: Search, limit: int) -> list[Document]:
        ids = [search.doc_id] if search.doc_id else []
        if search.phrases:
            best = "SELECT rowid, rank FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
            query = f"SELECT id FROM ({best}) AS best JOIN documents ON number = best.rowid ORDER BY rank"
            ids += [id for (id,) in self._sql.execute(query, (" OR ".join(map(_expression, search.phrases)), limit))]
        # Of two documents with one id, extraction keeps the first.
        query = "SELECT id, text, date, title, file, line FROM documents WHERE id = ? ORDER BY file, line LIMIT 1"
        return [
            Document(id=id, text=text, date=date, title=title, file=file, line=line)
            for wanted in dict.fromkeys(ids)
            for id, text, date, title, file, line in self._sql.execute(query, [wanted])
        ][:limit]


@contextmanager
def opened_index(path: Path) -> Iterator[CorpusIndex]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as sql:
            if sql.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION and path.stat().st_size:
                raise StoreError(f"{path} is not an index that `expand` wrote. Give --corpus-index a new file.")
            if sql.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
                sql.executescript(_TABLES)
            yield CorpusIndex(sql)
    except sqlite3.Error as error:
        remedy = "If another run is using it, wait; if it is damaged, delete it; or give --corpus-index a new file."
        raise StoreError(f"Cannot use the index {path}: {error}. {remedy}") from error
