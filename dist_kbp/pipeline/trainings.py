"""Several training runs side by side, as Ray Data tasks."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from dist_kbp.pipeline.cluster import connected
from dist_kbp.pipeline.partitions import calls_on_ray
from dist_kbp.pipeline.pool import live_nodes

log = logging.getLogger(__name__)


def _named(name: str, run: Callable[[], None]) -> str:
    run()
    return name


def train_on_ray(runs: Sequence[tuple[str, Callable[[], None]]], workers: int | None, address: str | None) -> None:
    """Each run has a GPU if there are any, and else an equal share of a node's cores."""
    with connected(address):
        nodes = live_nodes().values()
        cores, gpus = int(sum(node.cpus for node in nodes)), int(sum(node.gpus for node in nodes))
        at_once = max(min(workers or len(runs), len(runs), gpus or cores), 1)
        each = 1 if gpus else max(min(cores // at_once, int(max(node.cpus for node in nodes))), 1)
        log.info("Training %d models on Ray, %d at a time", len(runs), at_once)
        finished = calls_on_ray([partial(_named, *run) for run in runs], at_once, each, min(gpus, 1))
        for done, name in enumerate(finished, 1):
            log.info("Finished %s (%d of %d)", name, done, len(runs))
