"""Checks of the options that every job on Ray shares. They need no Ray."""

from dist_kbp.errors import InputError


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
