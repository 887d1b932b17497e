"""Write what an execution's log shows, and its incidents."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Iterable, Sequence

from parity.ingest.judge.roll_call import call_roll
from parity.ingest.parse.log import Log
from parity.ingest.parse.records import Incident
from parity.ingest.parse.slices import Progress, Slice, Slices
from parity.ingest.store.reported import reported_by
from parity.ingest.store.subtests import store_passes_with_subtests


def store_log(
    db: sqlite3.Connection, execution_id: int, log: Log, usable: bool = True, speaks_for: Sequence[int] = ()
) -> None:
    """Calls the log's roll against the stored reports: the execution's own, or those of `speaks_for`."""
    reported = list(reported_by(db, speaks_for or [execution_id]))
    short = list(call_roll(log.launches, reported)) if reported else []
    store_incidents(db, execution_id, [*log.incidents, *short], from_log=True)
    # A fuller copy may hold these. What a crash lost is in none.
    unreported = json.dumps(sorted(log.fewest_results.keys() & {incident.test_file for incident in short}))
    db.execute(
        """
        update _executions
        set has_log = ?, ran_tests = ?, docker_image = ?, toolkit = ?, unreported = ?, ending = ?, ended_badly = ?,
            log_is_current = 1
        where id = ?
        """,
        (usable, log.ran_tests, log.docker_image, log.toolkit, unreported, log.ending, log.ended_badly, execution_id),
    )
    store_passes_with_subtests(db, execution_id, log.passes_with_subtests)
    store_slices(db, execution_id, log.slices)


def store_slices(db: sqlite3.Connection, execution_id: int, slices: Slices) -> None:
    packed = zlib.compress(json.dumps(sorted((*which, progress) for which, progress in slices.items())).encode())
    db.execute("update _executions set slices = ?, version = version + 1 where id = ?", (packed, execution_id))


def unpacked_slices(packed: bytes) -> Slices:
    return {Slice(*which): Progress(progress) for *which, progress in json.loads(zlib.decompress(packed))}


def store_incidents(db: sqlite3.Connection, execution_id: int, incidents: Iterable[Incident], from_log: bool) -> None:
    """Replaces those that came from the same source: the log, or the reports."""
    db.execute("delete from _incidents where execution_id = ? and from_log = ?", (execution_id, from_log))
    rows = [(execution_id, from_log, *incident) for incident in incidents]
    db.executemany("insert into _incidents values (?, ?, ?, ?, ?, ?, ?, ?)", rows)
