"""The parts into which run_test.py cuts a test file, and how far each got."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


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
