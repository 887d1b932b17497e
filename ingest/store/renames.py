"""Keep the moves in each history true, in whatever order commits arrive, and carry ages and former names across them.

queries/staging/_partners.sql says what a move is. Diffs ask it directly, so they need nothing from here.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice, zip_longest
from typing import NamedTuple

from parity.core.words import CUDA, MISSED
from parity.ingest.store import gap_ages, gap_states
from parity.ingest.store.histories import IN_HISTORY, ONE_ROW, Entry, History, TestId, entries
from parity.ingest.store.names import SLOTS
from parity.queries import catalog

_REACH = 6  # commits. Lost evidence can hide a move from a commit's neighbour, but not from the one beyond.
_NO_VERDICT = ord("-")
_GAPS, _FAILURES = "_gap_starts", "_failure_changes"
_IS_START = {_GAPS: "true", _FAILURES: "was is null"}
_NewTests = Callable[[int | None, int | None], list[TestId]]


class _Rename(NamedTuple):
    position: int
    test: TestId
    old_position: int
    old_test: TestId


def refresh(db: sqlite3.Connection, changed: Iterable[Entry]) -> None:
    """Call when these entries' evidence was added, changed or removed, after their ages are stored."""
    new_tests, any_moved = cache(partial(_new_tests, db)), False
    for history, _, position, *_ in changed:
        before = _stored(db, history, position)
        sides = list(_sides(db, history, position, later=True))
        if not sides or sides[0].position != position:
            db.execute(f"delete from _renames where {IN_HISTORY} and position = ?", (*history, position))
        for side in sides:
            if not side.pruned:
                _pair(db, side, new_tests)
        after = _stored(db, history, position)
        any_moved |= before != after
        for rename in set(before) - set(after):
            _disinherit(db, history, rename)
        _carry_ages(db, history, position)
    if any_moved:
        _store_former_names(db)
        catalog.run_script(db, "count_wont_fix", side=None)


def carry_every_age(db: sqlite3.Connection) -> None:
    """Call it after whole histories have had their starts stored again."""
    for history in db.execute("select distinct branch, lane, config from _renames").fetchall():
        _carry_ages(db, History(*history), 0)


def _carry_ages(db: sqlite3.Connection, history: History, position: int) -> None:
    """Gives each gap or failure that starts with a move, from a position on, the start that it had under its old name."""
    for rename in _stored(db, history, position):
        for table in _IS_START:
            if (start := _start(db, table, history, rename)) is not None:
                _inherit(db, table, history, rename, start)


def _stored(db: sqlite3.Connection, history: History, position: int) -> list[_Rename]:
    sql = f"select {', '.join(_Rename._fields)} from _renames where {IN_HISTORY} and position >= ? order by 1, 2"
    return [_Rename(*row) for row in db.execute(sql, (*history, position))]


def _sides(db: sqlite3.Connection, history: History, position: int, later: bool) -> Iterator[Entry]:
    """Yields the entries from a position on, or back from just before it, as far as the next that lost nothing."""
    found = entries(db, history, position, later)
    if history.lane == CUDA:
        found = (entry._replace(cuda_id=entry.cuda_id or entry.side_id) for entry in found)
    for side in list(islice((entry for entry in found if entry.cuda_id), _REACH + later)):
        yield side
        lost = db.execute("select 1 from _losses where side_id in (?, ?)", (side.side_id, side.cuda_id)).fetchone()
        if side.position != position and (side.pruned or not lost):
            break


def _pair(db: sqlite3.Connection, side: Entry, new_tests: _NewTests) -> None:
    """Stores the moves that end at a side. One that began at a pruned commit cannot be found again, so it stays."""
    history = side.history
    sql = f"""
        delete from _renames where {IN_HISTORY} and position = ?4
            and not exists (select 1 from _commits c where c.branch = ?1 and c.position = old_position and c.pruned)
    """
    db.execute(sql, (*history, side.position))
    sql = f"""
        select j.value, p.other_block_id * {SLOTS} + p.other_slot
        from json_each(?) j cross join _partners p
            on p.side_id = ? and p.other_id = ? and p.block_id = j.value / {SLOTS} and p.slot = j.value % {SLOTS}
    """
    for earlier in _sides(db, history, side.position, later=False):
        if earlier.pruned or not new_tests(earlier.cuda_id, side.cuda_id):
            continue
        known = {
            rename.test
            for rename in _stored(db, history, earlier.position + 1)
            if rename.position < side.position
            or (rename.position == side.position and rename.old_position > earlier.position)
        }
        joined = [test for test in new_tests(side.cuda_id, earlier.cuda_id) if test not in known]
        pairs = db.execute(sql, (json.dumps(joined), side.side_id, earlier.side_id)).fetchall()
        db.executemany(
            "insert or replace into _renames values (?, ?, ?, ?, ?, ?, ?)",
            [(*history, side.position, test, earlier.position, old) for test, old in pairs],
        )


