"""Move the results of format 1 into today's chunks.

In format 1 a chunk was any 512 results of a report, as a JSON list of test ids and one of outcome ids.
schema/2_storage.sql sets those tables aside.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable

from parity.ingest.store.chunks import Columns, Lists, layout_of, store_chunks
from parity.ingest.store.packing import digest
from parity.queries.database import transaction
from parity.queries.staging.durations import LOWEST_DIGIT

_PENDING = "format 1 results"  # a row of _to_restate, until the last of them is moved


def repack(db: sqlite3.Connection, step: Callable[[str, int, int], None]) -> None:
    """Each commit is a transaction, so a killed upgrade resumes, and another process may be doing the same."""
    if not _is_pending(db):
        return
    shas = db.execute("select distinct sha from _executions where reports").fetchall()
    for done, (sha,) in enumerate(shas):
        step("repacking the database's results", done, len(shas))
        with transaction(db):
            if _is_pending(db):
                _repack_commit(db, sha)
    with transaction(db):
        if db.execute("delete from _to_restate where sha = ?", (_PENDING,)).rowcount:
            db.execute("drop table _format_1_chunks")
            db.execute("drop table _format_1_lists")


def delete_old_statuses(db: sqlite3.Connection) -> None:
    """Call once every commit is restated."""
    db.execute("delete from _lists where checksum = -1 and id not in (select list_id from _verdicts)")


def _is_pending(db: sqlite3.Connection) -> bool:
    return bool(db.execute("select 1 from _to_restate where sha = ?", (_PENDING,)).fetchone())


def _repack_commit(db: sqlite3.Connection, sha: str) -> None:
    lists = Lists(db)
    sql = """
        select r.execution_id, r.place, r.first_chunk, r.last_chunk
        from _executions e cross join _reports r on r.execution_id = e.id
        cross join _format_1_chunks x on x.id = r.first_chunk
        where e.sha = ? order by r.execution_id, r.place
    """
    for execution_id, place, *old in db.execute(sql, (sha,)).fetchall():
        new = _repack_report(db, lists, execution_id, *old)
        db.execute(
            "update _reports set first_chunk = ?, last_chunk = ? where execution_id = ? and place = ?",
            (*new, execution_id, place),
        )
        db.execute("delete from _format_1_chunks where id between ? and ?", old)


def _repack_report(db: sqlite3.Connection, lists: Lists, execution_id: int, first: int, last: int) -> tuple[int, int]:
    sql = """
        select tests.items as tests, outcomes.items as outcomes, x.high, x.low
        from _format_1_chunks x
        cross join _format_1_lists tests on tests.id = x.tests_id
        cross join _format_1_lists outcomes on outcomes.id = x.outcomes_id
        where x.id between ? and ? order by x.id
    """
    old = db.execute(sql, (first, last)).fetchall()
    key = digest("".join(chunk["tests"] for chunk in old).encode())
    layout = layout_of(db, lists, key, lambda: [test for chunk in old for test in json.loads(chunk["tests"])])
    outcomes = [outcome for chunk in old for outcome in json.loads(chunk["outcomes"])]
    high = "".join((chunk["high"] or "").ljust(len(chunk["low"]), LOWEST_DIGIT) for chunk in old)
    as_they_are = range(max(outcomes, default=0) + 1)
    results = Columns(as_they_are, outcomes, high, "".join(chunk["low"] for chunk in old))
    return store_chunks(db, lists, execution_id, layout, results)
