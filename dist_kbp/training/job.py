"""From training files to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from dist_kbp.corpus.inputs import read_texts
from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example, read_examples
from dist_kbp.ids import digest
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.models.weights import load_network
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.pretrained import from_pretrained
from dist_kbp.training.pruning import prune
from dist_kbp.training.resuming import claimed
from dist_kbp.training.saving import save_model
from dist_kbp.training.trainer import Recipe, Trainer

log = logging.getLogger(__name__)

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def weights_config(start: Path) -> ModelConfig:
    """Without the calibration and the learned slots, which fit only the weights that they were made for."""
    return replace(ModelConfig.load(start), calibration_record={}, learned_records=[])


def train(
    files: Sequence[str],
    out: Path,
    recipe: Recipe,
    *,
    dev: str | None = None,
    corpus: Sequence[str] = (),
    distil: Sequence[str] = (),
    encoder: str | None = None,
    start: Path | None = None,
    keep: float | None = None,
) -> None:
    """Every file is read and checked before training starts. The same call goes on from a stopped run's checkpoint."""
    slots = weights_config(start).slots if start else default_slots()
    if start and ModelConfig.load(start).learned_records:
        log.warning("The slots that `learn` added to %s fit only its weights: learn them again afterwards.", start)
    texts = read_texts(corpus)
    examples = [example for file in files for example in read_examples(file, slots, texts)]
    taught = [example for file in distil for example in read_examples(file, slots, texts)]
    held_out = read_examples(dev, slots, texts) if dev else []
    del texts
    if not start and all(example.judged is not None for example in examples):
        if encoder:
            raise InputError(
                "These passages are only partly labelled. Add fully labelled ones, or leave out --encoder."
            )
        log.info("These passages are only partly labelled, so the shipped model is fine-tuned, and supplies the rest.")
        start = DEFAULT_MODEL
    if any(example.judged is not None for example in taught):
        raise InputError("--distil takes fully labelled passages. Give partly labelled ones to --train.")
    whole = [example for example in (*examples, *taught) if example.judged is None]
    if keep is not None and not (start and whole and 0 < keep < 1):
        raise InputError("--keep takes a share between 0 and 1, and needs --from and some fully labelled passages.")
    if recipe.patience and not held_out:
        raise InputError("--patience needs --dev, by which to tell the best epoch.")

    def share(part: int, parts: int) -> Sequence[Example]:
        return taught[part::parts]

    chosen = {name: value for name, value in asdict(recipe).items() if value is not None}
    run = digest(
        chosen | ({"keep": keep} if keep else {}),
        encoder,
        str(start),
        [[e.text, e.relations] for e in (*examples, *held_out)],
        len(taught),
    )
    with claimed(out, run) as checkpoint:
        torch.manual_seed(recipe.seed)
        if start:
            config = weights_config(start)
            tokenizer, network = load_tokenizer(start), load_network(start, config)
        else:
            config, tokenizer, network = from_pretrained(encoder or DEFAULT_ENCODER, slots)
        if keep:
            config, network = prune(config, tokenizer, network, whole, keep)
            log.info("Each layer keeps these heads and feedforward units: %s", config.layer_sizes)
        log.info("Training %s on %d passages, and %d seen once", config.encoder, len(examples), len(taught))
        Trainer(config, tokenizer, network, recipe, is_trained=bool(start)).fit(examples, held_out, checkpoint, share)
        save_model(out, config, tokenizer, network, examples)
