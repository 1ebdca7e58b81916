"""Finding a Stanza model on disk, without importing Stanza, which takes seconds."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from dist_kbp.errors import ModelError
from dist_kbp.ids import digest
from dist_kbp.storage import Location

RESOURCES_FILE = "resources.json"
NAMES = ("tokenize", "ner")
TAGS = ("pos", "lemma", "depparse", "ner")
EVERYTHING = ("tokenize", *TAGS)
COREFERENCE = "coref"
_NEEDS = {"pos": TAGS[:1], "lemmas": TAGS[:2], "heads": TAGS[:3], "deprels": TAGS[:3], "ner": ("ner",)}


def processors_for(columns: Iterable[str]) -> tuple[str, ...]:
    """Those that fill these columns of a `Sentence`."""
    needed = {processor for column in columns for processor in _NEEDS[column]}
    return tuple(processor for processor in TAGS if processor in needed)


def default_folder() -> Path:
    """Where `stanza.download` puts models. Stanza's resources are versioned by its minor release."""
    resources = ".".join([*version("stanza").split(".")[:2], "0"])
    return Path(
        os.environ.get("STANZA_RESOURCES_DIR") or user_cache_path("stanza", "StanfordNLP", resources) / "resources"
    )


@dataclass(frozen=True)
class StanzaModel:
    """Some processors of the default English package in a folder."""

    folder: Path
    processors: tuple[str, ...] = EVERYTHING

    @classmethod
    def find(cls, folder: Location | None = None, processors: Sequence[str] = EVERYTHING) -> "StanzaModel":
        model = cls(Path(folder or default_folder()).expanduser().resolve(), tuple(processors))
        model.check()
        return model

    @classmethod
    def find_if_present(
        cls, folder: Location | None = None, processors: Sequence[str] = EVERYTHING
    ) -> "StanzaModel | None":
        """None if no folder is given and the default one has no model."""
        try:
            return cls.find(folder, processors)
        except ModelError:
            if folder:
                raise
            return None

    def find_copy(self, expected: str) -> "StanzaModel":
        """On another machine, the model with this digest: at the same path, or else in the default folder."""
        for folder in (self.folder, default_folder()):
            with suppress(ModelError):
                if (copy := self.find(folder, self.processors)).digest == expected:
                    return copy
        raise self.error("A worker lacks the driver's Stanza model, {}.", "Copy it to that path on every node")

    def check(self) -> None:
        try:
            missing = [name for name in self.files() if not (self.folder / name).is_file()]
        except FileNotFoundError:
            raise self.error("There is no Stanza model in {}") from None
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise self.error(f"The {RESOURCES_FILE} in {{}} does not describe these English processors") from error
        if missing:
            raise self.error("The Stanza model in {} lacks", ", ".join(missing))

    def error(self, fault: str, detail: str = "") -> ModelError:
        """`fault` has a place for the folder."""
        # Coreference also needs a Hugging Face encoder, which only building a pipeline fetches.
        call, more = ("Pipeline", [COREFERENCE]) if COREFERENCE in self.processors else ("download", [])
        arguments = f'"en", {json.dumps(str(self.folder))}, processors="{",".join([*EVERYTHING, *more])}"'
        fetch = f"import stanza; stanza.{call}({arguments})"
        cause = f"{fault.format(self.folder)} {detail}".rstrip(". ")
        return ModelError(f"{cause}. Name another folder with --stanza-dir, or run: python -c {shlex.quote(fetch)}")

    def files(self) -> list[str]:
        """The paths within the folder that loading reads, word vectors and character models included."""
        english = json.loads((self.folder / RESOURCES_FILE).read_bytes())["en"]
        return [RESOURCES_FILE, *sorted({f"en/{kind}/{name}.pt" for kind, name in self._parts(english)})]

    def _parts(self, english: dict[str, Any]) -> Iterator[tuple[str, str]]:
        package = english["packages"]["default"]
        unasked = ["mwt"] if "tokenize" in self.processors and "mwt" in package else []
        for processor in (*self.processors, *unasked):
            name = package.get(processor) or package["optional"][processor]
            yield processor, name
            yield from ((part["model"], part["package"]) for part in english[processor][name].get("dependencies", ()))

    @cached_property
    def digest(self) -> str:
        """Of the weights and the version that runs them. Every download rewrites the list of resources."""
        hashes = []
        for name in self.files()[1:]:
            with open(self.folder / name, "rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        return digest(version("stanza"), hashes)
