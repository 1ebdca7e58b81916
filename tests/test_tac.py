"""TAC's responses, KB file and scores."""

import html
import json
import re
import uuid

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.expansion.hops import Hops
from dist_kbp.tac.lines import Span, hop1_id, line, relation_provenance
from dist_kbp.tac.reading import read_responses
from tests.statements import SLOTS, Doc, Says, docs, write_kb

ONA, TAM = "Ona Brel", "Tam Ruiz"
RAW = {
    "EX1": '<DOC id="EX1" type="story"><TEXT><P>Ona Brel married Tam Ruiz, a pilot.</P></TEXT></DOC>',
    "EX2": '<DOC id="EX2">\n<TEXT>\n<P>\nThe fair was at Stone &amp; Orrow. Kit\nAmsel is a dentist.'
    " He was born in Reno.\n</P>\n</TEXT>\n</DOC>",
}


def raw(provenance):
    doc_id, start, end = re.fullmatch(r"(.*):(\d+)-(\d+)", provenance).groups()
    return " ".join(html.unescape(RAW[doc_id][int(start) : int(end) + 1]).split())


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    (source := tmp_path_factory.mktemp("tac") / "news.sgm").write_text("\n".join(RAW.values()))
    return dist_kbp.build(source, source.with_name("kb")).out


@pytest.fixture(scope="module")
def stated():
    said = [(ONA, "per:city_of_birth", "Riga"), (ONA, "per:city_of_birth", "Reno", 0.6), (ONA, "per:age", "53")]
    said += [(ONA, "per:employee_of", "Orrow Rail"), (ONA, "per:spouse", TAM), (ONA, "per:title", "chef")]
    return write_kb(docs(said, Doc("a b,\tc", [Says(ONA, "per:title", 'the "judge"\n\\', 0.6)])))


def responses(kb, folder, xml):
    (queries := folder / "queries.xml").write_text(xml)
    dist_kbp.expand(kb, queries, folder / "run", run_id="run1")
    return [own.split("\t") for own in (folder / "run" / "responses.tsv").read_text().splitlines()]


def test_cold_start_responses_have_nists_ids_and_point_into_the_raw_file(extracted, tmp_path):
    first, second = responses(
        extracted,
        tmp_path,
        """<query_set><query id="CSSF15_ENG"><enttype>per</enttype><slot0>per:spouse</slot0><slot1>per:title</slot1>
        <mentions><mention><name>Ona Brel</name><docid>EX1</docid><beg>36</beg><end>43</end></mention></mentions>
        </query></query_set>""",
    )
    assert first[:7] == ["CSSF15_ENG_047e6ee6c8", "per:spouse", "run1", "EX1:36-60", TAM, "PER", "EX1:53-60"]
    assert second[0] == "CSSF15_ENG_047e6ee6c8_19f54e6f12fc"
    assert second[1:7] == ["per:title", "run1", "EX1:53-69", "pilot", "STRING", "EX1:65-69"]
    assert 0 < float(second[7]) <= float(first[7]) <= 1


def test_an_inverse_slot_answers_with_the_name_and_not_the_pronoun(extracted, tmp_path):
    at = RAW["EX2"].index("Reno")
    first, second = responses(
        extracted,
        tmp_path,
        f"""<query_set><query id="Q"><name>Reno</name><docid>EX2</docid><beg>{at}</beg><end>{at + 3}</end>
        <enttype>GPE</enttype><slot0>gpe:births_in_city</slot0><slot1>per:title</slot1></query></query_set>""",
    )
    assert (raw(first[3]), first[4], raw(first[6])) == ("He was born in Reno", "Kit Amsel", "Kit Amsel")
    assert (second[0], raw(second[6])) == (hop1_id("Q", "Kit Amsel", first[6]), "dentist")


def test_2010_responses_cover_every_slot_that_is_not_ignored(stated, tmp_path):
    lines = responses(
        stated,
        tmp_path,
        """<kbpslotfill><query id="SF1"><name>Ona Brel</name><docid>doc-0</docid><enttype>PER</enttype>
        <nodeid>NIL1</nodeid><ignore>per:age per:religion</ignore></query>
        <query id="SF2"><name>Varro Labs</name><docid>x</docid><enttype>ORG</enttype></query></kbpslotfill>""",
    )
    assert [own[1:2] + own[3:] for own in lines if own[3] != "NIL"] == [
        ["per:city_of_birth", "doc-0", "Riga"],
        ["per:title", "doc-0", "chef"],
        ["per:title", "a%20b%2C%09c", 'the "judge" \\'],
        ["per:employee_of", "doc-0", "Orrow Rail"],
        ["per:spouse", "doc-0", TAM],
    ]
    slots = {query: {own[1] for own in lines if own[0] == query} for query in ("SF1", "SF2")}
    assert (len(slots["SF1"]), len(slots["SF2"])) == (26 - 2, 16) and "per:age" not in slots["SF1"]
    assert ["SF1", "per:member_of", "run1", "NIL"] in lines


def kb_file(kb, capsys):
    assert main(["coldstart", kb, "--run-id", "run1"]) == 0
    run_id, *lines = capsys.readouterr().out.splitlines()
    assert run_id == "run1"
    return [own.split("\t") for own in lines]


def test_the_kb_file_types_and_names_every_node_and_has_the_inverses(extracted, capsys):
    lines = kb_file(extracted, capsys)
    typed = [own[0] for own in lines if own[1] == "type"]
    canonical = [own for own in lines if own[1] == "canonical_mention"]
    names = {own[0]: own[2].strip('"') for own in canonical}
    assert sorted(typed) == sorted(own[0] for own in canonical) == sorted({own[0] for own in lines})
    assert all([own[0], "mention", *own[2:]] in lines and raw(own[3]) == names[own[0]] for own in canonical)
    assert {(names[own[0]], own[1], names.get(own[2], own[2])) for own in lines if ":" in own[1]} >= {
        (ONA, "per:spouse", TAM),
        (TAM, "per:spouse", ONA),
        ("Reno", "gpe:births_in_city", "Kit Amsel"),
    }
    assert ["per:title", '"pilot"', "EX1:65-69,EX1:53-69"] in [own[1:4] for own in lines]


