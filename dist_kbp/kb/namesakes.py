"""Within a block of like names: which mentions are one entity, and which are namesakes.

One name is one entity until its bearers' lives conflict. A variant joins a fuller name
only if it fits all of that entity's names and no other entity as well, so no chain of weak links can form.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from dist_kbp.kb.likeness import Likeness, PersonName, parse_name
from dist_kbp.schema.names import is_generic

# Spouse, other person, organisation, city, title, region, and a name that is only in the same document.
_WEIGHTS = {"s": 8, "p": 4, "o": 4, "c": 3, "t": 2, "r": 1, "m": 1}
_SAME_BIRTH, _ENOUGH, _MARGIN = 8, 3, 2
_RARE_SURNAME = 4  # With more given names than this in a block, a likeness may be chance.
_DISPUTES = ((5.5, 2), (12.5, 6))  # Lives up to so many years apart are one if they share ties of this weight.
_LONGEST_LIFE, _DOMINANCE = 115, 4


class Life(NamedTuple):
    born: str | None
    died: str | None
    aged: int | None
    """The year of birth that an age implies."""
    country: str | None
    """Of an organisation with a generic name."""

    def gap(self, other: "Life") -> float | None:
        """The years by which two lives disagree, or None if they cannot be compared."""
        if self.country and other.country:
            return 0 if self.country == other.country else math.inf
        if self.born and other.born:
            slips = {at < 4 for at, pair in enumerate(zip(self.born, other.born, strict=True)) if len({*pair, "X"}) > 2}
            # A slip changes the year or the day, but not both.
            return (0, abs(int(self.born[:4]) - int(other.born[:4])) + 0.5, math.inf)[len(slips)]
        births = [int(life.born[:4]) if life.born else life.aged for life in (self, other)]
        deaths = [int(life.died[:4]) if life.died else None for life in (self, other)]
        if deaths[0] and deaths[1]:
            return abs(deaths[0] - deaths[1])
        if births[0] and births[1]:
            return max(abs(births[0] - births[1]) - 2, 0)
        for birth, death in zip(births, reversed(deaths), strict=True):
            if birth and death and not 0 <= death - birth <= _LONGEST_LIFE:
                return _LONGEST_LIFE
        return None


@dataclass(eq=False, slots=True)
class Group:
    """Mentions that are taken for one entity, and all that is said of them."""

    reasons: dict[str, str]
    """For each mention's id, why it is here. The first one anchors the group."""
    keys: list[str]
    lives: set[Life]
    genders: set[str]
    ties: dict[str, int]
    kinds: set[str]
    apart: set[str]
    """Like names that a document relates to this entity, which therefore are someone else's."""
    spellings: set[str]
    sources: set[int]

    def absorb(self, other: "Group", reason: str | None = None) -> "Group":
        self.reasons |= dict.fromkeys(other.reasons, reason) if reason else other.reasons
        self.keys += [key for key in other.keys if key not in self.keys]
        for tie, weight in other.ties.items():
            self.ties[tie] = max(weight, self.ties.get(tie, 0))
        for name in ("lives", "genders", "kinds", "apart", "spellings", "sources"):
            getattr(self, name).update(getattr(other, name))
        return self

    def shared(self, other: "Group") -> dict[str, int]:
        few, many = sorted((self.ties, other.ties), key=len)
        return {tie: min(weight, many[tie]) for tie, weight in few.items() if tie in many}

    @property
    def is_settled(self) -> bool:
        """A person with a title, an organisation and a town."""
        return {"t", "o", "c"} <= self.kinds

    def is_unlike(self, other: "Group") -> bool:
        """Both have a title and an organisation, yet they have nothing in common."""
        return {"t", "o"} <= self.kinds & other.kinds and not self.shared(other)

    def admits(self, other: "Group") -> bool:
        """The further two lives are apart, the more they must share to be one life with a disputed date."""
        gap = min((g for a in self.lives for b in other.lives if (g := a.gap(b)) is not None), default=None)
        if gap is None:
            return not (self.is_settled and other.is_settled and self.is_unlike(other))
        if gap < 2:
            return not gap or not self.is_unlike(other)
        shared = self.shared(other).values()
        needed = next((weight for years, weight in _DISPUTES if gap <= years), math.inf)
        return _WEIGHTS["s"] in shared or sum(weight for weight in shared if weight > 1) >= needed


