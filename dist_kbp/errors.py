"""Errors that a user can act on. Each takes one message, which names the cause and the remedy."""


class KbpError(Exception):
    """The base of every error that dist-kbp raises on purpose."""


class InputError(KbpError):
    """A corpus, a training file or an option cannot be used as given."""


class ModelError(KbpError):
    """A model folder is missing, damaged or of another format."""


class StoreError(KbpError):
    """A knowledge base cannot be read or written."""


class UnknownNameError(KbpError):
    """No entity has the name that a query asked for."""


class UnknownSlotError(KbpError):
    """No slot has the name that a query asked for."""
