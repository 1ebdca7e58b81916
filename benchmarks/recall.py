"""Recall on three sets that other people labelled, and that no model here has learned from.

python benchmarks/recall.py KIT [--model FOLDER]

Only the labels that match a slot count. A fact is found if a statement in that slot overlaps its filler, and either
overlaps its subject or resolves to a name that shares the subject's last word. The sets list only some of their facts,
so they cannot measure precision.
"""

import argparse
import json
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import dist_kbp
from dist_kbp.evaluation.records import read_records
from dist_kbp.schema.names import name_words

# Each label as a pattern of slots. A leading "<" says that the labelled subject is the slot's filler.
EITHER_EMPLOYER = "per:employee_of|<org:top_members/employees|per:political_affiliation|<per:employee_of"
SETS = {
    "culotta-test": {
        "birth_day birth_year": "per:date_of_birth",
        "death_day death_year": "per:date_of_death",
        "birth_place": "per:.*_of_birth",
        "death_place": "per:.*_of_death",
        "job_title": "per:title",
        "education": "per:schools_attended",
        "nationality": "per:origin",
        "employer executive member_of": EITHER_EMPLOYER,
        "founder": "<org:founded_by",
        "father mother": "per:parents",
        "son daughter": "per:children",
        "wife husband": "per:spouse",
        "brother sister": "per:siblings",
        "religion": "per:religion",
        "political_affiliation": "per:political_affiliation",
    },
    "google-re": {"date_of_birth": "per:date_of_birth", "place_of_death": "per:.*_of_death"},
    "malaysian-news": {
        "occupation position_held": "per:title|<per:title",
        "Org-Aff.Employment Org-Aff.Membership": EITHER_EMPLOYER,
        "chairperson director_/_manager chief_executive_officer": "org:top_members.*|<org:top_members.*",
        "subsidiary Part-Whole.Subsidary": "org:subsidiaries|org:parents",
        "father": "per:parents|per:children",
        "spouse": "per:spouse",
    },
}
MOST_DOCUMENTS = 1500


def is_found(text: str, subject: dict, filler: dict, slots: str, rows: list[dict]) -> bool:
    def matches(row: dict, role: str, mention: dict) -> bool:
        named = set(name_words(row[role] or "")) >= set(name_words(text[mention["start"] : mention["end"]])[-1:])
        return named or (row[f"{role}_start"] < mention["end"] and mention["start"] < row[f"{role}_end"])

    return any(
        re.fullmatch(slot.lstrip("<"), row["slot"]) and matches(row, one, subject) and matches(row, other, filler)
        for slot in slots.split("|")
        for one, other in [("filler", "subject") if slot[0] == "<" else ("subject", "filler")]
        for row in rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    for name, groups in SETS.items():
        slots = {label: pattern for labels, pattern in groups.items() for label in labels.split()}
        records = (record for _, record in read_records(str(options.kit / "data" / "eval-only" / f"{name}.jsonl.gz")))
        used = [r for r in records if any(own["label"].replace(" ", "_") in slots for own in r["relations"])]
        with tempfile.TemporaryDirectory() as scratch:
            corpus, evidence = Path(scratch, "corpus.jsonl"), defaultdict(list)
            corpus.write_text("".join(json.dumps(record) + "\n" for record in used[:MOST_DOCUMENTS]))
            dist_kbp.build(corpus, Path(scratch, "kb"), model=options.model)
            for row in dist_kbp.KnowledgeBase(Path(scratch, "kb")).table("evidence").to_pylist():
                evidence[row["doc_id"]].append(row)
        found, total = Counter[str](), Counter[str]()
        for record in used[:MOST_DOCUMENTS]:
            for relation in record["relations"]:
                if (label := relation["label"].replace(" ", "_")) in slots:
                    pair = (record["mentions"][relation[role]] for role in ("subject", "object"))
                    total[label] += 1
                    found[label] += is_found(record["text"], *pair, slots[label], evidence[record["id"]])
        print(f"{name}: recall {found.total() / total.total():.2f} of {total.total():,} facts")
        print("  " + ", ".join(f"{label} {found[label] / n:.2f} of {n}" for label, n in total.most_common() if n >= 20))


if __name__ == "__main__":
    main()
