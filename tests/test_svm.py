from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dist_kbp.annotate.words import given_sentence
from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import Labelled
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.registry import load_classifier, save_classifier
from dist_kbp.models.pairs.svm_features import mintz, zhou
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.pairs.lesson import Lesson, Options
from dist_kbp.training.pairs.svm import fit

WORDS = "late father Tam Ruiz , who was born May 2 .".split()
BORN = Instance(given_sentence(WORDS), (2, 4), (8, 10), "PERSON", "DATE")


def test_the_first_feature_set_is_a_conjunction_for_each_window():
    tagged = replace(BORN.sentence, pos="JJ NN NNP NNP , WP VBD VBN NNP CD .".split())
    middle = "PERSON* ,/, who/WP was/VBD born/VBN DATE"
    expected = [f"0 [] {middle} []", f"1 [father/NN] {middle} [./.]", f"2 [late/JJ father/NN] {middle} [./.]"]
    assert list(mintz(replace(BORN, sentence=tagged))) == expected


def test_the_second_feature_set_has_each_word_alone():
    expected = "types PERSON* DATE|first ,|last born|other who|other was|before1 father|before2 late|after1 ."
    assert list(zhou(BORN)) == expected.split("|")


def test_a_model_that_learned_without_tags_ignores_them():
    model, instance = trained(settings={"features": "mintz"}), TRAIN[0].instance
    tagged = replace(instance, sentence=replace(instance.sentence, pos=["NN"] * len(instance.sentence.words)))
    assert model.predict([tagged]).tolist() == model.predict([instance]).tolist()
    assert model.predict([tagged]).max() > 0.5


def pair(verb, label=None, subject="Ruiz", kind="CITY"):
    instance = Instance(
        given_sentence([subject, *verb.split(), "X"]), (0, 1), (len(verb.split()) + 1,) * 2, "PERSON", kind
    )
    instance = replace(instance, filler=(instance.filler[0], instance.filler[0] + 1))
    return Labelled(instance=instance, labels=frozenset(filter(None, [label])), source="")


TRAIN = [pair("was born in", "per:city_of_birth"), pair("died in", "per:city_of_death"), pair("flew to")] * 12


def trained(train=TRAIN, dev=TRAIN, **options):
    labels = sorted({label for own in train for label in own.labels})
    config = PairConfig(
        architecture="svm", labels=labels, exclusive=True, typed=True, slot_records=default_slots().records()
    )
    return fit(Lesson(config=config, train=train, dev=dev, options=Options(**options), progress=Path()))


def asserted(model, own):
    [said] = model.config.decide(model.predict([own.instance]))
    return [label for label, is_said in zip(model.config.labels, said, strict=True) if is_said]


@pytest.mark.parametrize("features", ["mintz", "zhou", "both", "wide"])
def test_one_machine_finds_a_place_and_its_type_picks_the_slot_after_reloading(tmp_path, features):
    save_classifier(trained(settings={"features": features}), tmp_path)
    model = load_classifier(tmp_path)
    assert asserted(model, pair("was born in", kind="COUNTRY")) == ["per:country_of_birth"]
    assert asserted(model, pair("flew to")) == asserted(model, pair("was born in", kind="DATE")) == []
    assert model.predict([]).shape == (0, 8)


def test_a_slots_threshold_follows_the_development_pairs_but_not_in_the_papers_recipe():
    dev = [pair("was born near", "per:city_of_birth"), pair("flew to")] * 12
    settings = {"features": "zhou", "cost": 10}
    fixed, paper = (trained(dev=dev, recipe=recipe, settings=settings) for recipe in ("fast", "paper"))
    assert fixed.config.settings["thresholds"]["per:born_in"] < 0
    assert not np.any(list(paper.config.settings["thresholds"].values()))
    assert asserted(fixed, dev[0]) == ["per:city_of_birth"]
    pronoun = pair("was born in", subject="He")
    assert (asserted(fixed, pronoun), asserted(paper, pronoun)) == (["per:city_of_birth"], [])


def test_a_tie_goes_to_the_widest_features_and_the_papers_cost():
    settings = trained().config.settings
    assert (settings["features"], settings["cost"]) == ("wide", 10)


def test_training_with_no_negative_is_refused():
    with pytest.raises(InputError, match="needs negative examples"):
        trained(TRAIN[::3])
