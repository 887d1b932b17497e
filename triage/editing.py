"""Make an edit, and take one back. Commands and the browser both call these, inside `store.merged`."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.queries.database import now
from parity.questions.scope.lookup import Test
from parity.triage.entries import Edit, Entries, counted, stamp

_EDITS_KEPT = 50
_INHERITED = """
    select was.test_file, was.test_class, was.test_name, said.field from _former_names was
    cross join _triage said on (said.test_file, said.test_class, said.test_name) = (was.old_file, was.old_class, was.old_name)
    where said.value != ''
"""


class PastEdit(NamedTuple):
    id: int
    made_at: str
    description: str


class Undone(NamedTuple):
    description: str
    restored: int  # values
    kept: int  # values that have changed again since, and were left alone


def set_by_config(
    db: sqlite3.Connection, entries: Entries, tests: Mapping[str, list[Test]], values: Mapping[str, str]
) -> int:
    """Makes one edit, with each config's own tests, and returns how many values changed. `values` are `as_typed`."""
    time, inherited = stamp(), set(map(tuple, db.execute(_INHERITED)))
    changed = sum(
        entries.apply(Edit(test, field, config, value), time, (*test, field) in inherited)
        for config, own in tests.items()
        for test in own
        for field, value in values.items()
    )
    actions = (f'set {field} to "{value[:60]}"' if value else f"cleared {field}" for field, value in values.items())
    remember(db, entries, ", ".join(actions))
    return changed


def remember(db: sqlite3.Connection, entries: Entries, action: str) -> None:
    """Keeps what has been applied to these entries, for `undo`."""
    changes = [
        (test, field, before, entries.in_force(test, field)) for (test, field), before in entries.before_edits.items()
    ]
    if not changes:
        return
    description = f"{action} on {counted({test for test, _ in entries.before_edits})}"
    sql = "insert into _triage_edits (made_at, description, changes) values (?, ?, ?)"
    db.execute(sql, (now(), description, json.dumps(changes)))
    sql = "delete from _triage_edits where id not in (select id from _triage_edits order by id desc limit ?)"
    db.execute(sql, (_EDITS_KEPT,))


def last_edit(db: sqlite3.Connection) -> PastEdit | None:
    """Returns the edit that `undo` would take back."""
    row = db.execute("select id, made_at, description from _triage_edits order by id desc").fetchone()
    return PastEdit(*row) if row else None


def undo(db: sqlite3.Connection, entries: Entries, edit_id: int | None = None) -> Undone:
    """Sets the old values again, as new entries, so that the undo reaches colleagues who already have the edit.

    With `edit_id`, it refuses when that is no longer the last edit.
    """
    if not (edit := last_edit(db)):
        raise ParityError("there is no edit to undo. Only those made through this database can be undone.")
    if edit_id not in (None, edit.id):
        raise ParityError(f"nothing was undone, since the last edit is now another one: {edit.description}.")
    changes = json.loads(db.execute("select changes from _triage_edits where id = ?", (edit.id,)).fetchone()[0])
    restored, time = 0, stamp()
    for name, field, before, after in changes:
        if entries.in_force(test := Test(*name), field) == after:
            restored += 1
            # The value for every config goes first, since it overrules the others.
            for config, value in sorted(before.items()):
                entries.apply(Edit(test, field, config, value), time)
    db.execute("delete from _triage_edits where id = ?", (edit.id,))
    return Undone(edit.description, restored, len(changes) - restored)
