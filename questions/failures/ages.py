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
# A commit says something of a job's failure once the lane has a result or a failure there.
_EARLIER = """
    select c.position, c.sha, l.tests from _commits c cross join _lanes l on (l.sha, l.lane) = (c.sha, :lane)
    where c.branch = :branch and c.position <= :position and not c.pruned order by c.position desc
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


def of_unnamed(db: sqlite3.Connection, commit: Row, lane: str, signatures: set[str]) -> dict[str, Age]:
    """Return the ages of these signatures, among the failed files and jobs that name no test."""
    ages: dict[str, Age] = {}
    pending = set(signatures)
    for position, sha, tests in db.execute(_EARLIER, commit | {"lane": lane}):
        if not pending:
            break
        sql = "select signature from _unnamed_failures where sha = ? and lane = ?"
        present = {signature for (signature,) in db.execute(sql, (sha, lane))}
        ages |= dict.fromkeys(pending & present, Age(position, None))
        if tests:
            ages |= {each: ages[each]._replace(last_good=position) for each in pending - present if each in ages}
            pending &= present
    return ages
