"""The shipped model on invented text, and the rules around it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dist_kbp.corpus.documents import Document
from dist_kbp.extract.referents import resolve
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Prediction, Relation
from dist_kbp.schema.slots import default_slots
from tests.corpora import NEWS, WEATHER

THRESHOLD = ModelConfig.load(DEFAULT_MODEL).threshold
DIGRESSION = "\n\n".join([" ".join([WEATHER] * 4)] * 8)


@pytest.fixture
def statements(extractor):
    def run(*texts, date=None):
        documents = [Document(id=str(number), text=text, date=date) for number, text in enumerate(texts)]
        return [row for row in extractor(documents)["statements"].to_pylist() if row["confidence"] >= THRESHOLD]

    return run


@pytest.fixture
def facts(statements):
    def run(*texts, date=None):
        stated = {(row["subject"], row["slot"], row["filler"]) for row in statements(*texts, date=date)}
        return stated | {(filler, default_slots()[slot].inverse, subject) for subject, slot, filler in stated}

    return run


def test_values_get_their_normal_form(facts):
    text = "Ona Brel, a Dutch sculptor, was born in May 1970. She died Friday in Reno, Nev."
    assert facts(text, date="2008-03-10") >= {
        ("Ona Brel", "per:origin", "Netherlands"),
        ("Ona Brel", "per:date_of_birth", "1970-05-XX"),
        ("Ona Brel", "per:date_of_death", "2008-03-07"),
        ("Ona Brel", "per:stateorprovince_of_death", "Nevada"),
    }


@pytest.mark.parametrize("subject", ["He", "Aranki", "Mr. Aranki"])
def test_a_pronoun_or_surname_many_windows_later_resolves_to_the_first_name(facts, subject):
    text = f"Dov Aranki, a bridge engineer, spoke on Monday.\n\n{DIGRESSION}\n\n{subject} was born in Haifa."
    assert ("Dov Aranki", "per:city_of_birth", "Haifa") in facts(text)


def test_a_sentence_may_omit_a_subject_that_was_named_earlier(facts):
    survivors = "Survivors include two sons, Eli of Boise and Max of Tulsa."
    text = f"Edna Voss, a retired teacher, died on Sunday.\n\n{DIGRESSION}\n\n{survivors}"
    assert facts(text) >= {
        ("Edna Voss", "per:children", "Eli"),
        ("Edna Voss", "per:children", "Max"),
        ("Eli", "per:cities_of_residence", "Boise"),
        ("Max", "per:cities_of_residence", "Tulsa"),
    }


def test_a_pronoun_never_resolves_into_another_document(statements):
    rows = statements("Dov Aranki is a bridge engineer.", "He was born in Haifa.")
    assert [(row["subject"], row["filler"]) for row in rows if row["doc_id"] == "1"] == [(None, "Haifa")]


def test_a_charge_needs_an_arrest_a_trial_or_the_like(facts):
    assert ("Kit Amsel", "per:charges", "sexual assault") in facts("Kit Amsel was convicted of sexual assault.")
    for victim in ("Kit Amsel is an American sexual assault survivor.", "Kit Amsel is a kidnapping victim."):
        assert "per:charges" not in {slot for _, slot, _ in facts(victim)}


def test_what_is_said_under_an_alias_is_said_of_its_bearer_under_both_names(statements):
    text = "The Orrow Rail Authority (ORA) is headquartered in Reno."
    rows = [row for row in statements(text) if row["slot"] == "org:city_of_headquarters"]
    assert {row["subject"] for row in rows} == {"Orrow Rail Authority"}
    assert {text[row["subject_start"] : row["subject_end"]] for row in rows} == {"Orrow Rail Authority", "ORA"}


def test_a_post_that_has_ended_is_marked_former(extractor):
    rows = extractor.rows([Document(id="a", text="Kit Amsel, a former pilot, met Sela Munt, a lawyer.")])["statements"]
    assert {row["filler"]: row["former"] for row in rows} == {"pilot": True, "lawyer": False}


def test_no_sentence_of_a_long_document_or_of_a_very_long_sentence_is_lost(statements, extractor):
    assert len(statements(f"Tam Ruiz is a pilot. {WEATHER} " * 300)) == 300
    text = "; ".join(["the fair was opened by Tam Ruiz, a pilot"] * 200)
    found = extractor([Document(id="a", text=text)])["statements"]  # However unsure such a sentence leaves the model.
    assert len(set(found["filler_start"].to_pylist())) == 200


NOISE = st.text(st.sampled_from("😀é\u0301İß\0\r\n\t\xa0\u200b漢“"), max_size=6)


@settings(max_examples=25)
@given(st.sampled_from(NEWS), NOISE, NOISE)
def test_offsets_slice_the_original_text(extractor, story, before, between):
    text = f"{before}\n\n" + story["text"].replace(". ", f". {between}\n\n")
    tables = extractor([Document(id="a", text=text)])
    spellings = {row["start"]: row["spellings"] for row in tables["referents"].to_pylist()}
    assert tables["statements"].num_rows
    for row in tables["statements"].to_pylist():
        assert text[row["sentence_start"] :].startswith(row["sentence"])
        words = [text[row[f"{side}_start"] : row[f"{side}_end"]] for side in ("subject", "filler")]
        assert all(word and word == word.strip() for word in words)
        assert any(word in row["sentence"] for word in words)
    assert all(text[start:].startswith(names[0].split()[0]) for start, names in spellings.items())


def resolved(names, related=(), kind="PERSON"):
    """The name given to each mention by a model that always proposes the mention before it."""
    text, mentions = " | ".join(names), []
    for name in names:
        start = mentions[-1].end + 3 if mentions else 0
        mentions.append(Mention(start + 5 * name.startswith("Mrs. "), start + len(name), kind))
    antecedents = {index: {index: 0.1, index - 1: 0.9} if index else {0: 1.0} for index in range(len(names))}
    relations = [Relation(one, other, "per:spouse", 0.9, 0) for one, other in related]
    referents = resolve(text, Prediction([], mentions, [0] * len(names), relations, antecedents))
    return [referents[index].name for index in range(len(names))]


def test_a_short_form_takes_the_fullest_name_wherever_that_stands():
    assert resolved(["BREL", "Ona Brel", "she", "Ona K. Brel"]) == ["Ona K. Brel"] * 4
    assert resolved(["William Ruiz", "Bill Ruiz"]) == ["William Ruiz"] * 2
    assert resolved(["Basin Air Rescue", "BAR", "it"], kind="ORGANIZATION") == ["Basin Air Rescue"] * 3


@pytest.mark.parametrize(
    "names",
    [
        ["Ona Brel", "Ilze Brel"],
        ["Tam Ruiz Jr.", "Tam Ruiz Sr."],
        ["Tam A. Ruiz", "Tam B. Ruiz"],
        ["Daniel Orr", "Daniela Orr"],
    ],
)
def test_people_who_share_a_surname_stay_apart_whatever_the_model_says(names):
    assert resolved(names) == names


def test_gender_and_relations_overrule_the_model():
    assert resolved(["Tam Ruiz", "he", "she"]) == ["Tam Ruiz", "Tam Ruiz", None]
    assert resolved(["Tam Ruiz", "he", "Mrs. Ruiz"]) == ["Tam Ruiz", "Tam Ruiz", "Ruiz"]
    assert resolved(["Tam Ruiz", "Tam"], related=[(0, 1)]) == ["Tam Ruiz", "Tam"]


def test_every_mention_in_the_sentence_is_evidence_with_one_confidence(statements):
    text = "Tam Ruiz is a pilot who was born in Elko, he says."
    rows = [row for row in statements(text) if row["slot"] == "per:city_of_birth"]
    assert [text[row["subject_start"] : row["subject_end"]] for row in rows] == ["Tam Ruiz", "who", "he"]
    assert len({(row["subject"], row["confidence"]) for row in rows}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Dov Aranki never joined Tellwick Bank.",
        "Dov Aranki is tipped to lead Tellwick Bank.",
        '"Does Dov Aranki work for Tellwick Bank?"',
        '"Is Dov Aranki the chief executive of Tellwick Bank?" she asked.',
        "Does Dov Aranki work for Tellwick Bank? asked the judge.",
        "Sela Munt sued Orrow Rail and then flew to Oslo.",
    ],
)
def test_what_is_denied_expected_asked_or_only_nearby_gives_nothing(facts, text):
    assert facts(text) == set()


@pytest.mark.parametrize(
    "text",
    [
        'Ona Brel, who wrote "Where Next?" in 1990, was born in Riga.',
        "Ona Brel (1901? – 1980) was born in Riga.",
        '"Why not?" asked Ona Brel, who was born in Riga.',
    ],
)
def test_a_question_silences_only_what_is_in_it(facts, text):
    assert ("Ona Brel", "per:city_of_birth", "Riga") in facts(text)


@pytest.mark.parametrize("survivors", ["Survivors include", "Her survivors include", "She leaves"])
def test_survivors_are_those_of_whoever_died(facts, survivors):
    quoted = '"We will miss that laugh," said a neighbor, Sela Munt.'
    found = facts(f"Edna Voss, 84, died on Sunday.\n\n{quoted}\n\n{survivors} two sons, Eli of Boise and Max of Tulsa.")
    assert {(subject, filler) for subject, slot, filler in found if slot == "per:children"} == {
        ("Edna Voss", "Eli"),
        ("Edna Voss", "Max"),
    }


def test_a_title_tells_which_bearer_of_a_surname_is_meant(facts):
    found = facts("Ona Brel is a judge. Karim Brel is a journalist. Judge Brel was born in Oran.")
    assert ("Karim Brel", "per:city_of_birth", "Oran") not in found


def test_full_names_on_adjacent_lines_are_two_and_a_wrapped_name_is_one(extractor):
    texts = [
        f"The prize for the best first film went to {name} took the second prize."
        for name in ("Rosalind Achter\nJoaquin Barra", "Ona Brel, and Joaquin\nBarra")
    ]
    rows = extractor([Document(id=str(number), text=text) for number, text in enumerate(texts)])["referents"]
    assert rows["name"].to_pylist() == ["Rosalind Achter", "Joaquin Barra", "Ona Brel", "Joaquin Barra"]


def test_a_title_after_a_legal_suffix_is_in_the_same_sentence_and_adjacent_lines_are_two_names(facts):
    assert ("Kit Amsel", "per:title", "President") in facts("Varro Labs Inc. President Kit Amsel said sales rose.")
    assert ("Kit Amsel", "per:employee_of", "Varro Labs Inc.") in facts("Varro Labs Inc. President Kit Amsel said so.")
    subjects = {
        subject for subject, _, _ in facts("Photo by Sela Munt\nDov Aranki, a bridge engineer, was born in Haifa.")
    }
    assert "Dov Aranki" in subjects and not any("Munt" in subject for subject in subjects)


def test_people_who_share_a_surname_keep_their_own_facts(facts):
    found = facts("Ona Brel, a sculptor, met Ilze Brel, a dentist. Ona was born in Riga, and Ilze was born in Turin.")
    assert {(subject, filler) for subject, _, filler in found if subject.endswith("Brel")} == {
        ("Ona Brel", "sculptor"),
        ("Ona Brel", "Riga"),
        ("Ilze Brel", "dentist"),
        ("Ilze Brel", "Turin"),
    }


def test_a_possessive_is_no_part_of_a_name_and_a_birthplace_is_no_home(statements):
    rows = statements("Varro Labs's founder, Kit Amsel, was born in Elko.")
    assert {row["subject"] for row in rows} == {"Varro Labs", "Kit Amsel"}
    assert {row["slot"] for row in rows if row["filler"] == "Elko"} == {"per:city_of_birth"}
