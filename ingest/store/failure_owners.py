"""Apply the owner rules to a commit's failures."""

from __future__ import annotations

import sqlite3

from parity.ingest.judge.gap_labels import ANY_REASON, Labeller, reason_key
from parity.ingest.rules import Rules

_FAILURES = """
    select distinct coalesce(test_file, ''), coalesce(test_class, ''), coalesce(test_name, ''), coalesce(message, ''), exception
    from failures where sha = ?
"""


def store_failure_owners(db: sqlite3.Connection, sha: str, rules: Rules) -> None:
    if not rules.owners:
        return
    labeller, owned = Labeller(rules), []
    for file, test_class, name, message, exception in db.execute(_FAILURES, (sha,)).fetchall():
        # A failure has no skip message, so its reason is the one that its name gives.
        reason = reason_key(labeller.label(file, test_class, name, None).reason or ANY_REASON)
        by_text = (labeller.owners(file, test_class, name, text) for text in {message, exception or message})
        if fitting := [rule for found in by_text if (rule := found.get(reason) or found.get(ANY_REASON))]:
            rule = min(fitting, key=rules.owners.index)
            owned.append((name, test_class, file, message, rule.assignee, rule.id))
    db.executemany("insert or replace into _failure_owners values (?, ?, ?, ?, ?, ?)", owned)
