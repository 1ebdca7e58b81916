"""The query layer, on every store."""

import csv
import io
from contextlib import ExitStack

import pytest

import dist_kbp
from dist_kbp.cli import main
from tests.search_server import SERVER, fresh_name, needs_server
from tests.statements import Doc, Says, docs, write_kb

ONA, TAM, KIT = "Ona Brel", "Tam Ruiz", "Kit Amsel"
STAFF, MANY = 30, 10_050
CORPUS = docs(
    Doc(
        "wedding",
        [Says(ONA, "per:spouse", TAM, 0.8, sentence="Ona Brel wed Tam Ruiz at the café's door.")],
        "2020-05-01",
    ),
    [(TAM, "per:title", "pilot"), (TAM, "per:employee_of", "Orrow Rail"), (TAM, "per:date_of_birth", "1970-05-02")],
    [(TAM, "per:title", "judge"), (TAM, "per:date_of_birth", "1911-01-09")],
    [(TAM, "per:spouse", ONA), (TAM, "per:date_of_birth", "1970-05-02")],
    [(KIT, "per:employee_of", "Orrow Rail"), (KIT, "per:city_of_birth", "Reno")],
    [("Robert J. Vance", "per:charges", "fraud"), ("Robert J. Vance", "per:stateorprovince_of_birth", "Nevada")],
    Says("Eli Marsh", "per:title", "actor", sentence="Eli Marsh met J. P. Ørsted of R&D in Αθήνα."),
    [(f"Ida Staff{chr(97 + n // 26)}{chr(97 + n % 26)}", "per:employee_of", "Varro Labs") for n in range(STAFF)],
)


@pytest.fixture(scope="module", params=["folder", pytest.param("server", marks=needs_server)])
def stored(request):
    """From a folder to the location of its knowledge base in this store."""
    with ExitStack() as names:

        def publish(folder):
            return dist_kbp.publish(folder, SERVER, names.enter_context(fresh_name())).url

        yield publish if request.param == "server" else str


@pytest.fixture(scope="module")
def location(stored, tmp_path_factory):
    return stored(write_kb(CORPUS, location=tmp_path_factory.mktemp("answers"), partitions=2))


@pytest.fixture(scope="module")
def crowded():
    """One fact with MANY sentences, and one for each of many people whose surnames are two slips from Staffxx."""
    said = [Says(ONA, "per:title", "pilot", sentence=f"Ona Brel, pilot {n}.") for n in range(MANY)]
    staff = [(f"Ida Staff{a}{b}", "per:title", "judge") for a in "abcdefghij" for b in "abcdefghij"]
    return write_kb(docs(said, staff))


@pytest.fixture(scope="module")
def kb(location):
    return dist_kbp.KnowledgeBase(location)


def fillers(answers):
    return sorted(answer.filler for answer in answers)


def test_a_second_hop_follows_the_entity_and_not_its_namesake(kb):
    [answer] = kb.query(ONA, "per:spouse", "per:title")
    assert (answer.filler, len(kb.find(TAM))) == ("pilot", 2)
    assert answer.confidence == pytest.approx(answer.path[0].confidence * 0.9)
    assert [len(fact.evidence) for fact in answer.path] == [2, 1]


def test_inverse_slots_take_an_entity_a_place_or_any_value(kb):
    assert fillers(kb.inverse("orrow rail, inc.", "per:employee_of")) == [KIT, TAM]
    assert len(kb.inverse("Varro Labs")) == STAFF
    assert fillers(kb.inverse("RENO", "per:city_of_birth")) == [KIT]
    assert fillers(kb.inverse("Nev.")) == ["Robert J. Vance"]
    assert fillers(kb.inverse("1970")) == fillers(kb.inverse("May 1970", "per:date_of_birth")) == [TAM]
    assert fillers(kb.inverse("1970-05-02")) == fillers(kb.inverse("Pilot", "per:title")) == [TAM]
    assert kb.inverse("Reno, France") == kb.inverse("Reno", "per:city_of_death") == []


def test_search_allows_for_slips_and_shows_what_tells_namesakes_apart(kb):
    for typed in ("Tam Riuz", "ruiz tam", "tam ru", "RÜIZ"):
        assert [match.facts["per:title"] for match in kb.search(typed)] == ["pilot", "judge"]
    assert len(kb.search("Ida Staff", limit=7)) == 7 and kb.search("Zed") == kb.search("*") == []


def test_the_shortest_chain_runs_along_facts_in_either_direction(kb):
    [chain] = kb.chains(ONA, KIT)
    assert [(fact.subject, fact.filler) for fact in chain.path] == [
        (ONA, TAM),
        (TAM, "Orrow Rail"),
        (KIT, "Orrow Rail"),
    ]
    assert chain.filler == KIT
    assert kb.chains(ONA, KIT, longest=2) == kb.chains(ONA, "Varro Labs") == kb.chains(ONA, KIT, since="2020") == []


def test_evidence_is_found_by_whole_words_in_any_case_and_accents(kb):
    answers = kb.search_evidence("CAFE wed")
    assert fillers(answers) == [ONA, TAM] and [e.doc_id for e in answers[0].path[0].evidence] == ["wedding"]
    assert kb.search_evidence("caf") == kb.search_evidence("wed pilot") == kb.search_evidence("wed", since="2021") == []
    assert len(kb.search_evidence("varro", limit=4)) == 4


