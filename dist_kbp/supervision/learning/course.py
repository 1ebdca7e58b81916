"""Learning a slot: first from invented sentences, then in rounds from those of the corpus that the teacher labels."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, islice
from random import Random

import numpy as np

from dist_kbp.errors import InputError
from dist_kbp.models.candidates import allowed_outputs
from dist_kbp.models.learned.heads import GATE, Head
from dist_kbp.models.mentions import TYPE_INDEX
from dist_kbp.models.pieces import Floats
from dist_kbp.models.predictor import Predictor
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import ORGANIZATION, PERSON, Slot, Slots
from dist_kbp.supervision.learning.checking import checked
from dist_kbp.supervision.learning.definition import Definition
from dist_kbp.supervision.learning.examining import Examiner, Verdict
from dist_kbp.supervision.learning.inventing import Inventor
from dist_kbp.supervision.learning.labelling import Labeller
from dist_kbp.supervision.learning.notebook import Notebook
from dist_kbp.supervision.learning.sample import Index
from dist_kbp.supervision.learning.student import Student
from dist_kbp.supervision.learning.teacher import Finder, Judge
from dist_kbp.supervision.learning.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_ROUNDS = (0.15, 0.25, 0.3, 0.3)
"""Each round's share of the questions."""
_SCREENED = 25
"""Random sentences that a late round tries the slot on, for each of its questions."""
_ACCEPTED, _FEW, _SHOWN, _MOST_KIND_WORDS = 0.7, 20, 8, 500


