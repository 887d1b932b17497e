"""How a command ends."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    UNUSABLE = 1
    USAGE = 2
    INCOMPLETE = 3
    GATE = 4


class ParityError(Exception):
    """Something the user can act on. The message says what happened, to which input, and what to do next."""


class Misuse(ParityError):
    """The arguments do not go together, whatever is stored."""


class ProtectedFile(ParityError):
    """An output would replace the database, one of its side files, or the triage file."""


class OutdatedDatabase(ParityError):
    """Another release wrote the database, and it has not been upgraded yet."""


class NotFound(ParityError):
    """No stored commit, lane, config, test or query has that name."""


class Unanswerable(ParityError):
    """The names are right, but what is stored cannot answer, as for a pruned commit. No rows would look like good news."""
