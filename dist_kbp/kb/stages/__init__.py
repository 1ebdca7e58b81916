"""The reducer's stages, in order. The SQL files beside this one hold most of their logic."""

import posixpath

from dist_kbp.kb.namesakes import resolve_blocks
from dist_kbp.kb.replay import denied_aliases, replay
from dist_kbp.kb.sql import literal
from dist_kbp.kb.steps import Workspace
from dist_kbp.schema.slots import ALIAS_SLOTS, PLACES, Slots

_UBC3_PLACE_THRESHOLD = 0.31  # The paper's SVM margin of -0.8, through a sigmoid.


def _create_slots(work: Workspace) -> None:
    collation, rows = work.settings["collation"], []
    for slot in Slots(work.settings["slots"]):
        is_place, threshold = set(slot.fillers) <= set(PLACES), slot.threshold or 0
        if collation == "ubc3" and is_place:
            threshold = min(threshold, _UBC3_PLACE_THRESHOLD)
        kinds = slot.single_valued, slot.name in ALIAS_SLOTS, is_place
        rows.append((slot.name, slot.output, slot.subject, slot.inverse, threshold, *kinds))
    columns = "name TEXT, relation TEXT, subject_type TEXT, inverse TEXT, threshold DOUBLE"
    work.create("slots", f"{columns}, single_valued BOOL, is_alias BOOL, is_place BOOL", rows)
    work.sql.execute(f"CREATE MACRO collation_is(policy) AS policy = {literal(collation)}")


def census(work: Workspace) -> None:
    """Over all documents: those that repeat an id, and the rejects."""
    work.sql.execute(
        f"CREATE VIEW stored_documents AS SELECT *, filename AS stored FROM {work.scan('shard_documents')}"
    )
    work.create("ranks", "first_file TEXT, rank INTEGER", work.settings["ranks"].items())
    work.script("census")
    work.receipt["id_clashes"] = work.number("SELECT count(*) FROM repeats WHERE is_clash")
    work.send("repeats", "SELECT 0 AS part, record FROM repeats")
    work.finish("rejects", "FROM (FROM shard_rejects UNION ALL BY NAME FROM repeats) ORDER BY file, line, reason")
    for name, total in (("documents", "count(*)"), ("words", "sum(words)")):
        work.receipt[name] = work.number(f"SELECT {total} FROM shard_documents ANTI JOIN repeats USING (record)")
    files = work.sql.sql("SELECT DISTINCT stored FROM repeats").fetchall()
    work.receipt["repeating"] = dict.fromkeys(posixpath.basename(posixpath.dirname(file)) for (file,) in files)


def profile(work: Workspace) -> None:
    """For a group of shards: what each document says of those whom it names, sent on by block."""
    work.script("profile")
    work.send("profiles", f"SELECT *, {work.settings['group']} AS home FROM profiles")


def cluster(work: Workspace) -> None:
    """For a partition of blocks: which mentions are one entity, sent back to their groups."""
    work.script("contested")
    resolve_blocks(work.sql)
    work.script("cluster")
    work.send("clustered", "FROM clustered")


def link(work: Workspace) -> None:
    """Over all mentions: the few that a stated alias or a correction moves, and the verdicts on facts."""
    denied_aliases(work)
    work.script("link")
    replay(work)
    work.send("links", "FROM links")
    for table in ("verdicts", "confirmed"):
        work.send(table, f"SELECT partition_of(subject_id) AS part, * FROM {table}")


def scatter(work: Workspace) -> None:
    """For a group of shards: its statements and mentions, sent on by entity."""
    _create_slots(work)
    work.script("scatter")
    work.send("statements", "FROM statements")
    work.send("members", "FROM members")


def gather(work: Workspace) -> None:
    """For a partition of entities: their rows of the knowledge base."""
    _create_slots(work)
    work.script("facts")
    work.script("entities")
    for table in ("entities", "facts", "evidence", "names", "mentions"):
        work.finish(table, f"FROM {table}")


def without_repeats(work: Workspace) -> None:
    work.finish("documents", "FROM shard_documents ANTI JOIN repeats USING (record) ORDER BY file, line")
