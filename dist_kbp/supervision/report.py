"""What became of the seeds, slot by slot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dist_kbp.errors import InputError
from dist_kbp.schema.slots import default_slots
from dist_kbp.supervision.fields import filler_types, subject_type
from dist_kbp.supervision.labelling import Labels
from dist_kbp.supervision.matching import Found
from dist_kbp.supervision.snippets import Snippet
from dist_kbp.supervision.subjects import Seeds

FEWEST_FACTS = 3


@dataclass(frozen=True, kw_only=True)
class SlotReport:
    """docs/supervise.md describes the fields."""

    slot: str
    seeds: int
    facts: int
    contradictory: int
    matched: int
    positives: int
    negatives: int
    noise: float | None
    missing: int | None


@dataclass(frozen=True, kw_only=True)
class Report:
    triples: int
    subjects: int
    unmapped_fields: dict[str, int]
    unread_values: int
    """Those that hold no filler of their slot, among the subjects that the corpus names."""
    first_unread: str | None
    documents: int
    rejects: int
    first_reject: str | None
    slots: list[SlotReport]
    """Every slot, with or without seeds."""
    files: dict[str, int]
    """The passages in each file that was written."""


def first_reject(found: Found) -> str | None:
    if not (reject := found.first_reject):
        return None
    return f"{reject.file}{f', line {reject.line}' if reject.line else ''}: {reject.detail}"


def unread(seeds: Seeds, found: Found) -> list[str]:
    named = ((seeds.subjects[number].name, known) for number, known in sorted(found.known.items()))
    return [f"{name!r}, {value[:60]!r}" for name, known in named for value in known.unread]


def _matched(found: Found) -> Counter[str]:
    return Counter(found.known[subject].facts[fact].output for subject, fact in found.matched)


def learnable(seeds: Seeds, found: Found) -> list[str]:
    """The outputs with enough matched facts. If there is none, the error says at which step the seeds were lost."""
    matched = _matched(found)
    if outputs := sorted(output for output, count in matched.items() if count >= FEWEST_FACTS):
        return outputs
    facts = sum(len(known.facts) for known in found.known.values())
    contradictory = sum(len(known.contradictory) for known in found.known.values())
    example = seeds.subjects[min(found.known, default=0)]
    value = next(iter(example.entries)).value[:60]
    if not found.documents:
        raise InputError(f"No document could be read. {first_reject(found) or 'The corpus is empty or all excluded.'}")
    if not found.known:
        cause = f"The seeds match nothing: no document names any of their subjects, such as {example.name!r}."
        remedy = "Give a corpus that is about them."
    elif contradictory > facts:
        subject, known = next((number, own) for number, own in sorted(found.known.items()) if own.contradictory)
        rivals = " and ".join(f"{fact.output} {fact.text!r}" for fact in known.contradictory[:2])
        cause = f"Most seeds are contradictory: {seeds.subjects[subject].name!r} has {rivals}."
        remedy = "Keep the right one of each."
    elif not facts and (values := unread(seeds, found)):
        cause = f"The seeds match nothing: no value holds a filler of its slot, as {values[0]}."
        remedy = "Check that the values are of the slots' types, and write dates as YYYY-MM-DD."
    elif not matched:
        cause = f"The seeds match nothing: no sentence has a subject with its value, as {example.name!r}, {value!r}."
        remedy = "Check that the values are of the slots' types, or give a corpus that states them."
    else:
        [(output, count)] = matched.most_common(1)
        cause = f"Too few seeds match: a slot needs {FEWEST_FACTS} facts, and the best, {output}, has {count}."
        remedy = "Give more seeds or a larger corpus, or teach a slot from examples with `dist-kbp learn`."
    raise InputError(f"{cause} {remedy}")


def slot_reports(
    seeds: Seeds, found: Found, snippets: Sequence[Snippet], labels: Labels, paper: bool
) -> list[SlotReport]:
    given = Counter(output for own in seeds.subjects for entry in own.entries for output in entry.outputs)
    facts = Counter(fact.output for known in found.known.values() for fact in known.facts)
    contradictory = Counter(fact.output for known in found.known.values() for fact in known.contradictory)
    matched, positives = _matched(found), Counter(output for own in labels.positives.values() for output in own)
    kinds = [kind for snippet in snippets for kind in snippet.types]
    labelled = Counter(kinds[row] for row in (*labels.positives, *labels.negatives))

    def negatives(output: str) -> int:
        seen = (
            count
            for (subject, filler), count in labelled.items()
            if subject == subject_type(output) and (paper or filler in filler_types(output))
        )
        return sum(seen) - positives[output] if positives[output] else 0

    return [
        SlotReport(
            slot=output,
            seeds=given[output],
            facts=facts[output],
            contradictory=contradictory[output],
            matched=matched[output],
            positives=positives[output],
            negatives=negatives(output),
            noise=labels.noise.get(output),
            missing=labels.missing.get(output),
        )
        for output in default_slots().outputs
    ]
