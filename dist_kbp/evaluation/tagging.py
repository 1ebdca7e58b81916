"""Giving labelled pairs the tags and parses that their file lacks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dist_kbp.annotate.cache import cached_tags
from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.stanza_model import StanzaModel
from dist_kbp.annotate.words import COLUMNS, Sentence
from dist_kbp.errors import ModelError
from dist_kbp.evaluation.labelled import Labelled

log = logging.getLogger(__name__)

_NAMES = {"lemmas": "lemmas", "pos": "POS tags", "ner": "NER tags", "heads": "parses", "deprels": "parses"}


def with_tags(
    pairs: Sequence[Labelled], columns: Sequence[str], needs_parse: bool, stanza_dir: Path | None
) -> list[Labelled]:
    """The file's own columns stand, and Stanza fills the others. With no Stanza model they stay empty, with a notice.

    Lemmas alone are not worth running Stanza for: TACRED has none, and words do nearly as well.
    """
    sentences = {id(pair.instance.sentence): pair.instance.sentence for pair in pairs}
    wanted = [name for name in columns if name != "lemmas"]
    lacking = {key: own for key, own in sentences.items() if any(getattr(own, name) is None for name in wanted)}
    if not lacking:
        return list(pairs)
    missing = [name for name in wanted if any(getattr(own, name) is None for own in lacking.values())]
    if needs_parse and (needed := "heads" if "heads" in columns else "pos") in missing:
        try:
            StanzaModel.find(stanza_dir)
        except ModelError as error:
            raise ModelError(f"This model needs {_NAMES[needed]}, and the file has none. {error}") from error
    if not (model := StanzaModel.find_if_present(stanza_dir)):
        names = " or ".join(dict.fromkeys(_NAMES[name] for name in missing))
        log.warning("The file has no %s and there is no Stanza model (--stanza-dir): going on without them.", names)
        return list(pairs)
    tagged = cached_tags(StanzaAnnotator(model), list(lacking.values()), progress=True)
    sentences |= {key: _filled(own, theirs) for (key, own), theirs in zip(lacking.items(), tagged, strict=True)}
    return [replace(p, instance=replace(p.instance, sentence=sentences[id(p.instance.sentence)])) for p in pairs]


def _filled(own: Sentence, tagged: Sentence) -> Sentence:
    return replace(tagged, **{name: column for name in COLUMNS if (column := getattr(own, name)) is not None})
