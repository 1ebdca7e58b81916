"""The model's word embeddings, which keep the general meaning that its last states have traded for its own slots."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dist_kbp.models.config import ModelConfig
from dist_kbp.models.learned.phrases import Word
from dist_kbp.models.pieces import Floats
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.models.weights import load_network
from dist_kbp.schema import definitions

_UNLIKE, _ALIKE = 0.15, 0.55
"""Cosines at which a word has nothing to do with another, and at which it counts as much as that word itself."""


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
    return scaled


class Vocabulary:
    def __init__(self, folder: Path, config: ModelConfig) -> None:
        self._tokenizer = load_tokenizer(folder)
        table = load_network(folder, config).pieces.encoder.words.weight.detach().numpy()
        self.embeddings = unit(table - table.mean(0))
        texts = self._tokenizer.decode_batch([[piece] for piece in range(len(table))])
        self._texts = np.array([text.strip().casefold() for text in texts], dtype=object)
        lists = definitions("learning")
        self._stop_words = frozenset(" ".join(lists["classes"].values()).split())
        self.classes: NDArray[np.int8] = np.zeros(len(table), np.int8)
        self.classes[[text.isdigit() for text in self._texts]] = Word.NUMBER
        self.classes[[not any(map(str.isalnum, text)) for text in self._texts]] = Word.FUNCTION
        for name, words in lists["classes"].items():
            self.classes[self._among(words)] = Word[name.upper()]
        self.lists = np.stack([self._among(words) for words in lists["marks"].values()], axis=1).astype(np.float32)

    def _among(self, words: str) -> NDArray[np.bool_]:
        return np.array(list(map(frozenset(words.split()).__contains__, self._texts)))

    def content_words(self, texts: Iterable[str]) -> list[str]:
        words = (word for text in texts for word in re.findall(r"[^\W\d_]{2,}", text.casefold()))
        return [word for word in dict.fromkeys(words) if word not in self._stop_words]

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self._tokenizer.encode_batch_fast([f" {text}" for text in texts], add_special_tokens=False)
        return [own.ids for own in encoded]

    def vectors(self, words: Sequence[str]) -> Floats:
        sums = [self.embeddings[pieces].sum(0) for pieces in self.pieces(words)]
        return unit(np.array(sums, np.float32).reshape(len(words), self.embeddings.shape[1]))

    def likeness(self, vectors: Floats, words: Sequence[str]) -> Floats:
        """How near each vector is to any of the words, from 0 to 1."""
        nearest = (vectors @ self.vectors(words).T).max(1, initial=0)
        scaled: Floats = np.clip((nearest - _UNLIKE) / (_ALIKE - _UNLIKE), 0, 1)
        return scaled

    def marks(self, *groups: Sequence[str]) -> Floats:
        """[vocabulary, scores]: each piece's likeness to each group of words, and then whether it is in each list."""
        is_content = self.classes == Word.CONTENT
        return np.column_stack([*(self.likeness(self.embeddings, words) * is_content for words in groups), self.lists])
