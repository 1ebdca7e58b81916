"""The input layer of the paper's neural models: word vectors, entity masks, tags and positions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from dist_kbp.errors import InputError
from dist_kbp.models.encoder import dropout
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.network import Batch, PairNetwork, Vocabulary
from dist_kbp.models.pairs.syntax import PLAIN_QUOTES, tags_of
from dist_kbp.models.pieces import Ints

TAG_COLUMNS = ("pos", "ner", "deprels")
# The columns of a word: its row among the marks, its tags, its two distances, and the rows of its vector's pieces.
MARK, TAGS, POSITIONS, PIECES = 0, slice(1, 4), slice(4, 6), slice(6, 10)
MOST_PIECES = PIECES.stop - PIECES.start
# No mark; an unknown or dropped word; a word of an unmasked subject, and filler. Masks such as SUBJ-PERSON follow.
PLAIN_MARKS = ("", "UNK", "SUBJ", "OBJ")
UNKNOWN = 1


@dataclass(frozen=True, kw_only=True)
class WordSettings:
    masking: bool = True
    word_dropout: float = 0.04
    dropout: float = 0.5
    tag_dropout: float = 0.1
    """The share of training sentences whose tags are hidden, so that the model also works where there are none."""
    tune_vectors: bool = False
    tag_size: int = 30
    position_size: int = 30
    farthest: int = 100
    """Longer distances are clipped."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if "dropout" in name and not 0 <= value <= 0.95:
                raise InputError(f"The setting {name} must be from 0 to 0.95.")
            if "dropout" not in name and not isinstance(value, bool) and not 0 < value <= 10_000:
                raise InputError(f"The setting {name} must be from 1 to 10,000.")


def word_pieces(tokenizer: Tokenizer, words: Sequence[str]) -> list[list[int]]:
    """The rows whose mean is each word's vector: one for a GloVe word, several for a rare one, none if unknown."""
    tokenizer.encode_special_tokens = True
    spelled = [f" {word}".translate(PLAIN_QUOTES) for word in words]
    unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "")
    encoded = tokenizer.encode_batch_fast(spelled, add_special_tokens=False)
    return [[piece + 1 for piece in own.ids if piece != unknown][:MOST_PIECES] for own in encoded]


def _table(rows: int, size: int) -> nn.Embedding:
    table = nn.Embedding(rows, size)
    nn.init.uniform_(table.weight, -1, 1)
    return table


class WordNetwork(PairNetwork):
    settings: WordSettings

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        settings, (rows, size) = self.settings, vocabulary["vectors"]
        # Vectors that are not tuned need no more than half precision, which halves the folder.
        vectors = torch.zeros(rows + 1, size, dtype=torch.float32 if settings.tune_vectors else torch.float16)
        self.vectors = nn.Parameter(vectors, settings.tune_vectors)
        self.marks = _table(len(vocabulary["marks"]), size)
        nn.init.zeros_(self.marks.weight[0])
        # Row 0 is for a tag that is missing, or was not seen in training.
        tagged = [name for name in TAG_COLUMNS if name in vocabulary]
        self.tags = nn.ModuleDict({name: _table(len(vocabulary[name]) + 1, settings.tag_size) for name in tagged})
        self.input_size = size + len(tagged) * settings.tag_size
        self._marks = {mark: row for row, mark in enumerate(vocabulary["marks"])}
        self._tags = {name: {tag: row for row, tag in enumerate(vocabulary[name], 1)} for name in tagged}

    def position_table(self) -> nn.Embedding:
        """The subject and the filler share it."""
        return _table(2 * self.settings.farthest + 1, self.settings.position_size)

    def encode(self, instances: Sequence[Instance]) -> list[Ints]:
        """All instances are filled in as one table, since a NumPy call costs as much as a whole sentence."""
        if not instances:
            return []
        table, starts = self._sentence_table(instances)
        lengths = np.array([len(instance.sentence.words) for instance in instances])
        ends = np.cumsum(lengths)
        place = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
        table, far = table[np.repeat(starts, lengths) + place], self.settings.farthest
        subjects = [(*own.subject, self._mark("SUBJ", own.subject_type)) for own in instances]
        fillers = [(*own.filler, self._mark("OBJ", own.filler_type)) for own in instances]
        for column, mentions in enumerate((subjects, fillers), POSITIONS.start):
            start, end, mark = np.repeat(np.array(mentions), lengths, axis=0).T
            # Equation 1: zero inside the mention, negative before it and positive after it.
            distance = place - np.clip(place, start, end - 1)
            table[:, column] = np.clip(distance, -far, far) + far
            table[distance == 0, MARK] = mark[distance == 0]
        table[table[:, MARK] >= len(PLAIN_MARKS), PIECES] = 0
        return [table[end - length : end] for end, length in zip(ends.tolist(), lengths.tolist(), strict=True)]

    def _mark(self, role: str, kind: str | None) -> int:
        """A mention with no type, or one that training did not mask, keeps its words and is marked by its role."""
        return self._marks.get(f"{role}-{kind}") or self._marks[role]

    def _sentence_table(self, instances: Sequence[Instance]) -> tuple[Ints, list[int]]:
        """The words of the distinct sentences, and where each instance's sentence starts among them."""
        assert self.tokenizer
        sentences = {id(instance.sentence): instance.sentence for instance in instances}
        words = list(chain.from_iterable(sentence.words for sentence in sentences.values()))
        rank = {word: index for index, word in enumerate(dict.fromkeys(words))}
        distinct = np.zeros((len(rank), PIECES.stop), np.int32)
        distinct[:, PIECES] = [own + [0] * (MOST_PIECES - len(own)) for own in word_pieces(self.tokenizer, list(rank))]
        distinct[:, MARK] = UNKNOWN * (distinct[:, PIECES.start] == 0)
        table = distinct[[rank[word] for word in words]]
        for name, rows in self._tags.items():
            tags = chain.from_iterable(tags_of(own, name) or [""] * len(own.words) for own in sentences.values())
            table[:, TAGS.start + TAG_COLUMNS.index(name)] = [rows.get(tag, 0) for tag in tags]
        offsets = np.cumsum([0, *(len(sentence.words) for sentence in sentences.values())]).tolist()
        start_of = dict(zip(sentences, offsets, strict=False))
        return table.astype(np.int64), [start_of[id(instance.sentence)] for instance in instances]

    def embed(self, batch: Batch) -> Tensor:
        """[instances, length, input_size]: the x_i."""
        ids, settings = batch.ids, self.settings
        marks, tags, pieces = ids[..., MARK], ids[..., TAGS], ids[..., PIECES]
        if self.training:
            dropped = torch.rand(marks.shape, device=ids.device) < settings.word_dropout
            marks, pieces = marks.masked_fill(dropped, UNKNOWN), pieces.masked_fill(dropped[..., None], 0)
            tags = tags * (torch.rand(len(ids), 1, 1, device=ids.device) >= settings.tag_dropout)
        words = functional.embedding_bag(pieces.flatten(0, 1), self.vectors, sparse=True, padding_idx=0)
        kind = (
            torch.get_autocast_dtype(ids.device.type) if torch.is_autocast_enabled(ids.device.type) else torch.float32
        )
        parts = [words.unflatten(0, marks.shape).to(kind) + functional.embedding(marks, self.marks.weight.to(kind), 0)]
        parts += [table(tags[..., TAG_COLUMNS.index(name)]).to(kind) for name, table in self.tags.items()]
        return self.drop(torch.cat(parts, -1))

    def drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.settings.dropout, self.training)
