"""Work on partitions, such as the reducer's steps, as Ray Data tasks."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import ray.data

from dist_kbp.errors import KbpError
from dist_kbp.kb.steps import Receipt, Step
from dist_kbp.pipeline.actors import _quiet
from dist_kbp.pipeline.cluster import restore_home

T = TypeVar("T")


def _run(calls: pa.Table) -> pa.Table:
    restore_home()
    outcomes: list[Any] = []
    for call in map(pickle.loads, calls["call"].to_pylist()):
        try:
            outcomes.append(call())
        except KbpError as error:
            outcomes.append(error)
    return pa.table({"outcome": [pickle.dumps(outcome) for outcome in outcomes]})


def calls_on_ray(calls: Sequence[Callable[[], T]], most: int | None = None) -> Iterator[T]:
    """Their results, in any order. At `most` so many run at once."""
    with _quiet():
        rows = ray.data.from_arrow(pa.table({"call": list(map(pickle.dumps, calls))}), override_num_blocks=len(calls))
        compute = ray.data.TaskPoolStrategy(size=most)
        for row in rows.map_batches(
            _run, batch_format="pyarrow", batch_size=1, num_cpus=1, compute=compute
        ).iter_rows():
            if isinstance(outcome := pickle.loads(row["outcome"]), KbpError):
                raise outcome
            yield outcome


def _take(step: Step) -> tuple[str, Receipt]:
    return step.id, step.run(threads=1)


def steps_on_ray(steps: Sequence[Step]) -> Iterator[tuple[str, Receipt]]:
    return calls_on_ray([partial(_take, step) for step in steps])