def weighed(ties: Iterable[str]) -> dict[str, int]:
    """Each thing that a mention is tied to, with the weight of its strongest tie."""
    return {tie[1:]: _WEIGHTS[tie[0]] for tie in sorted(ties, key=lambda tie: _WEIGHTS[tie[0]])}


def prefers(ties: dict[str, int], one: dict[str, int], other: dict[str, int]) -> bool:
    """Whether these ties have clearly more in common with the one than with the other."""
    ours, theirs = (sum(min(weight, side.get(tie, 0)) for tie, weight in ties.items()) for side in (one, other))
    return ours >= max(_ENOUGH, theirs + _MARGIN)


def _group(mention: dict[str, Any]) -> Group:
    life, ties = Life(mention["born"], mention["died"], mention["aged"], mention["country"]), weighed(mention["ties"])
    if life.born and "X" not in life.born:
        ties[f"born {life.born}"] = _SAME_BIRTH
    return Group(
        reasons=dict.fromkeys(mention["ids"], "the same name"),
        keys=[mention["key"]],
        lives={life} if any(life) else set(),
        genders={mention["gender"]} - {None},
        ties=ties,
        kinds={tie[0] for tie in mention["ties"]},
        apart=set(mention["apart"]),
        spellings=set(mention["spelling_keys"]),
        sources=set(mention["sources"]),
    )


def _because(reason: str, one: Group, other: Group) -> str:
    shared = sorted(one.shared(other).items(), key=lambda item: (-item[1], item[0]))
    return reason + (f"; in common: {', '.join(tie for tie, _ in shared[:4])}" if shared else "")


def _clearest(groups: Sequence[Group], options: Sequence[Group]) -> list[Group | None]:
    """For each group, the option with which it has clearly the most in common."""
    holders, wanted = defaultdict(list), {tie: None for group in groups for tie in group.ties}.keys()
    for option in options:
        for tie in option.ties.keys() & wanted:
            holders[tie].append(option)
    chosen = []
    for group in groups:
        scores = Counter[Group]()
        for tie, weight in group.ties.items():
            for option in holders.get(tie, ()):
                scores[option] += min(weight, option.ties[tie])
        ranked = [(score, option) for option, score in scores.most_common() if option.admits(group)]
        is_clear = ranked and ranked[0][0] >= max([_ENOUGH, *(score + _MARGIN for score, _ in ranked[1:2])])
        chosen.append(ranked[0][1] if is_clear else None)
    return chosen


