"""New slots from a few examples, with a real teacher."""

import csv
import io
import json
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.cli import main
from dist_kbp.corpus.documents import Document, Fields
from dist_kbp.errors import InputError, ModelError
from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.reader import Reader
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.models.learned.features import Marks
from dist_kbp.models.learned.heads import Heads
from dist_kbp.models.learned.phrases import Phrases
from dist_kbp.models.predictor import Passage, Predictor, load_tokenizer
from dist_kbp.models.torch_runtime import TorchRuntime
from dist_kbp.schema import SURPRISE_SLOTS
from dist_kbp.supervision.learning import sample
from dist_kbp.supervision.learning.checking import checked
from dist_kbp.supervision.learning.definition import read_definition
from dist_kbp.supervision.learning.teacher import Finder, Judge
from dist_kbp.supervision.learning.wording import described
from tests.corpora import DEMO
from tests.search_server import SERVER, fresh_name, needs_server

TEACHER = "cross-encoder/nli-deberta-v3-xsmall"
DISEASES = yaml.safe_load((SURPRISE_SLOTS / "diseases.yaml").read_text(encoding="utf-8"))
SUPPLIERS = {
    "name": "org:customers",
    "subject": "organization",
    "description": "a company that the organization supplies",
    "examples": [
        "[Tolland Foods] supplies flour to [Merriton Bakeries].",
        "[Arvex Corporation] is the main supplier of [Pine Labs].",
        "[Delmar Steel] supplies [Northgate Motors] with parts.",
        "[Sable Paper] has supplied [Corran Press] since 1990.",
        "[Lumen Optics] supplies lenses to [Okada Cameras].",
    ],
}
CORPUS = [
    "Ida Moss died of pneumonia in 1931.",
    "Carl Diaz developed diabetes in his forties.",
    "Eve Hart, who had epilepsy, never learned to drive.",
    "Gil Ross fell ill with typhoid during the war.",
    "Hal Young was treated for arthritis.",
    "Joan Pike died of liver cancer at her home.",
    "Kit Lowe bought a farm in Vermont.",
    "Lou Bell died in a village near Rome.",
    "Max Reed won the election in 1984.",
    "Kestrel Mining supplies copper to Veltrix Cables.",
]
NEWS = [
    "Ann Lee lives in Reno. She died of bronchitis in 2019.",
    "Bob Stone was diagnosed with lung cancer.",
    "Cal Webb was never diagnosed with asthma.",
    "Dan Frost's mother was diagnosed with asthma.",
    "Eli Park has spent years studying malaria.",
    "Fay Dunn bought a house in Spain.",
    "Basin Glass Inc. is the main supplier of Hale Homes Ltd.",
]


def write(folder, record, **changes):
    (path := folder / "slot.yaml").write_text(yaml.safe_dump(record | changes), encoding="utf-8")
    return path


def write_texts(path, texts):
    path.write_text("".join(json.dumps({"id": str(n), "text": text}) + "\n" for n, text in enumerate(texts)))
    return path


def learn(slot, corpus, out, *options):
    return main(["learn", *map(str, (slot, "--corpus", corpus, "--out", out, "--teacher", TEACHER, *options))])


def statements(predictor, texts):
    return Extractor(Reader.of(predictor)).rows([Document(id=str(n), text=text) for n, text in enumerate(texts)])[
        "statements"
    ]


