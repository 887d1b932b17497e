"""Names that every layer shares."""

CUDA = "cuda"
DEFAULT, DISTRIBUTED, FOUR_GPU, INDUCTOR = "default", "distributed", "distributed_4gpu", "inductor"
HEADLINE_CONFIGS = (DEFAULT, DISTRIBUTED, INDUCTOR)

PASSED, SKIPPED, XFAILED, FAILED, ERROR = "PASSED", "SKIPPED", "XFAILED", "FAILED", "ERROR"
MISSED, UNKNOWN = "MISSED", "UNKNOWN"
STATUSES = (PASSED, SKIPPED, XFAILED, FAILED, ERROR)
RED = (FAILED, ERROR)
# In the order in which a diff lists them.
CHANGES = ("regressed", "newly_skipped", "removed", "fixed", "unskipped", "added", "changed", "unknown")

DEFAULT_REPO = "pytorch/pytorch"
# A position in a history is the committer time in these units, plus the ancestors that landed in the same second.
POSITIONS_PER_SECOND = 100


def short(sha: str) -> str:
    """A SHA as people write it. Labels stay whole."""
    return sha[:9] if len(sha) == 40 and not sha.strip("0123456789abcdef") else sha


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
