"""From labelled files to a pair classifier's folder."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from random import Random

from dist_kbp.annotate.words import COLUMNS
from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import Labelled, is_slot, read_labelled
from dist_kbp.evaluation.report import figures
from dist_kbp.evaluation.scoring import check_labels, pair_outcomes
from dist_kbp.evaluation.tagging import with_tags
from dist_kbp.ids import digest
from dist_kbp.models.config import CONFIG_FILE
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.registry import ARCHITECTURES, load_config, save_classifier
from dist_kbp.schema.slots import default_slots
from dist_kbp.training.pairs.lesson import Lesson, Options
from dist_kbp.training.resuming import claimed

log = logging.getLogger(__name__)

_HERE = "dist_kbp.training.pairs"
WORD_MODELS = ("cnn", "cnn-pe", "sdp-lstm", "lstm", "pa-lstm")
# Each takes a `Lesson` and gives a `Trained` classifier.
TRAINERS = {
    "patterns": f"{_HERE}.patterns:fit_patterns",
    "lr": f"{_HERE}.networks:fit_logistic",
    "svm": f"{_HERE}.svm:fit",
    **dict.fromkeys(WORD_MODELS, f"{_HERE}.networks:fit_words"),
    "transformer": f"{_HERE}.networks:fit_transformer",
    "default-pairs": f"{_HERE}.networks:fit_default",
}
_MOST_HELD_OUT, _FEWEST_SOURCES_TO_SPLIT = 2000, 200


@dataclass(frozen=True)
class Data:
    train: list[Labelled]
    dev: list[Labelled]

    @classmethod
    def read(
        cls,
        files: Sequence[str],
        dev: str | None,
        architectures: Sequence[str],
        stanza_dir: Path | None = None,
        texts: Mapping[str, str] | None = None,
    ) -> "Data":
        """Every file is checked before any is tagged, as these architectures want."""
        train = [pair for file in files for pair in read_labelled(file, texts)]
        if not any(pair.labels for pair in train):
            raise InputError(f"No pair in {', '.join(files)} has a relation, so there is nothing to learn.")
        train, held_out = (train, read_labelled(dev, texts)) if dev else _split(train)
        config = cls(train, held_out).config(architectures[0])
        check_labels(config, held_out, dev or files[0])
        if config.outputs and (others := [label for label in config.labels if label not in config.outputs]):
            log.warning("These labels are not slots, so `extract` will not use them: %s", ", ".join(others))
        wanted = [ARCHITECTURES[name] for name in architectures]
        columns = [name for name in COLUMNS if any(name in own.columns for own in wanted)]
        pairs = with_tags([*train, *held_out], columns, any(own.needs_parse for own in wanted), stanza_dir)
        return cls(pairs[: len(train)], pairs[len(train) :])

    @cached_property
    def digest(self) -> str:
        parts = []
        for pairs in (self.train, self.dev):
            sentences = {id(pair.instance.sentence): pair.instance.sentence for pair in pairs}.values()
            parts.append([digest(own.words, [getattr(own, name) for name in COLUMNS]) for own in sentences])
            instances = ((pair.instance, sorted(pair.labels)) for pair in pairs)
            parts.append([digest([(i.subject, i.filler, i.subject_type, i.filler_type, own) for i, own in instances])])
        return digest(parts)

    def config(self, architecture: str) -> PairConfig:
        labels, own = sorted({label for pair in self.train for label in pair.labels}), ARCHITECTURES[architecture]
        return PairConfig(
            architecture=architecture,
            labels=labels,
            exclusive=all(len(pair.labels) <= 1 for pair in self.train),
            typed=any(pair.instance.subject_type or pair.instance.filler_type for pair in self.train),
            columns=[name for name in own.columns if any(getattr(p.instance.sentence, name) for p in self.train)],
            needs_parse=own.needs_parse,
            slot_records=default_slots().records() if any(map(is_slot, labels)) else [],
        )


def _split(pairs: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """A tenth of the records is held out, the same for every seed. A small file cannot spare any."""
    sources = sorted({pair.source for pair in pairs}, key=digest)
    held_out = set(sources[: len(sources) * min(len(pairs) // 10, _MOST_HELD_OUT) // len(pairs)])
    train, dev = [p for p in pairs if p.source not in held_out], [p for p in pairs if p.source in held_out]
    if len(sources) < _FEWEST_SOURCES_TO_SPLIT or not all(any(p.labels for p in own) for own in (train, dev)):
        log.info("There is no --dev, and too little to hold any out: the figures are of the training pairs.")
        return pairs, pairs[:_MOST_HELD_OUT]
    log.info("There is no --dev: %d of the %d pairs are held out to decide when to stop.", len(dev), len(pairs))
    return train, dev


@dataclass(frozen=True)
class Run:
    """One model's training, which may be sent to another process."""

    architecture: str
    data: Data
    options: Options
    out: Path

    @cached_property
    def digest(self) -> str:
        """A file of word vectors, which may have gigabytes, is known by its size and its beginning."""
        parts: list[object] = [self.architecture, self.data.digest, asdict(self.options)]
        if (vectors := Path(self.options.vectors or "").expanduser()).is_file():
            with vectors.open("rb") as file:
                parts += vectors.stat().st_size, zlib.crc32(file.read(1 << 20))
        return digest(*parts)

    def is_done(self) -> bool:
        return (self.out / CONFIG_FILE).exists() and load_config(self.out).training.get("run") == self.digest

    def lesson(self, progress: Path) -> Lesson:
        # The sample is the same for every seed, and a smaller share of negatives is a part of a larger one.
        random, pairs = Random(0), self.data.train
        if self.options.sample and self.options.sample < len(pairs):
            pairs = random.sample(pairs, self.options.sample)
        pairs = [pair for pair in pairs if random.random() < self.options.negatives or pair.labels]
        if not any(pair.labels for pair in pairs):
            raise InputError("No pair in the sample has a relation. Give a larger --sample.")
        config = self.data.config(self.architecture)
        return Lesson(config=config, train=pairs, dev=self.data.dev, options=self.options, progress=progress)

    def __call__(self) -> None:
        """Train, going on from where the same run stopped."""
        with claimed(self.out, self.digest) as progress:
            lesson = self.lesson(progress)
            log.info(
                "Training %s on %d pairs with %d labels",
                self.architecture,
                len(lesson.train),
                len(lesson.config.labels),
            )
            classifier = resolve_name(TRAINERS[self.architecture])(lesson)
            if not (scores := classifier.config.training.get("dev_f1_by_epoch")):
                probabilities = classifier.predict([pair.instance for pair in lesson.dev])
                scores = [figures(pair_outcomes(classifier.config, lesson.dev, probabilities))["f1"]]
            record = {"run": self.digest, "seed": self.options.seed, "pairs": len(lesson.train), "dev_f1": max(scores)}
            classifier.config = replace(classifier.config, training=record | classifier.config.training)
            save_classifier(classifier, self.out)
