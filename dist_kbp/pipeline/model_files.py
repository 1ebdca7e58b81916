"""A model's files as bytes, to fingerprint them and to send them to other machines."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from dist_kbp.ids import digest
from dist_kbp.models.config import DEFAULT_MODEL
from dist_kbp.storage import Folder


def read_model(folder: Path | None) -> dict[str, bytes]:
    """None is the default model. A missing folder has no files."""
    paths = sorted((folder or DEFAULT_MODEL).glob("*"))
    return {path.name: path.read_bytes() for path in paths if path.suffix in (".json", ".onnx", ".safetensors")}


def write_model(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        with Folder(folder).writing(name) as file:
            file.write(content)


def model_digest(files: Mapping[str, bytes]) -> str:
    return digest([hashlib.sha256(content).hexdigest() for content in files.values()])
