"""Why a test has its status on each lane of a commit."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import TYPE_CHECKING

from parity.core.errors import Unanswerable
from parity.core.words import short
from parity.queries.connection import saved_rows
from parity.questions.answers import Answer, is_in
from parity.questions.scope.scopes import Scope

if TYPE_CHECKING:
    from parity.questions.scope.lookup import Test

MAX_TESTS = 10  # that one name may stand for


def why(db: sqlite3.Connection, scope: Scope, tests: Sequence[Test]) -> Answer:
    """Return a row for each test, lane and config. Only the losses of those configs are noticed."""
    rows = (row for test in tests for row in saved_rows(db, "why_a_test", sha=scope.sha, **test._asdict()))
    if not (found := [row for row in rows if is_in(scope, row)]):
        raise Unanswerable(
            f"{tests[0]} is in none of those lanes and configs of {short(scope.sha)}. See where it ran with: parity history"
        )
    own = scope._replace(configs=list(dict.fromkeys(row["config"] for row in found)), against_cuda=True)
    return Answer.of(db, own, found, list(found[0]))
