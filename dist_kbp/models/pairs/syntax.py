"""Words and tags in one scheme whatever their source, and paths through a parse."""

from collections.abc import Sequence

from dist_kbp.annotate.sentences import Span
from dist_kbp.annotate.words import Sentence
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.schema import definitions

Path = tuple[list[int], list[int]]
PLAIN_QUOTES = str.maketrans("“”‘’", "\"\"''")


def lowered(words: Sequence[str]) -> list[str]:
    return [word.lower() if word.isascii() else word.lower().translate(PLAIN_QUOTES) for word in words]


def tags_of(sentence: Sentence, column: str) -> list[str] | None:
    """CoreNLP's and Stanza's tags are made alike, so that a model trained on one runs on the other."""
    tags, same = getattr(sentence, column), definitions("tags").get(column, {})
    return tags and [same.get(tag, tag) for tag in tags]


def head_of(heads: Sequence[int], span: Span) -> int:
    """The last word of the span whose own head is outside it."""
    return next((at for at in reversed(range(*span)) if not span[0] < heads[at] <= span[1]), span[1] - 1)


def shortest_path(instance: Instance) -> Path | None:
    """The words from the subject, and from the filler, up to their common ancestor, which ends both lists.

    None without a parse. In separate trees, each list ends at its own root.
    """
    if not (heads := instance.sentence.heads):
        return None
    one, other = (_to_root(heads, head_of(heads, span)) for span in (instance.subject, instance.filler))
    while len(one) > 1 and len(other) > 1 and one[-2] == other[-2]:
        del one[-1], other[-1]
    return one, other


def _to_root(heads: Sequence[int], word: int) -> list[int]:
    trail = [word]
    while heads[trail[-1]] and len(trail) < len(heads):
        trail.append(heads[trail[-1]] - 1)
    return trail


def path_steps(instance: Instance, words: Sequence[str]) -> list[str] | None:
    """The path from subject to filler as edges and the words between them, such as `<nsubj works >nmod:for`."""
    if not (path := shortest_path(instance)):
        return None
    relations, (up, down) = tags_of(instance.sentence, "deprels") or ["dep"] * len(words), path
    for word, head, relation in zip(words, instance.sentence.heads or (), list(relations), strict=True):
        if relation == "case" and relations[head - 1] == "nmod":
            relations[head - 1] = f"nmod:{word}"
    steps = [step for low, high in zip(up, up[1:], strict=False) for step in (f"<{relations[low]}", words[high])]
    return [*steps, *(step for word in reversed(down[:-1]) for step in (f">{relations[word]}", words[word]))][:-1]
