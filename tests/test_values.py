import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp.annotate.dates import read_date
from dist_kbp.annotate.numbers import read_number
from dist_kbp.annotate.places import nationality, place
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.values import Values, is_offence, singular
from dist_kbp.models.mentions import Mention
from dist_kbp.schema.slots import STATE

MONDAY = "2008-03-10"


@pytest.mark.parametrize(
    ("words", "written", "expected"),
    [
        ("May 1970", None, "1970-05-XX"),
        ("1970", MONDAY, "1970-XX-XX"),
        ("2nd of May, 1970", None, "1970-05-02"),
        ("Sept. 9, 2001", None, "2001-09-09"),
        ("the 1970s", None, "197X-XX-XX"),
        ("25/12/1970", None, "1970-12-25"),
        ("01/02/1970", None, "1970-XX-XX"),
        ("May 2", None, "XXXX-05-02"),
        ("May 2", MONDAY, "2007-05-02"),
        ("March 2", MONDAY, "2008-03-02"),
        ("Friday", MONDAY, "2008-03-07"),
        ("Monday", MONDAY, "2008-03-10"),
        ("last Monday", MONDAY, "2008-03-03"),
        ("yesterday", MONDAY, "2008-03-09"),
        ("last year", MONDAY, "2007-XX-XX"),
        ("June last year", MONDAY, "2007-06-XX"),
        ("last month", "2008-01-10", "2007-12-XX"),
        ("three years ago", MONDAY, "2005-XX-XX"),
        ("Monday", None, None),
        ("last year", None, None),
        ("February 30, 1970", None, None),
        ("384 BC", None, None),
        ("the next year", MONDAY, None),
        ("that Friday", MONDAY, None),
    ],
)
def test_dates_resolve_against_the_document(words, written, expected):
    assert read_date(words, written) == expected


def test_a_day_in_a_story_of_another_year_does_not_take_the_documents_year():
    assert read_date("May 2", MONDAY, before="In 1970 she fell ill, and she died on ") == "XXXX-05-02"
    assert read_date("March 7", MONDAY, before="Born in 1970, she died on ") == "2008-03-07"


@given(st.dates(date(1000, 1, 1)), st.sampled_from(["%B %d, %Y", "%d %b %Y", "%Y-%m-%d", "%A, %d %B %Y"]))
def test_a_written_date_reads_back(day, layout):
    assert read_date(day.strftime(layout), MONDAY) == day.isoformat()


DATE_WORDS = st.lists(st.sampled_from("may 0 31 0000 1970 99999999999 last next year days ago friday ² /".split()))


@given(st.text() | DATE_WORDS.map(" ".join), st.dates())
def test_any_words_give_a_well_formed_date_or_none(words, written):
    assert re.fullmatch(r"[\dX]{4}-[\dX]{2}-[\dX]{2}|None", str(read_date(words, written.isoformat())))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("1,200", 1200),
        ("forty-two", 42),
        ("two hundred and five", 205),
        ("1.5 million", 1_500_000),
        ("a dozen", 12),
        ("40-50", None),
        ("hundreds", None),
        ("2.5", None),
    ],
)
def test_numbers(words, expected):
    assert read_number(words) == expected


@given(st.integers(0, 10**12), st.text())
def test_a_written_number_reads_back_and_no_text_raises(number, text):
    assert read_number(f"{number:,}") == number
    assert isinstance(read_number(text), int | None)


@pytest.mark.parametrize(
    ("words", "guess", "expected"),
    [
        ("Nev.", "STATE_OR_PROVINCE", ("Nevada", "STATE_OR_PROVINCE")),
        ("N.J.", "STATE_OR_PROVINCE", ("New Jersey", "STATE_OR_PROVINCE")),
        ("U.S.", "COUNTRY", ("United States", "COUNTRY")),
        ("Burkina Faso", "CITY", ("Burkina Faso", "COUNTRY")),
        ("Saskatchewan", "CITY", ("Saskatchewan", "STATE_OR_PROVINCE")),
        ("Tbilisi", "COUNTRY", ("Tbilisi", "CITY")),
        ("Georgia", "COUNTRY", ("Georgia", "COUNTRY")),
        ("Georgia", "STATE_OR_PROVINCE", ("Georgia", "STATE_OR_PROVINCE")),
        ("Nowhereton", "CITY", ("Nowhereton", "CITY")),
    ],
)
def test_the_gazetteer_corrects_a_type_only_when_it_knows_better(words, guess, expected):
    assert place(words, guess) == expected


def test_a_town_before_its_state_keeps_its_type():
    assert place("Norway", "CITY", before_region=True) == ("Norway", "CITY")


def test_a_demonym_becomes_its_country_when_it_has_one():
    words = ["Dutch", "French", "Americans", "Scottish", "Indian", "Kurdish", "Congolese"]
    expected = ["Netherlands", "France", "United States", "Scotland", "India", "Kurdish", "Congolese"]
    assert list(map(nationality, words)) == expected


def test_a_shared_title_becomes_singular():
    plural = ["presidents", "chairmen", "deputies", "actresses", "directors of sales", "attorneys general", "MPs"]
    expected = ["president", "chairman", "deputy", "actress", "director of sales", "attorney general", "MP"]
    assert list(map(singular, plural)) == expected
    unchanged = ["boss", "head of communications", "director human affairs", "professor emeritus", "VP operations"]
    assert list(map(singular, unchanged)) == unchanged


def located(text, *marks):
    """The value of the first of the marked (words, type) pairs."""
    mentions = [Mention(text.index(words), text.index(words) + len(words), kind) for words, kind in marks]
    return Values(Document(id="a", text=text), mentions)[0]


@pytest.mark.parametrize(
    ("text", "others", "key", "region"),
    [
        ("Paris, Tex.", [("Tex.", STATE)], "paris|US|texas", "Texas, United States"),
        (
            "Paris, Lamar County, Texas",
            [("Lamar County", "LOCATION"), ("Texas", STATE)],
            "paris|US|texas",
            "Texas, United States",
        ),
        ("Paris, France", [("France", "COUNTRY")], "paris|FR", "France"),
        ("Paris", [], "paris", "France"),
        ("Paris is far from much of Texas", [("Texas", STATE)], "paris", None),
        ("Paris, Oslo and Lima", [("Oslo", "CITY")], "paris", "France"),
    ],
)
def test_a_town_has_the_region_that_the_text_gives_and_none_if_it_may_be_either(text, others, key, region):
    value = located(text, ("Paris", "CITY"), *others)
    assert (value.text, value.key, value.region, value.place_id is None) == ("Paris", key, region, region is None)


def test_two_names_of_one_town_are_one_place():
    assert located("Bombay", ("Bombay", "CITY"))[2:] == located("Mumbai", ("Mumbai", "CITY"))[2:]


def test_a_charge_must_name_a_whole_crime():
    assert all(map(is_offence, ["wire fraud", "Conspiracy to traffic cocaine", "ball-tampering", "war crimes"]))
    assert not any(map(is_offence, ["felony", "heroin", "to defraud", "stealing $", "conspiracy to traffic over"]))
