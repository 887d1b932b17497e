"""Write what a side's jobs were told to leave out. queries/definitions/skip_lists.sql matches it against tests."""

from __future__ import annotations

import json
import sqlite3

from parity.core.identity import dotted
from parity.core.words import SKIPPED
from parity.ingest.judge.configs import ConfigEvidence
from parity.ingest.parse.records import Outcome, Progress
from parity.ingest.parse.skip_lists import KEYWORD, SkipLists, add_list
from parity.ingest.store.lists import Lists

SKIP_LIST_TABLES = ("_skip_lists", "_skip_terms", "_excluded_files")  # each keyed by side_id


def store_skip_lists(db: sqlite3.Connection, lists: Lists, side_id: int, evidence: ConfigEvidence) -> None:
    found: SkipLists = {}
    for execution in evidence.counted:
        (stored,) = db.execute("select skip_lists from _executions where id = ?", (execution.id,)).fetchone()
        for pairs, files in json.loads(stored or "[]"):
            add_list(found, frozenset(map(tuple, pairs)), files)
    for number, (terms, files) in enumerate(found.items()):
        db.executemany("insert into _skip_lists values (?, ?, ?)", [(side_id, file, number) for file in files])
        # Of the terms that match a test, the longest names it best.
        for place, (option, term) in enumerate(sorted(terms, key=lambda pair: (-len(pair[1]), pair))):
            message = f'deselected by -k "not {term}"' if option == KEYWORD else f"deselected by {option} {term}"
            *others, needle = _needles(option, term)
            outcome_id = lists.outcome_id(Outcome(SKIPPED, message))
            row = (side_id, number, place, needle, json.dumps(others), term, outcome_id)
            db.execute("insert into _skip_terms values (?, ?, ?, ?, ?, ?, ?)", row)
    slices = [each for execution in evidence.counted for each in (execution.slices or {}).items()]
    if excluded := {which.test_file for which, progress in slices if progress == Progress.EXCLUDED}:
        excluded -= {which.test_file for which, progress in slices if progress != Progress.EXCLUDED} | evidence.files
        db.executemany("insert into _excluded_files values (?, ?)", [(side_id, file) for file in excluded])


def _needles(option: str, term: str) -> list[str]:
    """Returns what the macro `deselecting` looks for. A tab marks the start of a node id."""
    if option == KEYWORD:
        return term.encode().lower().decode().strip("()").split(" and ")  # SQLite lowers only ASCII
    path, _, rest = term.partition("::")
    return [f"\t{dotted(path)}::{rest}" if path.endswith(".py") else f"\t{dotted(term)}"]
