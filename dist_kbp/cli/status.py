"""The `status` command."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import dist_kbp
from dist_kbp.cli.display import Commands, duration, printable


def register(commands: Commands) -> None:
    status = commands.add_parser("status", help="show how a run is going, or went, and what it found")
    status.add_argument("kb", metavar="KB")
    status.add_argument("--json", action="store_true", help="print one object")
    status.set_defaults(run=_status)


def _status(options: Namespace) -> None:
    from dataclasses import asdict

    status = dist_kbp.status(options.kb)
    print(json.dumps(asdict(status)) if options.json else "\n".join(_lines(status, options.kb)))


def _section(title: str, rows: Mapping[str, str]) -> Iterator[str]:
    if rows:
        yield f"\n{title}"
        yield from (f"  {printable(name):<37}{value:>12}" for name, value in rows.items())


def _lines(status: "dist_kbp.Status", kb: str) -> Iterator[str]:
    states = {"running": f"running ({status.stage})", "finished": "finished"}
    state = states.get(status.state, f"{status.state} while {status.stage}")
    yield f"{kb}: {state}; started {datetime.fromtimestamp(status.started, UTC):%Y-%m-%d %H:%M:%S} UTC"
    if status.shards:
        left = "" if status.seconds_left is None else f", about {duration(status.seconds_left)} left"
        shards = f"{status.finished_shards:,} of {status.shards:,} shards ({status.progress:.0%})"
        yield f"{shards}, {status.reused_shards:,} from earlier runs; {status.words:,} words extracted{left}"
    if status.error:
        yield printable(status.error)
    elif status.state in ("killed", "stopped"):
        yield "The same `extract` command goes on from here."
    for title, seconds in (("Time by stage", status.seconds), ("Time in all workers", status.worker_seconds)):
        yield from _section(title, {stage: duration(spent) for stage, spent in seconds.items()})
    for title, counts in (
        ("Contents" if status.state == "finished" else "Contents after the last finished run", status.counts),
        ("Facts by slot", status.facts_by_slot),
        ("Rejects by reason", status.rejects_by_reason),
    ):
        yield from _section(title, {name: f"{count:,}" for name, count in counts.items()})
