"""Turn a document collection into a knowledge base. docs/api.md describes this interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dist_kbp.errors import InputError, KbpError, ModelError, StoreError, UnknownNameError, UnknownSlotError

if TYPE_CHECKING:
    from dist_kbp.expanding import Expansion, expand
    from dist_kbp.kb.corrections import Correction
    from dist_kbp.pipeline.correcting import Corrections
    from dist_kbp.pipeline.job import Summary, build
    from dist_kbp.pipeline.publishing import Publication, publish
    from dist_kbp.pipeline.status import Status, status
    from dist_kbp.query.answers import Answer, Document, Entity, Evidence, Fact, Match, Mention
    from dist_kbp.search.knowledge_base import KnowledgeBase
    from dist_kbp.tac.scoring import Score, score

__all__ = [
    "Answer",
    "Correction",
    "Corrections",
    "Document",
    "Entity",
    "Evidence",
    "Expansion",
    "Fact",
    "InputError",
    "KbpError",
    "KnowledgeBase",
    "Match",
    "Mention",
    "ModelError",
    "Publication",
    "Score",
    "Status",
    "StoreError",
    "Summary",
    "UnknownNameError",
    "UnknownSlotError",
    "build",
    "expand",
    "publish",
    "score",
    "status",
]

# Imported on first use, so that a query loads no model and `--help` loads nothing.
_HOMES = {
    **dict.fromkeys(("Expansion", "expand"), "expanding"),
    **dict.fromkeys(("Score", "score"), "tac.scoring"),
    **dict.fromkeys(("Summary", "build"), "pipeline.job"),
    **dict.fromkeys(("Answer", "Document", "Entity", "Evidence", "Fact", "Match", "Mention"), "query.answers"),
    **dict.fromkeys(("Status", "status"), "pipeline.status"),
    **dict.fromkeys(("Publication", "publish"), "pipeline.publishing"),
    "Correction": "kb.corrections",
    "Corrections": "pipeline.correcting",
    "KnowledgeBase": "search.knowledge_base",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
