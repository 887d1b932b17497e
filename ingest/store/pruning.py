"""Drop old commits' per-test detail. Their summaries, jobs, incidents and gap ages stay."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from parity.core.errors import ParityError
from parity.ingest.judge import losses
from parity.ingest.store import gap_states, space
from parity.ingest.store.publish import PER_TEST_TABLES, store_losses
from parity.ingest.store.results import delete_reports
from parity.queries import catalog
from parity.queries.connection import setting
from parity.queries.database import set_setting, transaction


def prune(
    db: sqlite3.Connection, shas: Sequence[str], step: Callable[[str, int, int], None], routine: bool = False
) -> bool:
    """Also finishes what an earlier prune left undone. Returns False if the file could not shrink yet.

    A `routine` prune runs many times a day, so it collects garbage only once in each, and never rewrites the file.
    """
    db.execute("pragma secure_delete = off")  # some builds would write zeros over all that goes
    try:
        for done, sha in enumerate(shas):
            step("pruning commits", done, len(shas))
            with transaction(db):
                sql = "select 1 from _commits where sha = ? and ingested_at not null and sha not in _kept_commits"
                # An ingest, an import or another prune may have come since the plan was made.
                if db.execute(sql, (sha,)).fetchone() and not holds_an_import(db, sha):
                    _prune_commit(db, sha)
            db.execute("pragma wal_checkpoint(passive)").fetchall()
        today = datetime.now(UTC).date().isoformat()
        if not routine or setting(db, "garbage_collected_on") != today:
            step("removing what no commit uses", 0, 0)
            with transaction(db):
                catalog.run_script(db, "collect_garbage")
                gap_states.collect_garbage(db)
                set_setting(db, "garbage_collected_on", today)
        return space.shrink(db, step, may_rewrite=not routine)
    except sqlite3.OperationalError as error:
        raise ParityError(
            f"the prune stopped part-way ({error}). The database is undamaged. Free some disk space, and run it again to finish."
        ) from None


def holds_an_import(db: sqlite3.Connection, sha: str) -> bool:
    return bool(db.execute("select 1 from _executions where sha = ? and job_id is null", (sha,)).fetchone())


def _prune_commit(db: sqlite3.Connection, sha: str) -> None:
    if db.execute("update _commits set pruned = 1 where sha = ? and not pruned", (sha,)).rowcount:
        gap_states.keep(db, sha)
        for side_id, config in db.execute("select id, config from _sides where sha = ?", (sha,)).fetchall():
            for table in PER_TEST_TABLES:
                db.execute(f"delete from {table} where side_id = ?", (side_id,))
            store_losses(db, side_id, [losses.pruned(config)])
    # A commit that was pruned before has results again when an ingest could restore only part of it.
    delete_reports(db, [row[0] for row in db.execute("select id from _executions where sha = ?", (sha,)).fetchall()])
    db.execute("update _executions set pruned = 1, reports = null where sha = ? and reports not null", (sha,))
    db.execute("update _executions set slices = null where sha = ?", (sha,))
    db.execute("delete from _pages where sha = ?", (sha,))