def test_the_kb_file_escapes_strings_and_keeps_one_filler_in_a_single_slot(stated, capsys):
    lines = kb_file(stated, capsys)
    assert {own[2] for own in lines if own[1] == "per:title"} == {'"chef"', r'"the \"judge\" \\"'}
    assert [own[1] for own in lines].count("per:city_of_birth") == 1


def test_no_span_of_provenance_is_longer_than_tac_allows():
    far = {"doc_id": "d", "subject_start": 400, "subject_end": 410, "filler_start": 10, "filler_end": 15}
    assert relation_provenance(far) == "d:10-159,d:260-409"


def stored(content):
    fsspec.filesystem("memory").pipe(url := f"memory://{uuid.uuid4()}", content)
    return url


def answer(query, slot, filler, provenance):
    return line(query, slot, "run", provenance, filler, "PER", provenance, 0.9)


def counts(run, key, **options):
    scores = dist_kbp.score(stored("".join(run).encode()), stored("".join(key).encode()), **options)
    return [(own.right, own.wrong, own.ignored, own.truth) for own in scores.values()]


KEY = [
    line("Q", "per:spouse", TAM, "d:0-7", "C", "Q:1"),
    line("Q", "per:spouse", "Ruiz", "d:20-23", "C", "Q:1"),
    line("Q", "per:spouse", "Al Dunn", "d:30-36", "W"),
    line("Q", "per:title", "pilot", "d:10-14", "C", "Q:1:1"),
]
SPOUSES = [(TAM, "d:0-7"), ("Ruiz", "d:20-23"), ("Al Dunn", "d:30-36")]
HOP0 = [answer("Q", "per:spouse", *spouse) for spouse in SPOUSES]
PILOT = [answer(hop1_id("Q", *spouse), "per:title", "pilot", "d:10-14") for spouse in SPOUSES]


def test_a_redundant_answer_and_any_answer_under_a_wrong_parent_are_wrong(capsys):
    run, key = (stored("".join(own).encode()) for own in ([PILOT[2], PILOT[0], *HOP0], KEY))
    assert main(["score", run, key, "--json"]) == 0
    scores = {name: (own["precision"], own["recall"]) for name, own in json.loads(capsys.readouterr().out).items()}
    assert scores == {"hop0": (1 / 3, 1), "hop1": (1 / 2, 1), "all": (2 / 5, 1)}
    assert main(["score", run, key]) == 0 and re.search(r"all +0.400 +1.000 +0.571", capsys.readouterr().out)


def test_hop_1_is_scored_by_the_parents_class_and_counts_parents_that_were_missed():
    key = [*KEY, line("Q", "per:spouse", "Ivo", "e", "C", "2"), line("Q", "per:title", "pilot", "e", "C", "2:1")]
    assert counts([*HOP0[:2], PILOT[1]], key)[1] == (1, 0, 0, 2)
    assert counts([*HOP0[:2], *PILOT[:2]], key)[1] == (1, 1, 0, 2)
    assert counts(PILOT[:1], key)[:2] == [(0, 0, 0, 2), (0, 1, 0, 2)]


def test_an_unassessed_response_is_ignored_unless_the_key_is_complete_or_the_match_lenient():
    run = [answer("Q", "per:spouse", "TAM RUIZ", "d:4-9")]
    run += [answer(hop1_id("Q", "TAM RUIZ", "d:4-9"), "per:title", "pilot", "d:10-14")]
    assert counts(run, KEY)[2] == counts(run, KEY, match="string")[2] == (0, 0, 2, 2)
    assert counts(run, KEY, complete=True)[2] == (0, 2, 0, 2)
    assert counts(run, KEY, match="nocase")[2] == counts(run, KEY, match="overlap")[2] == (2, 0, 0, 2)


def test_2010_reads_one_line_of_a_single_slot_and_counts_the_unjudged_as_wrong():
    key = [line("S", "per:age", age, "d", 1, age) for age in (53, 54)] + [line("S", "per:member_of", "A B", "d", 1, 1)]
    run = ["S per:age r d 53\n", "S per:age r d 54\n", "S per:title r NIL\n", "S per:employee_of r d A B\n"]
    assert counts([*run, "S per:spouse r d Al Dunn\n"], key)[0] == (2, 1, 0, 2)


@given(st.text(st.characters(codec="utf-8")).filter(str.split), st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_filler_and_document_id_stay_in_their_columns(filler, doc_id):
    written = answer("Q", "per:spouse", filler, span := Span(doc_id, 1, 5))
    [response] = read_responses(stored(written.encode()), Hops(SLOTS))
    assert (response.filler.split(), response.provenance) == (filler.split(), str(span))


@given(st.booleans(), st.integers(0, 150), st.integers(0, 5), st.binary(max_size=4))
def test_damaged_responses_or_keys_are_scored_or_explained(in_key, at, cut, junk):
    files = ["".join(HOP0[:1] + PILOT[:1]).encode(), "".join(KEY).encode()]
    files[in_key] = files[in_key][:at] + junk + files[in_key][at + cut :]
    try:
        assert all(0 <= own.recall <= 1 for own in dist_kbp.score(*map(stored, files)).values())
    except dist_kbp.KbpError as error:
        assert str(error).startswith("memory://")
