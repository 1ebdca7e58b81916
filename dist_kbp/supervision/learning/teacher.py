"""Two pretrained models that label sentences for a slot: one finds the filler, and one judges the claim."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from dist_kbp.errors import ModelError
from dist_kbp.models.pieces import Floats

_BATCH, _LONGEST = 16, 192


class _Model:
    def __init__(self, name: str, kind: Any, option: str) -> None:
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        is_native = self._device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        precision = torch.bfloat16 if is_native else torch.float32
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = kind.from_pretrained(
                name, dtype=precision, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # The hub's client raises its transport's errors as they are.
            remedy = f"Give {option} a name on the Hugging Face hub, or a folder if the hub cannot be reached."
            raise ModelError(f"Cannot load {name!r}. {remedy} ({error})") from error
        if loading["missing_keys"]:
            raise ModelError(f"{name} was not trained for the task of {option}. Choose a model that was.")
        self._model = model.to(self._device).eval()

    def _run(self, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[list[int], Any, Any]]:
        """Batches of like length: their rows, their encoding and the model's output."""
        order = sorted(range(len(pairs)), key=lambda row: sum(map(len, pairs[row])))
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            texts = ([pairs[row][side] for row in rows] for side in (0, 1))
            encoded = self._tokenizer(*texts, padding=True, truncation=True, max_length=_LONGEST, return_tensors="pt")
            with torch.inference_mode():
                output = self._model(**encoded.to(self._device))
            yield rows, encoded, output


class Judge(_Model):
    """A cross-encoder for natural language inference."""

    def __init__(self, name: str) -> None:
        super().__init__(name, AutoModelForSequenceClassification, "--teacher")
        labels = {label.casefold(): column for column, label in self._model.config.id2label.items()}
        if "entailment" not in labels or len(labels) < 2:
            raise ModelError(f"{name} has no label 'entailment'. Give --teacher a natural language inference model.")
        self._column = labels["entailment"]

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """The log-odds that each premise entails its claim."""
        odds = np.zeros(len(pairs), np.float32)
        for rows, _, output in self._run(pairs):
            logits = output.logits.float().cpu().numpy()
            odds[rows] = logits[:, self._column] - np.logaddexp.reduce(np.delete(logits, self._column, 1), axis=1)
        return odds


class Finder(_Model):
    """An extractive question-answering model. Entailment alone takes nearly any phrase for the filler."""

    def __init__(self, name: str) -> None:
        super().__init__(name, AutoModelForQuestionAnswering, "--finder")

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[Floats, float]]:
        """For each question and text: the chance that each character is in the answer, and the best answer's logit."""
        answers = [(np.zeros(len(text), np.float32), 0.0) for _, text in pairs]
        for rows, encoded, output in self._run(pairs):
            logits = torch.stack([output.start_logits, output.end_logits], dim=1).float().cpu().numpy()
            for row, encoding, own in zip(rows, encoded.encodings, logits, strict=True):
                pieces = [piece for piece, side in enumerate(encoding.sequence_ids) if side == 1]
                opens, closes = own[:, pieces]
                chances = np.triu(np.exp(opens[:, None] + closes - opens.max() - closes.max()))
                inside = chances.cumsum(0)[:, ::-1].cumsum(1)[:, ::-1].diagonal() / max(chances.sum(), 1e-30)
                offsets, characters = encoding.offsets, answers[row][0]
                for piece, chance in zip(pieces, inside, strict=True):
                    characters[slice(*offsets[piece])] = chance
                answers[row] = characters, float(opens.max() + closes.max()) / 2
        return answers
