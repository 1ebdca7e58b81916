import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp import InputError
from dist_kbp.annotate.words import Sentence
from dist_kbp.cli import main
from dist_kbp.evaluation.labelled import read_labelled
from dist_kbp.evaluation.report import Outcome, figures, interval, macro_f1
from dist_kbp.evaluation.scoring import pair_outcomes
from dist_kbp.evaluation.tacred import parse_tacred
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance, passage_of
from dist_kbp.models.pairs.syntax import shortest_path
from dist_kbp.models.pairs.transformer import marked_text
from tests.corpora import write_jsonl
from tests.labelled import TACRED, write_json
from tests.test_training import passage


def scored(tmp_path, true, asserted):
    pairs = read_labelled(write_json(tmp_path / "a.json", [TACRED[0] | {"relation": label} for label in true]))
    labels = sorted({*true, *asserted} - {"no_relation"})
    config = PairConfig(architecture="lr", labels=labels, exclusive=True, typed=True)
    return pair_outcomes(config, pairs, np.array([[label == own for label in labels] for own in asserted], "f"))


def test_the_scorer_is_tacreds(tmp_path):
    true = ["per:title", "per:spouse", "no_relation"]
    assert set(figures(scored(tmp_path, true, ["per:title", "no_relation", "per:age"])).values()) == {0.5}
    assert figures(scored(tmp_path, true, ["no_relation"] * 3)) == {"precision": 1, "recall": 0, "f1": 0}
    assert set(figures(scored(tmp_path, true, ["per:title", "per:title", "no_relation"])).values()) == {0.5}


def test_macro_f1_pools_a_relations_directions_and_counts_the_wrong_one_as_an_error(tmp_path):
    true, asserted = ["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "Other"], ["A(e1,e2)", "A(e1,e2)", "B(e1,e2)", "no_relation"]
    assert macro_f1(scored(tmp_path, true[:3] + ["no_relation"], asserted)) == (0.5 + 1) / 2


def test_the_interval_is_wider_when_errors_come_from_few_passages():
    def width(passages):
        outcomes = [Outcome(str(n % passages), "a", True, n % 2 == 0, 1, "") for n in range(400)]
        low, high = interval(outcomes, map(str, range(passages)))
        assert low < figures(outcomes)["f1"] < high
        return high - low

    assert width(400) == pytest.approx(2 * 1.96 * 0.025 * 8 / 9, abs=0.01) and width(10) > 0.4


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"obj_end": 7}, "not a span of its 7 tokens"),
        ({"subj_start": 2}, "not a span"),
        ({"obj_start": 0, "obj_end": 1}, "the same words"),
        ({"subj_start": "0"}, "whole numbers"),
        ({"token": "Ona Brel"}, "list of strings"),
        ({"stanford_pos": ["NN"]}, "1 entries for 7 tokens"),
        ({"stanford_head": [2, 1, 0, 3, 3, 3, 3]}, "not a tree"),
        ({"stanford_head": [9] * 7}, "from 0 to 7"),
        ({"relation": "per:spuose"}, "Did you mean per:spouse"),
        ({"relation": None}, "not a name"),
        ({"token": ["a"] * 2001} | {key: None for key in TACRED[0] if "stanford" in key}, "the limit is 2,000"),
    ],
)
def test_a_malformed_record_is_refused_before_training_with_its_place_and_the_reason(tmp_path, fault, cause):
    with pytest.raises(InputError, match=rf"record 2 \(id x7\): .*{cause}"):
        read_labelled(write_json(tmp_path / "a.json", [TACRED[0], TACRED[0] | {"id": "x7"} | fault]))


def test_tacreds_spans_heads_and_brackets_are_converted():
    words = {"token": ["Ona", "Brel", "-LRB-", "born", "in", "Riga", "-RRB-"], "stanford_head": list("2042644")}
    instance, _ = parse_tacred(TACRED[0] | words)
    assert " ".join(instance.marked()) == "[Ona Brel] ( born in {Riga} )"
    assert passage_of(instance)[0].text == "Ona Brel (born in Riga)"
    assert shortest_path(instance) == ([1], [5, 3, 1])
    text, places = marked_text(instance, typed=True)
    assert text == "@ * person * Ona Brel @ (born in # ^ city ^ Riga # )" and [text[at] for at in places] == ["@", "#"]


def test_a_judged_passage_gives_every_pair_of_a_sentence_that_could_fill_a_slot(tmp_path):
    text = "[Ona|PERSON] was born and died in [Riga|CITY] in [1990|DATE]. [Tam|PERSON] left."
    labels = (0, "per:city_of_birth", 1), (0, "PER:CITY_OF_DEATH", 1), (3, "per:spouse", 0)
    pairs = read_labelled(str(write_jsonl(tmp_path / "a.jsonl", [passage(text, *labels)])))
    assert [(pair.instance.filler_type, pair.labels) for pair in pairs] == [
        ("CITY", {"per:city_of_birth", "per:city_of_death"}),
        ("DATE", set()),
    ]
    listed = read_labelled(str(write_jsonl(tmp_path / "a.jsonl", [passage(text, labels[2], judged="listed")])))
    assert [" ".join(pair.instance.marked()[-5:]) for pair in listed] == ["1990 . [Tam] left ."]


@given(st.lists(st.integers(0, 99), min_size=2, max_size=12), st.data())
def test_a_shortest_path_follows_edges_to_one_common_ancestor(draws, data):
    heads = [0, *(1 + draw % rank for rank, draw in enumerate(draws[1:], 1))]
    one, other = (data.draw(st.integers(0, len(heads) - 1)) for _ in range(2))
    up, down = shortest_path(
        Instance(Sentence(["a"] * len(heads), [], heads=heads), (one, one + 1), (other, other + 1))
    )
    assert (up[0], down[0]) == (one, other) and set(up) & set(down) == {up[-1]} == {down[-1]}
    assert all(heads[low] - 1 == high for half in (up, down) for low, high in zip(half, half[1:], strict=False))


def test_the_default_model_is_scored_on_given_pairs_and_refuses_labels_that_are_not_its_own(tmp_path, capsys):
    wrong = TACRED[1] | {"relation": "per:city_of_death", "obj_type": "MISC"}
    assert main(["evaluate", "default", write_json(tmp_path / "a.json", [*TACRED[:6], wrong]), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["slots"]["per:city_of_birth"]["f1"] == 1 and report["recall"] == 0.75
    assert {"label": "per:city_of_death", "sentence": "[Ona Brel] flew to {Riga} ."}.items() < report["errors"][
        -1
    ].items()
    assert main(["evaluate", "default", write_json(tmp_path / "b.json", [TACRED[0] | {"relation": "Cause"}])]) == 1
    assert "are not the model's" in capsys.readouterr().err
