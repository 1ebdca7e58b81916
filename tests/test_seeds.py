import gzip
import json
from functools import partial

import pytest

from dist_kbp.annotate.listed import find_listed
from dist_kbp.corpus.documents import Document
from dist_kbp.errors import InputError
from dist_kbp.extract.reader import read_plainly
from dist_kbp.supervision.exact import ExactMatcher
from dist_kbp.supervision.facts import facts_of
from dist_kbp.supervision.fields import read_fields
from dist_kbp.supervision.loose import LooseMatcher
from dist_kbp.supervision.seeds import Triple, read_triples
from dist_kbp.supervision.subjects import gather

read = partial(read_plainly, find_listed)
BORN = Triple("Ona Brel", "born", "2 May 1970, Reno")
FILES = {
    "kb.xml": b'<knowledge_base><entity wiki_title="Ona_Brel" id="E1" name="Ona Brel"><facts class="Infobox Person">'
    b'<fact name="born">2 May 1970, <link entity_id="E2">Reno</link></fact></facts>'
    b"<wiki_text><![CDATA[A & B]]></wiki_text></entity></knowledge_base>",
    "plain.csv": b'subject,property,value\nOna Brel,born,"2 May 1970, Reno"\n',
    "excel.csv": b"\xef\xbb\xbfOur facts\r\n\r\nFiller; Entity ;SLOT\r\n"
    b"2 May 1970, Reno;Ona Brel;born\r\n;;\r\n;Al;born\r\n",
    "seeds.jsonl.gz": gzip.compress(b'{"subject": "Ona Brel", "property": "born", "value": ["2 May 1970, Reno"]}\n'),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_triple(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert list(read_triples(tmp_path / name)) == [BORN]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "who,what\nOna,pilot", "no header with the column value"),
        ("a.csv", "subject,value\nOna,pilot", "line 2: there is no property"),
        ("a.jsonl", '{"subject": "Ona", "slot": "x", "value": 1}\nnope', "line 2: The line is not JSON"),
        ("a.jsonl", json.dumps({"subject": {}, "slot": "x", "value": 1}), "holds an object"),
        ("a.xml", "<knowledge_base><entity>", "as XML"),
        ("a.txt", "Ona Brel", "CSV or JSONL"),
    ],
)
def test_bad_seeds_are_refused_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        list(read_triples(tmp_path / name))


def prepared(triples, paper=False):
    subjects = gather([Triple(*own) for own in triples], read_fields(), read, paper).subjects
    return subjects, facts_of(subjects, read, paper)


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        (  # The paper's own case.
            "Born",
            "March 10, 1983 (1983-03-10) (age 6) Muskogee, Oklahoma, USA",
            ["March 10, 1983/DATE", "1983-03-10/DATE", "Muskogee/CITY", "Oklahoma/STATE_OR_PROVINCE", "USA/COUNTRY"],
        ),
        ("Spouse(s)", "Tam Ruiz ( m. 1990; div. 1996)", ["Tam Ruiz/PERSON"]),
        ("birth_place", "Elko, Elko County, Nevada", ["Elko/CITY", "Elko County/LOCATION", "Nevada/STATE_OR_PROVINCE"]),
        ("Nationality", "Russian, American", ["Russian/NATIONALITY", "American/NATIONALITY"]),
        ("Children", "2", []),
        ("Children", "Tam Ruiz, Mary Fox and Kit Amsel", ["Tam Ruiz/PERSON", "Mary Fox/PERSON", "Kit Amsel/PERSON"]),
        ("alma_mater", "Yale; Harvard", ["Yale/ORGANIZATION", "Harvard/ORGANIZATION"]),
        ("employer", "3M", ["3M/ORGANIZATION"]),
        ("dob", "1961/03/14", ["1961/03/14/DATE"]),
        ("dob", "25690", ["1970-05-02/DATE"]),
        ("Born", "9000.5", ["1924-08-21/DATE"]),
        ("dob", "1970", ["1970/DATE"]),
        ("dob", "+1970-05-02T00:00:00Z", ["1970-05-02/DATE"]),
        ("dob", "02-May-1970", ["02 May 1970/DATE"]),
        ("dob", "2-May-70", []),
        ("death place", "unknown", []),
    ],
)
def test_a_value_is_cleaned_into_typed_fillers(field, value, expected):
    _, [known] = prepared([("Ona Brel", field, value, "", "PER")])
    assert [f"{fact.text}/{fact.type}" for fact in known.facts] == expected


def test_a_field_of_both_kinds_of_subject_follows_the_subjects_type():
    triples = [
        ("Ann Lee", "parent", "Tom Lee"),
        ("Tarn Books Inc.", "parent", "Harlow Press"),
        ("Reno", "parent", "Al"),
    ]
    _, known = prepared(triples, paper=True)
    assert [fact.output for own in known for fact in own.facts] == ["per:parents", "org:parents"]


