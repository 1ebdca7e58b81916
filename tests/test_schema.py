import pytest

from dist_kbp import UnknownSlotError
from dist_kbp.ids import digest
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.schema.names import Form, core_words, form_of, is_full_name, name_key
from dist_kbp.schema.slots import TYPES, Slots, default_slots

SLOTS = default_slots()


def test_there_are_41_tac_slots_of_which_18_are_single_valued_and_six_more():
    tac = [slot for slot in SLOTS if slot.tac]
    assert (len(tac), sum(slot.single_valued for slot in tac), len(list(SLOTS))) == (41, 18, 47)


def test_types_are_known_and_inverses_are_mutual():
    for slot in SLOTS:
        assert {slot.subject, *slot.fillers} <= set(TYPES)
        if slot.inverse:
            assert SLOTS[slot.inverse].inverse == slot.name
            assert SLOTS[slot.inverse].subject in slot.fillers


def test_slots_survive_being_stored_and_the_shipped_model_has_them():
    assert list(Slots(SLOTS.records())) == list(SLOTS)
    assert list(Slots(ModelConfig.load(DEFAULT_MODEL).slot_records)) == list(SLOTS)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("per:employee_or_member_of", "per:employee_of"),
        ("per:member_of", "per:employee_of"),
        ("per:statesorprovinces_of_residence", "per:stateorprovinces_of_residence"),
        ("ORG:Date_Founded", "org:founded"),
        ("org:top_members_employees", "org:top_members/employees"),
    ],
)
def test_tac_spellings_name_the_tacred_slot(spelling, name):
    assert SLOTS[spelling].name == name


@pytest.mark.parametrize("spelling", ["spouse", "per:spuose"])
def test_an_unknown_slot_suggests_a_near_one(spelling):
    with pytest.raises(UnknownSlotError, match="Did you mean per:spouse"):
        SLOTS[spelling]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("José  NÚÑEZ", "jose nunez"),
        ("J. P. Varro", "JP Varro"),
        ("Kit O’Dowd", "Kit O'Dowd"),
        ("The Tarn & Orrow", "tarn and orrow"),
        ("U.S. Army", "US Army"),
    ],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert name_key(one) == name_key(other)


def test_a_legal_suffix_is_no_part_of_the_core_name():
    assert core_words("Varro Labs, Inc.") == core_words("Varro Labs") != core_words("Varro")


@pytest.mark.parametrize(
    "name", ["John", "Brel", "J. Brel", "van Dorn", "Brel Jr.", "Ona B.", "al-Harbi", "O'Dowd", "?"]
)
def test_part_of_a_name_is_not_a_full_name(name):
    assert not is_full_name(name)


@pytest.mark.parametrize(
    "name", ["Ona Brel", "Al Dunn", "Piet van Dorn", "Tam Ruiz Jr.", "Li Na", "Olaf III", "Le Tran"]
)
def test_a_given_name_and_a_surname_are_a_full_name(name):
    assert is_full_name(name)


def test_pronouns_and_descriptions_are_not_names():
    forms = [form_of(text) for text in ("His", "the company", "which", "WHO", "The Tarn Herald", "ona brel")]
    assert forms == [Form.HE, Form.DESCRIPTION, Form.DESCRIPTION, Form.NAME, Form.NAME, Form.NAME]


def test_an_id_delimits_its_parts():
    assert digest("ab", "c") != digest("a", "bc")


@pytest.mark.parametrize(("asked", "charges"), [(0.3, 0.3), (0.55, 0.55), (0.6, 0.9), (0.8, 0.9), (0.95, 0.95)])
def test_a_stricter_threshold_never_lets_in_more_charges(asked, charges):
    slots = Slots({"threshold": 0.55} | record for record in default_slots().records()).with_threshold(asked)
    assert (slots["per:title"].threshold, slots["per:charges"].threshold) == (asked, charges)
