"""Keep an edit to what a person was shown: those rows, and the values that they had then."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import plural
from parity.queries.connection import Row, rows
from parity.questions.scope.lookup import Test
from parity.triage.entries import EVERY_CONFIG, FIELDS, Edit, Entries


class Gap(NamedTuple):
    """A row of `gaps`, on any commit and lane."""

    config: str
    test: Test

    @classmethod
    def of(cls, row: Row) -> Gap:
        return cls(row["config"], Test.of(row))


class UnseenValues(ParityError):
    """An edit would replace values that were set after its rows were shown."""

    def __init__(self, values: list[Edit]) -> None:
        super().__init__(
            f"this would replace {plural(len(values), 'value')} that someone set after the page was shown. "
            "Set again to replace what is below, or blank that field to keep it."
        )
        self.values = values


def tests_by_config(db: sqlite3.Connection, sha: str, gaps: Collection[Gap]) -> dict[str, list[Test]]:
    """Return the configs to write for, so that an edit reaches these gaps and no other.

    A test is edited in every config, unless that would reach another of the commit's gaps or overrule one config's entry.
    """
    sql = "select config, test_file, test_class, test_name from _named_gaps where sha = :sha"
    others = set(map(Gap.of, rows(db, sql, sha=sha))).difference(gaps)
    sql = "select config, test_file, test_class, test_name from triage where config != ''"
    apart = {gap.test for gap in others.union(map(Gap.of, rows(db, sql)))}
    found: dict[str, set[Test]] = {}
    for config, test in gaps:
        found.setdefault(config if test in apart else EVERY_CONFIG, set()).add(test)
    return {config: sorted(tests) for config, tests in found.items()}


def marks_of(gaps: Iterable[Row]) -> list[str]:
    """Return a short digest of each value that people have given these rows of `gaps`."""
    return [
        _mark(row["test_file"], row["test_class"], row["test_name"], field, row["config"], row[field])
        for row in gaps
        if row["triaged"]
        for field in FIELDS
        if row[field]
    ]


def need_seen(entries: Entries, gaps: Iterable[Gap], values: Mapping[str, str], marks: Collection[str]) -> None:
    """Raise UnseenValues unless every value that an edit of these gaps replaces is among the `marks_of` those shown."""
    unseen = []
    for config, test in sorted(gaps):
        for field, value in values.items():
            old = Edit(test, field, config, entries.value_in(test, field, config))
            if old.value not in ("", value) and _mark(*test, field, config, old.value) not in marks:
                unseen.append(old)
    if unseen:
        raise UnseenValues(unseen)


def _mark(*edit: str) -> str:
    return hashlib.blake2s(ascii(edit).encode(), digest_size=5).hexdigest()
