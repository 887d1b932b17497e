"""Choose old commits, and drop their per-test detail. Their summaries, jobs, incidents and gap ages stay."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.ingest.ci.downloads import Request
from parity.ingest.ci.old_logs import commits_waiting
from parity.ingest.judge import losses
from parity.ingest.store import gap_states, space
from parity.ingest.store.executions import EVERY_PLATFORM
from parity.ingest.store.listings import is_running, runs_against
from parity.ingest.store.publish import PER_TEST_TABLES, store_losses
from parity.ingest.store.results import delete_reports
from parity.queries import catalog
from parity.queries.connection import Row, rows, setting
from parity.queries.database import set_setting, transaction


class Plan(NamedTuple):
    pruned: list[Row]
    kept: list[Row]  # just as old, but kept for their week
    waiting: list[Row]  # just as old, but unfinished, or with a failed job whose log is still to be read again


def plan(db: sqlite3.Connection, older_than: timedelta) -> Plan:
    """Returns what to prune and keep. Imports cannot be downloaded again, so a commit that one needs is never pruned."""
    sql = """
        select c.sha, c.branch, c.position, c.committed_at, c.title, c.pruned,
            c.sha in (select sha from _kept_commits) as kept_before,
            (select total(sound) from _lanes where sha = c.sha and vendor = 'amd') as sound_lanes,
            (select total(sound) > 0 from _lanes where sha = c.sha) as any_sound,
            (select count(*) from _lanes where sha = c.sha and vendor = 'amd' and tests) as lanes,
            (select total(tests) from _lanes where sha = c.sha) as tests,
            (select coalesce(sum(results), 0) from reports where sha = c.sha) as results
        from commits c
        where c.kind != 'import' and c.committed_at < :cutoff order by c.committed_at, c.position
    """
    cutoff = f"{datetime.now(UTC) - older_than:%Y-%m-%dT%H:%M:%SZ}"
    old = [commit for commit in rows(db, sql, cutoff=cutoff) if commit["results"]]
    # A pruned commit's summary is final, so it must not be one that an outdated log has left unproved.
    waiting = {sha for sha, red in commits_waiting(db, Request([EVERY_PLATFORM], (), True)).items() if red}
    waiting |= {commit["sha"] for commit in old if is_running(db, commit["sha"])}
    kept = {commit["sha"] for commit in old if commit["kept_before"]}
    weekly = {}
    for commit in sorted(old, key=_merit):
        if commit["position"] and not commit["pruned"] and (commit["kept_before"] or commit["sha"] not in waiting):
            weekly[commit["branch"], datetime.fromisoformat(commit["committed_at"]).isocalendar()[:2]] = commit
    kept |= {commit["sha"] for commit in weekly.values()}
    rest = [c for c in old if c["sha"] not in kept and not an_import_needs(db, c["sha"])]
    return Plan(
        [c for c in rest if c["sha"] not in waiting],
        [c for c in old if c["sha"] in kept],
        [c for c in rest if c["sha"] in waiting],
    )


def keep(db: sqlite3.Connection, commits: Sequence[Row]) -> None:
    """Records a plan's kept commits, so that no later prune takes them."""
    if new := [(commit["sha"],) for commit in commits if not commit["kept_before"]]:
        with transaction(db):
            db.executemany("insert or ignore into _kept_commits values (?)", new)


def _merit(commit: Row) -> tuple[float, ...]:
    """Returns a sort key. A commit kept before wins a tie, or a cutoff that moves through a week would keep all of it."""
    fullest = 0 if commit["sound_lanes"] else commit["tests"]
    lanes = commit["sound_lanes"] or commit["lanes"]
    return commit["sound_lanes"], commit["any_sound"], lanes, commit["kept_before"], fullest


def prune(
    db: sqlite3.Connection, shas: Sequence[str], step: Callable[[str, int, int], None], routine: bool = False
) -> bool:
    """Prunes these commits, and finishes any earlier prune. Returns False if the file could not shrink yet.

    A `routine` prune runs many times a day, so it collects garbage only once in each, and never rewrites the file.
    """
    db.execute("pragma secure_delete = off")  # some builds would write zeros over all that goes
    try:
        for done, sha in enumerate(shas):
            step("pruning commits", done, len(shas))
            with transaction(db):
                sql = "select 1 from _commits where sha = ? and ingested_at not null and sha not in _kept_commits"
                # An ingest, an import or another prune may have come since the plan was made.
                if db.execute(sql, (sha,)).fetchone() and not an_import_needs(db, sha):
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


def an_import_needs(db: sqlite3.Connection, sha: str) -> bool:
    """Returns whether the commit holds an import, or is the baseline of one."""
    sql = "select 1 from _executions where sha = ? and job_id is null"
    return bool(db.execute(sql, (sha,)).fetchone() or runs_against(db, sha))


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
