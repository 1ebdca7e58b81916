"""The `submit` command, and what the scripts in jobs/ run."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from dist_kbp.cli import main
from dist_kbp.cli.display import Commands
from dist_kbp.errors import InputError

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the folder inside the package; a checkout has it at the top level.
_JOBS = _PACKAGE / "jobs" if (_PACKAGE / "jobs").is_dir() else _PACKAGE.parent / "jobs"
_LOCATIONS = ("inputs", "out", "kb", "queries", "ca_file", "corpus", "corpus_index", "stanza_dir")
_SERVERS = ("url", "publish", "kb")


def register(commands: Commands) -> None:
    submit = commands.add_parser("submit", help="run a command on a Ray cluster, and follow its log")
    submit.add_argument(
        "--address",
        metavar="URL",
        default=os.environ.get("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:8265"),
        help="the cluster's Jobs API (default: $RAY_API_SERVER_ADDRESS, or port 8265 of this machine)",
    )
    submit.add_argument("job", choices=sorted(script.stem for script in _JOBS.glob("*.py")), help="the command")
    submit.add_argument("arguments", nargs=argparse.REMAINDER, metavar="...", help="its arguments")
    submit.set_defaults(run=partial(_submit, commands))


def _submit(commands: Commands, options: argparse.Namespace) -> int:
    """Each script is named for its command, whose parser finds a slip before anything is sent."""
    given = vars(commands.choices[options.job].parse_args(options.arguments))
    if given.get("address"):
        raise InputError(f"A job runs on the cluster that it is sent to. Put --address before `{options.job}`.")
    from dist_kbp.search.address import has_credentials

    if given.get("api_key") or given.get("password") or any(has_credentials(given.get(n) or "") for n in _SERVERS):
        remedy = "Set DIST_KBP_API_KEY, or DIST_KBP_USER and DIST_KBP_PASSWORD, where Ray starts on the head node."
        raise InputError(f"Ray records a job's command, so it may hold no secret. {remedy}")
    _check_locations(given, _LOCATIONS, "The cluster cannot see {}, a path relative to this folder.")

    from dist_kbp.models.config import model_folder
    from dist_kbp.pipeline.submission import submit

    model = model_folder(Path(given["model"])) if given.get("model") else None
    return submit(_JOBS / f"{options.job}.py", options.arguments, address=options.address, model=model, log=sys.stdout)


def run_job(command: str) -> int:
    """Run the command with this process's arguments, on the cluster that started it."""
    return main([command, "--address", "auto", *sys.argv[1:]], _check_outputs)


def _check_outputs(options: argparse.Namespace) -> None:
    given = vars(options)
    written = ("out", "kb", "corpus_index") if given.get("corpus") else ("out",)
    _check_locations(given, written, "{} is a relative path, so it would be lost with the job's temporary folder.")


def _check_locations(given: Mapping[str, Any], names: Iterable[str], if_relative: str) -> None:
    from dist_kbp.storage import refuse_password

    for value in filter(None, map(given.get, names)):
        for location in value if isinstance(value, list) else [value]:
            refuse_password(location)
            path = re.sub("^(file|local)://", "", location)
            if "://" not in path and not os.path.isabs(path):
                remedy = "Give a bucket's URL, or a full path on a disk that every node has."
                raise InputError(f"{if_relative.format(location)} {remedy}")
