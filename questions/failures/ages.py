"""Since when a signature has been failing, on some test, file or job, and whether it had failed before that run."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

from parity.queries.connection import Row, rows
from parity.questions.answers import rows_by
from parity.questions.failures.records import Failures

_CHANGES = """
    select position, signature, was, count(*) as tests, max(before_position) as last_good
    from _failure_changes
    where branch = :branch and lane = :lane and +position <= :position
    group by position, signature, was
    order by position, signature is null
"""
_SEEN_BEFORE = """
    with first_bad as (select branch, position from _commits where sha = :since_sha)
    select exists (
        select 1 from first_bad b cross join _failure_changes x on x.branch = b.branch
        where x.lane = :lane and x.position < b.position and x.signature = :signature
    ) or exists (
        select 1 from first_bad b cross join _commits c on c.branch = b.branch and c.position < b.position
        cross join _unnamed_failures u on u.sha = c.sha
        where u.lane = :lane and u.signature = :signature
    )
"""


class Age(NamedTuple):
    """Two positions in a history."""

    first_bad: int
    last_good: int | None  # None when nothing stored shows a commit without it


def of_signatures(db: sqlite3.Connection, commit: Row, failures: Mapping[str, list[Failures]]) -> dict[str, Age]:
    """Return each signature's greatest age on any lane. Outside a history, none has one."""
    of_tests, found = cache(partial(_of_tests, db, commit)), {}
    for signature, own in failures.items() if commit["position"] else ():
        ages = [of_tests(lane).get(signature) for lane in {first["lane"] for first, tests in own if tests}]
        ages += [_of_row(db, first) for first, tests in own if not tests]
        if known := [age for age in ages if age]:
            found[signature] = min(known, key=lambda age: (age.first_bad, -(age.last_good or 0)))
    return found


def _of_tests(db: sqlite3.Connection, commit: Row, lane: str) -> dict[str, Age]:
    """Return the age of each signature that a test has on the commit. Tests may join it and leave it on the way."""
    found = rows(db, _CHANGES, branch=commit["branch"], position=commit["position"], lane=lane)
    ages: dict[str, Age] = {}
    failing = Counter[str]()
    for position, changes in rows_by(found, lambda change: change["position"]).items():
        for change in changes:
            signature = change["signature"]
            failing[signature] += change["tests"]
            failing[change["was"]] -= change["tests"]
            if signature and (age := ages.setdefault(signature, Age(position, None))).first_bad == position:
                ages[signature] = Age(position, max(age.last_good or 0, change["last_good"] or 0) or None)
        for change in changes:
            if not failing[change["was"]]:
                ages.pop(change["was"], None)
    return ages


def _of_row(db: sqlite3.Connection, failure: Row) -> Age:
    """Return the age that the `failures` view gives a failed file or job."""
    sql = "select (select position from _commits where sha = :since_sha), (select position from _commits where sha = :last_passed_sha)"
    return Age(*db.execute(sql, failure).fetchone())


def came_back(db: sqlite3.Connection, signature: Row) -> int:
    """Return 1 for a signature with a ticket that one of its lanes also had before its present, unbroken run."""
    if not (signature["ticket"] and signature["since_sha"]):
        return 0
    return int(any(db.execute(_SEEN_BEFORE, signature | {"lane": lane}).fetchone()[0] for lane in signature["lanes"]))
