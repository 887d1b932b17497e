"""Which old commits a prune takes, and which keep their results."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from parity.ingest.ci.downloads import Request
from parity.ingest.ci.old_logs import commits_waiting
from parity.ingest.ci.sync import is_running
from parity.ingest.store.executions import EVERY_PLATFORM
from parity.ingest.store.pruning import holds_an_import
from parity.queries.connection import Row, rows
from parity.queries.database import transaction


class Plan(NamedTuple):
    pruned: list[Row]
    kept: list[Row]  # just as old, but kept for their week
    waiting: list[Row]  # just as old, but unfinished, or with a failed job whose log is still to be read again


def plan(db: sqlite3.Connection, older_than: timedelta) -> Plan:
    """Returns what to prune and keep. Imports cannot be downloaded again, so a commit that holds one is never pruned."""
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
    waiting = {commit.sha for commit in commits_waiting(db, Request([EVERY_PLATFORM], (), True)) if commit.red}
    waiting |= {commit["sha"] for commit in old if is_running(db, commit["sha"])}
    kept = {commit["sha"] for commit in old if commit["kept_before"]}
    weekly = {}
    for commit in sorted(old, key=_merit):
        if commit["position"] and not commit["pruned"] and (commit["kept_before"] or commit["sha"] not in waiting):
            weekly[commit["branch"], datetime.fromisoformat(commit["committed_at"]).isocalendar()[:2]] = commit
    kept |= {commit["sha"] for commit in weekly.values()}
    rest = [c for c in old if c["sha"] not in kept and not holds_an_import(db, c["sha"])]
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
