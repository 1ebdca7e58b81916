import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp.annotate.language import is_foreign
from dist_kbp.annotate.sentences import split_sentences
from tests.corpora import NEWS


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Varro Labs Inc. President Kit Amsel said so."],
        ["He joined Varro Labs Inc.", "The pay was good."],
        ["Ona Brel works for Varro Labs Inc.", "Tam Ruiz works for Orrow Rail Co.", "Ruiz is a pilot."],
        ["It was up to Varro Labs Inc. President Amsel to buy Orrow Co. Ltd. and Tarn Corp. Tuesday for cash."],
        ["Redfern Intl. President Kit Amsel said so."],
        ["Dr. J. R. Munt left the U.S. Army on Jan. 5."],
        ["She lives in Reno, Nev.", "Her son does not."],
        ['"I was late.', 'It rained."', "Ms. Osei laughed."],
        ["Did he go?", "Nobody knows!"],
        ["my aunt died.", "she was 59."],
    ],
)
def test_a_stop_ends_a_sentence_unless_it_closes_an_abbreviation(expected):
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_names_and_headlines_on_lines_of_their_own_stay_apart(newline):
    lines = ["Sculptor Wins Prize", "Ona Brel", "Tam Ruiz", "van der Hoek Trust", "The jury met on Friday."]
    assert sentences(newline.join(lines)) == lines


@pytest.mark.parametrize("width", [50, 72, 80])
def test_wrapping_lines_changes_no_sentence(width):
    for story in NEWS:
        wrapped = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in story["text"].split("\n\n"))
        assert [" ".join(sentence.split()) for sentence in sentences(wrapped)] == sentences(story["text"])


@given(
    st.text() | st.lists(st.sampled_from([*' \n\r\t.?"(\x1c\xa0', "Mr", "He", "U.S", "and", "é😀", "9"])).map("".join)
)
def test_sentences_are_ordered_trimmed_and_lose_nothing(text):
    found = sentences(text)
    assert all(sentence and sentence == sentence.strip() for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())


def test_a_table_of_names_and_posts_is_not_taken_for_another_language():
    assert not is_foreign("Ona Brel\tsculptor\tReno\nTam Ruiz\tpilot\tBoise\n" * 50)
