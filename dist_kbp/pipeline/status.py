"""How the latest run on a knowledge base is going, or went, and what the knowledge base holds."""

import time
from dataclasses import asdict, dataclass

import duckdb

from dist_kbp.errors import StoreError
from dist_kbp.kb.locking import is_locked
from dist_kbp.kb.sql import connect, scan
from dist_kbp.kb.store import MANIFEST, Store
from dist_kbp.pipeline.report import REPORT, Report
from dist_kbp.search.address import check_folder
from dist_kbp.storage import Location


@dataclass(kw_only=True)
class Status(Report):
    """The latest run's report, with counts of the last complete state, which are empty before there is one."""

    progress: float
    seconds_left: float | None
    counts: dict[str, int]
    facts_by_slot: dict[str, int]
    rejects_by_reason: dict[str, int]


def latest_run(store: Store) -> Report:
    report = _report(store)
    if report.state == "running" and not is_locked(store):
        report, before = _report(store), report  # It may have ended in between.
        if report == before:
            report.state = "killed"
    return report


def status(location: Location) -> Status:
    check_folder(location, "report on")
    store = Store(location)
    report, left = latest_run(store), None
    if report.state == "running":
        spent, silent = report.seconds.get(report.stage, 0), max(time.time() - report.updated, 0)
        report.seconds[report.stage] = spent + silent
        if report.stage == "extracting" and report.finished_bytes:
            left = (spent + silent) * (report.bytes / report.finished_bytes - 1)
    manifest = store.manifest() if store.exists(MANIFEST) else None
    tables = manifest.tables if manifest else {}
    return Status(
        **asdict(report),
        progress=report.finished_shards / (report.shards or 1),
        seconds_left=left,
        counts=manifest.counts if manifest else {},
        facts_by_slot=_count(store, tables.get("facts"), "slot"),
        rejects_by_reason=_count(store, tables.get("rejects"), "reason"),
    )


def _report(store: Store) -> Report:
    try:
        return Report(**store.read_json(REPORT))
    except (OSError, ValueError, TypeError) as error:
        store.manifest()  # It has the better message where there is no knowledge base.
        raise StoreError(f"{store.url} has no readable {REPORT} ({error}). The next `extract` writes one.") from error


def _count(store: Store, files: list[str] | None, column: str) -> dict[str, int]:
    if not files:
        return {}
    query = f"SELECT {column}, count(*) AS n FROM {scan(store, files)} GROUP BY ALL ORDER BY n DESC, {column}"
    try:
        with connect(store) as sql:
            return dict(sql.sql(query).fetchall())
    except duckdb.Error as error:
        raise StoreError(f"Cannot read {store.url}: {error}. If a run has just updated it, try again.") from error
