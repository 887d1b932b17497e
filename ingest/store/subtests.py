"""Keep the tests that a log shows passing after subtests, whose reports may call them skipped."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from parity.identity import split_node_id


def store_passes_with_subtests(db: sqlite3.Connection, execution_id: int, node_ids: Iterable[str]) -> None:
    sql = "update _executions set passes_with_subtests = nullif(?, '[]') where id = ?"
    db.execute(sql, (json.dumps(sorted(node_ids)), execution_id))


def passes_with_subtests(db: sqlite3.Connection, execution_id: int) -> dict[str, list[tuple[str, str]]]:
    """Each one's class and name, by its file as the log names that."""
    (stored,) = db.execute("select passes_with_subtests from _executions where id = ?", (execution_id,)).fetchone()
    tests = defaultdict(list)
    for file, test_class, name in map(split_node_id, json.loads(stored or "[]")):
        tests[file].append((test_class or "", name or ""))
    return tests
