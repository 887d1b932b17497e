"""Remove an import: one lane of one commit or label."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from parity.core.errors import NotFound, ParityError
from parity.core.words import CUDA, short
from parity.ingest.store import results, space
from parity.ingest.store.listings import runs_against
from parity.ingest.store.publish import publish
from parity.queries.database import transaction


class Removal(NamedTuple):
    executions: list[int]
    results: int
    configs: list[str]
    left: list[str]  # the commit's other lanes
    ends_label: bool  # nothing else is stored under its label


def plan(db: sqlite3.Connection, sha: str, lane: str) -> Removal:
    """Returns what removing the import would take. Raises if there is none, or if another run needs it."""
    name = f"{short(sha)}@{lane}"
    stored = db.execute("select id, lane, config, job_id from _executions where sha = ?", (sha,)).fetchall()
    imported = [each for each in stored if each["job_id"] is None]
    if not (own := [each for each in imported if each["lane"] == lane]):
        lanes = ", ".join(sorted({each["lane"] for each in imported}))
        choices = f"Its imports are: {lanes}." if lanes else f"{short(sha)} holds no import."
        if any(each["lane"] == lane for each in stored):
            raise ParityError(f"{name} holds results from CI, which only --older-than prunes. {choices}")
        raise NotFound(f"there is no import {name}. {choices}")
    is_used = db.execute(
        "select 1 from _lanes where sha = ? and lane = ? and vendor = 'import'", (sha, CUDA)
    ).fetchone()
    if lane == CUDA and is_used and (runs := runs_against(db, sha)):
        raise ParityError(f"{name} is the baseline of {', '.join(map(short, runs))}. Remove those imports first.")
    sql = "select total(results) from _reports where execution_id = ?"
    (kind,) = db.execute("select kind from _commits where sha = ?", (sha,)).fetchone()
    return Removal(
        [each["id"] for each in own],
        sum(int(db.execute(sql, (each["id"],)).fetchone()[0]) for each in own),
        sorted({each["config"] for each in own}),
        [other for (other,) in db.execute("select lane from _lanes where sha = ? and lane != ?", (sha, lane))],
        kind == "import" and len(own) == len(stored),
    )


def remove(db: sqlite3.Connection, sha: str, lane: str) -> None:
    """Deletes the import, and mends the histories that it was in. A prune then frees the rows that it shared."""
    with transaction(db):
        removal = plan(db, sha, lane)  # again, as another program may have written since the question was asked
        results.delete_executions(db, removal.executions)
        db.execute("delete from _team_imports where sha = ? and lane = ?", (sha, lane))
        publish(db, sha)
        if removal.ends_label:
            db.execute("delete from _skip_sites where blame_id = (select id from _blames where sha = ?)", (sha,))
            for table in ("_blames", "_to_restate", "_commits"):
                db.execute(f"delete from {table} where sha = ?", (sha,))
        space.forget_sizes(db)
