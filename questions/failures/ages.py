"""Since when a signature has been failing: the start of the unbroken run in which some test, file or job had it."""

from __future__ import annotations

import sqlite3
from collections import Counter
from typing import NamedTuple

from parity.queries.connection import Row

_CHANGES = """
    select position, signature, was, count(*), max(before_position)
    from _failure_changes
    where branch = :branch and lane = :lane and +position <= :position
    group by position, signature, was
    order by position, signature is null
"""


class Age(NamedTuple):
    """Two positions in a history."""

    first_bad: int
    last_good: int | None  # None when nothing stored shows a commit without it


def of_tests(db: sqlite3.Connection, commit: Row, lane: str) -> dict[str, Age]:
    """Return the age of each signature that a test has on the commit. Tests may join it and leave it on the way."""
    by_position: dict[int, list[sqlite3.Row]] = {}
    for row in db.execute(_CHANGES, commit | {"lane": lane}):
        by_position.setdefault(row[0], []).append(row)
    ages: dict[str, Age] = {}
    failing = Counter[str]()
    for position, changes in by_position.items():
        for _, signature, was, tests, before in changes:
            failing[signature] += tests
            failing[was] -= tests
            if signature is not None and (age := ages.setdefault(signature, Age(position, before)))[0] == position:
                ages[signature] = Age(position, max(age.last_good or 0, before or 0) or None)
        for was in {change[2] for change in changes}:
            if not failing[was]:
                ages.pop(was, None)
    return ages


def of_row(db: sqlite3.Connection, failure: Row) -> Age:
    """Return the age that the `failures` view gives a failed file or job."""
    sql = "select (select position from _commits where sha = :since_sha), (select position from _commits where sha = :last_passed_sha)"
    return Age(*db.execute(sql, failure).fetchone())
