"""What a run takes over from the last one, and how it differs from it."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import groupby
from typing import Any

from dist_kbp.corpus.documents import Fields, valid_text
from dist_kbp.corpus.parts import Part
from dist_kbp.extract.choices import Choices
from dist_kbp.kb.store import Manifest

log = logging.getLogger(__name__)
_UNSET = {"model": "the shipped one", "threshold": "the model's", "coreference": "off"}
_FINGERPRINTS = {"model": "The model's files", "mentions": "The shipped model's files", "stanza": "Stanza's files"}


def joined(previous: Manifest | None, named: Iterable[str], fields: Fields) -> dict[str, Fields]:
    """The earlier inputs, then the new ones. One that is named again keeps the options that are not given."""
    inputs = dict(previous.inputs) if previous else {}
    given = {name: value or None for name, value in asdict(fields).items() if value is not None}
    inputs |= {url: inputs.get(url, {}) | given for url in named}
    return {url: Fields(**own) for url, own in inputs.items()}


def rank_changes(files: Mapping[Part, int]) -> dict[str, int]:
    """As `Manifest.ranks`."""
    ranked = sorted((valid_text(file.url), rank) for file, rank in files.items())
    return dict(next(run) for _, run in groupby(ranked, key=lambda file: file[1]))


def announce_changes(
    previous: Manifest, options: Mapping[str, Any], settings: Mapping[str, str], inputs: Mapping[str, Fields]
) -> None:
    """A command gives all the settings, so leaving one out changes it, which may cost a whole extraction."""
    before = Choices().options() | previous.options
    read_with = {name: value for name, value in previous.settings.items() if name != "order"}
    if read_with.get("model") == settings["model"]:  # Only its folder can differ, as it does for each submitted job.
        before["model"] = options["model"]
    changes = _differences(before, options)
    for name, what in _FINGERPRINTS.items():
        is_explained = name == "model" and before["model"] != options["model"]
        if not is_explained and name in settings and read_with.get(name, settings[name]) != settings[name]:
            changes.append(f"{what} have changed")
    if read_with.get("version") != settings["version"]:
        changes.append(f"dist-kbp: was {read_with.get('version')}, now {settings['version']}")
    for url, fields in inputs.items():
        if url in previous.inputs:
            changes += _differences(previous.inputs[url], asdict(fields), f" of {url}")
    lines = ["The settings differ from the last run's:", *(f"  {change}" for change in changes)] if changes else []
    if read_with != settings:
        lines.append("Every document will be read again. Stopping now (Ctrl-C) leaves the knowledge base as it is.")
    if lines:
        log.warning("\n".join(lines))


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], whose: str = "") -> list[str]:
    def shown(name: str, value: object) -> object:
        return "on" if value is True else value or _UNSET.get(name, "not given")

    return [
        f"--{name.replace('_', '-')}{whose}: was {shown(name, old.get(name))}, now {shown(name, value)}"
        for name, value in new.items()
        if old.get(name) != value
    ]
