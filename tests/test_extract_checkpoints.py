"""`extract --model` with pair classifiers."""

import json
from functools import partial

import numpy as np
import pytest

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.reader import Reader, read_plainly
from dist_kbp.extract.with_pairs import PairReader
from dist_kbp.models.calibration import Calibration
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.pipeline.model_files import fingerprints, read_model, write_model
from dist_kbp.schema.slots import default_slots
from tests.corpora import findings, write_jsonl
from tests.tiny_stanza import TEXT


def stated(reader, text):
    rows = Extractor(reader).rows([Document(id="empty", text="..."), Document(id="a", text=text)])["statements"]
    return {(row["subject"], row["slot"], row["filler"]): round(row["confidence"], 1) for row in rows}


class Table:
    """A classifier whose probabilities are given, for each pair of first words."""

    def __init__(self, scores, exclusive):
        labels, records = sorted({label for own in scores.values() for label in own}), default_slots().records()
        self.config = PairConfig(
            architecture="lr", labels=labels, exclusive=exclusive, typed=True, slot_records=records
        )
        self.scores = scores

    def predict(self, instances):
        pairs = [(own.sentence.words[own.subject[0]], own.sentence.words[own.filler[0]]) for own in instances]
        rows = [[self.scores.get(pair, {}).get(label, 0) for label in self.config.labels] for pair in pairs]
        return np.array(rows, np.float32).reshape(len(pairs), len(self.config.labels))


BORN = {("She", "Reno"): {"per:city_of_birth": 0.5, "per:country_of_birth": 0.3, "unheard_of": 0.1}}


@pytest.mark.parametrize(
    "scores, exclusive, expected",
    [
        (BORN, True, {("Ona Brel", "per:city_of_birth", "Reno"): 0.8}),
        (BORN, False, {("Ona Brel", "per:city_of_birth", "Reno"): 0.5}),
        ({("Ona", "Tam"): {"per:spouse": 0.8}}, True, {("Ona Brel", "per:spouse", "Tam Ruiz"): 0.8}),
        ({("Ona", "Tam"): {"per:parents(e2,e1)": 0.7}}, True, {("Ona Brel", "per:children", "Tam Ruiz"): 0.7}),
        ({("Tam", "Ona"): {"per:parents(e1,e2)": 0.7}}, True, {}),
        ({("Ona", "Tam"): {"per:title": 0.9}, ("Ona", "Reno"): {"per:cities_of_residence": 0.9}}, True, {}),
    ],
)
def test_labels_become_statements_about_the_default_models_referents(predictor, scores, exclusive, expected):
    pairs = PairReader(Table(scores, exclusive), partial(read_plainly, predictor), None)
    reader = Reader(read=pairs, slots=pairs.slots, calibration=Calibration(), device="cpu")
    assert stated(reader, "Ona Brel met her friend Tam Ruiz. She likes Reno.") == expected


def test_lists_can_supply_the_default_models_mentions():
    found = stated(Choices.checked(annotator="lists").load(threads=1), "Mary Brel was born in Chicago.")
    assert list(found) == [("Mary Brel", "per:city_of_birth", "Chicago")]


def trained(folder, architecture, *options, labels=("per:city_of_birth", "per:spouse")):
    """A checkpoint that has learned two of the facts of TEXT by heart."""
    born, married = "Ada Lovelace was born in London .".split(), "She married Tam Ruiz , a pilot .".split()
    pairs = [
        (born, 0, 1, 5, 5, "CITY", labels[0]),
        (married, 0, 0, 2, 3, "PERSON", labels[1]),
        (married, 2, 3, 0, 0, "PERSON", labels[1]),
        (married, 0, 0, 6, 6, "TITLE", "no_relation"),
    ]
    keys = "token subj_start subj_end obj_start obj_end obj_type relation".split()
    records = [dict(zip(keys, pair, strict=True), id=n, subj_type="PERSON") for n, pair in enumerate(pairs * 16)]
    (file := folder.with_suffix(".json")).write_text(json.dumps(records))
    assert not main(["train", f"--architecture={architecture}", f"--train={file}", f"--out={folder}", *options])
    return folder


def extracted(tmp_path, **options):
    dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", [{"id": "a", "text": TEXT}]), tmp_path / "kb", **options)
    return {(row["subject"], row["slot"], row["filler"]) for row in findings(tmp_path / "kb")["facts"]}


QUICK = "--epochs=12", "--patience=12", "--batch-size=16"
LEARNED = {("Ada Lovelace", "per:city_of_birth", "London"), ("Ada Lovelace", "per:spouse", "Tam Ruiz")}


@pytest.fixture(scope="module")
def parsing(tmp_path_factory, stanza_dir):
    return trained(tmp_path_factory.mktemp("models") / "sdp", "sdp-lstm", f"--stanza-dir={stanza_dir}", *QUICK)


@pytest.mark.parametrize("annotator", ["builtin", "stanza"])
def test_stanzas_parses_feed_a_model_that_needs_them(parsing, stanza_dir, annotator, tmp_path):
    assert extracted(tmp_path, model=parsing, stanza_dir=stanza_dir, annotator=annotator) >= LEARNED


def test_a_model_that_needs_parses_is_refused_without_stanza(parsing, tmp_path):
    with pytest.raises(dist_kbp.KbpError, match="needs Stanza's parses.*stanza.download"):
        extracted(tmp_path, model=parsing)
    assert not (tmp_path / "kb").exists()


def test_a_model_that_learned_from_tags_runs_without_them_and_says_so(stanza_dir, tmp_path, caplog):
    model = trained(tmp_path / "patterns", "patterns", f"--stanza-dir={stanza_dir}")
    assert extracted(tmp_path, model=model) >= LEARNED
    assert "learned from tags, and there is no Stanza model" in caplog.text


def test_an_ensemble_travels_and_is_fingerprinted_with_its_members(parsing, stanza_dir, tmp_path):
    assert not main(["ensemble", str(parsing), "default", "--patterns", f"--out={tmp_path / 'both'}"])
    write_model(read_model(tmp_path / "both"), copy := tmp_path / "copy")
    assert extracted(tmp_path, model=copy, stanza_dir=stanza_dir) >= LEARNED
    before = fingerprints(Choices(model=copy))
    (copy / "member-1" / "weights.safetensors").write_bytes(b"other")
    assert fingerprints(Choices(model=copy)) != before


def test_a_model_whose_labels_are_not_slots_is_refused(tmp_path):
    model = trained(tmp_path / "other", "patterns", labels=("Entity-Origin(e1,e2)", "likes"))
    with pytest.raises(dist_kbp.KbpError, match=r"such as Entity-Origin\(e1,e2\), likes, are not slots"):
        extracted(tmp_path, model=model)
    assert not (tmp_path / "kb").exists()
