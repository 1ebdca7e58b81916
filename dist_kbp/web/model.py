"""The model behind a knowledge base, for the two views that run it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from dist_kbp.corpus.documents import Fields, Reject, to_document
from dist_kbp.errors import InputError, KbpError, ModelError
from dist_kbp.extract.attention import load_attention
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.reader import Reader
from dist_kbp.kb.store import Manifest
from dist_kbp.models.attention import Claim, Heat
from dist_kbp.models.config import DEFAULT_MODEL
from dist_kbp.models.pairs.config import architecture_of
from dist_kbp.pipeline.model_files import model_digest, read_model
from dist_kbp.query.answers import Fact
from dist_kbp.schema.slots import Slots
from dist_kbp.storage import Location

LONGEST_TRIAL = 20_000


@dataclass(frozen=True, kw_only=True)
class Spotted:
    start: int
    end: int
    type: str


@dataclass(frozen=True, kw_only=True)
class Statement:
    subject: str
    slot: str
    filler: str
    filler_type: str
    region: str | None
    confidence: float
    former: bool
    sentence: str
    sentence_start: int
    subject_start: int
    subject_end: int
    filler_start: int
    filler_end: int


@dataclass(frozen=True, kw_only=True)
class Trial:
    text: str
    mentions: list[Spotted]
    facts: list[Statement]
    """Each once, by its surest statement."""
    caveat: str | None
    """Set where the model may not be the one that built the knowledge base."""


@dataclass(frozen=True, kw_only=True)
class Why:
    fact: Fact
    """Its evidence is the statements of this one sentence."""
    heat: Heat
    caveat: str | None


class _Loaded:
    """One choice of model. Its files are read once, when they are first needed."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options, self._folder = options, Path(options.get("model") or DEFAULT_MODEL)
        try:
            architecture_of(self._folder)
        except ModelError as error:
            remedy = "If it has moved, give its folder to `serve --model`."
            raise ModelError(f"The model of this knowledge base is gone from {self._folder}. {remedy}") from error
        self.digest = model_digest(read_model(self._folder))

    @cached_property
    def reader(self) -> Reader:
        return Choices.stored(self._options).load()

    @cached_property
    def attention(self) -> Callable[[Claim], Heat]:
        return load_attention(self._folder, lambda: Choices.stored(self._options))


class Model:
    def __init__(self, folder: Location | None, manifest: Callable[[], Manifest | None]) -> None:
        """`folder` stands in for the model that the manifest names."""
        self._given = {"model": str(Choices.checked(folder).model)} if folder else {}
        self._manifest, self._lock = manifest, Lock()
        self._loaded: tuple[object, _Loaded] | None = None

    def _current(self) -> tuple[_Loaded, bool | None]:
        """And whether it built the knowledge base, if that is known."""
        manifest = self._manifest()
        options, digest = (manifest.options, manifest.settings.get("model")) if manifest else ({}, None)
        if not self._loaded or self._loaded[0] != (options, digest):
            self._loaded = (options, digest), _Loaded(options | self._given)
        return self._loaded[1], self._loaded[1].digest == digest if digest else None

    def _caveat(self, is_same: bool | None) -> str | None:
        if is_same is None and not self._given:
            return "This knowledge base does not record its model, so the shipped one stands in for it."
        return "The model has changed since it built this knowledge base." if is_same is False else None

    def warm_up(self) -> None:
        with suppress(KbpError):  # The pages that need the model say what is wrong with it.
            self.trial("Ona Brel, a Latvian sculptor, was born in Riga in 1970.", None, Slots(()))
            with self._lock:
                _ = self._current()[0].attention

    def why(self, fact: Fact, text: str, slots: Slots) -> Why:
        with self._lock:
            loaded, is_same = self._current()
            if is_same is False:
                remedy = "Run `extract` again, or give the earlier model to `serve --model`."
                raise ModelError(f"{self._caveat(is_same)} Its attention would not explain this fact. {remedy}")
            first = fact.evidence[0]
            sentence = first.sentence_start, first.sentence_start + len(first.sentence)
            if text[slice(*sentence)] != first.sentence:
                raise ModelError("The document's stored text does not have this sentence, so it cannot be read again.")
            claim = Claim(
                text=text,
                sentence=sentence,
                slot=slots[fact.slot],
                filler_type=fact.filler_type,
                subjects=[(own.subject_start, own.subject_end) for own in fact.evidence],
                fillers=[(own.filler_start, own.filler_end) for own in fact.evidence],
            )
            heat = loaded.attention(claim)
        return Why(fact=fact, heat=heat, caveat=self._caveat(is_same))

    def trial(self, text: str, date: str | None, slots: Slots) -> Trial:
        """What `extract` would find in a text, at the thresholds of `slots`. Nothing is stored."""
        if len(text) > LONGEST_TRIAL:
            remedy = "For more, use `dist-kbp extract`."
            raise InputError(
                f"The text has {len(text):,} characters, and up to {LONGEST_TRIAL:,} can be tried. {remedy}"
            )
        if isinstance(document := to_document({"text": text, "date": date}, "", None, Fields()), Reject):
            raise InputError(document.detail)
        with self._lock:
            loaded, is_same = self._current()
            reader, [prediction] = loaded.reader, loaded.reader.read([document.text])
            rows = Extractor(replace(reader, read=lambda _: [prediction])).rows([document])["statements"]
        facts: dict[tuple[str, ...], Statement] = {}
        for row in sorted(rows, key=lambda row: -row["confidence"]):
            slot = (slots if row["slot"] in slots else reader.slots)[row["slot"]]
            if row["subject"] and row["filler"] and row["confidence"] >= (slot.threshold or 0):
                statement = Statement(**{name: row[name] for name in Statement.__annotations__})
                facts.setdefault((row["subject"], row["slot"], row["filler"]), statement)
        return Trial(
            text=document.text,
            mentions=[Spotted(start=m.start, end=m.end, type=m.type) for m in prediction.mentions if not m.omitted],
            facts=sorted(facts.values(), key=lambda own: (own.sentence_start, own.filler_start, own.slot)),
            caveat=self._caveat(is_same),
        )
