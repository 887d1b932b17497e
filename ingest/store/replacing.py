"""What an import takes the place of. An import cannot be downloaded again, so no file of one goes unasked."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from parity.words import plural


class Held(NamedTuple):
    """What some configs of one imported lane hold."""

    tests: set[tuple[str, str, str, str]]  # config, file, class and name
    logs: int


def held(db: sqlite3.Connection, sha: str, lane: str, configs: Collection[str]) -> Held:
    where = "where sha = ? and lane = ? and config in (select value from json_each(?))"
    arguments = (sha, lane, json.dumps([*configs]))
    tests = db.execute(f"select config, test_file, test_class, test_name from results {where}", arguments)
    (logs,) = db.execute(f"select count(*) from _executions {where} and has_log", arguments).fetchone()
    return Held(set(map(tuple, tests)), logs)


def drops_a_file(before: Held, after: Held) -> bool:
    """Returns whether some file keeps none of its tests. A file's other slice is no new run of it."""
    return bool({test[:2] for test in before.tests} - {test[:2] for test in before.tests & after.tests})


def dropped(before: Held, after: Held) -> str:
    """Returns, in words, what only `before` holds. It is empty if that is nothing."""
    parts = []
    if tests := before.tests - after.tests:
        files = sorted({file for _, file, _, _ in tests})
        more = f" and {plural(len(files) - 3, 'more file')}" if len(files) > 3 else ""
        parts.append(f"{plural(len(tests), 'test')} of {', '.join(files[:3])}{more}")
    if before.logs > after.logs:
        parts.append(plural(before.logs - after.logs, "log"))
    return ", and ".join(parts)
