"""A row of the `failures` view, less what no signature's row needs. A red commit has tens of thousands."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from parity.core.identity import TEST
from parity.queries import catalog
from parity.queries.connection import tuples
from parity.questions.scope.scopes import Scope


class Failure(NamedTuple):
    config: str
    test_file: str | None
    test_class: str | None
    test_name: str | None
    lane: str
    signature: str
    cuda_status: str | None
    exception: str | None
    message: str | None
    since_sha: str | None
    last_passed_sha: str | None
    job_id: int | None
    assignee: str | None
    state: str
    ticket: str | None
    comments: str | None
    triaged: int


def matching(db: sqlite3.Connection, scope: Scope, filters: Mapping[str, str]) -> list[Failure]:
    """Returns the rows of the saved query failed_tests, for each lane of a scope."""
    query = catalog.installed(db, "failed_tests")
    # A message can be a whole traceback, and is shown only where no exception is known.
    columns = ["iif(exception != '', null, message)" if name == "message" else name for name in Failure._fields]
    # The same order. Asked for here, SQLite sorts these columns alone, and never works out the others.
    sql = f"select {', '.join(columns)} from ({query.sql}) order by {', '.join(TEST)}"
    given = dict.fromkeys(query.parameters, "") | {**filters, "sha": scope.sha, "config": ",".join(scope.configs)}
    return [Failure._make(row) for lane in scope.lanes for row in tuples(db, sql, given | {"lane": lane})]
