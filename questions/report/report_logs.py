"""The failures in a lane's report that only a job's log shows."""

from __future__ import annotations

import json
import sqlite3

from parity.core.identity import module_of, verdict_config
from parity.core.kinds import Kind
from parity.core.words import FAILED
from parity.queries.connection import Row, rows
from parity.questions.report.report_lists import TEST, base_verdict, job_urls, key_of
from parity.questions.report.report_slices import JobSlices
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing, config_order

# These fail their file, unless a retry saves it. A file that merely never ended is lost evidence, and no failure.
_FAILING = (Kind.CONSISTENT_FAILURE, Kind.FILE_FAILED, Kind.CRASH, Kind.CRASH_AT_EXIT, Kind.TIMEOUT, Kind.OOM)


def log_failures(db: sqlite3.Connection, pairing: Pairing, alerts: list[Row]) -> list[Row]:
    """Return the crashes, hangs and failed files that no report holds: one row for each job and test, or file.

    `adds_failure` marks those that count as one more failed test, as in the ROCm scripts: each test that is not failed
    or flaky already, and each failed file in which no failure has a name.
    """
    failures = [row for row in alerts if not row["flaky"]]
    reported = {_logged_key(row) for row in failures if row["in_report"]}
    found = [
        row for row in _logged(db, pairing.side) if row["config"] in pairing.own_configs and key_of(row) not in reported
    ]
    listed = set(map(_logged_key, alerts))
    named = failures + [row for row in found if row["failed"] and row["test_name"] and key_of(row) not in listed]
    explained = {_logged_key(row)[:2] for row in named}
    found = [row for row in found if row["kinds"] != [Kind.FILE_FAILED] or key_of(row)[:2] not in explained]
    for row in found:
        key = key_of(row)
        row["adds_failure"] = row.pop("failed") and key not in listed and (bool(key[3]) or key[:2] not in explained)
        if row["adds_failure"]:
            listed.add(key)
    if found:
        _compare(db, pairing, found)
    return found


def _logged(db: sqlite3.Connection, side: Side) -> list[Row]:
    """Return one side's incidents, merged by job and test, and sorted."""
    sql = """
        select i.*, j.seconds as job_seconds from incidents i left join jobs j on j.id = i.job_id
        where i.sha = :sha and i.lane = :lane and i.counted and (
            i.kind in (select value from json_each(:kinds)) or (i.kind = :unfinished and j.conclusion is not 'success')
        )
    """
    kinds = json.dumps([*_FAILING, Kind.JOB_TIMEOUT])
    incidents = rows(db, sql, kinds=kinds, unfinished=str(Kind.UNFINISHED), **side._asdict())
    if not incidents:
        return []
    slices = JobSlices(db, side)
    merged: dict[tuple[object, ...], Row] = {}
    for row in incidents:
        row["config"] = verdict_config(row["config"], row["test_file"] or "")
        facts = {key: row[key] for key in ("lane", *TEST, "shard", "job_id", "job_seconds")}
        where = (row["job_id"], row["shard"], row["test_file"])
        blank = {"test_shard": slices.text(*where), "kinds": [], "message": row["message"], "lines": None}
        entry = merged.setdefault(tuple(facts.values()), facts | blank | {"failed": False})
        if row["kind"] not in entry["kinds"]:
            entry["kinds"].append(row["kind"])
        entry["lines"] = entry["lines"] or row["lines"]
        entry["failed"] |= row["kind"] in _FAILING and bool(row["test_file"]) and not slices.succeeded(*where)
        if row["kind"] == Kind.CONSISTENT_FAILURE:
            entry["message"] = row["message"]
    return sorted(merged.values(), key=lambda row: (config_order(row["config"]), key_of(row)))


def _compare(db: sqlite3.Connection, pairing: Pairing, found: list[Row]) -> None:
    """Add to each row its job's link, and what the base and the commit's other lanes made of the same test or file."""
    others = [Side(pairing.sha, lane) for lane in sorted(commits.lanes_of(db, pairing.sha)) if lane != pairing.lane]
    failing = {side: _failing(db, side) for side in {*others, pairing.base} if side}
    slices = JobSlices(db, pairing.base) if pairing.base else None
    urls = job_urls(db, pairing)
    for row in found:
        key = key_of(row)
        theirs = base_verdict(db, pairing, row)
        if pairing.base and not theirs["status"] and key in failing[pairing.base]:
            theirs = failing[pairing.base][key] | {"status": FAILED}
        row |= {f"base_{name}": theirs[name] for name in ("status", "shard", "job_id")}
        row["base_test_shard"] = slices.text(theirs["job_id"], theirs["shard"], row["test_file"]) if slices else None
        row["job_url"], row["base_job_url"] = urls.get(row["job_id"]), urls.get(theirs["job_id"])
        row["also_failing_in"] = [side.lane for side in others if key in failing[side]]


def _failing(db: sqlite3.Connection, side: Side) -> dict[tuple[str, ...], Row]:
    sql = f"select {', '.join(TEST)}, shard, job_id from alerts where sha = :sha and lane = :lane and not flaky"
    failures = [row for row in _logged(db, side) if row["failed"]] + rows(db, sql, **side._asdict())
    return {_logged_key(row): row for row in failures}


def _logged_key(row: Row) -> tuple[str, ...]:
    """Return a test's key as a log spells it: without the file's backend."""
    return key_of(row | {"test_file": module_of(row["test_file"] or "")})
