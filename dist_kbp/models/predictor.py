"""Texts in; mentions, antecedents and relations out."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from dist_kbp.annotate.sentences import Span
from dist_kbp.models.candidates import allowed_outputs, find_links, find_pairs
from dist_kbp.models.config import DEFAULT_MODEL, TOKENIZER_FILE, ModelConfig, damaged
from dist_kbp.models.learned.heads import Heads
from dist_kbp.models.learned.reading import Reading
from dist_kbp.models.mentions import TAGS, Mention, extents, from_tags
from dist_kbp.models.pieces import Floats, Ints, Pieces, frame, to_pieces
from dist_kbp.models.runtime import Runtime, Table, load_runtime
from dist_kbp.schema.slots import ACTORS, TYPES

RELATION_FLOOR = 0.02
_LINK_FLOOR = 0.002
_OMITTED_LOGIT, _SCREEN_LOGIT = -2.0, -3.0
_ROWS_A_PIECE = {"links": 4, "screen": 16}
_MOST_THREADS = 4  # The matrices are too small for more.


class Passage(NamedTuple):
    text: str
    sentences: Sequence[Span]
    mentions: Sequence[Mention] | None = None
    """Mentions from elsewhere, in order, to use in place of the tagger's."""
    amend: Callable[[list[Mention], Span], list[Mention]] | None = None
    """Takes the mentions found in a span of the text, and gives those to use there, which must lie within it."""


class Relation(NamedTuple):
    subject: int
    filler: int
    output: str
    probability: float
    former: float


@dataclass
class Prediction:
    """What the model sees in one passage. Relations and antecedents index `mentions`, which are in text order."""

    sentences: list[Span]
    mentions: list[Mention] = field(default_factory=list)
    sentence_of: list[int] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    antecedents: dict[int, dict[int, float]] = field(default_factory=dict)
    """For each person and organisation, the probability of each likely antecedent; its own index means none."""
    learned: list[tuple[int, int | Mention, str, float]] = field(default_factory=list)
    """The subject, filler, slot and probability of what learned slots find. A filler may be none of `mentions`."""

    def admit_learned(self) -> None:
        """Make these ordinary relations, with their new mentions last. Until then they affect no other slot."""
        for subject, filler, slot, probability in self.learned:
            if isinstance(filler, Mention):
                self.mentions.append(filler)
                self.sentence_of.append(self.sentence_of[subject])
                filler = len(self.mentions) - 1
            self.relations.append(Relation(subject, filler, slot, probability, 0.0))
        self.learned = []


@dataclass
class _Work:
    passage: Passage
    pieces: Pieces
    prediction: Prediction
    anaphors: list[Table] = field(default_factory=list)
    antecedents: list[Table] = field(default_factory=list)


class _Stretch(NamedTuple):
    """Consecutive windows of one passage."""

    work: _Work
    windows: list[Span]


