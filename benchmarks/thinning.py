"""Copy a knowledge base with less in it, so that publishing all its facts for a timing takes a third of the work.

python benchmarks/thinning.py KB OUT

The copy has every fact, entity and name, and the first row of evidence of each fact. It has no documents or mentions,
which a query by name does not read.
"""

import argparse
from dataclasses import replace

import pyarrow.compute as pc
import pyarrow.parquet as pq

from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb")
    parser.add_argument("out")
    options = parser.parse_args()
    source, copy = Store(options.kb), Store(options.out)
    manifest, kept = source.manifest(), 0
    if copy.children():
        parser.error(f"{options.out} is not empty")
    with copy.claimed():
        for name in (name for table in ("facts", "entities", "names", "rejects") for name in manifest.tables[table]):
            with source.reading(name) as file, copy.writing(name) as target:
                target.write(file.read())
        for name in manifest.tables["evidence"]:
            with source.reading(name) as file:
                rows = pq.ParquetFile(file).read()
            rows = rows.take(pc.index_in(rows["fact_id"].unique().drop_null(), rows["fact_id"].combine_chunks()))
            kept += len(rows)
            with table_writer(copy, name, "evidence") as append:
                for batch in rows.to_batches(2048):
                    append(batch)
        tables = manifest.tables | {"documents": [], "mentions": []}
        counts = manifest.counts | {"documents": 0, "mentions": 0, "evidence": kept}
        copy.publish(replace(manifest, tables=tables, counts=counts))
    print(counts)


if __name__ == "__main__":
    main()
