"""A commit's failures, in sets that a signature's row need not tell apart. A red commit has tens of thousands, and few sets."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import itemgetter
from typing import NamedTuple

from parity.core.identity import TEST, key_of
from parity.queries.connection import Row, rows, tuples
from parity.questions.answers import is_in
from parity.questions.scope.scopes import Scope

Test = tuple[str, str, str, str, int, int, int]  # its columns of `TEST`, then its block, slot and execution
NAME, PLACE = itemgetter(0, 1, 2, 3), itemgetter(4, 5, 6)
KEY = ("lane", *TEST, "signature", "job_id")  # of a row of `failures`

_SIDES = "select lane, config from _sides where sha = :sha and failed"
_TESTS = f"""
    select signature || ' ' || kind, {", ".join(TEST)}, block_id, slot, execution_id
    from _failure_kinds where (sha, lane, config) = (:sha, :lane, :config)
"""
_ROW = "select * from _failed_tests where (sha, lane, config, block_id, slot) = (?, ?, ?, ?, ?)"


class Alike(NamedTuple):
    """One side's failed tests with the same signature, status on CUDA, triage and newness."""

    lane: str
    config: str
    signature: str
    tests: list[Test]


class Failures(NamedTuple):
    """Such tests, or one failed file or job, which has none."""

    first: Row  # by name, as a row of `failures`
    tests: list[Test]


def failed_tests(db: sqlite3.Connection, scope: Scope) -> Iterator[Alike]:
    for side in rows(db, _SIDES, sha=scope.sha):
        kinds = defaultdict(list)
        for row in tuples(db, _TESTS, side | {"sha": scope.sha}) if is_in(scope, side) else ():
            kinds[row[0]].append(row[1:])
        yield from (Alike(**side, signature=kind.partition(" ")[0], tests=tests) for kind, tests in kinds.items())


def with_rows(db: sqlite3.Connection, scope: Scope, sets: list[Alike], among: Collection[Row] | None) -> list[Failures]:
    """Returns the sets, and the failed files and jobs, in the order of their first rows. `among` has the `KEY` of those wanted."""
    others = [
        row for row in rows(db, "select * from _failed_others where sha = :sha", sha=scope.sha) if is_in(scope, row)
    ]
    if among is not None:
        keys = set(map(itemgetter(*KEY), among))
        names = {key[:5] for key in keys}
        others = [row for row in others if itemgetter(*KEY)(row) in keys]
        sets = [
            each._replace(tests=[test for test in each.tests if (each.lane, *NAME(test)) in names]) for each in sets
        ]
    found = [Failures(row, []) for row in others]
    for lane, config, _, tests in (each for each in sets if each.tests):
        block, slot, _ = PLACE(min(tests))
        found.append(Failures(dict(db.execute(_ROW, (scope.sha, lane, config, block, slot)).fetchone()), tests))
    return sorted(found, key=lambda each: (scope.lanes.index(each.first["lane"]), key_of(each.first)))
