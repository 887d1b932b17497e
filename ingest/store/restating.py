"""Compute stored commits again, offline: after a change of rules or an upgrade, and to check the stored summaries."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable

from parity.ingest.judge.gap_labels import Labeller
from parity.ingest.parse.records import Outcome
from parity.ingest.rules import rules_in_force, set_rules
from parity.ingest.store import gap_ages, renames
from parity.ingest.store.comparisons import relabel
from parity.ingest.store.failures import store_failure_owners
from parity.ingest.store.lists import signature_columns
from parity.ingest.store.names import is_excluded
from parity.ingest.store.publish import publish
from parity.ingest.store.repacking import delete_old_statuses, repack
from parity.ingest.store.results import has_damaged_reports
from parity.queries.database import transaction

# These compare names, not ids: computing a commit again gives its sides new ids.
_DERIVED = {
    "verdicts": "select * from _verdict_digests where sha = ?",
    "gaps": """
        select lane, config, test_file, test_class, test_name, status, message, rule, since_sha, since_at_least, last_passed_sha
        from _named_gaps where sha = ?
    """,
    "failures": """
        select lane, config, test_file, test_class, test_name, signature, since_sha from failures where sha = ?
    """,
    "alerts": """
        select lane, config, block_id, slot, status, in_report, message, detail, job_id, shard from _alert_rows where sha = ?
    """,
    "jobs": "select id, lane, counted, reason_kind from jobs where sha = ?",
    **{
        view: f"select * from {view} where sha = ?"
        for view in ("lanes", "configs", "parity_summary", "status_counts", "losses", "diff_absences")
    },
}
RAW = "raw results"


def change_rules(db: sqlite3.Connection, own: str, step: Callable[[str, int, int], None]) -> int:
    """One transaction, so that history never mixes two sets of rules. Returns how many commits it covers."""
    with transaction(db):
        before = rules_in_force(db)
        set_rules(db, own)
        rules = rules_in_force(db)
        if rules != before:
            classes = db.execute(
                "select c.id, f.name, c.name from _classes c join _files f on f.id = c.file_id"
            ).fetchall()
            flags = [(is_excluded(file, test_class, rules), class_id) for class_id, file, test_class in classes]
            db.executemany("update _classes set excluded = ? where id = ?", flags)
            relabel(db, Labeller(rules))
        sql = "select sha from _commits where not pruned and sha in (select sha from _lanes) order by position"
        shas = [sha for (sha,) in db.execute(sql)]
        if repr(rules) == repr(before):  # only labels differ, and all commits share those
            store_failure_owners(db, shas, rules)
        else:
            for done, sha in enumerate(shas):
                step("restating commits", done, len(shas))
                publish(db, sha)
            gap_ages.restate_pruned(db, rules)
            renames.carry_every_age(db)
    return len(shas)


def restate_upgraded(db: sqlite3.Connection, step: Callable[[str, int, int], None]) -> None:
    """The commits that a migration queued, oldest first. Each is a transaction, so a killed upgrade resumes."""
    _sign_old_failures(db)
    repack(db, step)
    queued = db.execute("select sha from _to_restate join _commits using (sha) order by position").fetchall()
    for done, (sha,) in enumerate(queued):
        step("upgrading the database", done, len(queued))
        with transaction(db):
            if db.execute("delete from _to_restate where sha = ?", (sha,)).rowcount:
                publish(db, sha, anew=True)
                if not db.execute("select 1 from _to_restate").fetchone():
                    delete_old_statuses(db)


def _sign_old_failures(db: sqlite3.Connection) -> None:
    unsigned = """
        select id, status, message, detail from _stored_outcomes indexed by _outcomes_to_sign
        where signature is null and status in ('FAILED', 'ERROR') limit 1000
    """
    while db.execute(unsigned).fetchone():
        with transaction(db):
            rows = [(*signature_columns(Outcome(*outcome)), key) for key, *outcome in db.execute(unsigned)]
            db.executemany("update _stored_outcomes set signature = ?, cause = ? where id = ?", rows)


def mismatches(db: sqlite3.Connection, sha: str, repair: bool) -> list[str]:
    """Returns the views that change when the commit is computed again. The new rows are kept only with `repair`."""
    with transaction(db):
        if has_damaged_reports(db, sha):
            return [RAW]
        before = _snapshot(db, sha)
        db.execute("savepoint audit")
        publish(db, sha, anew=True)
        found = [name for name, rows in _snapshot(db, sha).items() if rows != before[name]]
        if not (repair and found):
            db.execute("rollback to audit")
    return found


def _snapshot(db: sqlite3.Connection, sha: str) -> dict[str, set[tuple[object, ...]]]:
    return {name: set(map(tuple, db.execute(sql, (sha,)))) for name, sql in _DERIVED.items()}
