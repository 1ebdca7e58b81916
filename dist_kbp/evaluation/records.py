"""The records of a labelled file: JSON lines, or one JSON array."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import fsspec

from dist_kbp.errors import InputError, KbpError
from dist_kbp.models.mentions import Mention

T = TypeVar("T")
Record = dict[str, Any]
UNTYPED = ""


def read_records(url: str) -> Iterator[tuple[str, Any]]:
    """Each with its place in the file, for a message."""
    number = 0
    try:
        with fsspec.open(url, "rt", compression="infer", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.lstrip().startswith("["):
                    records = json.loads(line + lines.read())
                    yield from ((f"record {rank}", record) for rank, record in enumerate(records, 1))
                elif line.strip():
                    yield f"line {number}", json.loads(line.rstrip())
    except json.JSONDecodeError as error:
        place = f"line {number + error.lineno - 1}, column {error.colno}"
        remedy = "Give one labelled passage a line, or TACRED's array of records."
        raise InputError(f"{url}, {place}: not JSON ({error.msg}). {remedy}") from error
    except UnicodeError as error:
        raise InputError(f"Cannot read {url}: it is not UTF-8 text. Save it with that encoding.") from error
    except (OSError, EOFError, ValueError, ImportError, RecursionError) as error:
        raise InputError(f"Cannot read {url}: {error}") from error


def parse_records(url: str, parse: Callable[[Record], T]) -> list[T]:
    """What `parse` makes of each record. Its errors are reported with the record's place and id."""
    parsed = []
    for place, record in read_records(url):
        if not isinstance(record, dict):
            raise InputError(f"{url}, {place}: it is not a JSON object.")
        try:
            parsed.append(parse(record))
        except UnicodeError as error:
            raise InputError(
                f"{url}, {place}: its text has half of a surrogate pair, which is no character."
            ) from error
        except (KeyError, TypeError, ValueError, AttributeError, KbpError) as error:
            reason = f"the key {error} is missing." if isinstance(error, KeyError) else error
            named = f" (id {record['id']})" if "id" in record else ""
            raise InputError(f"{url}, {place}{named}: {reason}") from error
    if not parsed:
        raise InputError(f"{url} holds no labelled passages.")
    return parsed


def checked_passage(record: Record, texts: Mapping[str, str]) -> tuple[str, list[Mention]]:
    """The text and mentions of a passage whose offsets, indexes and labels are sound."""
    if "text" not in record and "doc" in record:
        if record["doc"] not in texts:
            raise ValueError(
                f"its text is in the document {record['doc']!r}. Name the corpus that has it with --corpus."
            )
        text = " ".join(texts[record["doc"]][record["start"] : record["end"]].split())
    elif not isinstance(text := record["text"], str):
        raise ValueError('"text" must be a string.')
    text.encode()
    if (judged := record.get("judged", "all")) not in ("all", "listed") and not isinstance(judged, list):
        raise ValueError('"judged" must be "all", "listed", or a list of spans with the labels judged in each.')

    def is_inside(start: object, end: object) -> bool:
        if not (type(start) is int and type(end) is int):
            raise ValueError(f"the offsets {start!r} and {end!r} must be whole numbers, with no point or quotes.")
        return 0 <= start < end <= len(text)

    mentions = [Mention(m["start"], m["end"], m.get("type") or UNTYPED) for m in record["mentions"]]
    for mention in mentions:
        if not is_inside(mention.start, mention.end) or text[mention.start : mention.end].isspace():
            raise ValueError(f"the mention from {mention.start} to {mention.end} is not inside the text.")
        if not isinstance(mention.type, str):
            raise ValueError(f"{mention.type!r} is not a mention type.")
    for start, end in record.get("sentences") or ():
        if not is_inside(start, end):
            raise ValueError(f"the sentence from {start} to {end} is not inside the text.")
    for relation in record["relations"]:
        if not isinstance(label := relation["label"], str) or not label.strip():
            raise ValueError(f"the label {label!r} is not a name.")
        if not all(type(at := relation[end]) is int and 0 <= at < len(mentions) for end in ("subject", "object")):
            raise ValueError(f"the relation {label} points past the list of mentions.")
    return text, mentions