@pytest.mark.parametrize("text", ["JP orsted", "r and d", "ΑΘΗΝΑ"])
def test_evidence_is_folded_as_names_are(kb, text):
    assert fillers(kb.search_evidence(text)) == ["actor"]


def test_no_answer_is_cut_short_at_a_servers_limits(stored, crowded):
    kb = dist_kbp.KnowledgeBase(stored(crowded))
    for [answer] in (kb.query(ONA, "per:title"), kb.search_evidence("pilot", limit=2 * MANY)):
        assert len({evidence.sentence for evidence in answer.path[0].evidence}) == MANY
    assert kb.table("evidence") == dist_kbp.KnowledgeBase(crowded).table("evidence")
    assert len(kb.search("Staffxx", limit=200)) == 100
    ids = [kb.one_entity(ONA).id, *(f"{n:016x}" for n in range(70_000))]
    assert len(kb.tables.read(lambda state: state.rows("facts", "subject_id", ids))) == 1


def test_a_list_is_screened_as_people_write_names(location, tmp_path, capsys):
    (names := tmp_path / "list.csv").write_text(
        'Clients\n\nid;Name\n1;tam ruiz\n2;"Vance, Bob"\n3;Kit Amsell\n;\n4;=Dov Aranki\n5;Ida Brel\n',
        encoding="utf-8-sig",
    )
    assert main(["screen", location, str(names)]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [(row["name"], row["match"], row["entity"]) for row in rows] == [
        ("tam ruiz", "exact", TAM),
        ("tam ruiz", "exact", TAM),
        ("Vance, Bob", "close", "Robert J. Vance"),
        ("Kit Amsell", "close", KIT),
        ("'=Dov Aranki", "none", ""),
        ("Ida Brel", "none", ""),
    ]
    assert "per:charges: fraud" in rows[2]["facts"]
    assert main(["screen", location, str(names), "--column", "client"]) == 1


def test_screening_hides_no_close_match(stored, tmp_path):
    smiths = [[("John Smith", "per:date_of_birth", f"19{n}1-01-09")] for n in range(7)]
    others = [(name, "per:title", "pilot") for name in ("Jon Smith", "Mara O'Keefe", "José Núñez")]
    kb = dist_kbp.KnowledgeBase(stored(write_kb(docs(*smiths, *others), location=tmp_path / "kb")))
    found = kb.screen(["Smith, John", "Jon Smith", "Mara O Keefe", "Jose Nunez Garcia"])
    assert [sorted(match.entity.name for match in own) for own in found.values()] == [
        *[["John Smith"] * 7 + ["Jon Smith"]] * 2,
        ["Mara O'Keefe"],
        ["José Núñez"],
    ]
    assert list(kb.screen([*found, *map(str, range(100))]).values())[:4] == list(found.values())  # A long list.
    assert [match.likeness == 1 for match in kb.screen(["Jon Smith"], limit=1)["Jon Smith"]] == [True, False]


def test_a_list_saved_as_text_with_tabs_is_a_table_and_is_never_overwritten(location, tmp_path, capsys):
    (names := tmp_path / "list.txt").write_text(content := "Name\tCountry\nKit Amsel\tUS\n")
    assert main(["screen", location, str(names)]) == 0 and "Kit Amsel,exact" in capsys.readouterr().out
    assert main(["screen", location, str(names), "--out", str(names)]) == 1 and names.read_text() == content


def test_a_founder_is_told_by_the_company_and_a_post_is_one_step_of_a_chain(stored, tmp_path):
    posts = [("Orrow Rail", slot, KIT) for slot in ("org:chief_executive", "org:top_members/employees")]
    said = [*posts, (KIT, "per:employee_of", "Orrow Rail"), ("Orrow Rail", "org:founded_by", ONA)]
    kb = dist_kbp.KnowledgeBase(stored(write_kb(docs(said), location=tmp_path / "kb")))
    assert kb.search(ONA)[0].facts == {"org:founded_by of": "Orrow Rail"}
    assert len(kb.chains(ONA, KIT)) == 1


@pytest.mark.parametrize(
    "text", ['"', "Ona* OR Tam?", "name:(a b) ~2 /x/", "\\", "x' OR '1'='1", "\udcff", "a " * 50_000]
)
def test_query_syntax_is_only_text(kb, text):
    assert kb.inverse(text) == kb.search_evidence(text + " zz") == kb.search(text + " zz") == []


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["query", "Orrow Rail", "per:employee_of", "--inverse"], "Kit Amsel > per:employee_of > Orrow Rail"),
        (["query", TAM, "per:title"], "Tam Ruiz <"),
        (["chain", ONA, KIT], "Tam Ruiz > per:employee_of > Orrow Rail"),
        (["search", "amsle"], "per:city_of_birth Reno"),
        (["search", "door", "--evidence", "--until", "2020"], "[wedding, 2020-05-01]"),
        (["explain", KIT], "Kit Amsel [doc-4]: the same name"),
    ],
)
def test_each_command_prints_its_answer(location, capsys, arguments, shown):
    assert main([arguments[0], location, *arguments[1:]]) == 0 and shown in capsys.readouterr().out
