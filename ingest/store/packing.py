"""Results in the compact form that crosses from a parser process to the one that writes the database."""

from __future__ import annotations

import hashlib
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from isal import isal_zlib

from parity.ingest.parse.records import Batch, Outcome
from parity.ingest.parse.text import seconds_of
from parity.queries.staging import durations


class Packed(NamedTuple):
    """A `Batch`, as few objects."""

    test_file: str
    timestamp: int | None
    suite_ms: int | None
    test_ms: int
    tests_digest: bytes  # of the tests, in order
    classes: list[tuple[str, int]]  # runs of one class, and their lengths
    deflated_names: bytes  # they would be most of its size, and are seldom read
    outcomes: list[Outcome]
    outcome_indexes: Sequence[int]
    high: str | None  # the durations' digits
    low: str
    stands_in: bool
    chunks: tuple[int, int] | None = None  # the first and the last, if its results are stored already

    @property
    def size(self) -> int:
        return len(self.low)

    def names(self) -> list[str]:
        return isal_zlib.decompress(self.deflated_names).decode().split("\0")

    def results(self) -> Iterator[tuple[str, str, Outcome]]:
        """Yields each result's class, name and outcome, in the report's order."""
        classes = (name for name, count in self.classes for _ in range(count))
        return zip(classes, self.names(), map(self.outcomes.__getitem__, self.outcome_indexes), strict=False)


def pack(batch: Batch) -> Packed:
    high, low = durations.to_text(list(map(_DIGITS.__getitem__, batch.times)))
    classes = _runs(batch.classes)
    names = "\0".join(batch.names).encode()  # no name holds a NUL
    return Packed(
        batch.test_file,
        batch.timestamp,
        durations.milliseconds(batch.suite_seconds),
        durations.milliseconds_in(high, low),
        digest(f"{batch.test_file!r}{classes}".encode() + names),
        classes,
        isal_zlib.compress(names, isal_zlib.ISAL_BEST_SPEED),
        list(map(_one_copy, batch.outcomes)),
        bytes(batch.outcome_indexes) if len(batch.outcomes) <= 256 else array("I", batch.outcome_indexes),
        high,
        low,
        batch.stands_in,
    )


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


@lru_cache(64)
def _one_copy(outcome: Outcome) -> Outcome:
    """A job's reports share most outcomes, and one object crosses between processes once."""
    return outcome


class _Digits(dict[str, str]):
    """Twice as quick as `lru_cache`, and asked once for every result."""

    def __missing__(self, time: str) -> str:
        if len(self) > 100_000:
            self.clear()
        digits = self[time] = durations.digits_of(seconds_of(time))
        return digits


_DIGITS = _Digits()


def _runs(classes: list[str]) -> list[tuple[str, int]]:
    if classes and classes.count(classes[0]) == len(classes):
        return [(classes[0], len(classes))]
    return [(name, len(list(run))) for name, run in groupby(classes)]
