"""Making an ensemble's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from dist_kbp.errors import InputError
from dist_kbp.ids import digest
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.ensemble import MEMBER_FOLDER, PATTERNS_FOLDER
from dist_kbp.models.pairs.registry import load_config, save_classifier
from dist_kbp.training.pairs.patterns import unweighed_patterns
from dist_kbp.training.resuming import claimed

WRITTEN = Path("written")
"""In place of a folder of patterns: the written ones, with no training."""


def combine(members: Sequence[Path], out: Path, method: str = "vote", patterns: Path | None = None) -> None:
    """The members are copied, so that the folder stands alone."""
    configs = {folder: load_config(folder) for folder in members}
    if patterns:
        configs[patterns] = unweighed_patterns().config if patterns == WRITTEN else load_config(patterns)
        if configs[patterns].architecture != "patterns":
            raise InputError(f"{patterns} is no model of patterns. To make it a member, name it before --patterns.")
    for folder, config in configs.items():
        if set(config.labels).isdisjoint(configs[members[0]].labels):
            remedy = "Combine models, and patterns, that were trained on the same labels."
            name = "the written patterns" if folder == WRITTEN else folder
            raise InputError(f"{members[0]} and {name} have no label in common. {remedy}")
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} is inside the model {folder}. Give --out another folder.")
    with claimed(out, digest(list(map(str, configs)), method)):
        for number, folder in enumerate(members, 1):
            shutil.copytree(
                folder, out / MEMBER_FOLDER.format(number), dirs_exist_ok=True, copy_function=shutil.copyfile
            )
        if patterns == WRITTEN:
            save_classifier(unweighed_patterns(), out / PATTERNS_FOLDER)
        elif patterns:
            shutil.copytree(patterns, out / PATTERNS_FOLDER, dirs_exist_ok=True)
        describe(out, len(members), method, bool(patterns))


def describe(out: Path, count: int, method: str, has_patterns: bool) -> None:
    """Make a folder that has its members in place into an ensemble."""
    members = [load_config(out / MEMBER_FOLDER.format(number + 1)) for number in range(count)]
    parts = members + ([load_config(out / PATTERNS_FOLDER)] if has_patterns else [])
    PairConfig(
        architecture="ensemble",
        labels=sorted({label for own in parts for label in own.labels}),
        exclusive=all(own.exclusive for own in members),
        typed=any(own.typed for own in parts),
        columns=sorted({name for own in parts for name in own.columns}),
        needs_parse=any(own.needs_parse for own in parts),
        settings={"members": count, "method": method, "patterns": has_patterns},
        slot_records=list({record["name"]: record for own in parts[::-1] for record in own.slot_records}.values()),
    ).save(out)