@dataclass
class _Block:
    """The names of a block, fullest first, each with the fuller ones that it may be a variant of."""

    fuller: dict[str, dict[str, Likeness]]
    initials: set[str]
    is_rare: bool
    holders: defaultdict[str, list[Group]] = field(default_factory=lambda: defaultdict(list))
    strays: list[str] = field(default_factory=list)

    def place(self, key: str, mentions: Sequence[Group], is_full_name: bool) -> None:
        rivals = self._rivals(key, {name for mention in mentions for name in mention.apart})
        own, loose = self._by_life(mentions) if is_full_name else ([], list(mentions))
        homes = list(dict.fromkeys(self._settle(key, group, rivals) for group in own))
        options, placed = list(dict.fromkeys([*homes, *rivals])), Counter[Group]()
        if len(options) > 1 or not is_full_name:
            choices = list(zip(loose, _clearest(loose, options), strict=True))
            loose = [mention for mention, choice in choices if choice is None]
            for mention, choice in choices:
                if choice:
                    placed[choice] += len(mention.sources)
                    self._join(key, mention, choice, rivals[choice].reason if choice in rivals else "the same name")
        if not is_full_name or (len(options) > 1 and is_generic(key)):
            self.strays += (mention for group in loose for mention in group.reasons)
            return
        if not loose:
            return
        rest = loose[0]
        for mention in loose[1:]:
            rest.absorb(mention)
        leader, most = placed.most_common(1)[0] if placed else (None, 0)
        if len(homes) == 1 and homes[0].admits(rest):
            self._join(key, rest, homes[0], "the same name")
        elif leader and most >= _DOMINANCE * max(placed.total() - most, 1) and leader.admits(rest):
            self._join(key, rest, leader, "the best-known bearer of the name")
        else:
            self._settle(key, rest, rivals if len(options) == 1 else {})

    def _rivals(self, key: str, apart: set[str]) -> dict[Group, Likeness]:
        like = self.fuller[key]
        return {
            group: like[other]
            for other in like
            for group in self.holders[other]
            if all(self._fits(key, name) for name in group.keys)
            and key not in group.apart
            and apart.isdisjoint(group.keys)
        }

    def _fits(self, key: str, other: str) -> bool:
        """Initials rule nothing out: "Bob Vance" may join an entity that "R. J. Vance" has joined."""
        return other in self.fuller[key] or (
            other in self.initials and bool(self.fuller[other].keys() & self.fuller[key].keys())
        )

    def _by_life(self, mentions: Sequence[Group]) -> tuple[list[Group], list[Group]]:
        """The distinct lives among one name's mentions, and the mentions that do not show which they belong to."""
        own: list[Group] = []
        loose = []
        for mention in mentions:
            if not (mention.lives or mention.is_settled):
                loose.append(mention)
                continue
            able = [group for group in own if group.admits(mention)]
            tied = able if len(able) < 2 else [group for group in able if prefers(mention.ties, group.ties, {})]
            if not able:
                own.append(mention)
            elif tied and sum(bool(group.lives) for group in tied) < 2:
                # Someone who changed post and town is whole again once a document tells of both.
                for group in (mention, *tied[1:]):
                    tied[0].absorb(group, _because("the same name", group, tied[0]))
                own = [group for group in own if group not in tied[1:]] if tied[1:] else own
            else:
                loose.append(mention)
        return own, loose

    def _settle(self, key: str, group: Group, rivals: dict[Group, Likeness]) -> Group:
        """Join the one fuller name that fits, or stand as an entity."""
        able = [
            rival
            for rival in rivals
            if rival.admits(group) and not (rival.genders and group.genders and rival.genders.isdisjoint(group.genders))
        ]
        [choice] = _clearest([group], able)
        if choice is None and len(able) == 1:
            is_plain = self.is_rare and not rivals[able[0]].needs_context and not group.is_unlike(able[0])
            choice = able[0] if is_plain or key in able[0].spellings else None
        if choice:
            return self._join(key, group, choice, rivals[choice].reason)
        self.holders[key].append(group)
        return group

    def _join(self, key: str, group: Group, home: Group, reason: str) -> Group:
        if key not in home.keys:
            self.holders[key].append(home)
        return home.absorb(group, _because(reason, group, home))

    def entities(self, name_ids: dict[str, str]) -> Iterator[tuple[str, str, str]]:
        """An entity's id is its fullest name's, unless namesakes of like weight share that; then, its anchor's."""
        yield from ((mention, mention, "too little ties it to another bearer of the name") for mention in self.strays)
        for key, groups in self.holders.items():
            total = sum(len(group.sources) for group in groups)
            for group in groups:
                if group.keys[0] == key:
                    owns_name = len(group.sources) >= _DOMINANCE * (total - len(group.sources))
                    entity = name_ids[key] if owns_name else next(iter(group.reasons))
                    yield from ((mention, entity, reason) for mention, reason in group.reasons.items())


