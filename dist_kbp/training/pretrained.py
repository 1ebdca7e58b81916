"""A new network around a pretrained BERT or RoBERTa encoder."""

import json
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from tokenizers import Tokenizer

from dist_kbp.errors import ModelError
from dist_kbp.models.config import TOKENIZER_FILE, ModelConfig
from dist_kbp.models.network import Network
from dist_kbp.models.pieces import LONGEST_WINDOW
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.schema.slots import Slots

_FILES = ["config.json", "model.safetensors", TOKENIZER_FILE]
# The opening, closing and mask pieces, and the row of the first position.
_FAMILIES = {"bert": (("[CLS]", "[SEP]", "[MASK]"), 0), "roberta": (("<s>", "</s>", "<mask>"), 2)}
_LAYER_PARTS = {
    "project": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mixed_norm": ("attention.output.LayerNorm",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
    "norm": ("output.LayerNorm",),
}


def from_pretrained(encoder: str, slots: Slots) -> tuple[ModelConfig, Tokenizer, Network]:
    """`encoder` is a local folder or a name on the Hugging Face hub."""
    try:
        folder = Path(encoder if Path(encoder).is_dir() else snapshot_download(encoder, allow_patterns=_FILES))
        source = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        stored = load_file(folder / "model.safetensors")
    except Exception as error:  # The hub's client raises its transport's errors as they are.
        raise ModelError(f"Cannot load the encoder {encoder!r}, which needs {', '.join(_FILES)}: {error}") from error
    family = source.get("model_type")
    if family not in _FAMILIES:
        raise ModelError(f"{encoder} is of the type {family!r}. Choose an encoder of the type bert or roberta.")
    special, origin = _FAMILIES[family]
    tokenizer = load_tokenizer(folder)
    opening, closing, mask = map(tokenizer.get_vocab().__getitem__, special)
    config = ModelConfig(
        encoder=folder.name if Path(encoder).is_dir() else encoder,
        vocabulary=source["vocab_size"],
        width=source["hidden_size"],
        layers=source["num_hidden_layers"],
        heads=source["num_attention_heads"],
        feedforward=source["intermediate_size"],
        norm_epsilon=source["layer_norm_eps"],
        opening_piece=opening,
        closing_piece=closing,
        mask_piece=mask,
        slot_records=slots.records(),
    )
    network = Network(config)
    theirs = {
        name.removeprefix(f"{family}.").replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
        for name, tensor in stored.items()
    }
    positions = theirs["embeddings.position_embeddings.weight"][origin : origin + LONGEST_WINDOW]
    ours = {
        "words.weight": theirs["embeddings.word_embeddings.weight"],
        "positions.weight": positions + theirs["embeddings.token_type_embeddings.weight"][0],
        "shapes.weight": network.pieces.encoder.shapes.weight,
    }
    for kind in ("weight", "bias"):
        ours[f"norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for layer in range(config.layers):
            for name, parts in _LAYER_PARTS.items():
                tensors = [theirs[f"encoder.layer.{layer}.{part}.{kind}"] for part in parts]
                ours[f"layers.{layer}.{name}.{kind}"] = torch.cat(tensors)
    network.pieces.encoder.load_state_dict(ours)
    return config, tokenizer, network
