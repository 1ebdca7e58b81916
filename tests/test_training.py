import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

import dist_kbp
from dist_kbp import InputError
from dist_kbp.cli import main
from dist_kbp.evaluation.examples import read_examples
from dist_kbp.evaluation.records import read_records
from dist_kbp.models.config import DEFAULT_MODEL, TOKENIZER_FILE
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.augment import Augmenter
from dist_kbp.training.completion import complete
from dist_kbp.training.pretrained import from_pretrained
from dist_kbp.training.trainer import Recipe, Trainer
from tests.corpora import DEMO, NEWS, write_jsonl

SLOTS = default_slots()
PEOPLE = ["Ona Brel", "Tam Ruiz", "Kit Amsel", "Sela Munt"]

torch.set_num_threads(1)  # On models this small, threads only wait for each other.


def passage(marked, *relations, **fields):
    """A record from text with mentions written as [words|TYPE|entity]."""
    text, mentions = "", []
    for plain, words, kind, entity in re.findall(r"([^[]*)(?:\[(.*?)\|(\w*)\|?(\w*)\])?", marked):
        text += plain + words
        if words:
            mentions.append({"start": len(text) - len(words), "end": len(text), "type": kind, "entity": entity or None})
    labelled = [{"subject": subject, "label": label, "object": filler} for subject, label, filler in relations]
    return {"text": text, "mentions": mentions, "relations": labelled} | fields


RECORDS = [
    record
    for name in PEOPLE
    for record in (
        passage(f"[{name}|PERSON|a] waved. [She|PERSON|a] was born in [Riga|CITY].", (1, "per:city_of_birth", 2)),
        passage(f"[{name}|PERSON|a] flew to [Riga|CITY]."),
        passage(f"[{name}|PERSON|a] is a [pilot|TITLE].", (0, "per:title", 1)),
    )
]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return str(write_jsonl(tmp_path_factory.mktemp("labels") / "train.jsonl", RECORDS * 4))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A one-layer BERT with random weights, in the hub's layout."""
    folder, width = tmp_path_factory.mktemp("encoder"), 32
    sizes = {"vocab_size": 30522, "hidden_size": width, "intermediate_size": width, "num_attention_heads": 2}
    (folder / "config.json").write_text(
        json.dumps(sizes | {"model_type": "bert", "num_hidden_layers": 1, "layer_norm_eps": 1e-6})
    )
    shutil.copy(DEFAULT_MODEL / TOKENIZER_FILE, folder)
    torch.manual_seed(0)
    rows = {"word": 30522, "position": 512, "token_type": 2}
    tensors = {f"embeddings.{name}_embeddings.weight": torch.randn(count, width) / 9 for name, count in rows.items()}
    dense = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    for name in (*dense, "intermediate.dense", "output.dense"):
        tensors |= torch.nn.Linear(width, width).state_dict(prefix=f"encoder.layer.0.{name}.")
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        tensors |= torch.nn.LayerNorm(width).state_dict(prefix=f"{name}.LayerNorm.")
    save_file(tensors, folder / "model.safetensors")
    return str(folder)


def test_a_trained_model_learns_its_passages_and_runs_in_extract(tmp_path, labelled, encoder, capsys):
    model = str(tmp_path / "model")
    options = ["--encoder", encoder, "--epochs", "80", "--learning-rate", "0.01", "--out", model]
    assert main(["train", "--architecture", "default", "--train", labelled, *options]) == 0
    capsys.readouterr()
    assert main(["evaluate", model, labelled, "--json"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"precision": 1, "recall": 1, "f1": 1}.items()
    dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", RECORDS[:1]), tmp_path / "kb", model=model)
    assert [answer.filler for answer in dist_kbp.KnowledgeBase(tmp_path / "kb").query("Ona Brel")] == ["Riga"]
    assert main(["train", "--train", labelled, *options]) == 1
    assert "already holds a model" in capsys.readouterr().err


def test_a_stopped_run_goes_on_to_the_same_weights(tmp_path, labelled, encoder):
    def fit(checkpoint, once=lambda part, parts: ()):
        torch.manual_seed(0)
        config, tokenizer, network = from_pretrained(encoder, SLOTS)
        trainer = Trainer(config, tokenizer, network, Recipe(epochs=4, batch_pieces=128))
        trainer.fit(read_examples(labelled, SLOTS), [], tmp_path / checkpoint, once)
        return network.state_dict()

    with pytest.raises(ZeroDivisionError):
        fit("stopped", lambda part, parts: 1 / 0 if part == 2 else ())
    torch.testing.assert_close(fit("stopped"), fit("unbroken"), rtol=0, atol=0)


def test_a_model_completes_what_was_not_judged_and_leaves_what_was(tmp_path, predictor):
    text = "[Ona Brel|], a sculptor, was born in Riga and married [Tam Ruiz|]."
    judged = [{"start": 0, "end": 60, "labels": ["PLACE_OF_BIRTH", "CHILD_OF"]}]
    file = write_jsonl(tmp_path / "a.jsonl", [passage(text, (0, "CHILD_OF", 1), judged=judged)])
    [example] = complete(predictor, read_examples(str(file), SLOTS))
    outputs = {relation.output for relation in example.relations if relation.probability > 0.5}
    assert outputs == {"per:title", "per:spouse", "per:parents", "per:children"}


def test_a_teachers_labels_are_training_data_and_leave_out_excluded_documents(tmp_path):
    (tmp_path / "ids").write_text("news-1\n")
    out = str(tmp_path / "taught.jsonl.gz")
    assert main(["label", str(DEMO), "--model", "default", "--exclude", str(tmp_path / "ids"), "--out", out]) == 0
    examples = read_examples(out, SLOTS)
    assert {example.text for example in examples} == {story["text"] for story in NEWS[1:]}
    assert all(example.relations for example in examples)


def test_calibration_follows_the_labels_and_needs_enough_of_them(tmp_path, capsys):
    def confidence(model):
        dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", RECORDS[2:3]), tmp_path / "kb", model=model, threshold=0.1)
        return dist_kbp.KnowledgeBase(tmp_path / "kb").query("Ona Brel")[0].confidence

    model = str(shutil.copytree(DEFAULT_MODEL, tmp_path / "model"))
    half_right = [RECORDS[2], RECORDS[2] | {"relations": []}]
    assert main(["calibrate", model, str(write_jsonl(tmp_path / "few.jsonl", half_right))]) == 1
    assert "Give enough" in capsys.readouterr().err
    assert main(["calibrate", model, str(write_jsonl(tmp_path / "many.jsonl", half_right * 100))]) == 0
    assert confidence(model) == pytest.approx(0.5, abs=0.02) and confidence(None) > 0.8


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("data/**/*.jsonl.*")), ids=lambda path: path.name
)
def test_the_projects_own_training_files_can_be_read(path):
    records = [record for _, record in read_records(str(path))]
    longest = max(record.get("end", 0) for record in records)
    texts = dict.fromkeys((record.get("doc") for record in records), "x" * longest)
    assert len(read_examples(str(path), SLOTS, texts)) == len(records) > 0


