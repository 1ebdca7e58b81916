"""Running Stanza: in batches, on a GPU if there is one, and never online."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from dist_kbp.annotate.sentences import Span
from dist_kbp.annotate.stanza_model import StanzaModel, processors_for
from dist_kbp.annotate.words import COLUMNS, Sentence

T = TypeVar("T")
StanzaObject = Any

_BATCH_CHARACTERS = 200_000
# Parsing is quadratic in a sentence's length, and a batch of words is padded to its longest.
_LONGEST_SENTENCE, _LONGEST_WORD = 200, 60
# Stanza's defaults suit a GPU; these keep a CPU's work in its cache.
_CPU_OPTIONS = {"pos_batch_size": 250, "depparse_batch_size": 2000, "ner_batch_size": 128}


class StanzaAnnotator:
    def __init__(self, model: StanzaModel, threads: int | None = None) -> None:
        self.model, self._threads = model, threads

    @cached_property
    def pipeline(self) -> StanzaObject:
        """Stanza loads every file with `weights_only`, so none can run pickled code."""
        import stanza
        import torch

        if self._threads:
            torch.set_num_threads(self._threads)
        on_gpu = torch.cuda.is_available()
        options = {} if on_gpu else _CPU_OPTIONS
        try:
            return stanza.Pipeline(
                "en",
                dir=str(self.model.folder),
                processors=",".join(self.model.processors),
                tokenize_pretokenized="tokenize" not in self.model.processors,
                download_method=None,
                device="cuda" if on_gpu else "cpu",
                logging_level="ERROR",
                coref_use_zeros=False,
                depparse_resolve_head_constraints=False,  # Mending double subjects decodes trees again.
                **{f"{name}_check_requirements": False for name in self.model.processors},
                **options,
            )
        except MemoryError:
            raise
        except Exception as error:  # What a damaged file raises depends on where it is damaged.
            cause = str(error).partition("\n")[0][:200]
            raise self.model.error("Cannot load the Stanza model in {}:", f"{type(error).__name__}: {cause}") from error

    def loaded(self) -> "StanzaAnnotator":
        """Load now, so that a damaged model is not taken for a bad document."""
        assert self.pipeline
        return self

    @cached_property
    def name_types(self) -> list[str]:
        return list(self.pipeline.processors["ner"].get_known_tags())

    def documents(self, texts: Iterable[str], processors: Iterable[str]) -> Iterator[StanzaObject]:
        """Stanza's own document for each text, in order."""
        for batch in _batches(texts, len):
            yield from self.pipeline.bulk_process(batch, processors=list(processors))

    def read(self, texts: Sequence[str]) -> list[list[Sentence]]:
        """Each text in Stanza's sentences and words, tagged."""
        split = [
            [[word_span(word) for word in sentence.words] for sentence in document.sentences]
            for document in self.documents(texts, ["tokenize"])
        ]
        bare = [
            Sentence([text[start:end] for start, end in spans], spans)
            for text, sentences in zip(texts, split, strict=True)
            for spans in sentences
        ]
        tagged = iter(self.tag(bare))
        return [[next(tagged) for _ in sentences] for sentences in split]

    def tag(self, sentences: Sequence[Sentence], columns: Sequence[str] = COLUMNS) -> list[Sentence]:
        """The same words, with these columns filled. A very long sentence is tagged in parts."""
        parts = [
            (index, start, sentence.words[start : start + _LONGEST_SENTENCE])
            for index, sentence in enumerate(sentences)
            for start in range(0, len(sentence.words), _LONGEST_SENTENCE)
        ]
        parts.sort(key=lambda part: (part[1], len(part[2])))  # Like lengths need little padding.
        batches = _batches((words for _, _, words in parts), lambda words: sum(map(len, words)))
        found = (sentence for batch in batches for sentence in self._tagged(batch, processors_for(columns)))
        filled: list[dict[str, list[Any]]] = [{name: [] for name in COLUMNS} for _ in sentences]
        for (index, _, words), part in zip(parts, found, strict=True):
            _extend(filled[index], words, part.words)
        return [
            replace(sentence, **{name: own[name] for name in columns})
            for sentence, own in zip(sentences, filled, strict=True)
        ]

    def _tagged(self, batch: list[list[str]], processors: Sequence[str]) -> list[StanzaObject]:
        from stanza import Document

        words = [[{"id": i, "text": word[:_LONGEST_WORD] or "_"} for i, word in enumerate(own, 1)] for own in batch]
        return list(self.pipeline(Document(words, text=""), processors=processors).sentences)


def _extend(columns: dict[str, list[Any]], texts: Sequence[str], words: Sequence[StanzaObject]) -> None:
    """Add a part of a sentence. The root of a later part hangs from that of the first."""
    start = len(columns["heads"])
    root = columns["heads"].index(0) + 1 if start else 0
    columns["lemmas"] += (word.lemma or text for word, text in zip(words, texts, strict=True))
    columns["pos"] += (word.xpos or "XX" for word in words)
    columns["ner"] += ((word.parent.ner or "O").split("-", 1)[-1] for word in words)
    columns["heads"] += (word.head + start if word.head else root for word in words)
    columns["deprels"] += (word.deprel if word.head or not start else "parataxis" for word in words)


def word_span(word: StanzaObject) -> Span:
    """A word of a token that its words do not spell has no offsets, and takes the token's."""
    owner = word.parent if word.start_char is None else word
    return owner.start_char, owner.end_char


def _batches(items: Iterable[T], characters: Callable[[T], int]) -> Iterator[list[T]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + characters(item)) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