def _new_tests(db: sqlite3.Connection, side_id: int | None, other_id: int | None) -> list[TestId]:
    """Returns the tests that one side ran and the other missed. Blocks that are equal are never opened."""
    sql = """
        select v.block_id, (select codes from _lists where id = v.list_id), (select codes from _lists where id = o.list_id)
        from _verdicts v left join _verdicts o on o.side_id = ?2 and o.block_id = v.block_id
        where v.side_id = ?1 and case when v.list_id is not o.list_id then ?3 = (
            select a.status from _blocks k cross join _absences a on a.side_id = ?2 and a.class_id = k.class_id
            where k.id = v.block_id
        ) end
    """
    return [
        block * SLOTS + slot
        for block, codes, others in db.execute(sql, (side_id, other_id, MISSED))
        if not others or _NO_VERDICT in others or len(others) < len(codes)  # else the other side lacks no test
        for slot, (code, other) in enumerate(zip_longest(codes, others or b"", fillvalue=_NO_VERDICT))
        if other == _NO_VERDICT != code
    ]


def _start(db: sqlite3.Connection, table: str, history: History, rename: _Rename) -> int | None:
    """Returns the position at which the new name became a gap or failure, if that came with the move."""
    sql = f"""
        select min(position) from {table}
        where {IN_HISTORY} and block_id = ? and slot = ? and position > ? and position <= ? and {_IS_START[table]}
    """
    given = (*history.row(rename.test, rename.old_position), rename.position)
    start: int | None = db.execute(sql, given).fetchone()[0]
    if start and gap_states.last_passes(db, history, {rename.test}, rename.old_position + 1, start - 1):
        return None
    return start


def _inherit(db: sqlite3.Connection, table: str, history: History, rename: _Rename, start: int) -> None:
    old = history.row(rename.old_test, rename.old_position)
    earlier = f"from {table} where {IN_HISTORY} and block_id = ? and slot = ? and position <= ?"
    if table == _GAPS:
        # Commits in between lost the lane's evidence, but their CUDA may already lack the old name.
        entry = next(gap_states.compared(db, history, rename.old_position + 1, later=True))
        unbroken = not gap_ages.find_starts(db, entry, {rename.old_test})
    else:
        last = db.execute(f"select signature {earlier} order by position desc", old).fetchone()
        unbroken = bool(last and last[0] is not None)
    columns = f"sha, passed_position, passed_sha{', at_least' if table == _GAPS else ''}"
    sql = f"select {columns} {earlier} and {_IS_START[table]} order by position desc"
    if unbroken and (began := db.execute(sql, old).fetchone()):
        sql = f"update {table} set ({columns}) = ({', '.join('?' * len(began))}) where {ONE_ROW}"
        db.execute(sql, (*began, *history.row(rename.test, start)))
    else:
        _start_anew(db, table, history, rename.test, start, {rename.test, rename.old_test})


def _disinherit(db: sqlite3.Connection, history: History, rename: _Rename) -> None:
    for table in _IS_START:
        if (start := _start(db, table, history, rename)) is not None:
            _start_anew(db, table, history, rename.test, start, {rename.test})


def _start_anew(
    db: sqlite3.Connection, table: str, history: History, test: TestId, start: int, names: set[TestId]
) -> None:
    """The run begins at its own commit, after the last pass under any of these names."""
    key = history.row(test, start)
    passed = max(gap_states.last_passes(db, history, names, 0, start - 1).values(), default=(None, None))
    sql = f"""
        update {table} set passed_position = ?, passed_sha = ?,
            sha = (select c.sha from _commits c where (c.branch, c.position) = ({table}.branch, {table}.position))
        where {ONE_ROW}
    """
    db.execute(sql, (*passed, *key))
    if table == _GAPS:
        entry = next(gap_states.compared(db, history, start, later=True))
        at_least = any(gap_ages.find_starts(db, entry, set(names)).values())
        db.execute(f"update {table} set at_least = ? where {ONE_ROW}", (at_least, *key))


def _store_former_names(db: sqlite3.Connection) -> None:
    """Triage holds for every lane, so one lane that agrees with CUDA is enough."""
    former: dict[TestId, dict[TestId, int]] = defaultdict(dict)
    sql = "select distinct position, test, old_test from _renames where lane != ? order by position"
    for position, test, old in db.execute(sql, (CUDA,)).fetchall():
        former[test] |= former[old] | {old: position}
    db.execute("delete from _former_names")
    db.executemany(
        """
        insert into _former_names
        select n.test_file, n.test_class, n.test_name, o.test_file, o.test_class, o.test_name, o.block_id, o.slot, ?
        from _names n cross join _names o where n.block_id = ? and n.slot = ? and o.block_id = ? and o.slot = ?
        """,
        [
            (until, *divmod(test, SLOTS), *divmod(old, SLOTS))
            for test, names in former.items()
            for old, until in names.items()
            if old != test
        ],
    )
