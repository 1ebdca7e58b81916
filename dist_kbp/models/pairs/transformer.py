"""A Hugging Face encoder that reads the sentence with typed markers around the two mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from dist_kbp.errors import InputError
from dist_kbp.models.encoder import dropout
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance, passage_of
from dist_kbp.models.pairs.network import Batch, PairNetwork, Vocabulary, shortened
from dist_kbp.models.pieces import Ints

transformers = import_module("transformers")  # Out of mypy's sight, which would take minutes to read it.


@dataclass(frozen=True, kw_only=True)
class TransformerSettings:
    longest: int = 256
    """In word pieces. A longer sentence loses those that are farthest from the mentions."""
    frozen_layers: int = 0
    """Leave the embeddings and this many of the lowest layers as they are, which trains faster."""

    def __post_init__(self) -> None:
        if self.longest < 16 or self.frozen_layers < 0:
            raise InputError("The setting longest must be at least 16, and frozen_layers at least 0.")


def marked_text(instance: Instance, typed: bool) -> tuple[str, list[int]]:
    """`@ * person * Ona @ is a # ^ title ^ pilot #`, and where the subject's and the filler's first markers stand.

    Markers made of punctuation and plain words need no new embeddings, so any encoder knows them.
    """
    passage, *mentions = passage_of(instance)
    spans = instance.sentence.spans
    at, end = (spans[0][0], spans[-1][1]) if instance.passage else (0, len(passage.text))
    inserts = []
    for role, (mention, outer, inner) in enumerate(zip(mentions, "@#", "*^", strict=True)):
        kind = f" {inner} {mention.type.lower().replace('_', ' ')} {inner}" if typed and mention.type else ""
        inserts += [(mention.start, True, role, outer + kind), (mention.end, False, role, outer)]
    text, places = "", [0, 0]
    for offset, opens, role, marker in sorted(inserts):
        text = f"{text} {' '.join(passage.text[at:offset].split())}".strip()
        if opens:
            places[role] = len(text) + bool(text)
        text, at = f"{text} {marker}".lstrip(), offset
    return f"{text} {' '.join(passage.text[at:end].split())}".rstrip(), places


class MarkedTransformer(PairNetwork):
    Settings = TransformerSettings
    batch_rows = 1024

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        encoder = transformers.AutoConfig.for_model(**vocabulary["encoder"])
        # On a CPU the fused kernel trains several times more slowly in bfloat16.
        attention = None if torch.cuda.is_available() else "eager"
        self.encoder = transformers.AutoModel.from_config(encoder, attn_implementation=attention, dtype=torch.float32)
        self.classify = nn.Linear(2 * encoder.hidden_size, len(vocabulary["classes"]))
        self._longest = min(self.settings.longest, getattr(encoder, "max_position_embeddings", 1 << 20) - 2)

    def encode(self, instances: Sequence[Instance]) -> list[Ints]:
        """A piece's id, and whether it is the subject's first marker, and the filler's."""
        assert self.tokenizer
        self.tokenizer.encode_special_tokens = True
        texts, encoded = [marked_text(instance, self.config.typed) for instance in instances], []
        for (_, places), pieces in zip(texts, self.tokenizer.encode_batch([text for text, _ in texts]), strict=True):
            table = np.zeros((len(pieces), 3), np.int64)
            table[:, 0] = pieces.ids
            for column, place in enumerate(places, 1):
                table[pieces.char_to_token(place) or 0, column] = 1
            encoded.append(shortened(table, table[:, 1:].argmax(0), self._longest))
        return encoded

    def forward(self, batch: Batch) -> Tensor:
        states = self.encoder(input_ids=batch.ids[..., 0], attention_mask=~batch.padding).last_hidden_state
        markers = states[torch.arange(len(states), device=states.device)[:, None], batch.ids[..., 1:].argmax(1)]
        logits: Tensor = self.classify(dropout(markers.flatten(1), 0.1, self.training))
        return logits
