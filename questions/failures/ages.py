"""Since when a signature has been failing, on some test, file or job, and whether it had failed before that run."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from parity.queries.connection import Row, tuples
from parity.questions.failures.records import Failures

# The stretches of history in which some test had a signature, the last to end first.
_STRETCHES = """
    select until, position, max(before_position) from _failure_changes indexed by _failure_changes_signature
    where (signature, branch, lane) = (?, ?, ?) and position <= ?
    group by until, position
    order by until desc, position desc
"""
_SEEN_BEFORE = """
    with first_bad as (select branch, position from _commits where sha = :since_sha)
    select exists (
        select 1 from first_bad b cross join _failure_changes x indexed by _failure_changes_signature
        where (x.signature, x.branch, x.lane) = (:signature, b.branch, :lane) and x.position < b.position
    ) or exists (
        select 1 from first_bad b cross join _other_failures f cross join _sides s on s.id = f.side_id
        cross join _commits c on c.sha = s.sha and c.branch = b.branch and c.position < b.position
        where f.signature = :signature and s.lane = :lane
            and exists (select 1 from _unnamed_failures where side_id = s.id and signature = :signature)
    )
"""


class Age(NamedTuple):
    """Two positions in a history."""

    first_bad: int
    last_good: int | None  # None when nothing stored shows a commit without it


def of_signatures(db: sqlite3.Connection, commit: Row, failures: Mapping[str, list[Failures]]) -> dict[str, Age]:
    """Return each signature's greatest age on any lane. Outside a history, none has one."""
    found = {}
    for signature, own in failures.items() if commit["position"] else ():
        ages = [_of_tests(db, commit, lane, signature) for lane in {first["lane"] for first, tests in own if tests}]
        ages += [_of_row(db, first) for first, tests in own if not tests]
        if known := [age for age in ages if age]:
            found[signature] = min(known, key=lambda age: (age.first_bad, -(age.last_good or 0)))
    return found


def _of_tests(db: sqlite3.Connection, commit: Row, lane: str, signature: str) -> Age | None:
    """Return the age of a signature that a test has on the commit. Tests may join it and leave it on the way."""
    first_bad, last_good = commit["position"] + 1, 0
    for until, position, before in tuples(db, _STRETCHES, (signature, commit["branch"], lane, commit["position"])):
        if until < first_bad:
            break
        if position < first_bad:
            first_bad, last_good = position, 0
        if position == first_bad:
            last_good = max(last_good, before or 0)
    return Age(first_bad, last_good or None) if first_bad <= commit["position"] else None


def _of_row(db: sqlite3.Connection, failure: Row) -> Age:
    """Return the age that the `failures` view gives a failed file or job."""
    sql = "select (select position from _commits where sha = :since_sha), (select position from _commits where sha = :last_passed_sha)"
    return Age(*db.execute(sql, failure).fetchone())


def came_back(db: sqlite3.Connection, signature: Row) -> int:
    """Return 1 for a signature with a ticket that one of its lanes also had before its present, unbroken run."""
    if not (signature["ticket"] and signature["since_sha"]):
        return 0
    return int(any(db.execute(_SEEN_BEFORE, signature | {"lane": lane}).fetchone()[0] for lane in signature["lanes"]))
