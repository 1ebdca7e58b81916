"""The paper's analyses of trained models on labelled pairs, as rows of a table."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import Labelled, read_labelled
from dist_kbp.evaluation.report import figures, report
from dist_kbp.evaluation.scoring import check_labels, pair_outcomes
from dist_kbp.evaluation.tables import Row
from dist_kbp.evaluation.tagging import with_tags
from dist_kbp.models.pairs.config import NO_RELATION, PairConfig
from dist_kbp.models.pairs.registry import load_classifier, load_config
from dist_kbp.models.pieces import Floats

_LENGTHS = (10, 20, 30, 40, 50, 60)


@dataclass(frozen=True)
class Exam:
    """A labelled file to put to models."""

    file: str
    stanza_dir: Path | None = None
    texts: Mapping[str, str] | None = None
    """By id, the documents of passages that are given as offsets."""

    @cached_property
    def pairs(self) -> list[Labelled]:
        return read_labelled(self.file, self.texts)

    def _prepared(self, config: PairConfig, pairs: Sequence[Labelled]) -> list[Labelled]:
        check_labels(config, self.pairs, self.file)
        return with_tags(pairs, config.columns, config.needs_parse, self.stanza_dir)

    def answers(self, model: Path) -> tuple[PairConfig, Floats]:
        config = load_config(model)
        instances = [pair.instance for pair in self._prepared(config, self.pairs)]
        return config, load_classifier(model).predict(instances)

    def report(self, model: Path, most_errors: int = 0) -> Row:
        config, probabilities = self.answers(model)
        return report(pair_outcomes(config, self.pairs, probabilities), (own.source for own in self.pairs), most_errors)

    def scores(self, models: Mapping[str, Path]) -> list[Row]:
        return [
            {"model": name}
            | {key: own[key] for key in ("precision", "recall", "f1")}
            | {"95% interval": "{:.3f} to {:.3f}".format(*own["f1_interval"]), "macro_f1": own["macro_f1"]}
            for name, own in zip(models, map(self.report, models.values()), strict=True)
        ]

    def by_length(self, models: Mapping[str, Path]) -> list[Row]:
        """F1 by the words of the sentence. A range with no true relation has no row."""
        ranges = [bisect_left(_LENGTHS, len(pair.instance.sentence.words)) for pair in self.pairs]
        answers, rows = {name: self.answers(folder) for name, folder in models.items()}, []
        for rank, (low, high) in enumerate(zip((0, *_LENGTHS), (*_LENGTHS, None), strict=True)):
            chosen = [index for index, own in enumerate(ranges) if own == rank]
            pairs = [self.pairs[index] for index in chosen]
            if true := sum(len(pair.labels) for pair in pairs):
                row: Row = {"words": f"{low + 1}-{high}" if high else f"over {low}", "relations": true}
                for name, (config, probabilities) in answers.items():
                    row[name] = figures(pair_outcomes(config, pairs, probabilities[chosen]))["f1"]
                rows.append(row)
        return rows

    def attention(self, model: Path, count: int) -> list[Row]:
        """Of the first pairs that have a relation: the predicted label, and the weight of each word."""
        from dist_kbp.models.pairs.recurrent import PositionAwareLstm

        if not isinstance(network := load_classifier(model), PositionAwareLstm):
            kind = network.config.architecture
            raise InputError(f"{model} is a model of the architecture {kind}. Give a pa-lstm, or an ensemble's member.")
        config, rows = network.config, []
        chosen = [pair for pair in self.pairs if pair.labels] or self.pairs
        instances = [pair.instance for pair in self._prepared(config, chosen[:count])]
        for instance, asserted in zip(instances, config.decide(network.predict(instances)), strict=True):
            labels = [label for label, is_asserted in zip(config.labels, asserted, strict=True) if is_asserted]
            weights = [round(weight, 4) for weight in network.attention(instance).tolist()]
            rows.append({"label": ", ".join(labels) or NO_RELATION, "words": instance.marked(), "weights": weights})
        return rows
