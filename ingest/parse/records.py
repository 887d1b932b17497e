"""What the parsers produce."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from parity.core.kinds import Kind
from parity.core.words import Status

GIB = 1 << 30
MAX_FILE_BYTES = GIB
MAX_MESSAGE_BYTES = 64 * 1024
INTEGRITY_TEST = "distributed_run_integrity"  # the error that a crashed torchrun file gains
LOST_EVIDENCE = "lost evidence"  # the suite that marks an incomplete export


class Damaged(Exception):
    """A file or archive cannot be read to its end, or is past a limit. The message says why."""


class Outcome(NamedTuple):
    status: Status
    message: str | None = None
    detail: str | None = None  # a failure's traceback, or what a skip's message leaves out
    failed_first: bool = False
    spelling: int = 0  # tells apart the cases in one report that share a test's name and are not its retries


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
    outcome_indexes: list[int]  # each result's place in `outcomes`
    stands_in: bool = False  # they stand for a class or file, and get no verdict


def clip(text: str, limit: int = MAX_MESSAGE_BYTES) -> str:
    """Returns the head and tail of a text, `limit` bytes in all."""
    if len(text) <= limit // 4 or (len(text) <= limit and len(text.encode()) <= limit):
        return text
    mark = "\n[... cut ...]\n"
    half = (limit - len(mark)) // 2
    head, tail = text[:half].encode()[:half], text[-half:].encode()[-half:]
    return head.decode(errors="ignore") + mark + tail.decode(errors="ignore")


class Slice(NamedTuple):
    """What run_test.py calls `test_ops, not (TestA or TestB) 3/8`. A file that is not sliced is its own 1/1."""

    test_file: str
    classes: str = ""  # a selection of them, such as "not (TestA or TestB)"
    number: int = 1
    total: int = 1
    share: str = ""  # the markers that leave its other tests to another config, such as "not multigpu"

    def __str__(self) -> str:
        return f"{self.test_file}{self.classes and ', '}{self.classes} {self.number}/{self.total}"


class Progress(IntEnum):
    """Where two logs disagree, the higher one holds. These numbers are stored."""

    EXCLUDED = -1  # run_test.py was told to leave the file out
    LEFT_OUT = 0  # target determination did not pick it
    SUCCEEDED = 1
    ENDED = 2  # it ran to its end, and failed or is not said to have succeeded
    UNFINISHED = 3  # it was planned or started, and nothing shows that it ran to its end
    NARROWED = 4  # its launches ended, but may have selected only some of its tests


Slices = dict[Slice, Progress]


def add_progress(slices: Slices, which: Slice, progress: Progress) -> None:
    slices[which] = max(progress, slices.get(which, progress))
