"""Write and delete an execution's reports."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from parity.core.identity import verdict_config
from parity.ingest.parse.records import Incident
from parity.ingest.store.chunks import Columns, layout_of, store_chunks
from parity.ingest.store.lists import Lists
from parity.ingest.store.logs import store_incidents
from parity.ingest.store.names import Names
from parity.ingest.store.packing import Packed
from parity.ingest.store.usuals import Usuals

# The part of a report's path that differs on every run: -579988b2363e07fb.xml, -20251030150550.xml
_TAIL = re.compile(r"-((?:[0-9a-f]{2})+)\.xml\Z")
_NO_JOB = 0  # no execution has this id


class ReportFile(NamedTuple):
    path: str
    batches: Sequence[Packed]
    rank: int | None = None


class Evidence(NamedTuple):
    """All that an execution's reports gave."""

    reports: list[ReportFile]  # the readable ones
    incidents: list[Incident]


def store_reports(
    db: sqlite3.Connection, names: Names, lists: Lists, execution_id: int, evidence: Evidence, copy: str | None
) -> None:
    """Replaces any that the execution had. A stored log has not checked the new ones, until it is read again."""
    usuals = Usuals(db, lists, execution_id)
    delete_reports(db, [execution_id])
    (config,) = db.execute("select config from _executions where id = ?", (execution_id,)).fetchone()
    rows: list[tuple[object, ...]] = []
    for number, report in enumerate(evidence.reports):
        tail = _TAIL.search(report.path)
        path = (lists.stem_id(report.path[: tail and tail.start()]), bytes.fromhex(tail[1]) if tail else "")
        for batch in report.batches:
            file = (names.file_id(batch.test_file), verdict_config(config, batch.test_file) != config)
            facts = (batch.timestamp, report.rank, batch.suite_ms, batch.test_ms, batch.size)
            chunks = _store_results(db, names, lists, usuals, batch) if batch.size else (None, None)
            rows.append((execution_id, len(rows), number, *file, *path, *facts, *chunks, batch.stands_in))
    db.executemany("insert into _reports values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    store_incidents(db, execution_id, evidence.incidents, from_log=False)
    db.execute(
        """
        update _executions
        set reports = ?, problem = null, copy = ?, pruned = 0, version = version + 1,
            has_log = has_log and reports is not null, log_is_current = 0
        where id = ?
        """,
        (len(evidence.reports), copy, execution_id),
    )


@contextmanager
def storing_ahead(db: sqlite3.Connection, names: Names, lane: str) -> Iterator[Callable[[Packed], Packed]]:
    """Yields a function that stores a batch's results before its job is known. `store_reports` then gives them to one.

    Those that no job has taken by the end are deleted: they were copies. In another database, they are stored again.
    """
    lists = Lists(db)
    usuals = Usuals(db, lists, _NO_JOB, series=(lane,))
    yield lambda batch: batch._replace(chunks=_store_results(db, names, lists, usuals, batch))
    db.execute("delete from _chunks where execution_id = ?", (_NO_JOB,))


def delete_reports(db: sqlite3.Connection, execution_ids: Iterable[int]) -> None:
    ids = [(execution_id,) for execution_id in execution_ids]
    own = "select x.id from _reports r cross join _chunks x on x.id between r.first_chunk and r.last_chunk"
    db.executemany(f"delete from _chunks where id in ({own} where r.execution_id = ?)", ids)
    db.executemany("delete from _reports where execution_id = ?", ids)


def has_damaged_reports(db: sqlite3.Connection, sha: str) -> bool:
    """Returns whether some report's stored results are not as many as it had."""
    sql = """
        select count(*) from _executions e cross join _reports r on r.execution_id = e.id
        where e.sha = ? and r.results != (
            select total(length(x.low))
            from _chunks x
            cross join _lists slots on slots.id = x.slots_id and length(slots.codes) = length(x.low)
            cross join _usuals u on u.id = x.usual_id
            cross join _lists numbers on numbers.id = u.numbers_id and length(numbers.codes) = 256
            where x.id between r.first_chunk and r.last_chunk
                and not exists (select 1 from json_each(u.outcomes) where value not in (select id from _stored_outcomes))
                and not exists (select 1 from json_each(x.exceptions) where value not in (select id from _stored_outcomes))
        )
    """
    return bool(db.execute(sql, (sha,)).fetchone()[0])


def delete_executions(db: sqlite3.Connection, execution_ids: Sequence[int]) -> None:
    delete_reports(db, execution_ids)
    db.executemany("delete from _incidents where execution_id = ?", [(each,) for each in execution_ids])
    db.executemany("delete from _executions where id = ?", [(each,) for each in execution_ids])


def _store_results(
    db: sqlite3.Connection, names: Names, lists: Lists, usuals: Usuals, batch: Packed
) -> tuple[int, int]:
    """Returns the ids of the batch's first chunk and its last."""
    take = f"update _chunks set execution_id = ? where id between ? and ? and execution_id = {_NO_JOB}"
    if batch.chunks and db.execute(take, (usuals.execution_id, *batch.chunks)).rowcount:
        return batch.chunks
    layout = layout_of(db, lists, batch.tests_digest, partial(_test_ids, names, batch))
    outcome_ids = list(map(lists.outcome_id, batch.outcomes))
    return store_chunks(db, usuals, layout, Columns(outcome_ids, batch.outcome_indexes, batch.high, batch.low))


def _test_ids(names: Names, batch: Packed) -> list[int]:
    all_names = batch.names()
    tests: list[int] = []
    for test_class, count in batch.classes:
        tests += names.test_ids(batch.test_file, test_class, all_names[len(tests) : len(tests) + count])
    return tests
