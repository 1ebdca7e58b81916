"""A model's files as bytes, to fingerprint them and to send them to other machines."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from dist_kbp.extract.choices import Choices
from dist_kbp.ids import digest
from dist_kbp.models.config import CONFIG_FILE, DEFAULT_MODEL
from dist_kbp.storage import Folder


def read_model(folder: Path | None) -> dict[str, bytes]:
    """None is the default model. A missing folder has no files. An ensemble has its members in sub-folders."""
    files: dict[str, bytes] = {}
    for path in sorted((folder or DEFAULT_MODEL).glob("*")):
        if (path / CONFIG_FILE).exists():
            files |= {f"{path.name}/{name}": content for name, content in read_model(path).items()}
        elif path.suffix in (".json", ".onnx", ".safetensors"):
            files[path.name] = path.read_bytes()
    return files


def write_model(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        with Folder(folder).writing(name) as file:
            file.write(content)


def model_digest(files: Mapping[str, bytes]) -> str:
    return digest([hashlib.sha256(content).hexdigest() for content in files.values()])


def fingerprints(choices: Choices) -> dict[str, str]:
    """What a shard's rows depend on, apart from its input and the code."""
    found = {"model": model_digest(read_model(choices.model)), "annotator": choices.annotator}
    if choices.borrows_mentions:
        found["mentions"] = model_digest(read_model(None))
    return found | ({"stanza": choices.stanza.digest} if choices.stanza else {})
