"""What is already known of a signature: its triage, and whether it has come back since it went away."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.queries.connection import Row

_SEEN_BEFORE = """
    with first_bad as (select branch, position from _commits where sha = :since_sha)
    select exists (
        select 1 from first_bad b cross join _failure_changes x on x.branch = b.branch
        where x.lane = :lane and x.position < b.position and x.signature = :signature
    ) or exists (
        select 1 from first_bad b cross join _commits c on c.branch = b.branch and c.position < b.position
        cross join _unnamed_failures u on u.sha = c.sha
        where u.lane = :lane and u.signature = :signature
    )
"""


def triage_of(failures: Sequence[Row]) -> Row:
    """Return the triage of one signature's failures. Rules and tests' own entries can differ, so each value is named."""
    said: Row = {
        column: ", ".join(sorted({row[column] for row in failures if row[column]})) or None
        for column in ("assignee", "state", "ticket", "comments")
    }
    return said | {"triaged": min(row["triaged"] for row in failures)}


def came_back(db: sqlite3.Connection, signature: Row) -> int:
    """Return 1 for a signature with a ticket that one of its lanes also had before its present, unbroken run."""
    if not (signature["ticket"] and signature["since_sha"]):
        return 0
    return int(any(db.execute(_SEEN_BEFORE, signature | {"lane": lane}).fetchone()[0] for lane in signature["lanes"]))
