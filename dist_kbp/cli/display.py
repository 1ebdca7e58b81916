"""Results as text for a person."""

import argparse
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from dist_kbp import Answer, Fact, Summary

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line, without the control characters by which a document could steer the terminal."""
    return _CONTROL.sub("\ufffd", " ".join(text.split()))


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def summary_text(summary: "Summary", out: str) -> str:
    counts = [_count(summary.documents, "document"), _count(summary.rejects, "reject")]
    counts += [_count(summary.entities, "entity", "entities"), _count(summary.facts, "fact")]
    lines = [f"{out}: {', '.join(counts)}"]
    rate = (
        f"{summary.words_per_second:,.0f} words a second ({summary.device})" if summary.device else "nothing to extract"
    )
    reused = (
        f"; {summary.reused_shards:,} of {summary.shards:,} shards were done already" if summary.reused_shards else ""
    )
    lines.append(f"{_count(summary.words, 'word')}, {summary.seconds:,.1f} s, {rate}{reused}")
    if summary.rejects:
        import shlex

        lines.append(f"To see what was rejected and why: dist-kbp export {shlex.quote(out)} --table rejects")
    return "\n".join(lines)


def _fact_lines(fact: "Fact") -> list[str]:
    notes = ["former"] * fact.former + [_count(fact.documents, "document")] * (fact.documents > 1)
    statement = f"{fact.subject} > {fact.slot} > {fact.filler}" + (f" ({', '.join(notes)})" if notes else "")
    source = fact.evidence[0]
    return [f"  {printable(statement)}", f'    "{printable(source.sentence)}" [{printable(source.doc_id)}]']


def answers_text(answers: Sequence["Answer"]) -> str:
    blocks = []
    for answer in answers:
        lines = [line for fact in answer.path for line in _fact_lines(fact)]
        blocks.append("\n".join([f"{printable(answer.filler)} ({answer.confidence:.2f})", *lines]))
    return "\n\n".join(blocks)
