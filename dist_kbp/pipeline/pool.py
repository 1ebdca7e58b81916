"""How many actors a cluster has room for, now and once it has grown, and their shares of its GPUs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import ray
import yaml
from ray.util.placement_group import placement_group, remove_placement_group

from dist_kbp.errors import InputError
from dist_kbp.pipeline.cluster import is_private

_ACTORS_PER_GPU = 8  # One actor's tokenising and decoding cannot keep a GPU busy.
BUSY_SECONDS, LAUNCH_SECONDS = 15, 20 * 60


class Nodes(NamedTuple):
    """Nodes of one kind."""

    cpus: float
    gpus: float
    number: int = 1


class Pool(NamedTuple):
    first: int
    most: int
    gpu_share: float


def _nodes(resources: Mapping[str, float], number: int = 1) -> Nodes:
    return Nodes(resources.get("CPU", 0), resources.get("GPU", 0), number)


def room(nodes: Iterable[Nodes], share: float) -> int:
    """An actor takes a core, and its share of one GPU of the same node."""

    def on_gpus(gpus: float) -> float:
        return int(gpus) * int(1 / share) + int(gpus % 1 / share + 1e-6) if share else math.inf

    return sum(int(min(cpus, on_gpus(gpus))) * number for cpus, gpus, number in nodes)


def gpu_share(nodes: Sequence[Nodes], workers: int | None, tasks: int, pack: bool) -> float:
    """The largest share with which the workers fit. To `pack` is to fill a GPU before another is paid for."""
    if not any(kind.gpus and kind.cpus for kind in nodes):
        return 0
    shares = [math.floor(100 / actors) / 100 for actors in range(1, 101)]
    full = room(nodes, shares[_ACTORS_PER_GPU - 1])
    wanted = max(full, workers or 0) if pack else min(workers or full, tasks)
    return next((share for share in shares if room(nodes, share) >= wanted), shares[-1])


def check_room(nodes: Sequence[Nodes], workers: int, share: float) -> None:
    if share and not any(kind.gpus for kind in nodes):
        raise InputError("A GPU was asked for, and no node has one. Leave out --gpus-per-worker, or add a GPU node.")
    if (most := room(nodes, share)) < workers:
        each = f"a core and {share:g} of a GPU" if share else "a core"
        remedy = "Lower --workers or --gpus-per-worker" if share else "Lower --workers"
        raise InputError(f"A worker needs {each}, so Ray has room for {most}, not {workers}. {remedy}, or add nodes.")


def live_nodes() -> dict[str, Nodes]:
    return {node["NodeID"]: _nodes(node["Resources"]) for node in ray.nodes() if node["Alive"]}  # type: ignore[no-untyped-call]


def _launchable_nodes() -> list[Nodes]:
    """What the autoscaler may run. Ray has no call for that, but `ray up` leaves the configuration on the head."""

    @ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})
    def configuration() -> str:
        path = Path.home() / "ray_bootstrap_config.yaml"
        return path.read_text(encoding="utf-8") if path.exists() else ""

    config = yaml.safe_load(ray.get(configuration.remote())) or {}
    kinds = []
    for name, kind in config.get("available_node_types", {}).items():
        limits = [own["max_workers"] for own in (kind, config) if "max_workers" in own]
        kinds.append(_nodes(kind.get("resources", {}), min(limits, default=0) + (name == config["head_node_type"])))
    return [kind for kind in kinds if kind.number]


def plan_pool(workers: int | None, share: float | None, tasks: int) -> Pool:
    """Returns once there is room for one actor, which may mean waiting for a node to be launched."""
    live, launchable = list(live_nodes().values()), [] if is_private() else _launchable_nodes()
    grows = sum(kind.number for kind in launchable) > len(live)
    nodes = launchable if grows else live
    share = gpu_share(nodes, workers, tasks, pack=grows) if share is None else share
    check_room(nodes, workers or 1, share)
    _await_room(share, launch=room(nodes, share) > room(live, share))
    most = min(workers or tasks, tasks)
    return Pool(max(1, min(most, room(live_nodes().values(), share))), most, share)


def _await_room(share: float, launch: bool) -> None:
    """The autoscaler sees the request too, and launches a node for it."""
    request = placement_group([{"CPU": 1, "GPU": share} if share else {"CPU": 1}])
    try:
        if request.wait(LAUNCH_SECONDS if launch else BUSY_SECONDS):
            return
    finally:
        remove_placement_group(request)
    if launch:
        cause = f"No node came up in {LAUNCH_SECONDS // 60} minutes."
        raise InputError(f"{cause} See `ray status` and `ray monitor`: a quota or spot capacity may have run out.")
    taken = "cores or GPUs" if share else "cores"
    raise InputError(f"Other work holds all of Ray's {taken}. Wait for it to end, stop it, or add nodes.")