class Predictor:
    def __init__(self, config: ModelConfig, tokenizer: Tokenizer, runtime: Runtime) -> None:
        self.config, self.runtime, self._tokenizer = config, runtime, tokenizer
        self._allowed = allowed_outputs(config.slots)
        self.watchers: list[Callable[[Reading], None]] = []
        """Each is shown every group that has a mention."""

    @classmethod
    def load(cls, folder: Path | None = None, threads: int | None = None) -> "Predictor":
        """The default model unless a folder is given, on a GPU if there is one."""
        folder, threads = folder or DEFAULT_MODEL, min(threads or _MOST_THREADS, os.cpu_count() or 1)
        config = ModelConfig.load(folder)
        predictor = cls(config, load_tokenizer(folder), load_runtime(folder, config, threads))
        if config.learned_records:
            predictor.watchers.append(Heads.load(folder, config))
        return predictor

    def __call__(self, passages: Sequence[Passage]) -> list[Prediction]:
        works = []
        for passage in passages:
            pieces = to_pieces(self._tokenizer, passage.text, passage.sentences)
            works.append(_Work(passage, pieces, Prediction(pieces.sentences)))
        for group in self._groups(works):
            self._read(group)
        for work in works:
            self._link(work)
        return [work.prediction for work in works]

    def _groups(self, works: list[_Work]) -> Iterator[list[_Stretch]]:
        """Windows in groups of bounded size, so that a book needs no more memory than an article."""
        group: list[_Stretch] = []
        size = 0
        for work in works:
            for start, end in work.pieces.windows(self.config.window):
                if size >= self.runtime.group_pieces:
                    yield group
                    group, size = [], 0
                if not group or group[-1].work is not work:
                    group.append(_Stretch(work, []))
                group[-1].windows.append((start, end))
                size += end - start
        if group:
            yield group

    def _read(self, group: list[_Stretch]) -> None:
        """Find the mentions and relations of a group, whose pieces are numbered through from 0."""
        ids, shapes, bounds, windows, shifts = [], [], [], [], []
        size = 0
        for work, own in group:
            start, end, pieces = own[0][0], own[-1][1], work.pieces
            shifts.append(shift := size - start)
            ids.append(pieces.ids[start:end])
            shapes.append(pieces.shapes[start:end])
            bounds.append(pieces.bounds[(start <= pieces.bounds) & (pieces.bounds < end)] + shift)
            windows += [(low + shift, high + shift) for low, high in own]
            size += end - start
        logits, states, keys, values = self._encode(np.concatenate(ids), np.concatenate(shapes), windows)

        owners: list[tuple[Prediction, int]] = []
        columns, counts = [], []
        for (work, own), shift in zip(group, shifts, strict=True):
            start, end, prediction = own[0][0], own[-1][1], work.prediction
            found = _find_mentions(work, start, end, logits[start + shift : end + shift])
            first, last = work.pieces.covering([(mention.start, mention.end) for mention in found])
            owners += [(prediction, len(prediction.mentions) + index) for index in range(len(found))]
            prediction.mentions += found
            prediction.sentence_of += work.pieces.sentence_of(first).tolist()
            columns.append([first + shift, last + shift, np.array([m.kind for m in found], dtype=np.int64)])
            counts.append(len(found))
        if not owners:
            return
        first, last, kinds = np.concatenate(columns, axis=1)
        subjects, fillers, anaphors, antecedents = self.runtime.run("mentions", states, first, last, kinds)
        for (work, _), end, count in zip(group, np.cumsum(counts).tolist(), counts, strict=True):
            work.anaphors.append(anaphors[end - count : end])
            work.antecedents.append(antecedents[end - count : end])
        for watch in self.watchers:
            stretches = [(work.pieces, own[0][0], own[-1][1]) for work, own in group]
            watch(Reading(self.runtime, stretches, states, keys, values, subjects, first, last, kinds, owners))

        outputs = self.config.slots.outputs
        pairs = find_pairs(kinds, first, last, np.append(np.concatenate(bounds), size), self._allowed)
        if self.config.screened:
            guesses = self._logits("screen", (subjects, fillers), (pairs.subject, pairs.filler, pairs.features))
            pairs = pairs.only(guesses > _SCREEN_LOGIT)
        scores = np.empty((len(pairs.subject), len(outputs) + 1), np.float32)
        for rows, length in pairs.batches(max(self.runtime.padding, 8), self.runtime.batch_pieces * 4):
            inputs = pairs.inputs(rows, length, first, last)
            scores[rows] = self.runtime.fetch(
                self.runtime.run("relations", keys, values, subjects, fillers, *inputs)[0]
            )
        scores[:] = 0.5 + 0.5 * np.tanh(scores / 2)
        likely = (scores[:, :-1] >= RELATION_FLOOR) & self._allowed[kinds[pairs.subject], kinds[pairs.filler]]
        row, column = np.nonzero(likely)
        found_columns = (pairs.subject[row], pairs.filler[row], column, scores[row, column], scores[row, -1])
        for subject, filler, output, probability, former in zip(*(c.tolist() for c in found_columns), strict=True):
            prediction, index = owners[subject]
            prediction.relations.append(Relation(index, owners[filler][1], outputs[output], probability, former))

    def _encode(self, ids: Ints, shapes: Ints, windows: list[Span]) -> tuple[Floats, Table, Table, Table]:
        """Run the encoder on batches of windows of like length, and put its rows back in the order of the pieces."""
        runtime, windows = self.runtime, sorted(windows, key=lambda window: window[1] - window[0])
        framed_ids, framed_shapes, sources = frame(self.config, ids, shapes, windows)
        lengths = [end - start + 2 for start, end in windows]
        tables: list[Table] = []
        for steps, alike in groupby(range(len(windows)), lambda row: -(-lengths[row] // runtime.padding)):
            rows, size = list(alike), max(runtime.batch_pieces // (steps * runtime.padding), 1)
            for start in rows[::size]:
                end = min(start + size, rows[-1] + 1)
                batch = np.s_[start:end, : lengths[end - 1]]
                results, places = runtime.run("pieces", framed_ids[batch], framed_shapes[batch]), sources[batch].ravel()
                # A spare last row takes the cells that hold none of the text.
                tables = tables or [runtime.blank(len(ids) + 1, result) for result in results]
                for table, result in zip(tables, results, strict=True):
                    table[places] = result
        logits, states, keys, values = (table[:-1] for table in tables)
        return runtime.fetch(logits), states, keys, values

    def _logits(self, stage: str, tables: Sequence[Table], columns: Sequence[Ints]) -> Floats:
        """One for each row of the columns, which index the tables."""
        logits = np.empty(len(columns[0]), np.float32)
        for start in range(0, len(logits), size := self.runtime.batch_pieces * _ROWS_A_PIECE[stage]):
            inputs = (column[start : start + size] for column in columns)
            logits[start : start + size] = self.runtime.fetch(self.runtime.run(stage, *tables, *inputs)[0])
        return logits

    def _link(self, work: _Work) -> None:
        prediction = work.prediction
        links = find_links(work.passage.text, prediction.mentions, np.array(prediction.sentence_of, dtype=np.int64))
        if not len(links.mention):
            return
        tables = self.runtime.join(work.anaphors), self.runtime.join(work.antecedents)
        logits = self._logits("links", tables, (links.mention, links.candidate, links.features))
        opens = links.mention == links.candidate
        starts, group = np.flatnonzero(opens), np.cumsum(opens) - 1
        weights = np.exp(logits - np.maximum.reduceat(logits, starts)[group])
        weights /= np.add.reduceat(weights, starts)[group]
        keep = opens | (weights >= _LINK_FLOOR)
        columns = (column[keep].tolist() for column in (links.mention, links.candidate, weights))
        for mention, candidate, probability in zip(*columns, strict=True):
            prediction.antecedents.setdefault(mention, {})[candidate] = probability


def _find_mentions(work: _Work, start: int, end: int, logits: Floats) -> list[Mention]:
    """The mentions among the passage's pieces from `start` to `end`, omitted subjects included."""
    pieces, text, given = work.pieces, work.passage.text, work.passage.mentions
    bounds = pieces.bounds[(start <= pieces.bounds) & (pieces.bounds < end)] - start
    starts, ends = pieces.starts[start:end], pieces.ends[start:end]
    if given is None:
        tags = np.exp(logits[:, :TAGS] - logits[:, :TAGS].max(1, keepdims=True))
        tags /= tags.sum(1, keepdims=True)
        first, last, types, probability = from_tags(tags, np.flatnonzero(pieces.begins_word[start:end]), bounds)
        columns = (column.tolist() for column in (starts[first], ends[last], types, probability))
        found = [
            Mention(*span, TYPES[t], p)
            for low, high, t, p in zip(*columns, strict=True)
            for span in extents(text, low, high, TYPES[t])
        ]
    else:
        found = [mention for mention in given if starts[0] <= mention.start < ends[-1]]
    if work.passage.amend:
        found = work.passage.amend(found, (int(starts[0]), int(ends[-1])))
    sentences, actors = np.nonzero(np.maximum.reduceat(logits[:, TAGS:], bounds) > _OMITTED_LOGIT)
    for at, actor in zip(starts[bounds[sentences]].tolist(), actors.tolist(), strict=True):
        found.append(Mention(at, at, ACTORS[actor]))
    return sorted(found, key=lambda mention: (mention.start, mention.end))


def load_tokenizer(folder: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    except Exception as error:  # The library raises nothing narrower.
        raise damaged(folder, error) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
