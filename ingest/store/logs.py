"""Write what an execution's log shows, and its incidents, after calling the log's roll against the stored reports."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from parity.core.identity import split_node_id
from parity.ingest.judge.roll_call import Name, Reported, call_roll, short_names
from parity.ingest.parse.log import Log
from parity.ingest.parse.records import Incident, Progress, Slice, Slices
from parity.queries.staging.bulk import names_in


def store_log(
    db: sqlite3.Connection, execution_id: int, log: Log, usable: bool = True, speaks_for: Sequence[int] = ()
) -> None:
    """Calls the log's roll against the stored reports: the execution's own, or those of `speaks_for`."""
    reported = list(_reported_by(db, speaks_for or [execution_id]))
    short = list(call_roll(log.launches, reported)) if reported else []
    store_incidents(db, execution_id, [*log.incidents, *short], from_log=True)
    # A fuller copy may hold these. What a crash lost is in none.
    unreported = json.dumps(sorted(log.fewest_results.keys() & {incident.test_file for incident in short}))
    sql = """
        update _executions
        set has_log = ?, ran_tests = ?, docker_image = ?, toolkit = ?, ending = ?, ended_badly = ?,
            unreported = ?, passes_with_subtests = nullif(?, '[]'), last_words = nullif(?, '{}'), log_is_current = 1
        where id = ?
    """
    facts = (usable, log.ran_tests, log.docker_image, log.toolkit, log.ending, log.ended_badly)
    lists = (unreported, json.dumps(sorted(log.passes_with_subtests)), json.dumps(log.last_words))
    db.execute(sql, (*facts, *lists, execution_id))
    skip_lists = json.dumps(sorted((sorted(terms), sorted(files)) for terms, files in log.skip_lists.items()))
    db.execute("update _executions set skip_lists = nullif(?, '[]') where id = ?", (skip_lists, execution_id))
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


def _reported_by(db: sqlite3.Connection, execution_ids: Iterable[int]) -> Iterator[Reported]:
    """Yields one for each execution and file."""
    sql = """
        select f.id, f.name, sum(iif(r.stands_in, 0, r.results))
        from _reports r cross join _files f on f.id = r.file_id
        where r.execution_id = ? group by r.file_id, r.number
    """
    for execution_id in execution_ids:
        sizes = defaultdict(list)
        for file_id, file, results in db.execute(sql, (execution_id,)):
            sizes[file_id, file].append(results)
        for (file_id, file), own in sizes.items():
            yield Reported(file, own, partial(_names, db, execution_id, file_id))


def _names(db: sqlite3.Connection, execution_id: int, file_id: int) -> set[Name]:
    sql = """
        select x.block_id, c.name, slots.codes
        from _reports r
        cross join _chunks x on x.id between r.first_chunk and r.last_chunk
        cross join _lists slots on slots.id = x.slots_id
        cross join _blocks k on k.id = x.block_id
        cross join _classes c on c.id = k.class_id
        where r.execution_id = ? and r.file_id = ? and not r.stands_in
    """
    blocks: dict[tuple[int, str], set[int]] = defaultdict(set)
    for block_id, test_class, slots in db.execute(sql, (execution_id, file_id)):
        blocks[block_id, test_class].update(slots)
    found: set[Name] = set()
    for (block_id, test_class), slots in blocks.items():
        found.update(short_names(test_class, map(names_in(db, block_id).__getitem__, slots)))
    return found


def passes_with_subtests(db: sqlite3.Connection, execution_id: int) -> dict[str, list[tuple[str, str]]]:
    """Returns the class and name of each test that passed after subtests, by file. Its report may call it skipped."""
    (stored,) = db.execute("select passes_with_subtests from _executions where id = ?", (execution_id,)).fetchone()
    tests = defaultdict(list)
    for file, test_class, name in map(split_node_id, json.loads(stored or "[]")):
        tests[file].append((test_class or "", name or ""))
    return tests