def test_a_passage_given_as_offsets_takes_its_text_from_the_corpus(tmp_path):
    record = {k: v for k, v in RECORDS[2].items() if k != "text"} | {"doc": "a", "start": 4, "end": 25}
    file = str(write_jsonl(tmp_path / "a.jsonl", [record]))
    assert read_examples(file, SLOTS, {"a": "Hi. Ona Brel\n is a pilot. Bye."})[0].text == RECORDS[2]["text"]
    with pytest.raises(InputError, match="--corpus"):
        read_examples(file, SLOTS)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "x"}, "'mentions' is missing"),
        (passage("[Ona|HUMAN]"), "not a mention type"),
        (passage("[Ona|PERSON]", (0, "per:spouse", 3)), "past the list"),
        (passage("[Ona|PERSON] [Tam|PERSON]", (0, "per:spuose", 1)), "Did you mean per:spouse"),
        (passage("[Ona|PERSON]") | {"text": "O"}, "not inside the text"),
    ],
)
def test_a_malformed_training_file_is_refused_with_its_line_and_the_reason(tmp_path, record, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_examples(str(write_jsonl(tmp_path / "a.jsonl", [RECORDS[0], record])), SLOTS)


@given(st.integers())
def test_a_varied_passage_keeps_its_labels_on_whole_words(labelled, seed):
    examples = read_examples(labelled, SLOTS)
    varied = Augmenter(examples)(examples[0], Random(seed))
    name, pronoun, city = (varied.text[m.start : m.end].lower() for m in varied.mentions)
    assert [varied.text[a:b].lower() for a, b in varied.sentences] == [f"{name} waved.", "she was born in riga."]
    assert (len(name.split()), pronoun, city) == (2, "she", "riga")


def test_a_listed_pair_overrules_the_model_and_leaves_it_the_others(tmp_path, predictor):
    text = "[Ona Brel|PERSON], a sculptor, was born in [Riga|MISC] and married [Tam Ruiz|PERSON]."
    record = passage(text, (0, "no_relation", 2), (0, "per:city_of_death", 1), judged="listed")
    [example] = complete(predictor, read_examples(str(write_jsonl(tmp_path / "a.jsonl", [record])), SLOTS))
    outputs = {relation.output for relation in example.relations if relation.probability > 0.5}
    assert outputs >= {"per:title", "per:died_in"} and "per:spouse" not in outputs


def test_patience_stops_a_run_and_keeps_its_best_epoch(tmp_path, labelled, encoder, monkeypatch):
    config, tokenizer, network = from_pretrained(encoder, SLOTS)
    scores, seen = iter([0.2, 0.6, 0.5, 0.6]), []
    watched = network.relations.classify.weight
    monkeypatch.setattr(
        "dist_kbp.training.trainer.score", lambda *_: seen.append(watched.detach().clone()) or {"f1": next(scores)}
    )
    examples = read_examples(labelled, SLOTS)[:3]
    Trainer(config, tokenizer, network, Recipe(epochs=9, patience=2)).fit(examples, examples, tmp_path / "a")
    assert [torch.equal(watched, own) for own in seen] == [False, True, False, False]
