"""Writing a table under its declared schema."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from dist_kbp.schema.tables import table_schema
from dist_kbp.storage import Folder

# In row groups as small as ours, a dictionary for any other column costs time and saves no room.
_FEW_VALUES = ["slot", "type", "filler_type", "reason", "verdict", "file", "subject_id", "subject", "fact_id"]


@contextmanager
def table_writer(folder: Folder, name: str, table: str) -> Iterator[Callable[[pa.Table | pa.RecordBatch], None]]:
    """Gives a function that appends rows, as one row group a call. With no rows, the file still has the schema."""
    schema = table_schema(table)
    with (
        folder.writing(name) as file,
        pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=_FEW_VALUES) as writer,
    ):
        yield lambda rows: writer.write(rows.select(schema.names).cast(schema)) if len(rows) else None
