"""Shards on a Ray Data pool of actors. Descriptions of shards travel, not documents."""

import logging
import math
import pickle
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import ray
import ray.data

from dist_kbp.errors import InputError, KbpError
from dist_kbp.pipeline.cluster import connected, restore_home
from dist_kbp.pipeline.worker import ShardReport, ShardWorker, Task, WorkerConfig

_ACTORS_PER_GPU = 8  # One actor's tokenising and decoding cannot keep a GPU busy.
_RESTARTS = 3


class ShardActor:
    def __init__(self, config: WorkerConfig) -> None:
        restore_home()
        self._config = config
        self._worker: ShardWorker | None = None

    def __call__(self, tasks: pa.Table) -> pa.Table:
        outcomes = [self._run(pickle.loads(task)) for task in tasks["task"].to_pylist()]
        return pa.table({"outcome": [pickle.dumps(outcome) for outcome in outcomes]})

    def _run(self, task: Task) -> ShardReport | KbpError:
        """An error travels back as a result, since Ray would bury it in wrappers, or restart the actor."""
        try:
            self._worker = self._worker or ShardWorker(self._config, threads=1)
            return self._worker(task)
        except KbpError as error:
            return error


def plan_pool(workers: int | None, tasks: int, cpus: int, gpus: int) -> tuple[int, float]:
    """The number of one-core actors, and each one's share of a GPU."""
    if (workers or 1) > cpus:
        raise InputError(
            f"{workers or 1} workers need as many cores, and Ray has {cpus}. Lower --workers, or add nodes."
        )
    size = min(workers or min(cpus, gpus * _ACTORS_PER_GPU or cpus), tasks)
    return size, math.floor(100 / math.ceil(size / gpus)) / 100 if gpus else 0


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("ray.data")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            context = ray.data.DataContext.get_current().copy()
            context.enable_progress_bars = context.print_on_execution_start = False
            with ray.data.DataContext.current(context):
                yield
    finally:
        logger.setLevel(level)


def run_on_ray(
    tasks: Sequence[Task], config: WorkerConfig, workers: int | None, address: str | None
) -> Iterator[ShardReport]:
    with connected(address), _quiet():
        resources = ray.cluster_resources()
        size, gpu = plan_pool(workers, len(tasks), int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))
        rows = pa.table({"task": [pickle.dumps(task) for task in tasks]})
        options: dict[str, Any] = {"num_gpus": gpu} if gpu else {}
        reports = ray.data.from_arrow(rows, override_num_blocks=len(tasks)).map_batches(
            ShardActor,
            fn_constructor_args=(config,),
            batch_format="pyarrow",
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=2),
            num_cpus=1,
            max_restarts=_RESTARTS,
            max_task_retries=_RESTARTS,
            **options,
        )
        try:
            for batch in reports.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                for row in pa.table(batch).to_pylist():
                    if isinstance(outcome := pickle.loads(row["outcome"]), KbpError):
                        raise outcome
                    yield outcome
        except ray.exceptions.RayError as error:
            remedy = "If memory ran out, lower --workers. Run the same command again: finished shards are kept."
            raise KbpError(f"A worker failed ({type(error).__name__}). {remedy}") from error
