"""What the gaps and failures pages show under `parity serve --edit`. web/editing.py takes the form when it is sent."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Sequence

from parity.core.errors import ParityError
from parity.queries.connection import Row, rows
from parity.triage.editing import PastEdit, last_edit
from parity.triage.entries import EVERY_CONFIG, Edit, stamp, subject_of
from parity.triage.shown import Gap, UnseenValues, marks_of
from parity.web.guards import ExpiredForm
from parity.web.mounts import Mount
from parity.web.page import Context, Page

FIELDS = {
    "skip_reason": "Reason",
    "assignee": "Assignee",
    "state": "State",
    "ticket": "Ticket",
    "review_by": "Review by",
    "comments": "Comment",
}
DONE = "done"  # the argument by which an edit leads to its message

# The message of each database's newest form, by the form's key and the last edit that it left.
_MESSAGES: dict[Mount, dict[tuple[str, PastEdit | None], str]] = {}


def keep_message(mount: Mount, db: sqlite3.Connection, key: str, message: str) -> None:
    _MESSAGES[mount] = {(key, last_edit(db)): message}


def message_of(mount: Mount, db: sqlite3.Connection, key: str) -> str | None:
    """Returns what a form did, or None once anything else has been set or undone."""
    return _MESSAGES.get(mount, {}).get((key, last_edit(db)))


def outcome(page: Page) -> str | None:
    """Returns what the edit that led here did. Its key leaves the arguments, so that no link repeats it."""
    key = page.arguments.pop(DONE, None)
    return message_of(page.mount, page.db, key) if key else None


def form(page: Page, gaps: Sequence[Row], outcome: str | None) -> Context:
    """Returns the form. It names the commit that the person saw, whatever `latest` has become by the time that it is sent."""
    arguments = {key: value for key, value in page.arguments.items() if value}
    return {
        "fields": FIELDS,
        "noun": "test",
        "action": page.mount.page("triage", **arguments),
        "undo": page.mount.page("undo", **page.state),
        "pinned": page.pinned,
        "tests": len({Gap.of(row).test for row in gaps}),
        "shown": {"fingerprint": fingerprint(gaps), "seen": " ".join(marks_of(gaps)), "shown_at": stamp()},
        "key": key_of,
        "last": last_edit(page.db),
        "outcome": outcome,
    }


def of_signatures(page: Page, signatures: Sequence[Row], outcome: str | None) -> Context:
    """Returns the same form for rows of `failures`. What was shown of each is what people have said of the signature itself."""
    said = {row["signature"]: row for row in rows(page.db, "select * from _signature_owners")}
    subjects = [
        dict.fromkeys(FIELDS) | said.get(row["signature"], {}) | subject(row) | {"triaged": True} for row in signatures
    ]
    return form(page, subjects, outcome) | {
        "fields": {name: FIELDS[name] for name in ("assignee", "state", "ticket", "comments")},
        "noun": "signature",
        "key": lambda row: key_of(subject(row)),
    }


def subject(signature: Row) -> Row:
    """Returns a row of `failures` as the form knows it: under the name that its triage is kept by."""
    return subject_of(signature["signature"])._asdict() | {"config": EVERY_CONFIG}


def refused(db: sqlite3.Connection, sent: Sequence[tuple[str, str]], error: ParityError) -> Context:
    """Returns what the page adds after a refusal. A colleague's value counts as seen only once a refusal has named it."""
    given = dict(sent)
    if isinstance(error, UnseenValues):
        return {"meanwhile": error.values, "carried": {}}
    names = ("seen", "shown_at", "fingerprint") if isinstance(error, ExpiredForm) else ("seen", "shown_at")
    newer = rows(db, "select * from triage where updated_at > :at order by updated_at desc", at=given.get("shown_at"))
    return {
        "meanwhile": [Edit(Gap.of(row).test, row["field"], row["config"], row["value"]) for row in newer],
        "carried": {name: given[name] for name in names if name in given},
    }


def key_of(row: Row) -> str:
    """Returns a gap as a checkbox's value. JSON keeps the line breaks and odd characters that a form would change."""
    config, test = Gap.of(row)
    return json.dumps([config, *test])


def fingerprint(gaps: Iterable[Row]) -> str:
    """Tells whether a filter still matches the gaps that it matched when the page was shown."""
    return hashlib.sha256(json.dumps(sorted(map(Gap.of, gaps))).encode()).hexdigest()[:16]
