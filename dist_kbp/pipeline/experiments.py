"""The models that the paper's tables compare, trained side by side into one folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dist_kbp.ids import digest
from dist_kbp.models.config import CONFIG_FILE
from dist_kbp.models.pairs.registry import load_config
from dist_kbp.pipeline.model_files import model_digest, read_model
from dist_kbp.pipeline.seeds import run_all
from dist_kbp.training.pairs.combining import combine
from dist_kbp.training.pairs.job import WORD_MODELS, Data, Run
from dist_kbp.training.pairs.lesson import Options
from dist_kbp.training.resuming import check_free

BASELINES = ("patterns", "lr", *WORD_MODELS)
_NO_DROPOUT, _NO_MASKS = {"word_dropout": 0.0}, {"masking": False}
# A row of the table, its model's folder, its architecture, and its settings.
_ABLATIONS: tuple[tuple[str, str, str, Mapping[str, Any]], ...] = (
    ("pa-lstm", "pa-lstm", "pa-lstm", {}),
    ("without positions", "pa-lstm-no-positions", "pa-lstm", {"positions": False}),
    ("without attention", "lstm", "lstm", {}),
    ("without word dropout", "pa-lstm-no-word-dropout", "pa-lstm", _NO_DROPOUT),
    ("without masking", "pa-lstm-no-masking", "pa-lstm", _NO_MASKS),
    ("without all four", "lstm-bare", "lstm", _NO_DROPOUT | _NO_MASKS),
)


@dataclass(frozen=True, kw_only=True)
class Experiments:
    """Each method trains what the folder still lacks, and gives the models of a table's rows."""

    data: Data
    options: Options
    folder: Path
    workers: int | None = None
    address: str | None = None

    def _runs(self, name: str, architecture: str, seeds: int = 1, **changes: Any) -> list[Run]:
        options = replace(self.options, **changes)
        folders = [self.folder / (f"{name}-{rank + 1}" if rank else name) for rank in range(seeds)]
        return [
            Run(architecture, self.data, replace(options, seed=options.seed + n), out) for n, out in enumerate(folders)
        ]

    def _train(self, rows: Mapping[str, Sequence[Run]]) -> dict[str, Path]:
        """Of a row's runs, the one with the median F1 on the dev pairs stands for it, as in the paper."""
        pending = {run.out: run for runs in rows.values() for run in runs if not run.is_done()}
        for run in pending.values():
            check_free(run.out, run.digest)
        run_all(pending, self.workers, self.address)
        return {
            name: sorted(runs, key=lambda run: load_config(run.out).training["dev_f1"])[(len(runs) - 1) // 2].out
            for name, runs in rows.items()
        }

    def models(self, architectures: Sequence[str], members: int) -> dict[str, Path]:
        """If there is a CNN or an LSTM, the options for the schedule and the vectors are for those alone."""
        plain, options = self, self.options
        if not set(architectures).isdisjoint(WORD_MODELS):
            plain = replace(
                self, options=Options(seed=options.seed, sample=options.sample, negatives=options.negatives)
            )
        rows = {
            name: (self if name in WORD_MODELS else plain)._runs(name, name, members if name == "pa-lstm" else 1)
            for name in architectures
        }
        trained, models = self._train(rows), {}
        for name, folder in trained.items():
            models[name] = folder
            if name in ("lr", "pa-lstm") and "patterns" in trained:
                models[f"{name} + patterns"] = combined([folder], trained["patterns"], self.folder, f"{name}-patterns")
        if "pa-lstm" in rows and members > 1:
            models[f"ensemble of {members}"] = combined(
                [run.out for run in rows["pa-lstm"]], None, self.folder, "ensemble"
            )
        return models

    def ablations(self, seeds: int) -> dict[str, Path]:
        return self._train(
            {
                row: self._runs(name, architecture, seeds, settings={**self.options.settings, **settings})
                for row, name, architecture, settings in _ABLATIONS
            }
        )

    def negatives(self, shares: Sequence[float]) -> dict[str, Path]:
        names = {share: "pa-lstm" if share == 1 else f"pa-lstm-negatives-{share:g}" for share in sorted(shares)}
        return self._train(
            {f"{share:g}": self._runs(name, "pa-lstm", negatives=share) for share, name in names.items()}
        )


def combined(members: Sequence[Path], patterns: Path | None, parent: Path, name: str) -> Path:
    """The folder of their ensemble, which is made unless these very models' is there."""
    models = [model_digest(read_model(own)) for own in (*members, patterns) if own]
    if not ((out := parent / f"{name}-{digest(models)[:6]}") / CONFIG_FILE).exists():
        combine(members, out, patterns=patterns)
    return out
