import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import dist_kbp
from dist_kbp import InputError, ModelError
from dist_kbp.annotate.words import given_sentence
from dist_kbp.cli import main
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.ensemble import Ensemble
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.network import collate
from dist_kbp.models.pairs.registry import load_classifier, load_config
from dist_kbp.models.pairs.words import MARK, PIECES, word_pieces
from dist_kbp.training.pairs.job import Data, Run
from dist_kbp.training.pairs.lesson import Options
from dist_kbp.training.pairs.networks import new_word_network
from dist_kbp.training.pairs.patterns import unweighed_patterns
from dist_kbp.training.pairs.trainer import PairTrainer
from dist_kbp.training.pairs.vectors import word_vectors
from tests.corpora import write_jsonl
from tests.labelled import NAMES, TACRED, write_json
from tests.test_training import encoder, passage  # noqa: F401

SMALL = {"hidden_size": 16, "dropout": 0.1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pairs")


@pytest.fixture(scope="module")
def tacred(folder):
    return write_json(folder / "train.json", TACRED)


@pytest.fixture(scope="module")
def glove(folder):
    words, random = sorted({word for record in TACRED for word in record["token"]}), np.random.default_rng(0)
    (folder / "glove.txt").write_text("".join(f"{w} {' '.join(map(str, random.normal(0, 2, 32)))}\n" for w in words))
    return str(folder / "glove.txt")


@pytest.fixture(scope="module")
def run(tacred, glove):
    options = Options(vectors=glove, epochs=4, learning_rate=0.02, settings=SMALL)
    return Run("pa-lstm", Data.read([tacred], None, ["pa-lstm"]), options, Path())


def train(architecture, file, out, *options):
    assert main(["train", "--architecture", architecture, "--train", file, "--out", str(out), *options]) == 0


def evaluated(model, file, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(model), file, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def quickly(architecture, glove):
    size = "filters=32" if "cnn" in architecture else "hidden_size=24"
    settings = [f"--set={own}" for own in (size, "dropout=0", "tag_size=2")]
    return ["--vectors", glove, *settings, "--learning-rate", "0.01", "--epochs", "15"]


@pytest.mark.parametrize("name", ["patterns", "lr", "cnn", "cnn-pe", "sdp-lstm", "lstm", "pa-lstm", "transformer"])
def test_every_architecture_learns_a_tiny_file_and_works_from_a_copy(name, tmp_path, tacred, glove, encoder, capsys):  # noqa: F811
    own = {"patterns": [], "lr": [], "transformer": ["--encoder", encoder, "--learning-rate", "0.01", "--epochs", "25"]}
    train(name, tacred, tmp_path / "a", "--dev", tacred, *own.get(name, quickly(name, glove)))
    assert {file.suffix for file in (tmp_path / "a").iterdir()} <= {".json", ".safetensors"}
    assert evaluated(shutil.move(tmp_path / "a", tmp_path / "b"), tacred, capsys)["f1"] == 1


def test_pa_lstm_is_the_papers_equations(run):
    settings = SMALL | {"farthest": 3, "attention_size": 8}
    network = new_word_network(replace(run, options=replace(run.options, settings=settings)).lesson(Path())).eval()
    for parameter in (network.w_h.weight, network.w_q.weight, network.w_p.weight, network.v.weight):
        torch.nn.init.normal_(parameter, std=0.5)
    marks, tags = network.vocabulary["marks"], network.tags

    def slowly(instance):
        sentence, states = instance.sentence, []
        roles = (("SUBJ", instance.subject_type, instance.subject), ("OBJ", instance.filler_type, instance.filler))
        for at, word in enumerate(sentence.words):
            masks = [f"{role}-{kind}" for role, kind, (start, end) in roles if start <= at < end]
            row = network.tokenizer.token_to_id(word) + 1
            vector = network.marks.weight[marks.index(masks[0])] if masks else network.vectors[row].float()
            rows = {name: network.vocabulary[name].index(getattr(sentence, name)[at]) + 1 for name in ("pos", "ner")}
            states.append(torch.cat([vector, *(tags[name].weight[row] for name, row in rows.items())]))
        for layer in network.layers:
            h = c = torch.zeros(16)
            for at, x in enumerate(states):
                gates = layer.weight_ih_l0 @ x + layer.bias_ih_l0 + layer.weight_hh_l0 @ h + layer.bias_hh_l0
                i, f, g, o = gates.chunk(4)
                c = f.sigmoid() * c + i.sigmoid() * g.tanh()
                states[at] = h = o.sigmoid() * c.tanh()
        u, (w_s, w_o) = [], network.w_p.weight.chunk(2, 1)
        for at, h in enumerate(states):
            distances = [at - a if at < a else at - b + 1 if at >= b else 0 for _, _, (a, b) in roles]
            p_s, p_o = (network.positions.weight[max(-3, min(3, distance)) + 3] for distance in distances)
            u.append(network.v.weight[0] @ (network.w_h(h) + network.w_q(states[-1]) + w_s @ p_s + w_o @ p_o).tanh())
        return network.classify(sum(a * h for a, h in zip(torch.stack(u).softmax(0), states, strict=True)))

    instances = [pair.instance for pair in run.data.train[:6]]
    batched = network(collate(network.encode(instances), torch.device("cpu")))
    torch.testing.assert_close(batched, torch.stack(list(map(slowly, instances))))


def test_only_a_mention_with_a_type_is_masked(run):
    network, instance = new_word_network(run.lesson(Path())), run.data.train[0].instance
    masked, unmasked = network.encode([instance, instance.untyped()])
    names = [[network.vocabulary["marks"][row] for row in own[[0, 1, 2, 5], MARK]] for own in (masked, unmasked)]
    assert names == [["SUBJ-PERSON", "SUBJ-PERSON", "", "OBJ-CITY"], ["SUBJ", "SUBJ", "", "OBJ"]]
    assert not masked[[0, 1, 5], PIECES].any() and unmasked[:, PIECES].any(1).all()


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_stopped_run_goes_on_to_the_same_weights_and_another_seed_gives_others(run, recipe, tmp_path, monkeypatch):
    def weights(name, seed=0):
        replace(run, options=replace(run.options, recipe=recipe, seed=seed), out=tmp_path / name)()
        return (tmp_path / name / "weights.safetensors").read_bytes()

    step, steps = PairTrainer.step, []
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("dist_kbp.training.pairs.trainer._SAVE_SECONDS", 0)
        patch.setattr(
            PairTrainer, "step", lambda own, rows, n, each: step(own, rows, n, each) if n < 2.5 * each else 1 / 0
        )
        weights("stopped")
    with pytest.raises(InputError, match="another run"):
        weights("stopped", seed=1)
    monkeypatch.setattr(PairTrainer, "step", lambda *given: steps.append(given[2]) or step(*given))
    assert weights("stopped") == weights("unbroken") != weights("other", seed=1) and steps[0] > 0


def test_training_stops_when_the_dev_pairs_no_longer_gain(run, tmp_path):
    replace(run, options=replace(run.options, epochs=50, patience=3), out=tmp_path)()
    scores = load_config(tmp_path).training["dev_f1_by_epoch"]
    assert len(scores) == scores.index(max(scores)) + 4 < 50


def test_a_pair_may_have_two_labels_and_a_model_runs_in_extract_without_tags(tmp_path, capsys, caplog):
    both = (0, "per:city_of_birth", 1), (0, "per:city_of_death", 1)
    records = [passage(f"[{name}|PERSON] was born and died in [Riga|CITY].", *both) for name in NAMES]
    records += [passage(f"[{name}|PERSON] flew to [Riga|CITY].") for name in NAMES]
    train("lr", file := str(write_jsonl(tmp_path / "a.jsonl", records)), model := tmp_path / "model")
    assert "going on without them" in caplog.text and evaluated(model, file, capsys)["f1"] == 1
    dist_kbp.build(write_jsonl(tmp_path / "b.jsonl", records[:1]), tmp_path / "kb", model=model)
    answers = dist_kbp.KnowledgeBase(tmp_path / "kb").query("Ona Brel")
    assert {answer.path[0].slot for answer in answers} == {"per:city_of_birth", "per:city_of_death"}
    assert main(["train", "--architecture", "sdp-lstm", "--train", file, "--out", str(tmp_path / "b")]) == 1
    assert "stanza.download" in capsys.readouterr().err


def test_stanza_supplies_the_parses_that_a_file_lacks(tmp_path, stanza_dir):
    record = passage("[Ada Lovelace|PERSON] was born in [London|CITY].", (0, "per:city_of_birth", 1))
    [pair] = Data.read([str(write_jsonl(tmp_path / "a.jsonl", [record]))], None, ["sdp-lstm"], stanza_dir).train
    assert pair.instance.sentence.heads == [4, 1, 4, 0, 6, 4, 4]


def test_the_default_architecture_learns_labels_that_are_not_slots(tmp_path, encoder, capsys):  # noqa: F811
    frames = {
        "[Rain|] makes [mud|].": "Cause(e1,e2)",
        "[Mud|] comes of [rain|].": "Cause(e2,e1)",
        "[A|], [b|]": "Other",
    }
    records = [passage(text, (0, label, 1), judged="listed") for text, label in frames.items()]
    file = str(write_jsonl(tmp_path / "a.jsonl", records * 4))
    train("default", file, tmp_path / "a", "--encoder", encoder, "--epochs", "8", "--learning-rate", "0.003")
    assert evaluated(tmp_path / "a", file, capsys)["macro_f1"] == 1


def test_seeds_train_on_ray_into_an_ensemble(tmp_path, tacred, capsys):
    train("lr", tacred, tmp_path / "a", "--seeds", "2", "--seed", "5")
    assert [load_config(tmp_path / "a" / f"member-{n}").training["seed"] for n in (1, 2)] == [5, 6]
    assert evaluated(tmp_path / "a", tacred, capsys)["f1"] == 1


def test_an_ensemble_follows_the_majority_and_patterns_fill_its_silences():
    class Fixed:
        config = PairConfig(architecture="lr", labels=["a", "b"], exclusive=True, typed=True)

        def __init__(self, *rows):
            self.predict = lambda instances: np.array(rows, "f")

    def asserted(method, patterns=None):
        config = replace(Fixed.config, settings={"method": method})
        members = [Fixed([0.55, 0.45], [0.1, 0]), Fixed([0.55, 0.45], [0, 0]), Fixed([0, 1], [0.9, 0])]
        return config.decide(Ensemble(config, members, patterns).predict([None, None])).tolist()

    assert asserted("vote") == [[True, False], [False, False]] and asserted("mean") == [[False, True], [False, False]]
    assert asserted("vote", Fixed([0, 0.8], [0, 0.8])) == [[True, False], [False, True]]
    unsure = Ensemble(replace(Fixed.config, settings={"method": "mean"}), [Fixed([0.45, 0.3])], Fixed([0.9, 0]))
    assert unsure.predict([None])[0, 0] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("text", "kind", "labels"),
    [
        ("Ona , 52 , was born on 3 May in Riga", "CITY", {"per:city_of_birth"}),
        ("Ona was not born in Riga", "CITY", set()),
        ("Ona 's younger sister , Ivo", "PERSON", {"per:siblings"}),
        ("Ona is the daughter of Kit and Ivo", "PERSON", {"per:parents"}),
    ],
)
def test_the_written_patterns_need_no_training(text, kind, labels):
    patterns, words = unweighed_patterns(), text.split()
    [row] = patterns.predict([Instance(given_sentence(words), (0, 1), (len(words) - 1, len(words)), "PERSON", kind)])
    assert {label for label, p in zip(patterns.config.labels, row, strict=True) if p} == labels


def test_a_glove_file_may_be_in_lower_case_and_a_bad_line_is_named(tmp_path):
    (file := tmp_path / "a.txt").write_text("3 2\nriga 1 2\n. . . 3 4\npilot 5 6\n")
    tokenizer, vectors = word_vectors(str(file), {"Riga"})
    assert word_pieces(tokenizer, ["Riga", "pilot", "Oslo"]) == [[1], [3], []] and vectors[2].tolist() == [5, 6]
    file.write_text("riga 1 2\npilot 5\n")
    with pytest.raises(InputError, match="line 2: expected a word and 2 numbers"):
        word_vectors(str(file), {"Riga"})


def test_other_vectors_under_the_same_name_make_another_run(run, tmp_path):
    digests = set()
    for line in ("a 1 2\n", "a 2 1\n"):
        (tmp_path / "glove.txt").write_text(line)
        digests.add(replace(run, options=replace(run.options, vectors=str(tmp_path / "glove.txt"))).digest)
    assert len(digests) == 2


def test_bad_options_leave_no_folder_and_a_damaged_model_is_named(tmp_path, tacred, capsys):
    out = tmp_path / "a"
    for option, cause in (("--set=size=3", "no setting 'size'"), ("--vectors=a.txt", "does not apply")):
        assert main(["train", "--architecture", "lr", "--train", tacred, "--out", str(out), option]) == 1
        assert cause in capsys.readouterr().err and not out.exists()
    train("lr", tacred, out)
    for command, cause in (
        (["train", "--from", out, "--train", tacred], "is a pair classifier"),
        (["ensemble", out, "--patterns", out], "no model of patterns"),
    ):
        assert main([*map(str, command), "--out", str(tmp_path / "b")]) == 1 and cause in capsys.readouterr().err
    (out / "weights.safetensors").write_bytes(b"")
    with pytest.raises(ModelError, match="damaged"):
        load_classifier(out)


def test_the_analyses_share_their_models_and_write_tables_and_plots(tmp_path, tacred, glove, capsys):
    def analysed(name, *options):
        assert main(["analyse", name, *map(str, options), "--out", str(tmp_path), "--json"]) == 0
        assert (tmp_path / f"{name}.svg").stat().st_size > 1000 and (tmp_path / f"{name}.md").read_text()[0] == "|"
        return json.loads(capsys.readouterr().out)

    training = ["--train", tacred, "--workers", 1, *quickly("pa-lstm", glove)]
    rows = analysed("models", *training, "--test", tacred, "--architectures", "patterns", "pa-lstm", "--seeds", 2)
    assert {row["model"]: row["f1"] for row in rows} == dict.fromkeys(
        ["patterns", "pa-lstm", "pa-lstm + patterns", "ensemble of 2"], 1
    )
    trained = ((model := tmp_path / "models" / "pa-lstm") / "config.json").stat().st_mtime_ns
    assert len(analysed("ablation", *training)) == 6 and (model / "config.json").stat().st_mtime_ns == trained
    assert load_config(model.with_name("pa-lstm-no-positions")).settings["positions"] is False
    assert analysed("length", model, "--test", tacred) == [{"words": "1-10", "relations": 12, "pa-lstm": 1}]
    [heat] = analysed("attention", model, "--test", tacred, "--count", 1)
    assert heat["label"] == "per:city_of_birth" and sum(heat["weights"]) == pytest.approx(1, abs=0.01)

    text = "[Ona Brel|PERSON|a] married [Tam Ruiz|PERSON|b]. [Tam Ruiz|PERSON|b] is a [pilot|TITLE]."
    story = write_jsonl(tmp_path / "a.jsonl", [passage(text, (0, "per:spouse", 1), (2, "per:title", 3))])
    rows = analysed("slot-filling", "default", "--patterns", "--test", story)
    assert {row["model"]: row["hop-all_f1"] for row in rows} == {"default": 1, "default + patterns": 1}
    rows = analysed("negatives", *training, "--test", story, "--shares", 0.5, 1)
    assert [row["share_of_negatives"] for row in rows] == ["0.5", "1"]
    assert 12 < load_config(model.with_name("pa-lstm-negatives-0.5")).training["pairs"] < 24
