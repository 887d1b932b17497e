"""A history is one lane and config along a branch. The ages of gaps and failures, and moved tests, are kept for each."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from parity.ingest.store.names import SLOTS

TestId = int  # block_id * SLOTS + slot
TEST = f"block_id * {SLOTS} + slot"
IN_HISTORY = "(branch, lane, config) = (?, ?, ?)"
ONE_ROW = f"{IN_HISTORY} and block_id = ? and slot = ? and position = ?"


class History(NamedTuple):
    branch: str
    lane: str
    config: str

    def row(self, test: TestId, position: int) -> tuple[str | int, ...]:
        """Returns the parameters of ONE_ROW."""
        return (*self, *divmod(test, SLOTS), position)


class Entry(NamedTuple):
    """One commit in a history."""

    history: History
    sha: str
    position: int
    pruned: bool
    outdated: bool  # pruned, and today's rules would have chosen other jobs for the lane
    side_id: int | None
    cuda_id: int | None


def histories_of(db: sqlite3.Connection, sha: str) -> set[History]:
    """Returns those that a commit has a part in, CUDA's too. A commit outside a branch has none."""
    sql = """
        select c.branch, s.lane, s.config from _commits c cross join _sides s using (sha) where sha = ?1 and c.position
        union
        select g.branch, g.lane, g.config from _outdated_lanes o cross join _commits c on c.sha = o.sha
        cross join _gap_starts g on (g.branch, g.lane) = (c.branch, o.lane)
        where o.sha = ?1
    """
    return {History(*row) for row in db.execute(sql, (sha,))}


def entries(db: sqlite3.Connection, history: History, position: int, later: bool) -> Iterator[Entry]:
    """Yields the history's entries from `position` on, or backwards from just before it."""
    sql = f"""
        select c.sha, c.position, c.pruned, c.pruned and o.sha is not null as outdated, s.id, s.cuda_id
        from _commits c
        left join _sides s on (s.sha, s.lane, s.config) = (c.sha, ?2, ?3)
        left join _outdated_lanes o on (o.sha, o.lane) = (c.sha, ?2)
        where c.branch = ?1 and c.position {">=" if later else "<"} ?4 and (s.id or outdated)
            and ifnull(s.id, 0) not in (select id from _sides_aside where borrows_name)
        order by c.position {"asc" if later else "desc"}
    """
    return (Entry(history, *row) for row in db.execute(sql, (*history, position)))


def entry_of(db: sqlite3.Connection, history: History, sha: str) -> Entry:
    """Returns a commit's entry, which has no side if the commit has no part in the history."""
    (position,) = db.execute("select position from _commits where sha = ?", (sha,)).fetchone()
    for entry in takewhile(lambda entry: entry.position == position, entries(db, history, position, later=True)):
        if entry.sha == sha:
            return entry
    return Entry(history, sha, position, pruned=False, outdated=False, side_id=None, cuda_id=None)
