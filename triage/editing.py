"""Make an edit, and take one back. Commands and the browser both write through here."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.queries.database import now
from parity.questions.gaps.filters import NONE
from parity.questions.scope.lookup import Test
from parity.triage import store
from parity.triage.entries import FIELDS, Edit, Entries, checked, counted, stamp
from parity.triage.shown import Seen, need_seen

_EDITS_KEPT = 50
_INHERITED = """
    select was.test_file, was.test_class, was.test_name, said.field from _former_names was
    cross join _triage said on (said.test_file, said.test_class, said.test_name) = (was.old_file, was.old_class, was.old_name)
    where said.value != ''
"""


class Result(NamedTuple):
    changed: int  # values
    edit_id: int | None  # None when there is nothing to undo
    loaded: int  # edits that were taken from the file first
    written: bool  # whether the file was
    replaced: list[Edit]


class PastEdit(NamedTuple):
    id: int
    made_at: str
    description: str


class Undone(NamedTuple):
    description: str
    restored: int  # values
    kept: int  # values that have changed again since, and were left alone
    loaded: int
    written: bool


def set_by_config(
    db: sqlite3.Connection,
    path: Path,
    tests: Mapping[str, list[Test]],
    values: Mapping[str, str],
    dry_run: bool = False,
    seen: Seen | None = None,
) -> Result:
    """Make one edit, with each config's own tests. `values` are by field, and an empty one clears it.

    `path` is the triage file. With `seen`, it refuses to replace a value that was not shown.
    """
    # The filters' word for no value clears a field. As a value, no filter could tell it from none.
    values = {field: "" if value.strip().lower() == NONE else checked(field, value) for field, value in values.items()}
    if not values:
        raise ParityError(f"nothing was changed, as no value was given. Give one of: {', '.join(FIELDS)}.")
    with store.merged(db, path, dry_run) as both:
        if seen:
            need_seen(both.entries, seen, values)
        time, inherited = stamp(), set(map(tuple, db.execute(_INHERITED)))
        changed = sum(
            both.entries.apply(Edit(test, field, config, value), time, (*test, field) in inherited)
            for config, own in tests.items()
            for test in own
            for field, value in values.items()
        )
        edit_id = remember(db, both.entries, _describe(values))
    return Result(
        changed, None if dry_run else edit_id, len(both.loaded), both.written, both.entries.replaced_by_edits()
    )


def remember(db: sqlite3.Connection, entries: Entries, action: str) -> int | None:
    """Keeps what has been applied to these entries, for `undo`. Returns the edit's id, if anything changed."""
    changes = [
        (test, field, before, entries.in_force(test, field)) for (test, field), before in entries.before_edits.items()
    ]
    if not changes:
        return None
    description = f"{action} on {counted({test for test, _ in entries.before_edits})}"
    sql = "insert into _triage_edits (made_at, description, changes) values (?, ?, ?)"
    edit_id = db.execute(sql, (now(), description, json.dumps(changes))).lastrowid
    db.execute(
        "delete from _triage_edits where id not in (select id from _triage_edits order by id desc limit ?)",
        (_EDITS_KEPT,),
    )
    return edit_id


def last_edit(db: sqlite3.Connection) -> PastEdit | None:
    """Returns the one that `undo` would take back."""
    row = db.execute("select id, made_at, description from _triage_edits order by id desc").fetchone()
    return PastEdit(*row) if row else None


def undo(db: sqlite3.Connection, path: Path, edit_id: int | None = None, dry_run: bool = False) -> Undone:
    """Sets the old values again, as new entries, so that the undo reaches colleagues who already have the edit.

    With `edit_id`, it refuses when that is no longer the last edit.
    """
    with store.merged(db, path, dry_run) as both:
        if not (edit := last_edit(db)):
            raise ParityError("there is no edit to undo. Only those made through this database can be undone.")
        if edit_id not in (None, edit.id):
            raise ParityError(f"nothing was undone, since the last edit is now another one: {edit.description}.")
        changes = json.loads(db.execute("select changes from _triage_edits where id = ?", (edit.id,)).fetchone()[0])
        restored, time = 0, stamp()
        for name, field, before, after in changes:
            if both.entries.in_force(test := Test(*name), field) == after:
                restored += 1
                # The value for every config goes first, since it overrules the others.
                for config, value in sorted(before.items()):
                    both.entries.apply(Edit(test, field, config, value), time)
        db.execute("delete from _triage_edits where id = ?", (edit.id,))
    return Undone(edit.description, restored, len(changes) - restored, len(both.loaded), both.written)


def _describe(values: Mapping[str, str]) -> str:
    return ", ".join(
        f'set {field} to "{value[:60]}"' if value else f"cleared {field}" for field, value in values.items()
    )
