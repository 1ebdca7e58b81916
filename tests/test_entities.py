"""One record per person or organisation, across documents."""

import pytest

import dist_kbp
from dist_kbp.kb.likeness import parse_name
from tests.corpora import write_jsonl
from tests.statements import docs, kb_of, rows, write_kb


def works(name, employer="Orrow Rail"):
    return name, "per:employee_of", employer


def born(name, day):
    return name, "per:date_of_birth", day


def title(name, post="pilot"):
    return name, "per:title", post


def based(name, town="Reno"):
    return name, "org:city_of_headquarters", town


def groups(*documents):
    """The documents, by number, whose first subjects are one entity."""
    found = {}
    for row in sorted(rows(kb_of(*documents), "mentions"), key=lambda row: row["doc_id"]):
        if row["start"] == 0:
            found.setdefault(row["entity_id"], []).append(int(row["doc_id"].removeprefix("doc-")))
    return sorted(found.values())


@pytest.mark.parametrize(
    ("short", "full", "needs_context"),
    [
        ("Robert Vance", "Robert J. Vance", False),
        ("Robert J. Vance", "Robert James Vance", False),
        ("Bob Vance", "Robert J. Vance", False),
        ("R. J. Vance", "Robert James Vance", False),
        ("RJ Vance", "Robert James Vance", False),
        ("Skip Vance", 'Robert "Skip" Vance', False),
        ("R. Vance", "Robert Vance", True),
        ("James Vance", "Robert James Vance", True),
        ("Robert Vance", "Robert Vance Jr.", True),
        ("Robert J. Vance", "Robert K. Vance", None),
        ("Robert W. Vance", "Robert H. W. Vance", None),
        ("Robert Vance Sr.", "Robert Vance Jr.", None),
        ("Roberta Vance", "Robert J. Vance", None),
        ("Henry VII", "Henry VIII", None),
    ],
)
def test_which_names_of_people_are_alike(short, full, needs_context):
    likeness = parse_name(short, "PERSON").like(parse_name(full, "PERSON"))
    assert (likeness and likeness.needs_context) == needs_context


def test_variants_of_a_rare_name_are_one_person():
    names = ["Robert J. Vance", "Bob Vance", "Róbert Vance", "Robert James Vance", "R. J. Vance"]
    assert groups(*map(title, names)) == [[0, 1, 2, 3, 4]]


def test_variants_of_a_common_name_need_something_in_common():
    crowd = [title(f"{given} Smith", "chef") for given in ("Ona", "Tam", "Kit", "Dov")]
    found = groups(works("John A. Smith"), works("John Smith"), title("Jack Smith"), *crowd)
    assert found[:2] == [[0, 1], [2]]


def test_an_initial_needs_something_in_common_and_a_bare_surname_never_joins():
    assert groups(works("Robert Vance"), works("R. Vance"), title("R. Vance"), works("Vance"), works("Vance")) == [
        [0, 1],
        [2],
        [3],
        [4],
    ]


def test_a_name_that_fits_two_people_chains_neither_and_goes_by_its_context():
    found = groups(
        works("Ann K. Hale"), works("Ann L. Hale", "Varro Labs"), title("Ann Hale"), works("Ann Hale", "Varro Labs")
    )
    assert found == [[0], [1, 3], [2]]


def test_namesakes_are_told_apart_by_birth_and_later_mentions_by_context():
    found = groups(
        [born("Tom Hale", "1921-03-04"), works("Tom Hale")],
        [born("Tom Hale", "1980-XX-XX"), works("Tom Hale", "Varro Labs")],
        works("Tom Hale", "Varro Labs"),
        born("Tom Hale", "1921-XX-XX"),
        title("Tom Hale"),
    )
    assert found == [[0, 3], [1, 2], [4]]


def test_one_person_with_two_birth_dates_is_a_dispute():
    wife = ("Tom Hale", "per:spouse", "Ona Brel")
    kb = kb_of([born("Tom Hale", "1950-01-02"), wife], [born("Tom Hale", "1959-01-02"), wife])
    assert [fact.disputed for fact in kb.facts("Tom Hale", "per:date_of_birth")] == [True, True]


def test_namesakes_with_nothing_in_common_stay_apart_until_a_document_tells_of_both():
    def life(post, employer, town):
        return [title("Ann Hale", post), works("Ann Hale", employer), ("Ann Hale", "per:cities_of_residence", town)]

    surgeon, pilot = life("surgeon", "Elko Hospital", "Elko"), life("pilot", "Basin Air", "Sydney")
    assert groups(surgeon, pilot, works("Ann Hale", "Basin Air")) == [[0], [1, 2]]
    assert groups(surgeon, pilot, surgeon + pilot) == [[0, 1, 2]]


