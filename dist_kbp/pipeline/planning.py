"""Which shards a knowledge base is to have, and which of them are still to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.shards import Shard, layout_of, plan_shards, shard_size
from dist_kbp.ids import digest
from dist_kbp.kb.store import SHARDS, Store, shard_marker

PLAN = "plan.json"


@dataclass(frozen=True)
class Task:
    content: str
    """A fingerprint of the input, the settings and the model."""
    shard: Shard
    twin: str | None = None
    """A finished shard with this content, from when it began at another line of its file."""

    @property
    def id(self) -> str:
        return f"{self.content}-{self.shard.parts[0].first_line}"

    @property
    def lines_moved(self) -> int:
        return self.shard.parts[0].first_line - int(self.twin.partition("-")[2]) if self.twin else 0


def plan(store: Store, files: Sequence[Part], settings: Mapping[str, str]) -> tuple[int, list[Task], list[Task]]:
    """The shard size, every task, and the unfinished ones. The plan is stored first, so it outlives a killed run."""
    try:
        earlier = store.read_json(PLAN)
    except (FileNotFoundError, ValueError):
        earlier = {"size": 0, "shards": []}
    size = shard_size(files, earlier["size"])
    shards = plan_shards(files, size, earlier["shards"])
    store.write_json(PLAN, {"size": size, "shards": layout_of(shards)}, indent=None)

    tasks = [Task(digest([part.key for part in shard.parts], settings), shard) for shard in shards]
    finished = {shard for name in store.files(SHARDS) if name == shard_marker(shard := name.split("/")[1])}
    twins = {shard.partition("-")[0]: shard for shard in sorted(finished)}
    return size, tasks, [replace(task, twin=twins.get(task.content)) for task in tasks if task.id not in finished]
