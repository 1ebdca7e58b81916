"""Whatever finds a text's mentions, antecedents and relations, with what is needed to make statements of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from dist_kbp.annotate.listed import find_listed
from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.models.calibration import Calibration
from dist_kbp.models.predictor import Passage, Prediction, Predictor
from dist_kbp.schema.slots import Slots

Predict = Callable[[Sequence[Passage]], list[Prediction]]
Read = Callable[[Sequence[str]], list[Prediction]]


@dataclass(frozen=True, kw_only=True)
class Reader:
    read: Read
    slots: Slots
    calibration: Calibration
    device: str

    @classmethod
    def of(cls, predictor: Predictor) -> "Reader":
        config, read = predictor.config, partial(read_plainly, predictor)
        return cls(read=read, slots=config.slots, calibration=config.calibration, device=predictor.runtime.name)


def read_plainly(predict: Predict, texts: Sequence[str]) -> list[Prediction]:
    return predict([Passage(text, split_sentences(text)) for text in texts])


def read_with_lists(predict: Predict, texts: Sequence[str]) -> list[Prediction]:
    """Mentions by rule. The model finds their antecedents and relations."""
    listed = read_plainly(find_listed, texts)
    return predict([Passage(text, own.sentences, own.mentions) for text, own in zip(texts, listed, strict=True)])
