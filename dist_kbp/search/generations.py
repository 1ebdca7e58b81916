"""Making a new generation of indexes, and putting it in place of all the others in one step.

That step deletes the old live indexes, those of killed runs and those of rival runs, and fails whole if any index that
it names is gone. So of two publishes the first to finish wins, and no lock is needed.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from elasticsearch import Elasticsearch, NotFoundError

from dist_kbp.errors import InputError, KbpError, StoreError
from dist_kbp.search.address import Address
from dist_kbp.search.client import explained
from dist_kbp.search.indexes import TABLES, Generation, alias_of, is_ours


def our_indexes(client: Elasticsearch, address: Address) -> dict[str, set[str]]:
    """Each with its aliases. Raises if another index bears a name that ours need."""
    with explained(address):
        found = client.indices.get(index=f"{address.name}-*", expand_wildcards="all").body
    needed, ours = {alias_of(address.name, table) for table in TABLES}, {}
    for index, details in found.items():
        if is_ours(address.name, index, details["mappings"]):
            ours[index] = set(details["aliases"])
        elif taken := needed & {index, *details["aliases"]}:
            cause = f"{min(taken)} on {address.url} is an index that dist-kbp did not publish"
            raise InputError(f"{cause}. Choose another name than {address.name}.")
    return ours


@contextmanager
def new_generation(client: Elasticsearch, address: Address, counts: Mapping[str, int]) -> Iterator[Generation]:
    """Gives empty indexes to fill. They go live if they then hold these counts, and are deleted otherwise."""
    our_indexes(client, address)
    generation, made = Generation.new(address.name), set()
    try:
        with explained(address):
            for table in TABLES:
                _once(client).indices.create(
                    index=generation.index(table), **generation.definition(table, counts[table])
                )
                made.add(generation.index(table))
            yield generation
            _check_counts(client, generation, counts)
        others = our_indexes(client, address).keys() - made
    except BaseException as error:
        if _discard(client, address, made) and isinstance(error, StoreError):
            raise _overtaken(address) from error
        raise
    _swap(client, address, generation, others)


def _once(client: Elasticsearch) -> Elasticsearch:
    """A change that is sent twice fails for having been made."""
    return client.options(max_retries=0)


def _check_counts(client: Elasticsearch, generation: Generation, counts: Mapping[str, int]) -> None:
    client.indices.refresh(index=list(map(generation.index, TABLES)))
    for table in TABLES:
        if (found := client.count(index=generation.index(table))["count"]) != counts[table]:
            remedy = "Nothing was replaced. If the knowledge base has just changed, publish it again."
            raise StoreError(f"The server has {found:,} rows of {table}, not {counts[table]:,}. {remedy}")


def _swap(client: Elasticsearch, address: Address, generation: Generation, others: set[str]) -> None:
    actions: list[dict[str, Any]] = [{"remove_index": {"index": index}} for index in sorted(others)]
    for table in TABLES:
        actions.append({"remove": {"index": generation.index(table), "alias": generation.inlet(table)}})
        actions.append({"add": {"index": generation.index(table), "alias": alias_of(address.name, table)}})
    try:
        with explained(address):
            _once(client).indices.update_aliases(actions=actions)
    except StoreError as error:
        # Only the answer may have been lost, or the server may yet act, so nothing is deleted unless it said no.
        if alias_of(address.name, "slots") in our_indexes(client, address).get(generation.index("slots"), ()):
            return
        if isinstance(error.__cause__, NotFoundError):
            _discard(client, address, set(map(generation.index, TABLES)))
            raise _overtaken(address) from error
        raise


def _discard(client: Elasticsearch, address: Address, indexes: set[str]) -> bool:
    """Says whether any was gone already. What cannot be deleted now is left to the next publish."""
    with suppress(KbpError), explained(address):
        client = _once(client).options(request_timeout=10)
        if left := indexes & our_indexes(client, address).keys():
            client.indices.delete(index=sorted(left), ignore_unavailable=True)
        return left != indexes
    return False


def _overtaken(address: Address) -> StoreError:
    return StoreError(f"Another publish changed {address} during this one. To replace its data, publish again.")
