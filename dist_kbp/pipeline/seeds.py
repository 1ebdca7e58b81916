"""Training several models: in this process, or side by side on Ray."""

from collections.abc import Callable, Mapping
from pathlib import Path

from dist_kbp.errors import InputError
from dist_kbp.models.config import CONFIG_FILE
from dist_kbp.models.pairs.ensemble import MEMBER_FOLDER
from dist_kbp.pipeline.limits import check_workers
from dist_kbp.training.pairs.combining import describe
from dist_kbp.training.resuming import claimed

Call = Callable[[], None]


def run_all(runs: Mapping[Path, Call], workers: int | None, address: str | None) -> None:
    """`runs` are by the folders that they write, which every node of a cluster must see."""
    check_workers(workers)
    if runs and (address or (len(runs) > 1 and workers != 1)):
        from dist_kbp.pipeline.trainings import train_on_ray

        train_on_ray([(folder.name, run) for folder, run in runs.items()], workers, address)
    else:
        for run in runs.values():
            run()


def train_members(
    run_of: Callable[[int, Path], Call], seeds: range, out: Path, name: str, workers: int | None, address: str | None
) -> list[Path]:
    """A model for each seed inside `out`, which becomes their ensemble. `name` fingerprints the data and options."""
    members = {seed: out / MEMBER_FOLDER.format(number) for number, seed in enumerate(seeds, 1)}
    with claimed(out, name):
        pending = {
            folder: run_of(seed, folder) for seed, folder in members.items() if not (folder / CONFIG_FILE).exists()
        }
        run_all(pending, workers, address)
        if not all((folder / CONFIG_FILE).exists() for folder in members.values()):
            raise InputError("The workers wrote to disks of their own. Give --out a folder that all nodes share.")
        describe(out, len(members), "vote", has_patterns=False)
    return list(members.values())
