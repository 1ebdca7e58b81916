"""Time the reducer on generated shards, and keep the knowledge base that it makes.

python benchmarks/reducer.py FOLDER [--rows N] [--repeats N]

A document has four people and organisations and ten facts. A twentieth of the documents are about one person, and the
rest come in pairs, so with the default two rows of evidence a statement there are about four rows a fact.
"""

import argparse
import threading
import time
from pathlib import Path

import duckdb
import psutil

import dist_kbp
from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.store import Manifest, Store, shard_file
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.pipeline.reducing import reduce_shards
from dist_kbp.schema.tables import SHARD_TABLES, table_schema

DOCUMENTS_A_SHARD = 10_000
GENERATE = """
CREATE OR REPLACE MACRO word(n) AS array_to_string([
    'bdfghklmnprstvzj'[((n >> (6 * k)) & 15) + 1] || 'aeio'[((n >> (6 * k + 4)) & 3) + 1] FOR k IN range(4)
], '');
CREATE OR REPLACE MACRO cap(w) AS upper(w[1]) || w[2:];
CREATE OR REPLACE MACRO pick(seed, n) AS (hash(seed) % n)::BIGINT;
CREATE OR REPLACE MACRO person(p, middle) AS cap(word(pick(p, 500) * 64 + p % 8)) || middle || ' ' || cap(word(p // 8));
CREATE OR REPLACE TABLE docs AS
SELECT d AS record, 'doc-' || d AS doc_id, if(d % 20 = 0, 0, 2 * (d * 7919 % {people})) AS p
FROM range({low}, {high}) AS r(d);
CREATE OR REPLACE TABLE documents AS
SELECT *, doc_id AS id, 'Generated.' AS text, (DATE '2000-01-01' + pick(record, 9000)::INT)::TEXT AS date,
    'none' AS file, record AS line, 200 AS words, [pick((record, k), 1::BIGINT << 62) FOR k IN range(8)] AS sketch
FROM docs;
CREATE OR REPLACE TABLE referents AS
SELECT *, lower(replace(name, '.', '')) AS key, [name] AS spellings, [key] AS spelling_keys, true AS is_full_name,
    1 AS mentions, split_part(key, ' ', if(start < 2, -1, 1)) AS block
FROM (
    SELECT *, if(start < 2, 'PERSON', 'ORGANIZATION') AS type, CASE start
        WHEN 0 THEN person(p, if(pick(record, 20) = 0, ' K.', '')) WHEN 1 THEN person(p + 1, '')
        ELSE cap(word(pick((p, start), {people} // 4))) || ' Works' END AS name
    FROM docs, range(4) AS r(start)
);
CREATE OR REPLACE TABLE statements AS
WITH kinds(k, slot, subject_referent, filler_referent, filler_type) AS (VALUES
    (0, 'per:spouse', 0, 1, 'PERSON'), (1, 'per:employee_of', 0, 2, 'ORGANIZATION'), (2, 'per:title', 0, NULL, 'TITLE'),
    (3, 'per:schools_attended', 0, 3, 'ORGANIZATION'), (4, 'per:title', 1, NULL, 'TITLE'),
    (5, 'per:date_of_birth', 0, NULL, 'DATE'), (6, 'per:city_of_birth', 0, NULL, 'CITY'),
    (7, 'per:cities_of_residence', 0, NULL, 'CITY'), (8, 'per:title', 0, NULL, 'TITLE')
), said AS (
    SELECT kinds.*, s.record, s.doc_id, s.name AS subject, coalesce(f.name, if(
        filler_type = 'DATE', (DATE '1930-01-01' + pick(s.p, 25000)::INT)::TEXT, word(pick((s.p, k), 5000))
    )) AS filler, 0.6 + pick((s.record, k), 400) / 1000 AS confidence, k * 200 AS sentence_start,
    subject || ' ' || to_base64(unhex(md5((s.record, k // 2)::TEXT) || md5((k // 2, s.record)::TEXT)))
        || ' was there, as the report said on the day, with ' || filler || '.' AS sentence
    FROM kinds JOIN referents AS s ON s.start = subject_referent
    LEFT JOIN referents AS f ON f.record = s.record AND f.start = filler_referent
)
SELECT *, lower(filler) AS filler_key, false AS former, (hash(sentence) >> 1)::BIGINT AS wording,
    sentence_start + again AS subject_start,
    sentence_start + length(subject) AS subject_end, sentence_start + length(sentence) - 1 AS filler_end,
    filler_end - length(filler) AS filler_start
FROM said, range({repeats}) AS r(again) ORDER BY record, k;
CREATE OR REPLACE VIEW rejects AS SELECT '' AS file, '' AS reason, '' AS detail WHERE false;
"""


def generate(store: Store, documents: int, repeats: int) -> list[str]:
    sql, shards = duckdb.connect(), []
    for low in range(0, documents, DOCUMENTS_A_SHARD):
        shards.append(shard := f"{documents}-{repeats}-{low}")
        if not store.exists(shard_file(shard, SHARD_TABLES[-1])):
            high = min(low + DOCUMENTS_A_SHARD, documents)
            sql.execute(GENERATE.format(low=low, high=high, people=documents // 2 + 1, repeats=repeats))
            for table in SHARD_TABLES:
                present = sql.table(table).columns
                columns = ", ".join(
                    name if name in present else f"NULL AS {name}" for name in table_schema(table).names
                )
                with table_writer(store, shard_file(shard, table), table) as append:
                    append(sql.sql(f"SELECT {columns} FROM {table}").to_arrow_table())
    return shards


def watch_memory(peak: list[int]) -> None:
    """Of this process and all of Ray's together, in MB, with shared pages counted once."""
    while True:
        try:
            family = [psutil.Process(), *psutil.Process().children(True)]
            peak[0] = max(peak[0], sum(process.memory_full_info().pss for process in family) >> 20)
        except psutil.Error:
            pass  # A process ended while it was being looked at.
        time.sleep(4)  # Looking is not free.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=20_000_000, help="of evidence")
    parser.add_argument("--repeats", type=int, default=2, help="rows of evidence for each statement")
    options = parser.parse_args()
    store, slots, peak = Store(options.folder), ModelConfig.load(DEFAULT_MODEL).slots, [0]
    store.previous()
    with store.claimed():
        shards = generate(store, options.rows // 10 // options.repeats, options.repeats)
        threading.Thread(target=watch_memory, args=(peak,), daemon=True).start()
        started = time.monotonic()
        reduction = reduce_shards(store, shards, slots, "sources", ranks={})
        fixed = {
            "inputs": {},
            "settings": {},
            "shard_size": 1,
            "slots": slots.records(),
            "options": {"collation": "sources"},
        }
        store.publish(Manifest(shards=shards, **fixed, **vars(reduction)))
    print(f"reduce: {time.monotonic() - started:.0f} s, peak {peak[0]:,} MB, {reduction.counts}")

    kb = dist_kbp.KnowledgeBase(options.folder)
    fact = kb.tables.read(lambda state: next(row for row in state.scan("facts") if row["slot"] == "per:title"))
    started = time.monotonic()
    rejection = dist_kbp.Corrections(options.folder).reject(fact["id"])
    print(f"a correction: {time.monotonic() - started:.1f} s")
    dist_kbp.Corrections(options.folder).undo(rejection.number)


if __name__ == "__main__":
    main()