def facts(predictor, texts, slot):
    rows = statements(predictor, texts)
    return {(row["subject"], row["filler"]) for row in rows if row["slot"] == slot and row["confidence"] >= 0.5}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The default model with a shipped slot, and then another."""
    folder = tmp_path_factory.mktemp("learned")
    corpus = write_texts(folder / "corpus.jsonl", CORPUS)
    (folder / "known.csv").write_text("Subject;Filler\nKestrel Mining;Veltrix Cables\n")
    assert learn("per:diseases", corpus, folder / "one") == 0
    assert learn(write(folder, SUPPLIERS, pairs="known.csv"), corpus, folder / "two", "--model", folder / "one") == 0
    return folder / "two"


@pytest.fixture(scope="module")
def learned(model):
    return Predictor.load(model, 1)


@pytest.fixture(scope="module")
def kb(model):
    dist_kbp.build(write_texts(model.parent / "news.jsonl", NEWS), model.parent / "kb", model=model)
    return model.parent / "kb"


@pytest.fixture(scope="module")
def judge():
    return Judge(TEACHER)


def test_a_slot_finds_new_wordings_and_fillers_and_is_silent_on_denials_relatives_and_other_relations(learned):
    assert facts(learned, NEWS, "per:diseases") == {("Ann Lee", "bronchitis"), ("Bob Stone", "lung cancer")}


def test_a_slot_between_organisations_keeps_its_direction_and_links_entities(kb):
    [fact] = dist_kbp.KnowledgeBase(kb).facts("Basin Glass Inc.", "org:customers")
    assert fact.filler == "Hale Homes Ltd." and fact.filler_id
    assert not dist_kbp.KnowledgeBase(kb).query("Hale Homes Ltd.", "org:customers")


def test_the_old_slots_statements_do_not_change(learned, predictor):
    texts = NEWS + [json.loads(line)["text"] for line in Path(DEMO).read_text(encoding="utf-8").splitlines()]
    old = [row for row in statements(learned, texts) if row["slot"] in predictor.config.slots]
    assert old and old == statements(predictor, texts)


def test_queries_and_exports_have_the_slot(kb, capsys):
    assert main(["query", str(kb), "Ann Lee", "per:diseases", "--json"]) == 0
    assert [answer["filler"] for answer in json.loads(capsys.readouterr().out)] == ["bronchitis"]
    assert main(["query", str(kb), "Lung Cancer", "per:diseases", "--inverse"]) == 0
    assert "Bob Stone" in capsys.readouterr().out
    assert main(["export", str(kb), "--table", "evidence", "--format", "csv"]) == 0
    rows = [row for row in csv.DictReader(io.StringIO(capsys.readouterr().out)) if row["slot"] == "per:diseases"]
    spans = {NEWS[int(row["doc_id"])][int(row["filler_start"]) : int(row["filler_end"])] for row in rows}
    assert spans == {"bronchitis", "lung cancer"}


@needs_server
def test_a_published_index_has_the_slot(kb):
    with fresh_name() as name:
        dist_kbp.publish(kb, SERVER, name)
        published = dist_kbp.KnowledgeBase(f"{SERVER}/{name}")
        assert [answer.filler for answer in published.query("Bob Stone", "per:diseases")] == ["lung cancer"]


def test_the_torch_runtime_finds_the_same(model, learned):
    config = ModelConfig.load(model)
    predictor = Predictor(config, load_tokenizer(model), TorchRuntime.load(model, config, "cpu", 1))
    predictor.watchers.append(Heads.load(model, config))
    ours, theirs = (
        {(row["slot"], row["doc_id"], row["filler"]): row["confidence"] for row in statements(own, NEWS)}
        for own in (learned, predictor)
    )
    sure = {key: confidence for key, confidence in ours.items() if confidence >= 0.5}
    assert {slot for slot, _, _ in sure} >= {"per:diseases", "org:customers"}
    assert {key: theirs[key] for key in sure} == pytest.approx(sure, abs=0.1)


def test_a_closed_list_is_the_only_source_of_fillers_and_replaces_the_slot_of_its_name(model, tmp_path, caplog):
    (tmp_path / "known.csv").write_text("subject,filler\nZed Quill,gout\n")
    slot = write(tmp_path, DISEASES, fillers=["Mumps", "scarlet fever"], pairs="known.csv", single_valued=True)
    assert learn(slot, write_texts(tmp_path / "corpus.jsonl", ["Hi."]), tmp_path / "out", "--model", model) == 0
    assert "pairs match nothing" in caplog.text and "Only 0 statements" in caplog.text
    predictor = Predictor.load(tmp_path / "out", 1)
    texts = [f"Ann Lee was diagnosed with {illness}." for illness in ("mumps", "scarlet fever", "bronchitis")]
    assert facts(predictor, texts, "per:diseases") == {("Ann Lee", "mumps"), ("Ann Lee", "scarlet fever")}
    assert predictor.config.slots["per:diseases"].single_valued and facts(predictor, NEWS, "org:customers")


def test_a_model_without_its_learned_weights_is_damaged(model, tmp_path):
    for name in ("config.json", "learned.json"):
        shutil.copy(model / name, tmp_path)
    with pytest.raises(ModelError, match="damaged"):
        Heads.load(tmp_path, ModelConfig.load(tmp_path))


def test_a_saved_config_leaves_out_the_learned_slots_which_fit_only_the_old_weights(model, tmp_path):
    ModelConfig.load(model).save(tmp_path)
    assert ModelConfig.load(tmp_path) == ModelConfig.load(DEFAULT_MODEL)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["Ann Lee", "had", "asthma", "of", '"', "-", ". ", " ", " ", "İ", "7", "\n"]), max_size=25)
)
def test_fillers_of_any_text_lie_in_their_sentence(learned, words):
    text = "Bob Stone had " + "".join(words)
    for row in statements(learned, [text, "She"]):
        assert row["sentence_start"] <= row["filler_start"] < row["filler_end"] <= len(text)


def test_phrases_are_whole_names_quotations_and_runs_of_nouns(predictor, learned):
    text = 'Ann Lee won the 1998 Harlow Prize for Fiction and a Grammy for "It Is What It Is," despite lung cancer.'
    reader, readings = Predictor(predictor.config, load_tokenizer(DEFAULT_MODEL), predictor.runtime), []
    reader.watchers.append(readings.append)
    reader([Passage(text, split_sentences(text))])
    spans = Phrases(readings[0], learned.watchers[0]._heads[0].classes).spans
    found = {text[readings[0].characters[first, 0] : readings[0].characters[last, 1]] for first, last in spans}
    assert found >= {"Harlow Prize for Fiction", "Grammy", "It Is What It Is", "lung cancer"}
    assert not found & {"Harlow", "Fiction and a Grammy", "despite lung cancer"}


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=254), st.data())
def test_the_maximum_over_a_range_is_the_plain_one(scores, data):
    low, high = sorted(data.draw(st.tuples(*[st.integers(0, len(scores))] * 2)))
    most = Marks(np.array(scores, np.float32)[:, None]).within(np.array([[[low, high]]]))
    assert most.item() == max(scores[low:high], default=0)


@pytest.mark.parametrize(
    ("subject", "description", "claim"),
    [
        ("PERSON", "an illness that the person has or had", "{F} is an illness that {S} has or had."),
        ("PERSON", "The person's military rank, such as colonel.", "{F} is {S}'s military rank."),
        ("PERSON", "a U.S. state that the person governed", "{F} is a U.S. state that {S} governed."),
        ("PERSON", "a prize such as a cup that the person won", "{F} is a prize such as a cup that {S} won."),
        ("PERSON", "blood type", "{F} is the blood type of {S}."),
        ("PERSON", "a language they speak (not merely study)", "{F} is a language {S} speak."),
        ("PERSON", "the team that the cyclist rides for", "{F} is the team that {S} rides for."),
        ("PERSON", "The person has won the award", "{S} has won {F}."),
        ("PERSON", "a person who taught the person", "{F} is a person who taught {S}."),
        ("ORGANIZATION", "the company that bought the company", "{F} is the company that bought {S}."),
    ],
)
def test_a_description_becomes_a_claim(subject, description, claim):
    assert described(description, replace(read_definition(Path("diseases")), subject=subject)).claim == claim


@pytest.mark.parametrize("name", ["per:diseases", "per:awards_won", "per:charity_supported", "org:products"])
def test_the_surprise_slots_are_shipped_and_agree_with_their_descriptions(name, predictor, judge):
    definition, wording, _ = checked(read_definition(Path(name)), predictor, judge)
    assert definition.name == name and wording == described(definition.description, definition)
    assert definition.filler_types == (("ORGANIZATION",) if "charity" in name else ("PHRASE",))
    subjects = [example.words[0] for example in definition.examples]
    assert subjects[1] == ("Hikari Optical" if name == "org:products" else "Tam Ruiz")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"examples": DISEASES["examples"][:2] * 3}, "too few examples: 2"),
        ({"examples": ["[Ona Brel] has asthma."]}, "two parts in"),
        ({"examples": "[Ona Brel] has [asthma]."}, "must be a list"),
        ({"counter_examples": [DISEASES["examples"][1].upper()]}, "contradictory"),
        ({"name": "org:diseases"}, "is per: and then"),
        ({"name": "per:spouse"}, "already has the slot"),
        ({"name": "per:lives_in"}, "already has the slot"),
        ({"subject": "CITY"}, "subject must be one of"),
        ({"filler": "DISEASE"}, "filler must be one of"),
        ({"description": None}, "has no description"),
        ({"counterexamples": []}, "Did you mean counter_examples"),
        ({"single_valued": "perhaps"}, "true or false"),
        ({"pairs": "missing.csv"}, "does not exist"),
        ({"pairs": "slot.yaml"}, "cannot read pairs"),
    ],
)
def test_a_faulty_definition_gets_a_message_and_no_model(changes, message, tmp_path, capsys):
    assert learn(write(tmp_path, DISEASES, **changes), DEMO, tmp_path / "out") == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"examples": [*DISEASES["examples"], "[Ann Lee] has never had [asthma]."]}, "denies what the others state"),
        ({"examples": SUPPLIERS["examples"]}, "only 0 of the 5"),
        ({"filler": "date"}, "finds none"),
        ({"single_valued": True, "examples": [*DISEASES["examples"], "[Ona Brel] has [gout]."]}, "two fillers"),
        (
            {"examples": ["[Al Ray] was born in [1950].", "[Bo Lee] sued [Acme].", "[Cy Fox] flew to [Rome]."]},
            "neither the description",
        ),
    ],
)
def test_contradictory_examples_are_refused(changes, message, tmp_path, predictor, judge):
    with pytest.raises(InputError, match=message):
        checked(read_definition(write(tmp_path, DISEASES, **changes)), predictor, judge)


@pytest.mark.parametrize(
    ("example", "is_refused"),
    [
        ("[Ann Lee] was never diagnosed with [asthma].", True),
        ("[Ann Lee] isn't being treated for [asthma].", True),
        ("[Ann Lee], who did not attend, has [asthma].", False),
        ("[Ann Lee] has not only gout but [asthma].", False),
    ],
)
def test_a_denial_is_refused_even_by_a_teacher_that_accepts_it(example, is_refused, tmp_path, predictor):
    definition = read_definition(write(tmp_path, DISEASES, examples=[*DISEASES["examples"], example]))
    with pytest.raises(InputError, match="denies") if is_refused else nullcontext():
        assert len(checked(definition, predictor, lambda pairs: np.full(len(pairs), 5.0))[0].examples) > 5


def test_a_learned_slot_is_answered_in_a_tac_2010_run(kb, tmp_path):
    query = '<query id="SF1"><name>Bob Stone</name><docid>1</docid><enttype>PER</enttype></query>'
    (tmp_path / "q.xml").write_text(f"<kbpslotfill>{query}</kbpslotfill>")
    dist_kbp.expand(kb, tmp_path / "q.xml", tmp_path / "run")
    lines = (tmp_path / "run" / "responses.tsv").read_text().splitlines()
    assert [line.endswith("lung cancer") for line in lines if "per:diseases" in line] == [True]


def test_a_filler_is_of_no_well_tagged_type_that_the_examples_lack(tmp_path, predictor, judge):
    ranks = [f"[Ona Brel] was a [{rank}] in the army." for rank in ("colonel", "captain", "major general")]
    slots = DISEASES, DISEASES | {"description": "a rank that the person held", "examples": ranks}
    barred = [checked(read_definition(write(tmp_path, slot)), predictor, judge)[0].other_types for slot in slots]
    assert "TITLE" in barred[0] and "TITLE" not in barred[1] and "DATE" in barred[1]


def test_an_example_of_unclear_direction_is_left_out_unless_the_subject_always_comes_first(tmp_path, predictor, judge):
    unclear, turned = "[Ardin Group] met [Tessaly Corp].", "[Hale Homes Ltd.] is supplied by [Basin Glass Inc.]."

    def kept(*more):
        slot = write(tmp_path, SUPPLIERS, examples=[*SUPPLIERS["examples"], *more])
        return {example.words[0] for example in checked(read_definition(slot), predictor, judge)[0].examples}

    assert "Ardin Group" in kept(unclear)
    assert kept(unclear, turned) & {"Ardin Group", "Tessaly Corp", "Basin Glass Inc."} == {"Basin Glass Inc."}


def test_a_folder_in_use_and_an_empty_corpus_are_refused(tmp_path, capsys):
    empty = write_texts(tmp_path / "empty.jsonl", [])
    assert learn("per:diseases", DEMO, tmp_path) == 1 and "already holds" in capsys.readouterr().err
    assert learn("per:diseases", empty, tmp_path / "out") == 1 and "corpus is empty" in capsys.readouterr().err


def test_a_teacher_for_another_task_is_refused():
    with pytest.raises(ModelError, match="not trained for the task of --finder"):
        Finder(TEACHER)


def test_a_large_corpus_is_sampled_all_through_and_a_small_one_read_whole(tmp_path, monkeypatch):
    path = write_texts(tmp_path / "corpus.jsonl", [f"This is sentence number {n}." for n in range(5000)])
    assert len(sample.sample_sentences([str(path)], Fields(), Random(0))) == 5000
    monkeypatch.setattr(sample, "SAMPLE_CHARACTERS", 20_000)
    monkeypatch.setattr(sample, "_STRETCH", 1000)
    numbers = [int(own.split()[-1][:-1]) for own in sample.sample_sentences([str(path)], Fields(), Random(0))]
    assert 500 < len(numbers) < 800 and {number // 1000 for number in numbers} == set(range(5))
