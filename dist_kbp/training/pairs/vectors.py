"""Word vectors: from a GloVe file, or else a pretrained encoder's embeddings."""

import logging
from collections.abc import Set
from importlib import import_module
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers
from torch import Tensor

from dist_kbp.errors import InputError, ModelError
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.models.pieces import Floats
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.models.weights import load_network

log = logging.getLogger(__name__)

_COMMON_WORDS = 50_000
_SIZE, _DEVIATION = 300, 0.4  # Those of GloVe, for which the models' other settings were chosen.
_UNKNOWN = "<no such word>"


def word_vectors(source: str | None, words: Set[str]) -> tuple[Tokenizer, Tensor]:
    """What splits a word into rows, and the rows. With no source, those of the shipped model's encoder."""
    if source is None:
        table = load_network(DEFAULT_MODEL, ModelConfig.load(DEFAULT_MODEL)).pieces.encoder.words.weight
        return load_tokenizer(DEFAULT_MODEL), _like_glove(table.detach())
    if Path(source).is_file() or "://" in source or Path(source).suffix in (".txt", ".vec", ".gz", ".zip"):
        return _read_glove(source, words)
    encoder, tokenizer = pretrained_encoder(source)
    return tokenizer, _like_glove(encoder.get_input_embeddings().weight.detach())


def pretrained_encoder(name: str) -> tuple[Any, Tokenizer]:
    """From a folder or the Hugging Face hub. Neither its weights nor its repository may run code."""
    transformers = import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        encoder = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
    except Exception as error:  # The hub's client raises its transport's errors as they are.
        remedy = "Give a folder or a name on the Hugging Face hub, with safetensors weights."
        raise ModelError(f"Cannot load the encoder {name!r}: {str(error).partition(chr(10))[0]} {remedy}") from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return encoder, tokenizer


def _like_glove(table: Tensor) -> Tensor:
    """The principal components, at GloVe's scale."""
    table = table - table.mean(0)
    axes = torch.linalg.eigh((table.T @ table).double()).eigenvectors.flip(1)[:, :_SIZE].float()
    table = table @ axes
    return table * (_DEVIATION / table.std())


def _read_glove(url: str, words: Set[str]) -> tuple[Tokenizer, Tensor]:
    """The training words, and the file's first words, which are its commonest, for the text that comes later."""
    wanted, rows, size, number = {*words, *map(str.lower, words)}, dict[str, Floats](), 0, 0
    try:
        with fsspec.open(url, "rt", compression="infer", encoding="utf-8-sig", newline="\n") as lines:
            for number, line in enumerate(lines, 1):
                word = (line.split(None, 1) or [""])[0]
                if not word or (number > _COMMON_WORDS and word not in wanted):
                    continue
                fields = line.rstrip().replace("\t", " ").split(" ")
                if number == 1 and len(fields) == 2 and word.isdecimal():  # The header of word2vec's format.
                    continue
                size = size or len(fields) - 1
                vector = np.array(fields[-size:], np.float32)
                if not 0 < size < len(fields) or not np.isfinite(vector).all():
                    raise ValueError
                rows.setdefault(" ".join(fields[:-size]), vector)  # A few of GloVe's words have spaces.
    except (OSError, EOFError, UnicodeError) as error:
        raise InputError(f"Cannot read the word vectors {url}: {error}") from error
    except ValueError as error:
        raise InputError(f"{url}, line {number}: expected a word and {size or 'its'} numbers, as in GloVe.") from error
    is_cased = any(word != word.lower() for word in rows)
    if not (known := sum((word if is_cased else word.lower()) in rows for word in words)):
        raise InputError(f"{url} has a vector for none of the training words. Give --vectors a GloVe file.")
    log.info("%s has vectors for %d of the %d training words", url, known, len(words))
    tokenizer = Tokenizer(models.WordLevel({word: row for row, word in enumerate([*rows, _UNKNOWN])}, _UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Strip()] + [normalizers.Lowercase()] * (not is_cased))
    return tokenizer, torch.from_numpy(np.stack(list(rows.values())))
