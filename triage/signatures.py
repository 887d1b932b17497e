"""Which signatures, or failed tests, an edit is for."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.core.errors import NotFound, ParityError
from parity.queries.connection import Row
from parity.questions.failures.failures import FILTERS, failures
from parity.questions.gaps.filters import Filter
from parity.questions.scope.lookup import Test
from parity.questions.scope.scopes import Scope
from parity.triage.entries import EVERY_CONFIG, subject_of

# Not only the commit's: a signature that has gone away can still get its ticket.
_KNOWN = """
    select signature from _outcomes where instr(signature, ?1) = 1
    union select signature from _unnamed_failures where instr(signature, ?1) = 1
    union select signature from _signature_owners where instr(signature, ?1) = 1
    order by 1
"""


def named(db: sqlite3.Connection, starts: Sequence[str]) -> dict[str, list[Test]]:
    """Returns the signatures with these ids, or starts of ids, as `set_by_config` takes them."""
    subjects = set()
    for start in starts:
        found = [each for (each,) in db.execute(_KNOWN, (start.strip().lower(),))] if start.strip() else []
        if not found:
            raise NotFound(
                f'no stored failure has the signature "{start}", so nothing was changed. See them with: parity failures'
            )
        if found[1:]:
            raise ParityError(f"the signature {start} could be {' or '.join(found[:3])}. Give more of it.")
        subjects.add(subject_of(found[0]))
    return {EVERY_CONFIG: sorted(subjects)}


def can_match_failures(only: Filter) -> bool:
    """Returns whether the filter looks for words that a failure could have."""
    return bool(only.message or only.text) and set(only.given()) <= set(FILTERS)


def matching(db: sqlite3.Connection, scope: Scope, only: Filter) -> dict[str, list[Test]]:
    """Returns what to edit, by config, so as to reach the failures that match and none of the commit's others.

    That is a signature where `message` matches all of its failures, and otherwise the tests.
    """
    matched = failures(db, scope, only).summary["failures"]
    keys = set(map(_key, matched))
    every = failures(db, scope._replace(configs=[])).summary["failures"] if keys else []
    partly = {row["signature"] for row in every if _key(row) not in keys}
    found: dict[str, set[Test]] = {}
    for row in matched:
        if only.message and not scope.configs and row["signature"] not in partly:
            found.setdefault(EVERY_CONFIG, set()).add(subject_of(row["signature"]))
        elif row["test_name"]:
            found.setdefault(row["config"], set()).add(Test(row["test_file"], row["test_class"], row["test_name"]))
    return {config: sorted(subjects) for config, subjects in found.items()}


def _key(failure: Row) -> tuple[object, ...]:
    return tuple(failure[column] for column in ("lane", "config", *Test._fields, "job_id"))
