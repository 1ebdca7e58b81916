"""Answers as a CSV download."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice

from fastapi.responses import StreamingResponse

from dist_kbp.query.answers import Answer
from dist_kbp.query.export import write_csv
from dist_kbp.query.tables import Row

_OF_FACT = ("subject_id", "subject", "slot", "filler", "region", "confidence", "former", "disputed", "sources")
_OF_SENTENCE = ("doc_id", "date", "sentence")


def _row(answer: Answer) -> Row:
    cells = [answer.filler, answer.confidence]
    for fact in answer.path:
        cells += [getattr(fact, column) for column in _OF_FACT]
        cells += [getattr(fact.evidence[0], column) if fact.evidence else None for column in _OF_SENTENCE]
    return {str(place): cell for place, cell in enumerate(cells)}


def csv_response(answers: Iterable[Answer], hops: int, name: str) -> StreamingResponse:
    columns = ["answer", "confidence", *(f"{own}{hop}" for hop in range(hops) for own in (*_OF_FACT, *_OF_SENTENCE))]

    def chunks() -> Iterator[str]:
        header, rows = ",".join(columns) + "\r\n", map(_row, answers)
        yield "\ufeff" + header  # A spreadsheet recognises UTF-8 by the byte-order mark.
        while batch := list(islice(rows, 100)):
            write_csv(columns, batch, file := io.StringIO())
            yield file.getvalue().removeprefix(header)

    return StreamingResponse(chunks(), 200, {"content-disposition": f'attachment; filename="{name}"'}, "text/csv")
