"""Keep `_gap_starts` true, in whatever order commits arrive and are pruned.

A run as a gap starts at a commit when the nearest earlier commit with evidence about the test did not have that gap.
So storing a commit can change its own starts, and each test's start at the next commit with evidence, but no others.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from parity.ingest.rules import Rules
from parity.ingest.store import gap_states
from parity.ingest.store.gap_states import State
from parity.ingest.store.histories import IN_HISTORY, ONE_ROW, TEST, Entry, History, TestId


def refresh(db: sqlite3.Connection, here: Entry) -> None:
    """Call when this commit's evidence was added, changed or removed."""
    history, position = here.history, here.position
    later = gap_states.compared(db, history, position + 1, later=True)
    following = next(later, None)
    # Only a test that has been a gap can be one at a later commit.
    sql = f"select distinct {TEST} from _gap_starts where {IN_HISTORY}"
    pending = {test for (test,) in db.execute(sql, history)} if following else set()

    if here.cuda_id or here.outdated:
        _store_starts(db, here, gap_states.gaps(db, here))
    else:
        db.execute(f"delete from _gap_starts where {IN_HISTORY} and position = ?", (*history, position))

    while following and pending:
        states = gap_states.states(db, following, pending)
        _store_starts(db, following, _having(states, State.GAP), among=pending)
        pending, following = _having(states, State.LOST), next(later, None)
    refresh_last_passes(db, history, position)


def restate_pruned(db: sqlite3.Connection, rules: Rules) -> None:
    """After a change of rules has restated the other commits: bring the histories with pruned commits into line."""
    gap_states.find_outdated_lanes(db, rules)
    sql = """
        select distinct c.branch, s.lane, s.config from _commits c cross join _sides s on s.sha = c.sha
        where c.position and s.cuda_id and c.branch in (select branch from _commits where pruned)
    """
    for history in [History(*row) for row in db.execute(sql)]:
        db.execute(f"delete from _gap_starts where {IN_HISTORY}", history)
        for entry in gap_states.compared(db, history, 0, later=True):
            _store_starts(db, entry, gap_states.gaps(db, entry))


def _having(states: dict[TestId, str], *wanted: State) -> set[TestId]:
    return {test for test, state in states.items() if state in wanted}


def _store_starts(
    db: sqlite3.Connection, entry: Entry, gaps: set[TestId], among: Collection[TestId] | None = None
) -> None:
    """`gaps` are the entry's gaps among these tests, or among all."""
    history, position = entry.history, entry.position
    sql = f"select {TEST}, at_least from _gap_starts where {IN_HISTORY} and position = ?"
    stored = {test: flag for test, flag in db.execute(sql, (*history, position)) if among is None or test in among}
    starts = find_starts(db, entry, gaps)
    db.executemany(
        f"delete from _gap_starts where {ONE_ROW}",
        [history.row(test, position) for test in stored if starts.get(test) != stored[test]],
    )
    new = {test for test in starts if stored.get(test) != starts[test]}
    passes = gap_states.last_passes(db, history, new, 0, position - 1)
    db.executemany(
        "insert into _gap_starts values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(*history.row(test, position), entry.sha, starts[test], *passes.get(test, (None, None))) for test in new],
    )


def find_starts(db: sqlite3.Connection, entry: Entry, pending: set[TestId]) -> dict[TestId, bool]:
    """Returns the gaps whose run starts here, each with whether it may really be older."""
    starts: dict[TestId, bool] = {}
    earlier = gap_states.compared(db, entry.history, entry.position, later=False)
    while pending and (previous := next(earlier, None)):
        states = gap_states.states(db, previous, pending)
        starts |= dict.fromkeys(_having(states, State.PASSED, State.NO_GAP), False)
        starts |= dict.fromkeys(_having(states, State.FORGOTTEN), True)
        pending = _having(states, State.LOST)
    return starts | dict.fromkeys(pending, True)


def refresh_last_passes(
    db: sqlite3.Connection, history: History, position: int, table: str = "_gap_starts", is_start: str = "true"
) -> None:
    """Of the later starts: this commit may have become their last pass, or have stopped being it."""
    sql = f"""
        select {TEST}, position, passed_position from {table}
        where {IN_HISTORY} and {is_start} and position > ?4 and coalesce(passed_position, 0) <= ?4
    """
    starts = db.execute(sql, (*history, position)).fetchall()
    passes = gap_states.last_passes(db, history, {test for test, _, _ in starts}, position, position)
    lapsed = {test for test, _, passed_position in starts if passed_position == position} - passes.keys()
    passes |= gap_states.last_passes(db, history, lapsed, 0, position - 1)
    db.executemany(
        f"update {table} set passed_position = ?, passed_sha = ? where {ONE_ROW}",
        [
            (*passes.get(test, (None, None)), *history.row(test, start))
            for test, start, _ in starts
            if test in passes or test in lapsed
        ],
    )
