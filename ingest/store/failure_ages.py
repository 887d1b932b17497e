"""Keep `_failure_changes` true, in whatever order commits arrive.

Storing a commit can change its own rows, and each test's row at the next commit with evidence, but no others.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator

from parity.ingest.store import gap_states
from parity.ingest.store.gap_ages import refresh_last_passes
from parity.ingest.store.histories import IN_HISTORY, ONE_ROW, TEST, Entry, History, TestId, entries
from parity.ingest.store.names import SLOTS

_Signatures = dict[TestId, str]  # of the tests that fail
_OF_A_TEST = "(branch, lane, config, block_id, slot) = (?1, ?2, ?3, ?4, ?5)"
# Of a test's row at a position, and of its row before.
_SET_UNTIL = f"""
    update _failure_changes as own
    set until = ifnull((select min(position) from _failure_changes where {_OF_A_TEST} and position > own.position), 1 << 62)
    where {_OF_A_TEST} and position in (?6, (select max(position) from _failure_changes where {_OF_A_TEST} and position < ?6))
"""


def refresh(db: sqlite3.Connection, here: Entry) -> None:
    """Call when this commit's evidence was added, changed or removed."""
    history, position = here.history, here.position
    before, stored = _failing(db, history, position - 1), _failing(db, history, position)
    now = dict(before)
    if here.side_id:
        sql = f"""
            select {TEST}, o.signature from _alerts a cross join _outcomes o on o.id = a.outcome_id
            where a.side_id = ? and not a.flaky
        """
        failed = dict(db.execute(sql, (here.side_id,)).fetchall())
        ended = _with_evidence(db, here, before.keys() - failed.keys())
        now = {test: signature for test, signature in before.items() if test not in ended} | failed
    _store(db, here, _differing(before, stored) | _differing(before, now), before, now)

    pending = _differing(stored, now)
    for later in _sides(db, history, position + 1, later=True):
        if not pending:
            break
        sql = f"select {TEST}, signature from _failure_changes where {IN_HISTORY} and position = ?"
        changes = dict(db.execute(sql, (*history, later.position)).fetchall())
        # What a pruned commit said is known only from these rows, so it is taken to have had evidence.
        seen = pending if later.pruned else _with_evidence(db, later, pending) | (pending & changes.keys())
        _store(db, later, seen, now, stored | changes)
        pending = pending - seen
    _refresh_commits_before(db, history, position)
    refresh_last_passes(db, history, position, "_failure_changes", "was is null")


def _failing(db: sqlite3.Connection, history: History, position: int) -> _Signatures:
    """Returns the tests whose last evidence up to a position is a failure."""
    sql = f"""
        select {TEST}, signature from _failure_changes indexed by _failure_changes_until
        where {IN_HISTORY} and signature is not null and until > ?4 and position <= ?4
    """
    return dict(db.execute(sql, (*history, position)).fetchall())


def _differing(a: _Signatures, b: _Signatures) -> set[TestId]:
    return {test for test, _ in a.items() ^ b.items()}


def _sides(db: sqlite3.Connection, history: History, position: int, later: bool) -> Iterator[Entry]:
    return (entry for entry in entries(db, history, position, later) if entry.side_id)


def _with_evidence(db: sqlite3.Connection, entry: Entry, tests: Collection[TestId]) -> set[TestId]:
    """Returns the tests that are not UNKNOWN on a side. Without its 4-GPU job, a side says nothing of that job's tests."""
    codes = """coalesce((
        select cast(codes as text) from _verdicts v cross join _lists l on l.id = v.list_id
        where v.side_id = {} and v.block_id = k.id
    ), '')"""
    with_four_gpus = """(
        select s.id from _commits c cross join _sides s on (s.sha, s.lane, s.config) = (c.sha, ?2, ?3)
        where c.branch = ?1 and ?3 = 'distributed' and s.four_gpu and not c.pruned
            and not (select four_gpu from _sides where id = ?4)
        order by c.position desc
    )"""
    sql = f"""
        select k.id, {codes.format("?4")}, {codes.format(with_four_gpus)},
            (select status from _absences where side_id = ?4 and class_id = k.class_id) is 'UNKNOWN'
        from json_each(?5) j cross join _blocks k on k.id = j.value
    """
    wanted = json.dumps(list({test // SLOTS for test in tests}))
    blocks = {block: rest for block, *rest in db.execute(sql, (*entry.history, entry.side_id, wanted))}
    found = set()
    for test in tests:
        (own, four_gpu, lost), slot = blocks[test // SLOTS], test % SLOTS
        code = own[slot : slot + 1] or "-"
        if not (
            code.upper() == "U" or (code in "-S" and four_gpu[slot : slot + 1].islower()) or (code == "-" and lost)
        ):
            found.add(test)
    return found


def _evidence_before(db: sqlite3.Connection, history: History, position: int, tests: set[TestId]) -> dict[TestId, int]:
    """Returns the position of the nearest earlier commit with evidence, for the tests that have one."""
    found: dict[TestId, int] = {}
    for earlier in _sides(db, history, position, later=False):
        if not (pending := tests - found.keys()):
            break
        if not earlier.pruned:
            found |= dict.fromkeys(_with_evidence(db, earlier, pending), earlier.position)
    return found


def _store(db: sqlite3.Connection, entry: Entry, tests: set[TestId], before: _Signatures, now: _Signatures) -> None:
    """Gives each of these tests a row at a commit if its failure changed there, and otherwise none."""
    history, sha, position = entry[:3]
    keys = {test: history.row(test, position) for test in tests}
    db.executemany(f"delete from _failure_changes where {ONE_ROW}", keys.values())
    changed = {test for test in tests if before.get(test) != now.get(test)}
    earlier = _evidence_before(db, history, position, {test for test in changed if now.get(test) is not None})
    passes = gap_states.last_passes(db, history, changed - before.keys(), 0, position - 1)
    db.executemany(
        "insert into _failure_changes values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, null)",
        [
            (*keys[test], sha, now.get(test), before.get(test), earlier.get(test), *passes.get(test, (None, None)))
            for test in sorted(changed)
        ],
    )
    db.executemany(_SET_UNTIL, keys.values())


def _refresh_commits_before(db: sqlite3.Connection, history: History, position: int) -> None:
    """Of the later failures: this commit may have become the last evidence before them, or have stopped being it."""
    sql = f"""
        select position, {TEST} from _failure_changes
        where {IN_HISTORY} and position > ?4 and signature is not null and coalesce(before_position, 0) <= ?4
    """
    by_position = defaultdict(set)
    for later, test in db.execute(sql, (*history, position)):
        by_position[later].add(test)
    for later, tests in by_position.items():
        earlier = _evidence_before(db, history, position + 1, tests)
        db.executemany(
            f"update _failure_changes set before_position = ? where {ONE_ROW}",
            [(earlier.get(test), *history.row(test, later)) for test in tests],
        )
