"""Why a job counts, or does not."""

from enum import StrEnum
from typing import NamedTuple


class ReasonKind(StrEnum):
    """The values of `jobs.reason_kind`."""

    COUNTS = "counts"

    # From the list of jobs alone. These have no results.
    CLONE = "clone"
    NOT_A_TEST = "not_a_test"
    FAILED_BUILD = "failed_build"
    UNFINISHED_BUILD = "unfinished_build"
    SKIPPED = "skipped"

    # From the rules that choose among the downloaded jobs.
    FOREIGN_RUN = "foreign_run"
    VARIANT = "variant"
    SPECIAL_BUILD = "special_build"
    OUTRANKED = "outranked"
    RERUN = "rerun"
    NO_LANE = "no_lane"

    # The `jobs` view gives these to a job that the rules have not seen.
    NOT_ASKED = "not_asked"
    INGEST_UNFINISHED = "ingest_unfinished"
    PRUNED = "pruned"


class Reason(NamedTuple):
    kind: ReasonKind
    text: str
