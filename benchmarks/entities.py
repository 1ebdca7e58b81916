"""How well entities are resolved across documents, beside matching by exact name.

python benchmarks/entities.py KIT [--keep FOLDER] [--errors]

On KnowledgeNet, pairs of named mentions in different documents are judged by their Wikidata ids. Both methods get the
same mentions: those that the model found as an argument of a statement. In the Congress biographies
each document is another person.
"""

import argparse
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import dist_kbp
from dist_kbp.evaluation.records import read_records
from dist_kbp.schema.names import GENERATIONS, Form, core_words, form_of, name_key, name_words


def linked_mentions(files: list[Path], out: Path) -> dict[str, list[tuple[str, str, str, object]]]:
    """By kind, each mention's document, words, Wikidata id, and the entity or place that we gave it."""
    dist_kbp.build(files, out, workers=1)
    ours = defaultdict(list)
    for row in dist_kbp.KnowledgeBase(out).table("evidence").to_pylist():
        ours[row["doc_id"]].append((row["subject_start"], row["subject_end"], "entities", row["subject_id"]))
        if row["filler_id"]:
            ours[row["doc_id"]].append((row["filler_start"], row["filler_end"], "entities", row["filler_id"]))
        elif row["filler_type"] in ("CITY", "STATE_OR_PROVINCE", "COUNTRY", "LOCATION"):
            place = row["place_id"] or (name_key(row["filler"]), row["region"])
            ours[row["doc_id"]].append((row["filler_start"], row["filler_end"], "places", place))
    found = defaultdict(set)
    for _, record in (line for file in files for line in read_records(str(file))):
        for mention in record["mentions"]:
            start, end = mention["start"], mention["end"]
            if mention["entity"] and form_of(words := record["text"][start:end]) == Form.NAME:
                for low, high, kind, ident in ours[record["id"]]:
                    if (
                        ident
                        and low < end
                        and start < high
                        and core_words(record["text"][low:high]) == core_words(words)
                    ):
                        found[kind].add((record["id"], words, mention["entity"], ident))
                        break
    return {kind: sorted(own, key=str) for kind, own in found.items()}


def pairs(mentions: list[tuple[str, str, str, object]], column: int) -> set[tuple[int, int]]:
    groups = defaultdict(list)
    for index, mention in enumerate(mentions):
        groups[mention[column]].append(index)
    return {(a, b) for own in groups.values() for a, b in combinations(own, 2) if mentions[a][0] != mentions[b][0]}


def share(some: set[tuple[int, int]], of: set[tuple[int, int]]) -> float:
    return len(some & of) / len(of)


def knowledgenet(kit: Path, out: Path, show: bool) -> None:
    files = [kit / "data" / part / "knowledgenet.jsonl.gz" for part in ("train", "dev")]
    by_kind = linked_mentions(files, out)
    for kind, mentions in (*sorted(by_kind.items()), ("both", [m for own in by_kind.values() for m in own])):
        exact, true, ours = (pairs(mentions, column) for column in (1, 2, 3))
        print(f"{kind}: {len(mentions):,} mentions, {len(true):,} true pairs")
        for name, found in (("exact names", exact), ("dist-kbp", ours)):
            print(f"  {name:<12} precision {share(true, found):.3f}, recall {share(found, true):.3f}")
        print(f"  of the {len(true - exact):,} pairs that exact names miss: {share(ours, true - exact):.2f}")
        if show and kind != "both":
            for label, wrong in (("wrongly joined", ours - true), ("missed", true - ours)):
                names = [" / ".join(sorted((mentions[a][1], mentions[b][1]))) for a, b in wrong]
                print(
                    f"  {label}:",
                    "; ".join(f"{n} x{names.count(n)}" for n in sorted(set(names), key=names.count)[::-1][:70]),
                )


def congress(kit: Path, out: Path, show: bool) -> None:
    dist_kbp.build(kit / "data" / "raw" / "congress-biographies.jsonl.gz", out, workers=1)
    kb = dist_kbp.KnowledgeBase(out)
    subjects = {row["doc_id"]: row["entity_id"] for row in kb.table("mentions").to_pylist() if row["start"] == 0}
    namesakes, by_entity = defaultdict(list), defaultdict(list)
    for row in kb.table("documents").to_pylist():
        words = [word for word in name_words(row["title"]) if word not in GENERATIONS]
        namesakes[words[0], words[-1]].append(row)
        by_entity[subjects.get(row["id"], row["id"])].append(row["title"])
    shared = [rows for rows in namesakes.values() if len(rows) > 1]
    exact = sum(len({row["title"] for row in rows}) < len(rows) for rows in shared)
    ours = sum(len({subjects.get(row["id"], row["id"]) for row in rows}) < len(rows) for rows in shared)
    joined = [titles for titles in by_entity.values() if len(titles) > 1]
    print(f"Congress: of {len(shared)} shared first and last names, exact names merge {exact}, and dist-kbp {ours}")
    print(f"  of all {len(subjects):,} subjects, {len(joined)} entities hold more than one", *joined * show)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where the knowledge bases stay for another run")
    parser.add_argument("--errors", action="store_true", help="list the commonest errors")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (knowledgenet, congress):
            measure(options.kit, (options.keep or Path(scratch)) / measure.__name__, options.errors)


if __name__ == "__main__":
    main()
