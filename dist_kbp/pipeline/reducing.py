"""Bringing a knowledge base's tables up to date with its shards and corrections."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

from dist_kbp.kb.corrections import Correction, in_force, read_log
from dist_kbp.kb.forgetting import erase
from dist_kbp.kb.reducer import Reduction, in_process, reduce
from dist_kbp.kb.steps import Receipt, Step
from dist_kbp.kb.store import Store
from dist_kbp.schema.slots import Slots

_WORTH_STARTING_RAY = 8


def has_ray(address: str | None) -> bool:
    return bool(address or ("ray" in sys.modules and sys.modules["ray"].is_initialized()))


def forgotten(store: Store) -> set[str]:
    return _forgotten(in_force(read_log(store)))


def _forgotten(corrections: Iterable[Correction]) -> set[str]:
    return {correction.target["doc_id"] for correction in corrections if correction.action == "forget"}


def reduce_shards(
    store: Store,
    shards: Sequence[str],
    slots: Slots,
    collation: str,
    ranks: Mapping[str, int],
    address: str | None = None,
) -> Reduction:
    """A stage of many steps runs on Ray Data, and one of a few in this process, unless Ray is there already.

    A corpus of one partition is all reduced here, in less time than Ray takes to start its tasks.
    """
    corrections = in_force(read_log(store))
    erase(store, _forgotten(corrections))
    with ExitStack() as session:

        def run(steps: Sequence[Step]) -> Iterable[tuple[str, Receipt]]:
            if len(steps) < (2 if has_ray(address) else _WORTH_STARTING_RAY) or steps[0].partitions == 1:
                return in_process(steps)
            from dist_kbp.pipeline.cluster import connected
            from dist_kbp.pipeline.partitions import steps_on_ray

            session.enter_context(connected(address))
            return steps_on_ray(steps)

        return reduce(store, shards, slots, collation=collation, corrections=corrections, ranks=ranks, run=run)
