"""Invented people, the facts that a table has of them, and articles that state those facts among chance matches."""

import csv
import json
from itertools import product
from random import Random

GIVEN = ["Margaret", "Edith", "Alice", "Helen", "Martha", "Susan", "Nancy", "Clara", "Irene", "Laura"]
FAMILY = ["Brel", "Dunmore", "Kessik", "Tarnow", "Velde", "Orsk", "Pellow", "Quarrie", "Rusk", "Sallow", "Thorne"]
CITIES = ["Reno", "Boise", "Tulsa", "Omaha", "Fresno", "Tucson", "Tacoma", "Wichita"]
POSTS = ["sculptor", "pilot", "chemist", "novelist", "banker", "architect"]


def people():
    random = Random(0)
    for given, family in product(GIVEN, FAMILY):
        born, other = random.sample(CITIES, 2)
        post, trade = random.sample(POSTS, 2)
        year = random.randrange(1900, 1990)
        name = f"{given} {family}"
        text = (
            f"{name} was born in {born} on May 2, {year}. {name} is a {post}. She once flew to {other}. "
            f"She once flew to {born}. She thanked the {trade} Tam Ruiz and another {post} Al Dunn. "
            f"In {year + 20} she left."
        )
        facts = {"Birth place": born, "Born": f"May 2, {year}", "Occupation(s)": f"{post}s"}
        yield name, facts, text


def write_seeded(folder):
    seeds, corpus = folder / "seeds.csv", folder / "corpus.jsonl"
    with seeds.open("w", newline="") as file:
        rows = [(name, field, value) for name, facts, _ in people() for field, value in facts.items()]
        csv.writer(file).writerows([("subject", "property", "value"), *rows])
    corpus.write_text(
        "".join(json.dumps({"id": name, "title": name, "text": text}) + "\n" for name, _, text in people())
    )
    return seeds, corpus
