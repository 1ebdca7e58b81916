"""From training files to a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from dist_kbp.corpus.inputs import read_documents
from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example, read_examples
from dist_kbp.ids import digest
from dist_kbp.models.config import CONFIG_FILE, ModelConfig
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.models.weights import load_network
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.pretrained import from_pretrained
from dist_kbp.training.saving import save_model
from dist_kbp.training.trainer import Recipe, Trainer

log = logging.getLogger(__name__)

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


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
) -> None:
    """Every file is read and checked before training starts. The same call goes on from a stopped run's checkpoint."""
    slots = ModelConfig.load(start).slots if start else default_slots()
    texts = {document.id: document.text for document in read_documents(corpus)}
    examples = [example for file in files for example in read_examples(file, slots, texts)]
    taught = [example for file in distil for example in read_examples(file, slots, texts)]
    held_out = read_examples(dev, slots, texts) if dev else []
    del texts
    if not start and all(example.judged is not None for example in examples):
        raise InputError("These passages are only partly labelled. Add fully labelled ones, or pass --from default.")
    if any(example.judged is not None for example in taught):
        raise InputError("--distil takes fully labelled passages. Give partly labelled ones to --train.")

    run = digest(asdict(recipe), encoder, str(start), [[e.text, e.relations] for e in examples], len(taught))
    checkpoint = out / f"checkpoint-{run}.safetensors"
    if (
        out.is_file()
        or (out / CONFIG_FILE).exists()
        or (out.is_dir() and any(out.iterdir()) and not checkpoint.exists())
    ):
        raise InputError(f"{out} already holds a model, another run or other files. Give --out a new or empty folder.")

    torch.manual_seed(recipe.seed)
    if start:
        config = replace(
            ModelConfig.load(start), calibration_record={}
        )  # It fits only the weights that it was made for.
        tokenizer, network = load_tokenizer(start), load_network(start, config)
    else:
        config, tokenizer, network = from_pretrained(encoder or DEFAULT_ENCODER, slots)
    out.mkdir(parents=True, exist_ok=True)
    log.info("Training %s on %d passages, and %d seen once", config.encoder, len(examples), len(taught))

    def share(part: int, parts: int) -> Sequence[Example]:
        return taught[part::parts]

    Trainer(config, tokenizer, network, recipe, is_trained=bool(start)).fit(examples, held_out, checkpoint, share)
    save_model(out, config, tokenizer, network, examples)
    checkpoint.unlink()