def _plan(type: str, names: dict[str, str]) -> _Block:
    parsed: dict[str, Any] = {key: parse_name(name, type) for key, name in names.items()}
    filed: defaultdict[str, list[str]] = defaultdict(list)
    fuller = {}
    for key in sorted(parsed, key=lambda key: (parsed[key].fullness, key), reverse=True):
        others = sorted({other for word in parsed[key].looked_up_by() for other in filed.get(word, ())})
        fuller[key] = {other: likeness for other in others if (likeness := parsed[key].like(parsed[other]))}
        for word in parsed[key].filed_under():
            filed[word].append(key)
    firsts = {key: name.given[0] for key, name in parsed.items() if isinstance(name, PersonName) and name.given}
    initials = {key for key, first in firsts.items() if len(first) == 1}
    return _Block(fuller, initials, len({firsts[key] for key in firsts.keys() - initials}) <= _RARE_SURNAME)


def _rows(sql: duckdb.DuckDBPyConnection, query: str) -> Iterable[dict[str, Any]]:
    return (row for batch in sql.sql(query).to_arrow_reader(4096) for row in batch.to_pylist())


def resolve_blocks(sql: duckdb.DuckDBPyConnection) -> None:
    """From the views `contested` and `profiles`, make the table `placed`. Only names in doubt are weighed in Python."""
    blocks: list[_Block] = []
    doubtful: dict[str, list[Any]] = {column: [] for column in _DOUBTFUL.names}
    for (type, _), rows in groupby(_rows(sql, "FROM contested"), lambda row: (row["type"], row["block"])):
        names = {row["key"]: row for row in rows}
        block = _plan(type, {key: row["name"] for key, row in names.items()})
        wanted = {key for key, like in block.fuller.items() if like or names[key]["has_lives"]}
        wanted |= {other for like in block.fuller.values() for other in like}
        block.fuller = {key: like for key, like in block.fuller.items() if key in wanted}
        for place, key in enumerate(block.fuller):
            for column, value in zip(doubtful.values(), (names[key]["name_id"], len(blocks), place), strict=True):
                column.append(value)
        blocks += [block] * bool(wanted)
    sql.register("doubtful", pa.table(doubtful, _DOUBTFUL))

    placed = [pa.table([[], [], []], _PLACED)]
    for number, rows in groupby(_rows(sql, _DESCRIBED), lambda row: row["block_number"]):
        block, name_ids = blocks[number], {}
        for (key, name_id, is_full), own in groupby(rows, lambda r: (r["key"], r["name_id"], r["is_full"])):
            block.place(key, [_group(row) for row in own], is_full)
            name_ids[key] = name_id
        if found := list(block.entities(name_ids)):
            placed.append(pa.table(list(map(list, zip(*found, strict=True))), _PLACED))
        block.holders.clear()
    sql.register("placed", pa.concat_tables(placed).combine_chunks())


_DOUBTFUL = pa.schema({"name_id": pa.string(), "block_number": pa.int64(), "place": pa.int64()})
_PLACED = pa.schema(dict.fromkeys(("id", "entity_id", "reason"), pa.string()))
# Mentions of which the same is said share a fate. The most exact dates come first, and so anchor their groups.
_DESCRIBED = """
SELECT block_number, place, key, name_id, gender, born, died, aged, country, ties, apart, spelling_keys,
    list(id ORDER BY id) AS ids, list(DISTINCT sketch[1]) AS sources,
    bool_or(bool_or(is_full_name)) OVER (PARTITION BY name_id) AS is_full
FROM profiles JOIN doubtful USING (name_id) WHERE block IS NOT NULL
GROUP BY block_number, place, key, name_id, gender, born, died, aged, country, ties, apart, spelling_keys
ORDER BY block_number, place, contains(born, 'X'), born, died, aged, country, ties, gender, apart, spelling_keys
"""