def test_a_users_fields_replace_the_shipped_ones(tmp_path):
    (tmp_path / "f.toml").write_text('"per:siblings" = ["Geschwister", "relatives"]')
    fields = read_fields(tmp_path / "f.toml")
    assert fields["geschwister"] == fields["relatives"] == ("per:siblings",)
    (tmp_path / "f.toml").write_text('"per:sibling" = ["x"]')
    with pytest.raises(InputError, match="Did you mean per:siblings"):
        read_fields(tmp_path / "f.toml")


def test_contradictory_seeds_are_set_aside_but_a_vaguer_one_is_not():
    values = [
        ("dob", "1970"),
        ("dob", "2 May 1970"),
        ("died", "1990"),
        ("died", "1991"),
        ("son", "Al Li"),
        ("father", "Al Li"),
    ]
    _, [known] = prepared([("Ona Brel", *own) for own in values])
    assert [fact.text for fact in known.facts] == ["1970", "2 May 1970"] and len(known.contradictory) == 4


def matches(matcher, triples, text, paper=False):
    subjects, known = prepared(triples, paper)
    search, document = matcher(subjects), Document(id="d", text=text)
    found = search.snippets(document, search.subjects_in(document), dict(enumerate(own.facts for own in known)), read)
    return [
        (
            *(own.text[m.start : m.end] for m in (own.mentions[pair.subject], own.mentions[pair.filler])),
            output,
            own.text,
        )
        for own in found
        for pair in own.pairs
        for output in pair.matched
    ]


def test_the_papers_window_is_five_words_around_and_at_most_ten_between():
    seeds = [("Ona Brel", "per:city_of_birth", "Reno")]
    text = "a b c d e f Reno {}Ona Brel u v w x y z"
    [(*_, window)] = matches(ExactMatcher, seeds, text.format("m " * 10), paper=True)
    assert window == f"b c d e f Reno {'m ' * 10}Ona Brel u v w x y"
    for miss in (text.format("m " * 11), "Brel was born in Reno.", "Ona Brelson was born in Reno.", "Ona Brel, Renown"):
        assert matches(ExactMatcher, seeds, miss, paper=True) == []


@pytest.mark.parametrize(
    ("subject", "slot", "value", "text", "expected"),
    [
        (
            "Margaret Brel (pilot)",
            "dob",
            "1970-05-02",
            "Peggy Brel was born on 2 May 1970.",
            ("Peggy Brel", "2 May 1970"),
        ),
        ("Ona Brel", "dob", "1970", "Ona T. Brel waved. She was born May 2, 1970.", ("She", "May 2, 1970")),
        ("Ona_Brel", "residence", "Nevada", "Ona Brel waved. Later on, Brel lived in Nev.", ("Brel", "Nev.")),
        ("ona brel", "birth place", "reno", "Ona Brel was born in Reno.", ("Ona Brel", "Reno")),
        ("Ona Brel", "citizenship", "France", "Ona Brel is French.", ("Ona Brel", "French")),
        ("Ona Brel", "occupation", "film directors", "Ona Brel is a director.", ("Ona Brel", "director")),
        ("Ona Brel", "employer", "Basin Air Rescue", "Ona Brel flew for BAR.", ("Ona Brel", "BAR")),
        ("Tarn Books Ltd", "founded", "1999", "Tarn Books grew. It began in 1999.", ("It", "1999")),
        ("Ona Brel", "dob", "1970-05-02", "Ona Brel was born on May 3, 1970.", None),
        ("Ona Brel", "dob", "1970", "Ona Brel waved. Tam Brel was born in 1970.", None),
        ("Ona Brel", "dob", "1970", "Brel was born in 1970.", None),
    ],
)
def test_variants_of_names_and_values_match(subject, slot, value, text, expected):
    assert [own[:2] for own in matches(LooseMatcher, [(subject, slot, value)], text)] == [expected] * bool(expected)


def test_a_qualified_name_owns_the_article_with_that_title_alone():
    subjects, _ = prepared([(f"Ona Brel ({own})", "spouse", "Tam Ruiz") for own in ("judge", "sculptor")])
    article = Document(id="a", title="Ona Brel (sculptor)", text="She married Tam Ruiz.")
    assert LooseMatcher(subjects).subjects_in(article) == {1: True}


def test_a_match_gives_its_inverse_too():
    found = matches(LooseMatcher, [("Ona Brel", "son", "Thomas Brel")], "Ona Brel is the mother of Tom Brel.")
    assert [own[:3] for own in found] == [
        ("Ona Brel", "Tom Brel", "per:children"),
        ("Tom Brel", "Ona Brel", "per:parents"),
    ]
