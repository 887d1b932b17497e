"""What the parsers produce."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

GIB = 1 << 30
MAX_FILE_BYTES = GIB
MAX_MESSAGE_BYTES = 64 * 1024
INTEGRITY_TEST = "distributed_run_integrity"  # the error that a crashed torchrun file gains
LOST_EVIDENCE = "lost evidence"  # the suite that marks an incomplete export


class Damaged(Exception):
    """A file cannot be read. The message says why."""


class Outcome(NamedTuple):
    status: str
    message: str | None = None
    detail: str | None = None  # a failure's traceback
    failed_first: bool = False
    twin: int = 0  # tells apart the names in one report that differ only in an object's address


class Kind(StrEnum):
    """The kinds of incident."""

    CONSISTENT_FAILURE = "consistent_failure"
    FLAKY = "flaky"
    CRASH = "crash"
    CRASH_AT_EXIT = "crash_at_exit"
    TIMEOUT = "timeout"
    OOM = "oom"
    UNFINISHED = "unfinished"
    BLOCKLISTED = "blocklisted"
    JOB_TIMEOUT = "job_timeout"
    CANCELLED = "cancelled"
    STOPPED = "stopped"
    ABORTED = "aborted"
    RETRY = "retry"
    ATTEMPT_TIMEOUT = "attempt_timeout"
    DAMAGED_REPORT = "damaged_report"
    DAMAGED_ARCHIVE = "damaged_archive"
    DAMAGED_LOG = "damaged_log"
    MISSING_REPORT = "missing_report"
    COLLECTION_ERROR = "collection_error"
    INTERRUPTED = "interrupted"
    LOST_RANK = "lost_rank"
    RUN_INTEGRITY = "run_integrity"


class Incident(NamedTuple):
    kind: Kind
    message: str
    test_file: str | None = None
    test_class: str | None = None
    test_name: str | None = None
    lines: str | None = None


class Batch(NamedTuple):
    """The results of one test file in one suite of a report, as columns."""

    test_file: str
    timestamp: int | None  # microseconds since 1970
    suite_seconds: float | None
    classes: list[str]
    names: list[str]
    times: list[str]
    outcomes: list[Outcome]  # the distinct ones
    picks: list[int]  # each result's place in `outcomes`


def clip(text: str, limit: int = MAX_MESSAGE_BYTES) -> str:
    """The head and tail of a text, `limit` bytes in all."""
    if len(text) <= limit // 4 or (len(text) <= limit and len(text.encode()) <= limit):
        return text
    mark = "\n[... cut ...]\n"
    half = (limit - len(mark)) // 2
    head, tail = text[:half].encode()[:half], text[-half:].encode()[-half:]
    return head.decode(errors="ignore") + mark + tail.decode(errors="ignore")
