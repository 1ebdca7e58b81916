"""How each network starts, from the training data and pretrained weights, and the schedule that suits it."""

import re
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from tokenizers import Tokenizer

from dist_kbp.errors import ModelError
from dist_kbp.models.config import DEFAULT_MODEL
from dist_kbp.models.pairs.config import architecture_of, with_settings
from dist_kbp.models.pairs.logistic import features
from dist_kbp.models.pairs.network import PairNetwork
from dist_kbp.models.pairs.registry import ARCHITECTURES
from dist_kbp.models.pairs.syntax import tags_of
from dist_kbp.models.pairs.words import PLAIN_MARKS, TAG_COLUMNS
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.models.weights import load_network
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.job import weights_config
from dist_kbp.training.pairs.lesson import Lesson
from dist_kbp.training.pairs.trainer import PairTrainer, Schedule
from dist_kbp.training.pairs.vectors import pretrained_encoder, word_vectors
from dist_kbp.training.pretrained import from_pretrained

TRANSFORMER_ENCODER = "FacebookAI/roberta-base"
FAST = Schedule(method="averaged", learning_rate=3e-3, epochs=30, patience=4, fewest_steps=300)
PAPER = Schedule(method="paper", learning_rate=1.0, epochs=30)
_PAPER_SETTINGS = {"tune_vectors": True, "tag_dropout": 0.0}
_LOGISTIC = Schedule(method="averaged", learning_rate=0.01, epochs=20, batch_size=128, patience=2, fewest_steps=200)
_FINE_TUNING = Schedule(
    method="annealed",
    learning_rate=4e-5,
    head_rate=1e-3,
    epochs=4,
    batch_size=32,
    patience=2,
    fewest_steps=100,
    weight_decay=0.01,
    clip=1.0,
)


def _class_of(lesson: Lesson) -> Any:
    return resolve_name(ARCHITECTURES[lesson.config.architecture].home)


def _settings(lesson: Lesson, **defaults: Any) -> Any:
    return with_settings(_class_of(lesson).Settings(**defaults), lesson.options.settings)


def _new(lesson: Lesson, settings: Any, tokenizer: Tokenizer | None, **vocabulary: Any) -> Any:
    classes = sorted({(), *(tuple(sorted(pair.labels)) for pair in lesson.train)})
    torch.manual_seed(lesson.options.seed)
    config = replace(lesson.config, settings=asdict(settings))
    return _class_of(lesson)(config, {"classes": classes} | vocabulary, tokenizer)


def _trained(network: PairNetwork, lesson: Lesson, schedule: Schedule) -> PairNetwork:
    network.config = replace(network.config, training=PairTrainer(network, lesson, schedule.fitted(lesson)).fit())
    return network


def new_word_network(lesson: Lesson) -> PairNetwork:
    settings = _settings(lesson, **_PAPER_SETTINGS if lesson.options.recipe == "paper" else {})
    instances = [pair.instance for pair in lesson.train]
    sentences = {id(instance.sentence): instance.sentence for instance in instances}.values()
    masks = {
        f"{role}-{kind}"
        for instance in instances
        for role, kind in (("SUBJ", instance.subject_type), ("OBJ", instance.filler_type))
        if kind and settings.masking
    }
    tags = {
        name: sorted({tag for sentence in sentences for tag in tags_of(sentence, name) or ()})
        for name in TAG_COLUMNS
        if name in lesson.config.columns
    }
    tokenizer, vectors = word_vectors(lesson.options.vectors, {word for own in sentences for word in own.words})
    network: PairNetwork = _new(
        lesson, settings, tokenizer, vectors=list(vectors.shape), marks=[*PLAIN_MARKS, *sorted(masks)], **tags
    )
    network.get_parameter("vectors").data[1:] = vectors
    return network


def fit_words(lesson: Lesson) -> PairNetwork:
    schedule = PAPER if lesson.options.recipe == "paper" else FAST
    if schedule is PAPER and "cnn" in lesson.config.architecture:
        schedule = replace(PAPER, weight_decay=0.001)
    return _trained(new_word_network(lesson), lesson, schedule)


def fit_logistic(lesson: Lesson) -> PairNetwork:
    settings, columns = _settings(lesson), lesson.config.columns
    counts = Counter(own for pair in lesson.train for own in set(features(pair.instance, settings.masking, columns)))
    fewest = settings.fewest if len(lesson.train) > 1000 else 1
    network = _new(lesson, settings, None, features=sorted(own for own, count in counts.items() if count >= fewest))
    return _trained(network, lesson, replace(_LOGISTIC, sparse_rate=lesson.options.learning_rate or 0.3))


def fit_transformer(lesson: Lesson) -> PairNetwork:
    settings, name = _settings(lesson), lesson.options.encoder or TRANSFORMER_ENCODER
    encoder, tokenizer = pretrained_encoder(name)
    if encoder.config.is_encoder_decoder:
        raise ModelError(f"{name} has a decoder. Choose an encoder alone, such as {TRANSFORMER_ENCODER}.")
    network = _new(lesson, settings, tokenizer, encoder=encoder.config.to_dict() | {"_name_or_path": Path(name).name})
    network.encoder.load_state_dict(encoder.state_dict())
    del encoder
    for path, parameter in network.encoder.named_parameters():
        depth = re.search(r"\blayers?\.(\d+)\.", path)
        parameter.requires_grad = int(depth[1]) >= settings.frozen_layers if depth else "embed" not in path
    return _trained(network, lesson, _FINE_TUNING)


def fit_default(lesson: Lesson) -> PairNetwork:
    """From the shipped model, or from `encoder`: a model of the default architecture, or a pretrained encoder."""
    start = Path(lesson.options.encoder or DEFAULT_MODEL)
    try:
        architecture_of(start)
    except ModelError:
        sizes, tokenizer, pretrained = from_pretrained(str(start), default_slots())
    else:
        sizes = weights_config(start)
        tokenizer, pretrained = load_tokenizer(start), load_network(start, sizes)
    network = _new(lesson, _settings(lesson), tokenizer, encoder=asdict(sizes))
    network.encoder.load_state_dict(pretrained.state_dict(), strict=False)
    network.encoder.pieces.encoder.words.requires_grad_(False)
    return _trained(network, lesson, replace(_FINE_TUNING, learning_rate=3e-4, head_rate=3e-3))
