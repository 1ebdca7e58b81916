"""The folder that `supervise` writes: labelled snippets as training files (docs/training.md)."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from dist_kbp.models.pairs.config import NO_RELATION
from dist_kbp.schema.slots import default_slots
from dist_kbp.storage import Folder
from dist_kbp.supervision.fields import turned
from dist_kbp.supervision.labelling import Labels
from dist_kbp.supervision.snippets import Snippet

TRAIN, DEV, REPORT, MARK = "train.jsonl", "dev.jsonl", "report.json", ".dist-kbp-supervised"
_ONE_IN, _FEWEST_TO_SPLIT = 7, 50


def write_examples(folder: Folder, snippets: Sequence[Snippet], labels: Labels, inverses: bool) -> dict[str, int]:
    """Gives each file's number of passages. Every seventh subject is held out, if there are enough."""
    labelled = list(_examples(snippets, labels, inverses))
    subjects = list(dict.fromkeys(snippet.rank[0] for snippet, _ in labelled))
    held_out = set(subjects[::_ONE_IN] if len(subjects) >= _FEWEST_TO_SPLIT else ())
    files: dict[str, list[bytes]] = {TRAIN: [], DEV: []}
    for snippet, record in labelled:
        files[DEV if snippet.rank[0] in held_out else TRAIN].append(json.dumps(record).encode() + b"\n")
    folder.write_json(MARK, "The training files and the report of `dist-kbp supervise`.")
    for name, lines in files.items():
        if lines:
            with folder.writing(name) as file:
                file.writelines(lines)
        else:
            folder.remove_file(name)
    return {name: len(lines) for name, lines in files.items() if lines}


def _examples(snippets: Sequence[Snippet], labels: Labels, inverses: bool) -> Iterator[tuple[Snippet, dict[str, Any]]]:
    """Of the snippets that have a label."""
    slots, rows = default_slots(), count()
    for snippet in snippets:
        mentions = snippet.mentions
        found: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
        for pair, row in zip(snippet.pairs, rows, strict=False):
            if row in labels.negatives:
                found.setdefault((pair.subject, pair.filler), set())
            for output in labels.positives.get(row, ()):
                both = (pair.subject, pair.filler, output), (pair.filler, pair.subject, inverses and turned(output))
                for subject, filler, own in both:
                    if own and (slot := slots.for_types(own, mentions[subject].type, mentions[filler].type)):
                        found[subject, filler].add(slot.name)
        if found:
            relations = [
                {"subject": subject, "object": filler, "label": label}
                for (subject, filler), own in sorted(found.items())
                for label in sorted(own) or [NO_RELATION]
            ]
            record = {"id": f"{snippet.doc_id}:{snippet.start}", "text": snippet.text, "judged": "listed"}
            spans = [{"start": own.start, "end": own.end, "type": own.type} for own in mentions]
            yield snippet, record | {"sentences": [[0, len(snippet.text)]], "mentions": spans, "relations": relations}
