"""From a slot's definition and a corpus to a model folder."""

import json
import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

from dist_kbp.corpus.documents import Fields
from dist_kbp.errors import InputError
from dist_kbp.models.config import DEFAULT_MODEL, LEARNED_FILE, LEARNED_FORMAT, LEARNED_WEIGHTS_FILE, ModelConfig
from dist_kbp.models.learned.heads import Head
from dist_kbp.models.predictor import Predictor
from dist_kbp.schema.slots import Slots
from dist_kbp.supervision.learning import FINDER, JUDGE, MOST_QUESTIONS, QUESTIONS
from dist_kbp.supervision.learning.definition import Definition

log = logging.getLogger(__name__)


def learn(
    definition: Definition,
    corpus: Sequence[str],
    out: Path,
    *,
    model: Path = DEFAULT_MODEL,
    teacher: str = JUDGE,
    finder: str = FINDER,
    questions: int = QUESTIONS,
    text_column: str | None = None,
    seed: int = 0,
) -> None:
    """Write `model` with the slot added to `out`, which appears only when it is whole."""
    if not 0 <= questions <= MOST_QUESTIONS:
        raise InputError(f"The number of questions must be from 0 to {MOST_QUESTIONS:,}, not {questions}.")
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise InputError(f"{out} already holds a model or other files. Give --out a new or empty folder.")
    config = ModelConfig.load(model)
    if definition.name in (slots := Slots(config.slot_records)) or definition.name in slots.outputs:
        raise InputError(f"The model already has the slot {definition.name}. Give the new one another name.")

    # These take seconds to import, which a slip in the options need not wait for.
    from dist_kbp.supervision.learning.course import teach
    from dist_kbp.supervision.learning.sample import Index, sample_sentences
    from dist_kbp.supervision.learning.teacher import Finder, Judge
    from dist_kbp.supervision.learning.vocabulary import Vocabulary

    random = Random(seed)
    sentences = sample_sentences(corpus, Fields(text_column=text_column), random)
    log.info("Sampled %s sentences of the corpus", f"{len(sentences):,}")
    (out := out.resolve()).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".learning-", dir=out.parent) as scratch:
        predictor, vocabulary = Predictor.load(model), Vocabulary(model, config)
        models = Judge(teacher), Finder(finder)
        head = teach(definition, predictor, vocabulary, Index(sentences, vocabulary), models, questions, random)
        draft = Path(scratch) / "model"
        _save(model, config, head, draft)
        draft.replace(out)


def _save(model: Path, config: ModelConfig, head: Head, folder: Path) -> None:
    """A learned slot of the same name is replaced."""
    folder.mkdir()
    for path in model.iterdir():
        if path.is_file():
            shutil.copyfile(path, folder / path.name)
    records = {record["slot"]["name"]: record for record in config.learned_records}
    number = [*records, head.slot.name].index(head.slot.name)
    weights = folder / LEARNED_WEIGHTS_FILE.format(number)
    records[head.slot.name] = {"slot": head.slot.record, "head": head.save(weights)}
    stored = {"format": LEARNED_FORMAT, "slots": list(records.values())}
    (folder / LEARNED_FILE).write_text(json.dumps(stored) + "\n", encoding="utf-8")
