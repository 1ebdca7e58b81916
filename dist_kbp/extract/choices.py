"""The user's choice of model and annotator: checked once, then loaded wherever documents are read."""

import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dist_kbp.annotate.listed import find_listed
from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.stanza_model import COREFERENCE, NAMES, TAGS, StanzaModel, processors_for
from dist_kbp.errors import InputError, ModelError
from dist_kbp.extract.reader import Read, Reader, read_plainly, read_with_lists
from dist_kbp.extract.with_pairs import PairReader, meanings, pair_slots
from dist_kbp.extract.with_stanza import read_with_stanza
from dist_kbp.models.calibration import Calibration
from dist_kbp.models.config import CONFIG_FILE, DEFAULT_MODEL, ModelConfig, model_folder
from dist_kbp.models.pairs.config import PairConfig, architecture_of
from dist_kbp.models.pairs.registry import load_classifier, load_config
from dist_kbp.models.predictor import Predictor
from dist_kbp.models.runtime import count_gpus
from dist_kbp.schema import ANNOTATORS
from dist_kbp.schema.slots import Slots
from dist_kbp.storage import Location

log = logging.getLogger(__name__)


def _pair_config(folder: Path | None) -> PairConfig | None:
    """None for the default architecture."""
    if folder is None or architecture_of(folder) == "default":
        return None
    if not meanings(config := load_config(folder)):
        raise ModelError(
            f"The model in {folder} cannot fill a knowledge base: its labels, such as {', '.join(config.labels[:3])},"
            " are not slots. Train it on the names that `dist-kbp slots` lists, or use it with `dist-kbp evaluate`."
        )
    return config


def model_slots(model: Location | None) -> Slots:
    """The slots that a model of any architecture fills in `extract`. None is the default model."""
    config = _pair_config(folder := model_folder(Path(model)) if model else None)
    return pair_slots(config) if config else ModelConfig.load(folder or DEFAULT_MODEL).slots


def _tagger(config: PairConfig, stanza_dir: Location | None) -> StanzaModel | None:
    processors = processors_for(config.columns)
    if config.needs_parse:
        try:
            return StanzaModel.find(stanza_dir, processors)
        except ModelError as error:
            raise ModelError(f"This {config.architecture} model needs Stanza's parses. {error}") from error
    if not (model := StanzaModel.find_if_present(stanza_dir, processors)):
        log.warning("This model learned from tags, and there is no Stanza model (--stanza-dir): going on without them.")
    return model


@dataclass(frozen=True, kw_only=True)
class Choices:
    model: Path | None = None
    """None is the default model, wherever this installation keeps it."""
    annotator: str = ANNOTATORS[0]
    stanza: StanzaModel | None = None
    """With the processors that the annotator and the model need."""

    @classmethod
    def checked(
        cls,
        model: Location | None = None,
        annotator: str = ANNOTATORS[0],
        stanza_dir: Location | None = None,
        coreference: bool = False,
    ) -> "Choices":
        """Raises whatever can be known to be wrong without loading weights."""
        if annotator not in ANNOTATORS:
            raise InputError(f"There is no annotator {annotator!r}. The annotators are {', '.join(ANNOTATORS)}.")
        if coreference and annotator != "stanza":
            raise InputError("--coreference is Stanza's, so add --annotator stanza. The default model has its own.")
        folder = None if model is None else model_folder(Path(model))
        model_slots(folder)
        stanza, config = None, _pair_config(folder)
        if annotator == "stanza":
            tags = (*TAGS, COREFERENCE) if coreference else processors_for(config.columns if config else ())
            stanza = StanzaModel.find(stanza_dir, tuple(dict.fromkeys((*NAMES, *tags))))
        elif config and config.columns:
            stanza = _tagger(config, stanza_dir)
        elif stanza_dir:
            log.warning("--stanza-dir is not used: this model reads no tags. For its names, add --annotator stanza.")
        known = meanings(config) if config else {}
        if config and (others := [label for label in config.labels if label not in known]):
            log.warning("These labels of the model are not slots, and make no facts: %s", ", ".join(others[:10]))
        if coreference and not find_spec("peft"):
            raise InputError("Stanza's coreference needs another package. Run: pip install 'dist-kbp[coreference]'")
        return cls(model=folder, annotator=annotator, stanza=stanza)

    @classmethod
    def stored(cls, options: Mapping[str, Any], **given: Any) -> "Choices":
        """Those that a knowledge base was built with, from its manifest's options, unless others are given."""
        if "model" not in given and (model := options.get("model")) and not Path(model, CONFIG_FILE).exists():
            raise ModelError(
                f"The model that this knowledge base was built with is gone from {model}. Pass its folder as --model."
            )
        options = {**options, **given}
        return cls.checked(**{name: options[name] for name in cls().options() if options.get(name)})

    def options(self) -> dict[str, Any]:
        """As `build` takes them."""
        return {
            "model": self.model and str(self.model),
            "annotator": self.annotator,
            "stanza_dir": self.stanza and str(self.stanza.folder),
            "coreference": bool(self.stanza and COREFERENCE in self.stanza.processors),
        }

    @property
    def borrows_mentions(self) -> bool:
        """Whether the default model runs beside the chosen one."""
        return self.annotator != "lists" and _pair_config(self.model) is not None

    def load(self, threads: int | None = None) -> Reader:
        """`Extractor` makes statements of what this reads."""
        stanza = StanzaAnnotator(self.stanza, threads).loaded() if self.stanza else None
        if not (self.model and (config := _pair_config(self.model))):
            predictor = Predictor.load(self.model, threads)
            return replace(Reader.of(predictor), read=self._annotated(predictor, stanza))
        classifier = load_classifier(self.model)
        if threads and (torch := sys.modules.get("torch")):
            torch.set_num_threads(threads)
        if self.borrows_mentions:
            read = self._annotated(Predictor.load(None, threads), stanza)
        else:
            read = partial(read_plainly, find_listed)
        pairs = PairReader(classifier, read, stanza if config.columns else None)
        device = f"{'cuda' if count_gpus() else 'cpu'}, {config.architecture}"
        return Reader(read=pairs, slots=pairs.slots, calibration=Calibration(), device=device)

    def _annotated(self, predictor: Predictor, stanza: StanzaAnnotator | None) -> Read:
        if self.annotator == "stanza" and stanza:
            return partial(read_with_stanza, stanza, predictor)
        return partial(read_with_lists if self.annotator == "lists" else read_plainly, predictor)