def test_near_years_of_birth_with_one_title_are_a_dispute():
    assert groups(*([title("Ona Brel"), born("Ona Brel", f"{year}-XX-XX")] for year in (1961, 1964))) == [[0, 1]]


def test_generations_and_relatives_stay_apart_whatever_they_share():
    assert groups(works("Tom Hale Jr."), works("Tom Hale Sr.")) == [[0], [1]]
    assert groups([("Tom Hale", "per:children", "Tom A. Hale")], works("Tom A. Hale"), works("Tom Hale")) == [
        [0, 2],
        [1],
    ]


def test_variants_with_unlike_lives_stay_apart():
    one, other = (
        [title(n, post), works(n, at)] for n, post, at in [("Al J. Oak", "chef", "Varro"), ("Al Oak", "pilot", "Orrow")]
    )
    assert groups(one, other) == [[0], [1]]


def test_organisations_join_without_suffix_or_kind_but_not_with_a_branch_or_a_rival():
    names = [
        "Varro Labs Inc.",
        "Varro Labs",
        "Varro",
        "Varro Labs Europe",
        "Tellwick",
        "Tellwick Bank",
        "Tellwick Group",
    ]
    assert groups(*(based(name, f"Town {n}") for n, name in enumerate(names))) == [[0, 1, 2], [3], [4], [5], [6]]
    assert groups(based("Miami University", "Oxford"), based("University of Miami", "Coral Gables")) == [[0], [1]]


def test_a_stated_alias_or_acronym_joins_its_owner():
    kb = kb_of(
        ("Dov Aranki", "per:alternate_names", "Rex Stone"),
        title("Rex Stone", "boxer"),
        ("Basin Air Rescue", "org:alternate_names", "BAR"),
        based("BAR"),
    )
    assert sorted(entity["name"] for entity in rows(kb, "entities")) == ["Basin Air Rescue", "Dov Aranki"]
    assert {answer.filler for answer in kb.query("rex stone")} == {"boxer", "Rex Stone"}
    assert "as stated in doc-0" in kb.mentions("Dov Aranki")[-1].reason


def test_an_ambiguous_acronym_joins_nothing():
    meanings = [(name, "org:alternate_names", "BAR") for name in ("Basin Air Rescue", "Board of Art Review")]
    assert groups(*meanings, based("BAR"), based("BAR", "Oslo")) == [[0], [1], [2], [3]]


def test_one_sentence_cannot_join_two_well_known_people():
    known = [title(name) for name in ("Dov Aranki", "Rex Stone") for _ in range(4)]
    assert groups(*known, ("Dov Aranki", "per:alternate_names", "Rex Stone")) == [[0, 1, 2, 3, 8], [4, 5, 6, 7]]


def test_ids_outlast_new_documents_and_a_retired_one_still_resolves(tmp_path):
    first = docs(title("Bob Vance"), title("Ona Brel"), born("Tom Hale", "1921-XX-XX"))
    kb = dist_kbp.KnowledgeBase(write_kb(first, location=tmp_path))
    bob, ona, tom = (kb.find(name)[0].id for name in ("Bob Vance", "Ona Brel", "Tom Hale"))
    write_kb(
        docs(*first, title("Robert J. Vance"), title("Ona Brel", "chef"), born("Tom Hale", "1990-XX-XX")),
        location=tmp_path,
    )
    assert kb.find("Ona Brel")[0].id == ona
    assert kb.find(bob) == kb.find("Robert J. Vance") and kb.find(bob)[0].id != bob
    assert kb.find(tom) == kb.find("Tom Hale") and len(kb.find(tom)) == 2


def test_a_generic_name_is_one_organisation_for_each_country(tmp_path):
    texts = [
        "Ona Brel, a Norwegian politician, is a member of the Labour Party.",
        "Tam Ruiz of Oslo, Norway, is a member of the Labour Party.",
        "Kit Amsel, a politician in New Zealand, is a member of the Labour Party.",
    ]
    dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", [{"text": text} for text in texts]), tmp_path / "kb")
    assert [entity.documents for entity in dist_kbp.KnowledgeBase(tmp_path / "kb").find("Labour Party")] == [2, 1]
