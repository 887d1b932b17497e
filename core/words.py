"""Names that every layer shares."""

from collections.abc import Sequence
from enum import StrEnum

VERSION = "1.1.0"

CUDA = "cuda"
DEFAULT, DISTRIBUTED, FOUR_GPU, INDUCTOR = "default", "distributed", "distributed_4gpu", "inductor"
# The configs that AGREE % pools. SQL gets them from here, as `headline_configs`.
HEADLINE_CONFIGS = (DEFAULT, DISTRIBUTED, INDUCTOR)


class Status(StrEnum):
    """How a test ended. The last two appear only in comparisons, for a test that one side lacks."""

    PASSED = "PASSED"
    SKIPPED = "SKIPPED"
    XFAILED = "XFAILED"  # it failed, as it was expected to
    FAILED = "FAILED"
    ERROR = "ERROR"
    MISSED = "MISSED"  # the evidence proves that it did not run
    UNKNOWN = "UNKNOWN"  # its evidence was lost


class Change(StrEnum):
    """What a diff calls a pair of statuses, in the order in which it lists them."""

    REGRESSED = "regressed"
    NEWLY_SKIPPED = "newly_skipped"
    REMOVED = "removed"
    FIXED = "fixed"
    UNSKIPPED = "unskipped"
    ADDED = "added"
    RENAMED = "renamed"
    CHANGED = "changed"
    UNKNOWN = "unknown"


PASSED, SKIPPED, XFAILED, FAILED, ERROR, MISSED, UNKNOWN = Status
STATUSES = (PASSED, SKIPPED, XFAILED, FAILED, ERROR)  # that a result can have
RED = (FAILED, ERROR)
CHANGES = tuple(Change)

DEFAULT_REPO = "pytorch/pytorch"
# A position in a history is the committer time in these units, plus the ancestors that landed in the same second.
POSITIONS_PER_SECOND = 100


def short(sha: str) -> str:
    """Returns a SHA as people write it. Labels stay whole."""
    return sha[:9] if len(sha) == 40 and not sha.strip("0123456789abcdef") else sha


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], shown: int = 8) -> str:
    """Returns the first few names, and how many more there are."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")
