import pytest
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp.annotate.listed import find_listed
from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.extract.referents import resolve
from dist_kbp.models.predictor import Passage
from dist_kbp.schema.slots import TYPES


def read(text):
    return find_listed([Passage(text, split_sentences(text))])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "French Prime Minister Ona Brel, 52, died of lung cancer in Elko, Nev., on May 2, 2019.",
            "French/NAT|Prime Minister/TIT|Ona Brel/PER|52/NUM|lung cancer/CAU|Elko/CIT|Nev./STA|May 2, 2019/DAT",
        ),
        (
            "Dr. Tam Ruiz, a Catholic volcanologist, studied at the University of North Dakota.",
            "Tam Ruiz/PER|Catholic/REL|volcanologist/TIT|University of North Dakota/ORG",
        ),
        (
            "Tarn Books, Inc. (www.tarn.example.org) is a socialist firm in Norway with 1,200 staff.",
            "Tarn Books, Inc./ORG|www.tarn.example.org/URL|socialist/IDE|Norway/COU|1,200/NUM",
        ),
        (
            "Secretary of State Ann van Dijk said that Martin King was charged with wire fraud.",
            "Secretary of State/TIT|Ann van Dijk/PER|Martin King/PER|wire fraud/CRI",
        ),
        ("However, nothing happened. Prices rose by 12% to $1999.", ""),
    ],
)
def test_lists_patterns_and_capitals_find_every_kind_of_filler(text, expected):
    assert "|".join(f"{text[m.start : m.end]}/{m.type[:3]}" for m in read(text).mentions) == expected


def test_a_pronoun_and_a_surname_go_back_to_the_full_name():
    text = "Ona Brel met Tam Ruiz. She smiled. Then came Ruiz."
    assert [own.name for own in resolve(text, read(text)).values()] == ["Ona Brel", "Tam Ruiz", "Ona Brel", "Tam Ruiz"]


PIECES = 'Ona|Brel|of|the|University|President|State|Dr.|van|&|,|.|"|Inc|2 May|1970|he|French|vice|chief|\n|é|U.S.|-'


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=30).map(" ".join) | st.text(max_size=40))
def test_mentions_are_in_order_apart_and_inside_their_sentences(text):
    found = read(text)
    offsets = [offset for mention in found.mentions for offset in (mention.start, mention.end)]
    assert offsets == sorted(offsets)
    for mention, number in zip(found.mentions, found.sentence_of, strict=True):
        start, end = found.sentences[number]
        assert start <= mention.start < mention.end <= end and mention.type in TYPES
