"""The reducer's steps as Ray Data tasks."""

import pickle
from collections.abc import Iterator, Sequence

import pyarrow as pa
import ray.data

from dist_kbp.errors import KbpError
from dist_kbp.kb.steps import Receipt, Step
from dist_kbp.pipeline.actors import _quiet
from dist_kbp.pipeline.cluster import restore_home


def _run(steps: pa.Table) -> pa.Table:
    restore_home()
    outcomes: list[tuple[str, Receipt] | KbpError] = []
    for step in map(pickle.loads, steps["step"].to_pylist()):
        try:
            outcomes.append((step.id, step.run(threads=1)))
        except KbpError as error:
            outcomes.append(error)
    return pa.table({"outcome": [pickle.dumps(outcome) for outcome in outcomes]})


def steps_on_ray(steps: Sequence[Step]) -> Iterator[tuple[str, Receipt]]:
    with _quiet():
        rows = ray.data.from_arrow(pa.table({"step": list(map(pickle.dumps, steps))}), override_num_blocks=len(steps))
        for row in rows.map_batches(_run, batch_format="pyarrow", batch_size=1, num_cpus=1).iter_rows():
            if isinstance(outcome := pickle.loads(row["outcome"]), KbpError):
                raise outcome
            yield outcome
