"""Stanza's tags on disk, so that a sentence is tagged once for all training runs."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import orjson
from platformdirs import user_cache_path
from tqdm import tqdm

from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.words import COLUMNS, Sentence
from dist_kbp.errors import InputError
from dist_kbp.ids import digest

_SENTENCES_A_COMMIT = 2000


def cached_tags(annotator: StanzaAnnotator, sentences: Sequence[Sentence], progress: bool = False) -> list[Sentence]:
    """What `annotator.tag` gives. Processes may share the cache, and a killed one keeps most of its work."""
    folder = Path(os.environ.get("DIST_KBP_CACHE") or user_cache_path("dist-kbp"))
    path = folder / f"stanza-{annotator.model.digest}.sqlite"
    keys = [digest(sentence.words) for sentence in sentences]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=120)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS tags (words TEXT PRIMARY KEY, columns BLOB)")
            wanted = "SELECT words, columns FROM tags WHERE words IN (SELECT value FROM json_each(?))"
            known = dict(cache.execute(wanted, [orjson.dumps(keys).decode()]))
            missing = {key: sentence for key, sentence in zip(keys, sentences, strict=True) if key not in known}
            order = sorted(missing, key=lambda key: len(missing[key].words))
            with tqdm(total=len(order), desc="Tagging", unit=" sentences", disable=not (progress and order)) as bar:
                for start in range(0, len(order), _SENTENCES_A_COMMIT):
                    batch = order[start : start + _SENTENCES_A_COMMIT]
                    for key, tagged in zip(batch, annotator.tag([missing[key] for key in batch]), strict=True):
                        known[key] = orjson.dumps({name: getattr(tagged, name) for name in COLUMNS})
                    with cache:
                        cache.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", ((k, known[k]) for k in batch))
                    bar.update(len(batch))
    except (OSError, sqlite3.Error) as error:
        remedy = "Delete it, or set DIST_KBP_CACHE to another folder."
        raise InputError(f"Cannot use the cache of annotations {path} ({error}). {remedy}") from error
    return [replace(sentence, **orjson.loads(known[key])) for key, sentence in zip(keys, sentences, strict=True)]
