"""From invented sentences and the teacher's verdicts to the student's labels."""

from dist_kbp.annotate.sentences import Span
from dist_kbp.models.learned.heads import GATE
from dist_kbp.supervision.learning.examining import Verdict
from dist_kbp.supervision.learning.inventing import Invented, Kind
from dist_kbp.supervision.learning.notebook import Notebook
from dist_kbp.supervision.learning.student import UNKNOWN, Label, Student

_RIVAL_WEIGHT, _MISTAKE_WEIGHT = 0.4, 0.25


class Labeller:
    def __init__(self, notebook: Notebook, student: Student, is_symmetric: bool) -> None:
        self._notebook, self._student, self._is_symmetric = notebook, student, is_symmetric
        self._invented: dict[int, Span] = {}

    def _label(self, subject: int, span: Span, label: Label) -> None:
        """Of a party's mentions, the nearest is the one that a sentence relates. Other parties are likely wrong."""
        reading, couples = self._notebook.reading, self._student.couples
        parties = self._notebook.lines[reading.sentence[span[0]]].parties
        nearest = min(parties[subject], key=lambda at: max(reading.first[at] - span[1], span[0] - reading.last[at]))
        for mention in parties:
            if mention in parties[subject]:
                couples[mention, span] = label if mention == nearest or label.target < 0.5 else UNKNOWN
            elif label.target > 0.5:
                couples.setdefault((mention, span), Label(0, _RIVAL_WEIGHT))

    def add_invented(self, sentence: int, invented: Invented) -> None:
        notebook, slot, (example, kind, weight) = self._notebook, self._student.head.slot, invented
        span, label = notebook.pieces(sentence, example.filler), Label(kind == Kind.STATED, weight)
        self._invented[sentence] = span
        self._student.fillers[span] = UNKNOWN if kind == Kind.UNSTATED else label
        parties = notebook.lines[sentence].parties
        subjects, fillers = ([at for at in notebook.overlapping(sentence, own) if at in parties] for own in example[1:])
        if subjects:
            self._label(subjects[0], span, label)
        if fillers and slot.subject in slot.fillers and kind == Kind.STATED:
            self._label(fillers[0], notebook.pieces(sentence, example.subject), Label(self._is_symmetric, weight))

    def add_mistakes(self) -> None:
        """In an invented sentence, what the student takes for another filler is none."""
        spans, couples, _ = self._student.find(GATE)
        for subject, (first, last) in zip(couples.subject.tolist(), spans[couples.span].tolist(), strict=True):
            filler = self._invented.get(self._notebook.reading.sentence[first])
            if filler and (last < filler[0] or first > filler[1]):
                self._student.couples.setdefault((subject, (first, last)), Label(0, _MISTAKE_WEIGHT))

    def add_verdict(self, verdict: Verdict) -> None:
        label, fillers = Label(verdict.chance, abs(2 * verdict.chance - 1)), self._student.fillers
        self._label(verdict.subject, verdict.span, label)
        fillers[verdict.span] = max(label, fillers.get(verdict.span, label))
