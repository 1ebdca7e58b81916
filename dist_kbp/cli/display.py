"""Results as text for a person."""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from dist_kbp import Answer, Correction, Entity, Evidence, Fact, Match, Mention, Summary

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line, without the control characters by which a document could steer the terminal."""
    return _CONTROL.sub("\ufffd", " ".join(text.split()))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def summary_text(summary: "Summary", out: str) -> str:
    counts = [counted(summary.documents, "document"), counted(summary.rejects, "reject")]
    counts += [counted(summary.entities, "entity", "entities"), counted(summary.facts, "fact")]
    lines = [f"{out}: {', '.join(counts)}"]
    rate = (
        f"{summary.words_per_second:,.0f} words a second ({summary.device})" if summary.device else "nothing to extract"
    )
    reused = (
        f"; {summary.reused_shards:,} of {summary.shards:,} shards were done already" if summary.reused_shards else ""
    )
    lines.append(f"{counted(summary.words, 'word')}, {summary.seconds:,.1f} s, {rate}{reused}")
    if summary.id_clashes:
        lines.append(
            f"Left out: {counted(summary.id_clashes, 'document')} whose id another file uses for other text."
            " To keep both, name that input again with `--id-column none`, which derives ids from the text."
        )
    if summary.rejects:
        import shlex

        lines.append(f"To see what was rejected and why: dist-kbp export {shlex.quote(out)} --table rejects")
    return "\n".join(lines)


def _statement(fact: "Fact", with_id: bool = False) -> str:
    notes = ["former"] * fact.former + ["disputed"] * fact.disputed + [fact.verdict] * bool(fact.verdict)
    notes += [counted(fact.sources, "source")] * (fact.sources > 1)
    subject = f"{fact.subject} <{fact.subject_id}>" if with_id else fact.subject
    filler = fact.filler if fact.filler_type == "STATE_OR_PROVINCE" else fact.filler_with_region
    return printable(f"{subject} > {fact.slot} > {filler}" + (f" ({', '.join(map(str, notes))})" if notes else ""))


def _quotation(source: "Evidence") -> str:
    return printable(f'"{source.sentence}" [{", ".join(filter(None, (source.doc_id, source.date)))}]')


def _best(fact: "Fact") -> "Evidence":
    """The surest sentence that agrees with the fact on whether it has ended."""
    return min(fact.evidence, key=lambda source: source.former != fact.former)


def answers_text(answers: Sequence["Answer"]) -> str:
    """Namesakes are shown with their ids."""
    bearers = Counter(name for name, _ in {(f.subject, f.subject_id) for answer in answers for f in answer.path})
    blocks = []
    for answer in answers:
        lines = [f"{printable(answer.filler)} ({min(answer.confidence, 0.99 if answer.confidence < 1 else 1):.2f})"]
        for fact in answer.path:
            lines += [f"  {_statement(fact, bearers[fact.subject] > 1)}", f"    {_quotation(_best(fact))}"]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _entity(entity: "Entity") -> str:
    return printable(f"{entity.name} <{entity.id}>: {entity.type.lower()}, {counted(entity.documents, 'document')}")


def matches_text(matches: Sequence["Match"]) -> str:
    return "\n".join(
        line
        for match in matches
        for line in (
            _entity(match.entity),
            *(f"  {printable(f'{slot} {filler}')}" for slot, filler in match.facts.items()),
        )
    )


def entity_explanation(match: "Match", mentions: Sequence["Mention"], has_namesakes: bool) -> str:
    own = (mention for mention in mentions if mention.entity_id == match.entity.id)
    lines = [_entity(match.entity), *(f"  {printable(f'{m.name} [{m.doc_id}]: {m.reason}')}" for m in own)]
    if has_namesakes:
        facts = "; ".join(f"{slot} {filler}" for slot, filler in match.facts.items())
        lines.append("  " + printable(f"Unlike its namesakes: {facts or 'nothing is known that ties it to one'}"))
    return "\n".join(lines)


def fact_explanation(fact: "Fact") -> str:
    lines = [f"{_statement(fact)} <{fact.id}>", f"  Confidence {fact.confidence:g}: {_how(fact)}"]
    if fact.disputed:
        lines.append(
            f"  The slot takes one filler, and this is {'the best of' if fact.preferred else 'one of'} several."
        )
    seen = set()
    for source in fact.evidence:
        role = "same document" if source.doc_id in seen else "source" if source.independent else "copy"
        lines.append(f"  {source.confidence:.3f} {role:<13} {_quotation(source)}")
        seen.add(source.doc_id)
    return "\n".join(lines)


def _how(fact: "Fact") -> str:
    if fact.verdict:
        return "a correction confirmed it."
    if fact.sources == 1 or fact.confidence == fact.evidence[0].confidence:
        return "that of its surest statement. Copies and repeats add nothing."
    return f"that of its surest statement, raised by {counted(fact.sources - 1, 'independent source')}."


def correction_text(correction: "Correction") -> str:
    note = f" ({correction.note})" if correction.note else ""
    what = f"{correction.action} {correction.summary}{note}"
    return printable(f"{correction.number}. {what}, by {correction.author} at {correction.time}")
