"""The views that are copied to Parquet and ClickHouse, their column types, and their rows in bounded batches."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from parity.queries.connection import columns_of

Batch = list[Sequence[Any]]  # one sequence for each column
_FETCH, _BATCH_ROWS, _BATCH_CHARACTERS = 250, 25_000, 16 << 20
_LONG_TEXT = ("message", "detail", "lines", "masked_message", "cause_detail")


class Changes(Enum):
    """How to tell that a table's rows for a commit have changed."""

    BY_CONTENT = auto()  # they are few, so read them
    WITH_EVIDENCE = auto()
    WITH_HISTORY = auto()  # and with evidence, and triage


class Table(NamedTuple):
    """SQLite does not know the type of a computed column, so the numbers are named here. The rest is text."""

    name: str
    changes: Changes
    integers: str = ""
    reals: str = ""

    def columns(self, db: sqlite3.Connection) -> dict[str, type]:
        numbers: dict[str, type] = dict.fromkeys(self.integers.split(), int) | dict.fromkeys(self.reals.split(), float)
        return {column: numbers.get(column, str) for column in columns_of(db, self.name)}

    def batches(self, db: sqlite3.Connection, sha: str) -> Iterator[Batch]:
        columns = self.columns(db)
        affinity = {int: "integer", float: "real", str: "text"}
        cursor = db.cursor()
        cursor.row_factory = None
        selected = ", ".join(f'cast("{name}" as {affinity[kind]})' for name, kind in columns.items())
        cursor.execute(f"select {selected} from {self.name} where sha = ?", (sha,))
        long = [place for place, name in enumerate(columns) if name in _LONG_TEXT]
        held: list[tuple[Any, ...]] = []
        characters = 0
        while found := cursor.fetchmany(_FETCH):
            held += found
            characters += sum(len(row[place]) for place in long for row in found if row[place])
            if len(held) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
                yield list(zip(*held, strict=True))
                held, characters = [], 0
        if held:
            yield list(zip(*held, strict=True))


COMMITS = Table("commits", Changes.BY_CONTENT, "pr complete pruned position")
# `commits` is last: where it has a row, the other tables have theirs.
PUBLIC = (
    Table("runs", Changes.BY_CONTENT, "id attempt"),
    Table("jobs", Changes.BY_CONTENT, "id run_id attempt shard total original_job_id counted seconds reports has_log"),
    Table("artifacts", Changes.BY_CONTENT, "run_id job_id size expired"),
    Table("incidents", Changes.BY_CONTENT, "job_id counted"),
    Table("losses", Changes.BY_CONTENT, "tests expected job_id"),
    Table("configs", Changes.BY_CONTENT, "tests failed flaky four_gpu has_logs complete"),
    Table(
        "lanes",
        Changes.BY_CONTENT,
        "gaps cuda_total unknown tests failed flaky passed cuda_passed complete sound",
        "agree_pct agree_min_pct agree_max_pct disagree_pct passed_pct_of_cuda",
    ),
    Table(
        "parity_summary",
        Changes.BY_CONTENT,
        "cuda_total gaps skipped_gaps missed_gaps unknown failed complete passed cuda_passed excluded unchecked",
        "disagree_pct",
    ),
    Table("reports", Changes.WITH_EVIDENCE, "job_id counted shard total results rank", "test_seconds suite_seconds"),
    Table("results", Changes.WITH_EVIDENCE, "job_id counted rank", "seconds"),
    Table("verdicts", Changes.WITH_EVIDENCE, "flaky job_id", "seconds"),
    Table("parity", Changes.WITH_EVIDENCE, "is_gap"),
    Table("gaps", Changes.WITH_HISTORY, "triaged", "cuda_seconds"),
    COMMITS,
)
# A diff is of any two commits, so it cannot be copied. ClickHouse computes it from these.
FOR_DIFFS = (
    Table("diff_verdicts", Changes.WITH_EVIDENCE, "four_gpu"),
    Table("diff_absences", Changes.BY_CONTENT, "all_lost picks_tests subset four_gpu"),
)
