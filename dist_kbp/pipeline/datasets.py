"""Pieces of work as the rows of a Ray Data dataset, and their outcomes."""

import logging
import pickle
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import ray
import ray.data

from dist_kbp.errors import KbpError


@contextmanager
def on_ray_data() -> Iterator[None]:
    """Without Ray's logs and progress bars, and with its errors as ours."""
    logger = logging.getLogger("ray.data")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            context = ray.data.DataContext.get_current().copy()
            context.enable_progress_bars = context.print_on_execution_start = False
            with ray.data.DataContext.current(context):
                yield
    except ray.exceptions.RayError as error:
        # Ray's own wrappers and advice follow the error that a task raised.
        raised = re.findall(r"(?m)^(?!ray\.)[\w.]+(?:Error|Exception)\b.*", str(error))
        cause = (raised or str(error).strip().split("\n"))[-1][:300]
        remedy = "Every node needs this version of dist-kbp; if memory ran out, lower --workers."
        again = "Then run the same command again: finished shards are kept."
        raise KbpError(f"A worker failed ({type(error).__name__}: {cause}). {remedy} {again}") from error
    finally:
        logger.setLevel(level)


def dataset_of(work: Sequence[object]) -> ray.data.Dataset:
    """A block for each piece. `from_arrow` would start workers only to count their rows."""
    dataset: ray.data.Dataset = ray.data.from_blocks([pa.table({"work": [pickle.dumps(piece)]}) for piece in work])
    return dataset


def work_on(rows: pa.Table, do: Callable[[Any], object]) -> pa.Table:
    """An error travels back as an outcome, since Ray would bury it in wrappers, or restart the actor."""
    results = []
    for piece in map(pickle.loads, rows["work"].to_pylist()):
        try:
            results.append(do(piece))
        except KbpError as error:
            results.append(error)
    return pa.table({"outcome": list(map(pickle.dumps, results))})


def outcomes(dataset: ray.data.Dataset) -> Iterator[Any]:
    for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for outcome in map(pickle.loads, pa.table(batch)["outcome"].to_pylist()):
            if isinstance(outcome, KbpError):
                raise outcome
            yield outcome
