"""Entities and facts from the shard tables and the corrections alone, as stages of steps over partitions.

A step is named by the content of what it reads, so only the steps that a change reaches are run again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dist_kbp.ids import digest
from dist_kbp.kb import stages
from dist_kbp.kb.corrections import Correction
from dist_kbp.kb.steps import Receipt, Source, Step, Workspace
from dist_kbp.kb.store import SHARDS, Store, shard_file, step_file, step_marker
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import Slots
from dist_kbp.schema.tables import SHARD_TABLES

_PARTITION_BYTES = 12 << 20  # Of the shards' compressed referents and statements: some 300,000 statements.
_GATHERED = ("entities", "facts", "evidence", "names", "mentions")

Runner = Callable[[Sequence[Step]], Iterable[tuple[str, Receipt]]]
"""Runs steps, in any order, and gives each one's id and receipt."""


@dataclass(frozen=True)
class Reduction:
    steps: list[str]
    tables: dict[str, list[str]]
    counts: dict[str, int]


def in_process(steps: Sequence[Step]) -> Iterable[tuple[str, Receipt]]:
    return ((step.id, step.run()) for step in steps)


@cache
def _rules() -> str:
    """A fingerprint of the reducer's own logic."""
    sources = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".sql"))
    return digest([path.read_text(encoding="utf-8") for path in sources], definitions("words"), definitions("tables"))


class _Stage:
    """The finished steps of one stage."""

    def __init__(self, receipts: dict[str, Receipt]) -> None:
        self.receipts = receipts

    def sent(self, table: str, part: int | None = None) -> Source:
        """The rows for one partition, or for all. Their version does not depend on which steps sent them."""
        sums = {step: receipt[table] for step, receipt in self.receipts.items()}
        if part is not None:
            sums = {step: {part: own[str(part)]} for step, own in sums.items() if str(part) in own}
        # A step's checksums wrap around at 64 bits, so their total must too.
        version = sum(int(checksum) for own in sums.values() for checksum in own.values()) % (1 << 64)
        # Where nothing was sent, any step's file gives the columns.
        files = [step_file(step, table) for step in sums or list(self.receipts)[:1]]
        return Source(files=files, version=version, part=part)

    def files(self, table: str) -> list[str]:
        return [step_file(step, table) for step in self.receipts]

    def total(self, table: str) -> int:
        return sum(receipt[table] for receipt in self.receipts.values())


class _Plan:
    def __init__(self, store: Store, shards: Sequence[str], run: Runner, partitions: int | None) -> None:
        self._store, self._run = store, run
        self.steps: list[str] = []
        self._files = store.stamps(SHARDS)
        size = sum(self._files.get(shard_file(s, t), (0,))[0] for s in shards for t in ("referents", "statements"))
        self.partitions = partitions or 1 << (size // _PARTITION_BYTES).bit_length()
        self.groups: defaultdict[int, list[str]] = defaultdict(list)
        for shard in shards:
            self.groups[int(digest(shard), 16) % self.partitions].append(shard)

    def shard_tables(self, shards: Sequence[str], tables: Iterable[str] = SHARD_TABLES) -> dict[str, Source]:
        files = {table: [shard_file(shard, table) for shard in shards] for table in tables}
        return {
            f"shard_{table}": Source(files=names, version=digest([(name, self._files.get(name)) for name in names]))
            for table, names in files.items()
        }

    def stage(
        self, stage: Callable[[Workspace], None], work: Iterable[tuple[dict[str, Source], dict[str, Any]]]
    ) -> _Stage:
        """Run the stage on each set of sources and settings, unless an earlier run has."""
        steps = []
        for sources, settings in work:
            versions = {name: (source.version, source.part) for name, source in sources.items()}
            name = f"{stage.__name__}-{digest(_rules(), self.partitions, versions, settings)}"
            shared: dict[str, Any] = {"store": self._store.url, "stage": stage, "partitions": self.partitions}
            steps.append(Step(id=name, sources=sources, settings=settings, **shared))
        receipts = {step.id: receipt for step in steps if (receipt := self._finished(step))}
        receipts |= self._run([step for step in steps if step.id not in receipts])
        self.steps += [step.id for step in steps]
        return _Stage({step.id: receipts[step.id] for step in steps})

    def _finished(self, step: Step) -> Receipt | None:
        return self._store.read_json(step_marker(step.id)) if self._store.exists(step_marker(step.id)) else None


def reduce(
    store: Store,
    shards: Sequence[str],
    slots: Slots,
    *,
    collation: str = "sources",
    corrections: Sequence[Correction] = (),
    ranks: Mapping[str, int] | None = None,
    run: Runner = in_process,
    partitions: int | None = None,
) -> Reduction:
    """`corrections` are those in force, and `ranks` as in a manifest.

    The number of partitions follows the data, and changes no result.
    """
    plan = _Plan(store, shards, run, partitions)
    parts, rules = range(plan.partitions), {"slots": slots.records(), "collation": collation}

    census = plan.stage(stages.census, [(plan.shard_tables(shards, ("documents", "rejects")), {"ranks": ranks or {}})])
    groups = {
        group: plan.shard_tables(members) | {"repeats": census.sent("repeats")}
        for group, members in sorted(plan.groups.items())
    }
    profiled = plan.stage(stages.profile, ((sources, {"group": group}) for group, sources in groups.items()))
    clustered = plan.stage(stages.cluster, (({"profiles": profiled.sent("profiles", part)}, {}) for part in parts))

    replayed = [asdict(correction) for correction in corrections if correction.action != "forget"]
    quoted = plan.shard_tables(shards, ["documents"]) if any(c.action == "confirm" for c in corrections) else {}
    everything = {"clustered": clustered.sent("clustered"), "repeats": census.sent("repeats")} | quoted
    linked = plan.stage(stages.link, [(everything, {"corrections": replayed} | ({**rules} if replayed else {}))])

    scattered = plan.stage(
        stages.scatter,
        (
            (own | {"clustered": clustered.sent("clustered", group), "links": linked.sent("links", group)}, rules)
            for group, own in groups.items()
        ),
    )
    senders = {"statements": scattered, "members": scattered, "verdicts": linked, "confirmed": linked}
    gathered = plan.stage(
        stages.gather, (({table: stage.sent(table, part) for table, stage in senders.items()}, rules) for part in parts)
    )

    # The text stays in the shards. Only a shard that holds a repeated id needs a copy without it.
    [totals] = census.receipts.values()
    repeating = [shard for shard in shards if shard in totals["repeating"]]
    copied = plan.stage(
        stages.without_repeats,
        ((plan.shard_tables([shard], ["documents"]) | {"repeats": census.sent("repeats")}, {}) for shard in repeating),
    )
    copies = dict(zip(repeating, copied.files("documents"), strict=True))
    tables = {table: gathered.files(table) for table in _GATHERED} | {"rejects": census.files("rejects")}
    tables["documents"] = [copies.get(shard, shard_file(shard, "documents")) for shard in shards]
    counts = {table: gathered.total(table) for table in _GATHERED}
    counts |= {name: totals[name] for name in ("documents", "rejects", "words", "id_clashes")}
    return Reduction(plan.steps, tables, counts)
