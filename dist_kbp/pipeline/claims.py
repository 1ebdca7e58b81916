"""Running the model on loose clauses, in this process. A folder keeps the results, so that no run repeats them."""

from collections.abc import Collection, Sequence
from functools import cached_property
from importlib.metadata import version

from dist_kbp.corpus.documents import Document
from dist_kbp.expansion.skimming import Claim
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor
from dist_kbp.ids import digest
from dist_kbp.pipeline.batches import extracted
from dist_kbp.pipeline.model_files import fingerprints
from dist_kbp.storage import Folder

_BATCH = 1024


class Claims:
    def __init__(self, folder: Folder, choices: Choices, threads: int | None) -> None:
        self._folder, self._choices, self._threads = folder, choices, threads

    @cached_property
    def _kept_in(self) -> str:
        return f"skimmed/{digest(fingerprints(self._choices), version('dist-kbp'))}"

    @cached_property
    def _known(self) -> dict[str, list[Claim]]:
        """By the digest of the clause."""
        names = (name for name in self._folder.children(self._kept_in) if name.endswith(".json"))
        files = (self._folder.read_json(f"{self._kept_in}/{name}") for name in names)
        return {key: [Claim(*claim) for claim in own] for file in files for key, own in file.items()}

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._choices.load(self._threads))

    def __call__(self, clauses: Collection[str]) -> dict[str, list[Claim]]:
        keys = {clause: digest(clause) for clause in sorted(clauses)}
        new = [Document(id=key, text=clause) for clause, key in keys.items() if key not in self._known]
        for start in range(0, len(new), _BATCH):
            found = self._read(new[start : start + _BATCH])
            self._folder.write_json(f"{self._kept_in}/{digest(list(found))}.json", found, indent=None)
            self._known.update(found)
        return {clause: self._known[key] for clause, key in keys.items()}

    def _read(self, clauses: Sequence[Document]) -> dict[str, list[Claim]]:
        """A statement is made in one direction, and claimed in both."""
        tables, slots = extracted(self._extractor, clauses), self._extractor.reader.slots
        found: dict[str, list[Claim]] = {clause.id: [] for clause in clauses}
        for row in (
            tables["statements"].select(["doc_id", *Claim._fields]).to_pylist() if "statements" in tables else ()
        ):
            own = found[row.pop("doc_id")]
            own.append(claim := Claim(**row))
            if inverse := slots[claim.slot].inverse:
                own.append(Claim(inverse, claim.filler, claim.subject, claim.confidence))
        return found