def _keywords(definition: Definition, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """The words that may be cues for the slot, and the words of its fillers."""
    between = (own.text[min(own.subject[1], own.filler[1]) : max(own[1:])[0]] for own in definition.examples)
    cues = vocabulary.content_words([definition.description, definition.name.partition(":")[2], *between])
    subjects = definitions("learning")["subjects"][definition.subject].split()
    kinds = vocabulary.content_words([*(filler for _, filler in definition.known_pairs), *definition.fillers])
    return [word for word in cues if word not in subjects], kinds[:_MOST_KIND_WORDS]


def _blank_head(definition: Definition, slots: Slots, vocabulary: Vocabulary, marks: Floats) -> Head:
    slot = Slot(
        name=definition.name,
        description=definition.description,
        subject=definition.subject,
        fillers=definition.filler_types,
        single_valued=definition.single_valued,
        tac=False,
        threshold=0.5,
    )
    allowed = allowed_outputs(slots)[TYPE_INDEX[slot.subject]]
    outputs = {name: np.flatnonzero(allowed[kind]).tolist() for name, kind in TYPE_INDEX.items()}
    # Something that the subject has to do with, and something that it is.
    general = ORGANIZATION, "TITLE" if slot.subject == PERSON else "IDEOLOGY"
    guises = {name: outputs[name] for name in (slot.fillers[:1] if outputs.get(slot.fillers[0]) else general)}
    entries = [*definition.fillers, *(filler for _, filler in definition.known_pairs)] if definition.fillers else []
    spellings = dict.fromkeys(own for entry in entries for own in (entry, entry.lower(), entry[0].upper() + entry[1:]))
    listed = [list(own) for own in dict.fromkeys(map(tuple, vocabulary.pieces(list(spellings)))) if own]
    return Head(slot=slot, guises=guises, listed=listed, classes=vocabulary.classes, marks=marks)


class _Reader:
    """Has the model read ever more of the sample."""

    def __init__(self, index: Index, notebook: Notebook) -> None:
        self._index, self._notebook, self._read = index, notebook, set[int]()

    def __call__(self, rows: Iterable[int], count: int) -> list[int]:
        """The first `count` of these that are new, as sentences of the notebook."""
        new = list(islice((row for row in rows if row not in self._read), count))
        self._read.update(new)
        return [own for own in self._notebook.read([self._index.sentences[row] for row in new]) if own is not None]

    def flagged(self, head: Head, random: Random, count: int) -> list[int]:
        """Up to `count` random sentences in which the head leans to a statement."""
        unread = [row for row in range(len(self._index.sentences)) if row not in self._read]
        rows = random.sample(unread, min(_SCREENED * count, len(unread)))
        found = self._notebook.found_in([self._index.sentences[row] for row in rows], head)
        return self(compress(rows, found), count)

    def best(self, scores: Floats, count: int) -> list[int]:
        return self(np.argsort(-scores, kind="stable").tolist(), count)


def _with_pairs(definition: Definition, index: Index) -> list[int]:
    pairs = [(definition.short_name(subject), filler) for subject, filler in definition.known_pairs]
    if definition.pairs and next(index.with_pairs(pairs[len(definition.examples) :]), None) is None:
        log.warning("The pairs match nothing: no sentence of the sample has both a subject and its filler.")
    return list(index.with_pairs(pairs))


def teach(
    definition: Definition,
    predictor: Predictor,
    vocabulary: Vocabulary,
    index: Index,
    teacher: tuple[Judge, Finder],
    questions: int,
    random: Random,
) -> Head:
    definition, wording, is_symmetric = checked(definition, predictor, teacher[0])
    log.info("The filler's type is %s. The teacher judges: %s", " or ".join(definition.filler_types), wording.claim)
    notebook = Notebook(predictor)
    invented = list(Inventor(definition, random).sentences(teacher[0], wording))
    made = notebook.read([own.example.text for own in invented])

    keywords, read, size = _keywords(definition, vocabulary), _Reader(index, notebook), len(index.sentences)
    likeness = index.like(*keywords)
    paired = read(_with_pairs(definition, index), questions // 4)
    ranked = read.best(likeness, questions) + read(random.sample(range(size), min(size, questions)), questions // 3)

    head = _blank_head(definition, predictor.config.slots, vocabulary, vocabulary.marks(*keywords))
    student = Student(head, notebook, vocabulary.embeddings, random.getrandbits(32))
    labeller = Labeller(notebook, student, is_symmetric)
    for sentence, own in zip(made, invented, strict=True):
        if sentence is not None:
            labeller.add_invented(sentence, own)
    student.fit_fillers()
    labeller.add_mistakes()

    examiner, accepted = Examiner(definition, wording, is_symmetric, notebook, *teacher), list[Verdict]()
    for number, share in enumerate(_ROUNDS, 1):
        if number > 1:
            alike = index.like_sentences(sorted({own.sentence for own in accepted})) if accepted else likeness
            ranked = read.best(alike, questions // 2) + read.best(likeness, questions // 4) + ranked
            student.catch_up()
        student.fit_couples()
        # The best-ranked sentences cannot show what the slot would wrongly find in all the others.
        if number > 2:
            ranked = read.flagged(student.head, random, round(share * questions)) + ranked
            student.catch_up()
        for verdict in examiner.ask(student, paired + ranked, round(share * questions)):
            labeller.add_verdict(verdict)
            accepted += [verdict] * (verdict.chance > _ACCEPTED)
        student.fit_fillers()
        log.info("Round %d of %d: the teacher has accepted %d statements", number, len(_ROUNDS), len(accepted))
    # A head is too unsure of wordings that it has not seen, and the more so the fewer it has seen.
    student.fit_couples(bias=0.6 + math.exp(-len(accepted) / _FEW))
    _check_recall(student, notebook, made[: len(definition.examples)])
    _report(accepted)
    return student.head


def _check_recall(student: Student, notebook: Notebook, examples: Sequence[int | None]) -> None:
    spans, couples, logits = student.find(GATE)
    found = len(set(notebook.reading.sentence[spans[couples.span[logits > 0], 0]].tolist()).intersection(examples))
    if 2 * found < len(examples):
        raise InputError(
            f"The slot could not be learned: it finds only {found} of its own {len(examples)} examples, which may "
            "contradict each other or the counter-examples. Give plain sentences that all state one relation."
        )


def _report(accepted: Sequence[Verdict]) -> None:
    if accepted:
        commonest = Counter(own.filler for own in accepted).most_common(_SHOWN)
        log.info("The commonest fillers: %s", ", ".join(repr(filler) for filler, _ in commonest))
    if len(accepted) < _FEW:
        log.warning(
            "Only %d statements of the slot were found in the corpus, so it rests on the examples and will miss other "
            "wordings. A corpus that often states it teaches more.",
            len(accepted),
        )
