"""The attention behind a statement, from whichever model made it."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.words import plain_sentence
from dist_kbp.errors import ModelError
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.with_pairs import meanings, pair_slots
from dist_kbp.models.attention import Attention, Claim, Heat, heat_of
from dist_kbp.models.pairs.config import architecture_of
from dist_kbp.models.pairs.instances import Instance


def load_attention(folder: Path, choices: Callable[[], Choices]) -> Callable[[Claim], Heat]:
    """Only a model that reads tags asks for the `choices`, and so needs Stanza."""
    architecture = architecture_of(folder)
    if architecture not in ("default", "pa-lstm"):
        raise ModelError(f"This model is of the architecture {architecture}. Only default and pa-lstm have attention.")
    return Attention(folder) if architecture == "default" else _LstmAttention(folder, choices())


class _LstmAttention:
    def __init__(self, folder: Path, choices: Choices) -> None:
        from dist_kbp.models.pairs.recurrent import PositionAwareLstm
        from dist_kbp.models.pairs.registry import load_classifier

        assert isinstance(network := load_classifier(folder), PositionAwareLstm)
        self._network, self._config = network, network.config
        self._tagger = StanzaAnnotator(choices.stanza) if choices.stanza and network.config.columns else None

    def __call__(self, claim: Claim) -> Heat:
        """The model may have found the fact as its inverse, so each pair is tried both ways round."""
        parties = claim.subjects, claim.fillers
        words = plain_sentence(claim.text, claim.sentence, [at for own in parties for span in own for at in span])
        [words] = self._tagger.tag([words], self._config.columns) if self._tagger else [words]
        pairs = [pair for pair in product(*parties) if all(claim.has(span) for span in pair)]
        if not pairs:
            raise ModelError("The sentence does not name both parties, so this model has no attention for them.")
        types, instances = (claim.slot.subject, claim.filler_type), []
        for pair in pairs:
            one, other = (words.covering(*span) for span in pair)
            instances += [Instance(words, one, other, *types), Instance(words, other, one, *types[::-1])]
        slots, known = pair_slots(self._config), meanings(self._config)
        outputs = {slots[name].output for name in (claim.slot.name, claim.slot.inverse) if name and name in slots}
        labels = [label in known and known[label].output in outputs for label in self._config.labels]
        best = int(self._network.predict(instances)[:, labels].sum(1).argmax())
        return heat_of(words.spans, self._network.attention(instances[best]), *pairs[best // 2])
