"""Move the results of formats 1 and 2 into today's chunks. schema/2_storage.sql and 3_storage.sql set their tables aside.

In format 1 a chunk was any 512 results of a report, as a JSON list of test ids and one of outcome ids.
In format 2 it was one report's results for one block, as today, and had a list of its own for their outcomes.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable
from functools import cache, partial

from parity.ingest.store.chunks import ADD_CHUNK, Columns, layout_of, store_chunks
from parity.ingest.store.lists import Lists, numbered
from parity.ingest.store.packing import digest
from parity.ingest.store.usuals import Usuals
from parity.queries.database import transaction
from parity.queries.staging.durations import LOWEST_DIGIT


def repack(db: sqlite3.Connection, step: Callable[[str, int, int], None]) -> None:
    """Each commit is a transaction, so a killed upgrade resumes, and another process may be doing the same."""
    for version, tables in ((1, ("chunks", "lists")), (2, ("chunks",))):
        pending = f"from _to_restate where sha = 'format {version} results'"  # until the last of them is moved
        if not db.execute(f"select 1 {pending}").fetchone():
            continue
        shas = db.execute("select sha from _executions where reports group by sha order by min(id)").fetchall()
        for done, (sha,) in enumerate(shas):
            step("repacking the database's results", done, len(shas))
            with transaction(db):
                if db.execute(f"select 1 {pending}").fetchone():
                    _repack_commit(db, sha, version)
        with transaction(db):
            for table in tables if db.execute(f"delete {pending}").rowcount else ():
                db.execute(f"drop table _format_{version}_{table}")


def delete_old_statuses(db: sqlite3.Connection) -> None:
    """Call once every commit is restated."""
    db.execute("delete from _lists where checksum = -1 and id not in (select list_id from _verdicts)")


def _repack_commit(db: sqlite3.Connection, sha: str, version: int) -> None:
    lists = Lists(db)
    usuals_of = cache(partial(Usuals, db, lists))
    sql = f"""
        select r.execution_id, r.place, r.first_chunk, r.last_chunk
        from _executions e cross join _reports r on r.execution_id = e.id
        cross join _format_{version}_chunks x on x.id = r.first_chunk
        where e.sha = ? order by r.execution_id, r.place
    """
    for execution_id, place, *old in db.execute(sql, (sha,)).fetchall():
        usuals = usuals_of(execution_id)
        new = _from_format_1(db, lists, usuals, *old) if version == 1 else _from_format_2(db, usuals, *old)
        db.execute(
            "update _reports set first_chunk = ?, last_chunk = ? where execution_id = ? and place = ?",
            (*new, execution_id, place),
        )
        db.execute(f"delete from _format_{version}_chunks where id between ? and ?", old)


def _from_format_1(db: sqlite3.Connection, lists: Lists, usuals: Usuals, first: int, last: int) -> tuple[int, int]:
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
    results = Columns(*numbered(outcomes), high, "".join(chunk["low"] for chunk in old))
    return store_chunks(db, usuals, layout, results)


def _from_format_2(db: sqlite3.Connection, usuals: Usuals, first: int, last: int) -> tuple[int, int]:
    """The chunks keep their ids, since verdicts point to them."""
    sql = """
        select x.*, numbers.codes from _format_2_chunks x cross join _lists numbers on numbers.id = x.numbers_id
        where x.id between ? and ?
    """
    for old in db.execute(sql, (first, last)).fetchall():
        outcomes = usuals.columns(old["block_id"], old["slots_id"], json.loads(old["outcomes"]), old["codes"])
        db.execute(ADD_CHUNK, (*old[:4], *outcomes, old["high"], old["low"]))
    return first, last
