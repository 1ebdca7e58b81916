"""Shards on a Ray Data pool of actors. Descriptions of shards travel, not documents."""

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray._private.worker import global_worker
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from dist_kbp.errors import KbpError, ModelError
from dist_kbp.pipeline.cluster import is_private, restore_home
from dist_kbp.pipeline.datasets import dataset_of, on_ray_data, outcomes, work_on
from dist_kbp.pipeline.model_files import model_digest, read_model, write_model
from dist_kbp.pipeline.planning import Task
from dist_kbp.pipeline.pool import live_nodes, plan_pool, room
from dist_kbp.pipeline.reach import Reach
from dist_kbp.pipeline.report import ShardReport
from dist_kbp.pipeline.worker import ShardWorker, WorkerConfig

# Generous, since spot nodes come and go. A document that kills its worker uses up only one.
_RESTARTS = 30


@dataclass(frozen=True)
class _Setup:
    config: WorkerConfig
    reach: Reach
    model: "ray.ObjectRef[dict[str, bytes]]"
    hide_gpus: bool


class ShardActor:
    def __init__(self, setup: _Setup) -> None:
        restore_home()
        if setup.hide_gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._setup = setup

    @cached_property
    def _worker(self) -> ShardWorker:
        """The driver's model is fetched only by a node that lacks it."""
        self._setup.reach.check()
        config = self._setup.config
        if model_digest(read_model(config.model)) != config.model_digest:
            if is_private():
                raise ModelError("The model's files changed during the run. Run the same command again.")
            assert global_worker.node
            copy = Path(global_worker.node.get_session_dir_path(), "dist-kbp", config.model_digest)
            write_model(ray.get(self._setup.model), copy)
            config = replace(config, model=copy)
        return ShardWorker(config, threads=1)

    def __call__(self, tasks: pa.Table) -> pa.Table:
        return work_on(tasks, lambda task: self._worker(task))


def _check_nodes(reach: Reach, share: float) -> None:
    """Before any work, on each other node that could have an actor. One that joins later is checked by its actors."""

    @ray.remote(num_cpus=0)
    def refusal() -> KbpError | None:
        try:
            reach.check()
        except KbpError as error:
            return error
        return None

    own = ray.get_runtime_context().get_node_id()
    others = [node for node, kind in live_nodes().items() if node != own and room([kind], share)]
    places = (NodeAffinitySchedulingStrategy(node, soft=True) for node in others)
    for error in filter(None, ray.get([refusal.options(scheduling_strategy=place).remote() for place in places])):
        raise error


def run_on_ray(
    tasks: Sequence[Task], config: WorkerConfig, workers: int | None, share: float | None, ready: Callable[[], None]
) -> Generator[ShardReport, None, None]:
    """Needs a connection. Calls `ready` when the cluster has room and has passed its checks."""
    reach = Reach.of(config.out, config.run, (part for task in tasks for part in task.shard.parts))
    setup = _Setup(config, reach, ray.put({} if is_private() else read_model(config.model)), hide_gpus=share == 0)
    with on_ray_data():
        pool = plan_pool(workers, share, len(tasks))
        _check_nodes(reach, pool.gpu_share)
        ready()
        options: dict[str, Any] = {"num_gpus": pool.gpu_share} if pool.gpu_share else {}
        reports = dataset_of(tasks).map_batches(
            ShardActor,
            fn_constructor_args=(setup,),
            batch_format="pyarrow",
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(
                min_size=pool.first, max_size=pool.most, max_tasks_in_flight_per_actor=2
            ),
            num_cpus=1,
            max_restarts=_RESTARTS,
            max_task_retries=-1,  # Ray spends these while it waits to find that a node is gone.
            **options,
        )
        yield from outcomes(reports)
