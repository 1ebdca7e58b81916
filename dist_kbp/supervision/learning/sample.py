"""A bounded sample of a corpus's sentences, and those in it that are likeliest to state a slot."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from dist_kbp.annotate.sentences import split_sentences, words_at
from dist_kbp.corpus.documents import Document, Fields, Reject
from dist_kbp.corpus.formats.plain import read_jsonl
from dist_kbp.corpus.inputs import list_files
from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.readers import compression_of, read_part, reader_for
from dist_kbp.errors import InputError
from dist_kbp.models.pieces import Floats
from dist_kbp.schema.names import name_words
from dist_kbp.supervision.learning.vocabulary import Vocabulary

SAMPLE_CHARACTERS = 16_000_000
_STRETCH, _MOST_PARTS, _MOST_REJECTS = 1 << 18, 20_000, 1000
_SHORTEST, _LONGEST, _MOST_WORDS = 15, 320, 40_000
_CAPITAL = re.compile(r".[A-Z]|\b(?:He|She|His|Her|Its?)\b|\bcompany\b")


def _parts(files: Sequence[Part], random: Random) -> list[Part]:
    """In random order. Plain JSONL is entered at many places; any other file can be read only from its start."""
    parts = []
    for file in random.sample(files, min(len(files), _MOST_PARTS)):
        if file.size > SAMPLE_CHARACTERS // len(files) and reader_for(file.url) is read_jsonl:
            starts = range(0, 0 if compression_of(file.url) else file.size, _STRETCH)
            chosen = random.sample(starts, min(len(starts), _MOST_PARTS // len(files) + 1))
            parts += [replace(file, start=at, end=at + _STRETCH, size=_STRETCH) for at in chosen] or [file]
        else:
            parts.append(file)
    return random.sample(parts, len(parts))


def sample_sentences(inputs: Iterable[str], fields: Fields, random: Random) -> list[str]:
    """Distinct sentences from about `SAMPLE_CHARACTERS` of text. The rest of the corpus is not read."""
    parts = _parts(list_files(dict.fromkeys(inputs, fields)), random)
    sentences: dict[str, None] = {}
    left, unread, documents, reject = SAMPLE_CHARACTERS, sum(part.size for part in parts), 0, None
    for part in parts:
        if left <= 0:
            break
        share, rejects = max(left * part.size // max(unread, 1), _STRETCH), 0
        unread -= part.size
        for item in read_part(part):
            if isinstance(item, Document):
                text = item.text[:share]
                found = (words_at(text, *span) for span in split_sentences(text))
                sentences |= dict.fromkeys(own for own in found if _SHORTEST <= len(own) <= _LONGEST)
                share, left, documents = share - len(text), left - len(text), documents + 1
            else:
                reject, rejects = reject or item, rejects + 1
            if share <= 0 or rejects > _MOST_REJECTS:
                break
    if not documents:
        raise _nothing_read(reject)
    return list(sentences)


def _nothing_read(reject: Reject | None) -> InputError:
    if reject is None:
        return InputError("The corpus is empty: it has no documents.")
    return InputError(f"No document of the corpus could be read. {reject.file}: {reject.detail}")


class Index:
    """Ranks sentences by their words alone, which costs far less than the encoder."""

    def __init__(self, sentences: Sequence[str], vocabulary: Vocabulary) -> None:
        self.sentences, self._vocabulary = sentences, vocabulary
        self._counter = CountVectorizer(binary=True, max_features=_MOST_WORDS, dtype=np.float32)
        self._words = self._counter.fit_transform([*sentences, "no text"])[:-1]
        self._vectors = vocabulary.vectors(self._counter.get_feature_names_out().tolist())
        self._counts = np.asarray(self._words.sum(0))[0]
        self._rarity = np.minimum(np.log((len(sentences) + 2) / (self._counts + 1)) / 5, 1)
        self._has_name = np.array([bool(_CAPITAL.search(sentence)) for sentence in sentences])

    def _most(self, scores: Floats) -> Floats:
        if not self.sentences:
            return np.zeros(0, np.float32)
        most: Floats = (self._words @ sparse.diags(scores)).max(1).toarray()[:, 0]
        return most

    def like(self, *groups: Sequence[str]) -> Floats:
        """How nearly each sentence has a word like one in each group."""
        near = (self._most(self._vocabulary.likeness(self._vectors, words) ** 2 * self._rarity) for words in groups)
        return np.asarray(sum(near) + self._has_name, np.float32)

    def like_sentences(self, texts: Sequence[str]) -> Floats:
        """How much of each sentence is words that these texts have far more often than the corpus."""
        counts = np.asarray(self._counter.transform(texts).sum(0))[0]
        expected = len(texts) * self._counts / max(len(self.sentences), 1)
        weights = np.maximum(np.log((counts + 0.5) / (expected + 0.5)), 0) * (counts > 1)
        lengths = np.asarray(self._words.sum(1))[:, 0]
        return np.asarray(self._words @ weights / np.sqrt(lengths + 10) + self._has_name, np.float32)

    def with_pairs(self, pairs: Iterable[tuple[str, str]]) -> Iterator[int]:
        """The sentences that have both the word and all the filler's words of a pair."""
        wanted = defaultdict(list)
        for word, filler in pairs:
            wanted[word].append(frozenset(name_words(filler)))
        for row, sentence in enumerate(self.sentences if wanted else ()):
            words = frozenset(name_words.__wrapped__(re.sub(r"['’]s\b", "", sentence)))
            if any(filler <= words for word in words for filler in wanted.get(word, ())):
                yield row
