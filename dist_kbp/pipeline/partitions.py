"""Work on partitions, such as the reducer's steps, as Ray Data tasks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import pyarrow as pa
import ray.data

from dist_kbp.kb.steps import Receipt, Step
from dist_kbp.pipeline.cluster import is_private, restore_home
from dist_kbp.pipeline.datasets import dataset_of, on_ray_data, outcomes, work_on

T = TypeVar("T")


def _run(calls: pa.Table) -> pa.Table:
    restore_home()
    return work_on(calls, lambda call: call())


def calls_on_ray(
    calls: Sequence[Callable[[], T]], most: int | None = None, cores: int = 1, gpus: int = 0
) -> Iterator[T]:
    """Their results, in any order. At `most` so many run at once, each with these cores and GPUs."""
    if not calls:
        return
    with on_ray_data():
        if is_private():  # Ray would run one task alone for a second, until the dataset is granted its cores.
            ray.data.DataContext.get_current().op_resource_reservation_enabled = False
        pool = ray.data.TaskPoolStrategy(size=most)
        yield from outcomes(
            dataset_of(calls).map_batches(
                _run, batch_format="pyarrow", batch_size=1, num_cpus=cores, num_gpus=gpus, compute=pool
            )
        )


def _take(step: Step) -> tuple[str, Receipt]:
    return step.id, step.run(threads=1)


def steps_on_ray(steps: Sequence[Step]) -> Iterator[tuple[str, Receipt]]:
    return calls_on_ray([partial(_take, step) for step in steps])
