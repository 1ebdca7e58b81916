"""Connecting to Ray, or starting a private one that stays on loopback."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import DEFAULT, patch

import psutil
import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._private.worker import global_worker

from dist_kbp.errors import InputError

_OBJECT_STORE_BYTES = 200 << 20  # Only descriptions of shards pass through it.
_TOKEN = secrets.token_hex(32)  # Ray caches a token for the life of the process.
USER_HOME, _PRIVATE = "DIST_KBP_HOME", "DIST_KBP_PRIVATE_RAY"
# On a laptop these take seconds to start and a share of its cores, and nothing reads them. `ray.init` has no switch.
_UNUSED_PROCESSES: dict[str, Any] = dict.fromkeys(("start_monitor", "start_log_monitor", "start_api_server"), DEFAULT)
_NO_METRICS = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _muted() -> Iterator[None]:
    terminal = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


def _init(**options: Any) -> None:
    # Ray's core writes to the terminal past Python's logging, even in a healthy run, and even to say that it will not.
    with environment({"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")}), _muted():
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)


def restore_home() -> None:
    """Give a worker of a private Ray the user's own home folder, with its credentials and caches."""
    if USER_HOME in os.environ:
        os.environ["HOME"] = os.environ[USER_HOME]


@contextmanager
def loopback() -> Iterator[dict[str, str]]:
    """Within this, a Ray that is started in the environment given stays on this machine.

    By default Ray listens on every interface, and asks the clouds' metadata addresses where it runs.
    What prevents that is internal to Ray, so its version is pinned, and a test traces a run's sockets.
    """
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN),
        "RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token"),
    }
    # Ray read these two on import. The second stops `uv run` from uploading the working directory.
    constants = ray_constants.ENABLE_RAY_CLUSTER, ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
    ray_constants.ENABLE_RAY_CLUSTER = ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    with tempfile.TemporaryDirectory() as home, environment(settings):
        # The metadata addresses are left alone only when this file is in the home folder of Ray's processes.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        try:
            yield {"HOME": home, USER_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}
        finally:
            ray_constants.ENABLE_RAY_CLUSTER, ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = constants


def is_private() -> bool:
    """Whether Ray is the one that `connected` started, which has a single node for good."""
    return _PRIVATE in os.environ


@contextmanager
def _private_ray() -> Iterator[None]:
    with loopback() as private, environment({_PRIVATE: "1"}):
        try:
            with environment(private), patch.multiple(Node, **_UNUSED_PROCESSES):
                _init(
                    address="local",
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    _system_config=dict(_NO_METRICS),
                )
            yield
        finally:
            _shut_down()


def _shut_down() -> None:
    """A worker can deadlock in Ray's own code as it exits, and would then hold its memory for good."""
    raylets = global_worker.node.all_processes.get("raylet", ()) if global_worker.node else ()
    workers = []
    for raylet in raylets:
        with suppress(psutil.Error):
            workers += psutil.Process(raylet.process.pid).children(recursive=True)
    ray.shutdown()
    for worker in workers:
        with suppress(psutil.Error):
            worker.kill()


@contextmanager
def connected(address: str | None = None) -> Iterator[None]:
    """The caller's own Ray if there is one; else the cluster at `address`; else a private one on this machine."""
    if ray.is_initialized():
        yield
    elif address in (None, "local"):
        with _private_ray():
            yield
    else:
        try:
            host, _, port = str(address).rpartition(":")
            if port.isdigit() and "/" not in host:  # Ray itself would go on trying for minutes.
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            _init(address=address)
        except (OSError, OverflowError, ValueError, ray.exceptions.RayError) as error:
            remedy = "Check that it is running, or leave out --address to run on this machine."
            raise InputError(f"Cannot connect to Ray at {address}: {str(error).rstrip('.')}. {remedy}") from error
        try:
            yield
        finally:
            ray.shutdown()
