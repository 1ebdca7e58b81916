"""A shard that was begun and never ended may hold a record that kills its process.

So it is done again in a child process, which says where it is before each step. The parent sees the child die, which a
lost node or a killed run cannot be mistaken for, and starts another after the record at fault.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from dist_kbp.corpus.documents import Document, Reject, valid_text
from dist_kbp.corpus.readers import read_records, to_item
from dist_kbp.corpus.shards import Shard
from dist_kbp.errors import KbpError
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor
from dist_kbp.pipeline.batches import Tables, extracted, joined, rejected

_Place = tuple[int, int]
"""The numbers of a part, and of a record in it."""
_RECORDS_JOINED = 64


class _Step(NamedTuple):
    """What the child is about to do: if it dies of that, the row to write and the place to go on from."""

    place: _Place
    reject: Reject
    onward: _Place


class Isolated:
    def __init__(self, shard: Shard, choices: Choices, threads: int | None) -> None:
        self._work = shard, choices, threads
        self.device: str | None = None

    def __iter__(self) -> Iterator[Tables]:
        records = self._records()
        while batch := list(islice(records, _RECORDS_JOINED)):
            yield joined(batch)

    def _records(self) -> Iterator[Tables]:
        place, suspect = (0, 0), None
        while True:
            step = None
            for message in self._child(place):
                if isinstance(message, _Step):
                    step, place = message, message.place
                elif isinstance(message, dict) and step:
                    place, step = step.onward, None
                    yield message
                elif isinstance(message, str):
                    self.device = message
                elif isinstance(message, KbpError):
                    raise message
                else:
                    return
            if (place, step) != suspect:  # One death may have another cause.
                suspect = place, step
            elif step:
                yield rejected([step.reject])
                place = step.onward
            else:
                raise KbpError("A worker dies as it loads the model. If memory ran out, lower --workers and run again.")

    def _child(self, place: _Place) -> Iterator[object]:
        command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
        environment = {"PYTHONPATH": os.pathsep.join(sys.path)}
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | environment
        ) as child:
            assert child.stdin and child.stdout
            try:
                with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                    with child.stdin:
                        pickle.dump((*self._work, place), child.stdin)
                    while True:
                        yield pickle.load(child.stdout)
            finally:
                child.kill()


def _messages(shard: Shard, choices: Choices, threads: int | None, start: _Place) -> Iterator[object]:
    extract = Extractor(choices.load(threads))
    yield extract.reader.device
    for index, part in islice(enumerate(shard.parts), start[0], None):
        first = start[1] if index == start[0] else 0
        remedy = "kills the process, as by using up memory. Mend it, split it or leave it out."
        of_file = Reject(file=valid_text(part.url), reason="crashed", detail=f"Reading on in this file {remedy}")
        yield _Step((index, first), of_file, (index + 1, 0))
        for number, (line, record) in islice(enumerate(read_records(part)), first, None):
            here, onward = (index, number), (index, number + 1)
            of_record = replace(of_file, line=line, detail=f"This document {remedy}")
            yield _Step(here, of_record, onward)
            if isinstance(item := to_item(part, line, record), Document):
                yield _Step(here, replace(of_record, doc_id=item.id), onward)
            yield extracted(extract, [item])
            yield _Step(onward, replace(of_file, line=line and line + 1), (index + 1, 0))
    yield None


def _serve() -> None:
    import resource

    # Ray would answer a node that runs out of memory by killing the parent.
    half = max(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2, 4 << 30)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (half, half))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(BrokenPipeError, KeyboardInterrupt), os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # What a library prints must not get among the messages.
        try:
            for message in _messages(*pickle.load(sys.stdin.buffer)):
                pickle.dump(message, parent)
                parent.flush()
        except KbpError as error:
            pickle.dump(error, parent)
