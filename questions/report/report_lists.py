"""The lists in one lane's report: failures, losses, running times and where its results came from."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from typing import NamedTuple

from parity.core.identity import verdict_config
from parity.core.kinds import LossKind
from parity.core.words import PASSED, UNKNOWN, XFAILED
from parity.queries.connection import Row, rows
from parity.questions.losses import hides_tests
from parity.questions.report.report_slices import JobSlices
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing, config_order

TEST = ("config", "test_file", "test_class", "test_name")


class FileTime(NamedTuple):
    """Suite times, so retries and set-up are in. `shards` are the jobs that ran part of the file."""

    test_file: str
    config: str
    seconds: float
    base_seconds: float
    shards: int
    base_shards: int


def alerts(db: sqlite3.Connection, pairing: Pairing) -> list[Row]:
    """Return failed and flaky tests, in the configs that are not compared too."""
    sql = f"""
        select lane, {", ".join(TEST)}, status, flaky, in_report, seconds, shard, job_id, message, detail,
            also_failing_in, cuda_status as base_status
        from alerts where sha = :sha and lane = :lane
    """
    found = [row for row in rows(db, sql, **pairing.parameters) if row["config"] in pairing.own_configs]
    if not found:
        return []
    urls = job_urls(db, pairing)
    if not pairing.with_cuda:
        statuses = _base_statuses(db, pairing)
        for row in found:
            row["base_status"] = statuses.get(key_of(row))
    slices, base_slices = JobSlices(db, pairing.side), JobSlices(db, pairing.base) if pairing.base else None
    for row in found:
        theirs = base_verdict(db, pairing, row)
        row["base_shard"], row["base_job_id"] = theirs["shard"], theirs["job_id"]
        row["test_shard"] = slices.text(row["job_id"], row["shard"], row["test_file"])
        row["base_test_shard"] = (
            base_slices.text(theirs["job_id"], theirs["shard"], row["test_file"])
            if base_slices and theirs["status"]
            else None
        )
        row["job_url"], row["base_job_url"] = urls.get(row["job_id"]), urls.get(row["base_job_id"])
        row["flaky"], row["in_report"] = bool(row["flaky"]), bool(row["in_report"])
        row["also_failing_in"] = sorted(row["also_failing_in"].split(", ")) if row["also_failing_in"] else []
    return sorted(found, key=lambda row: (config_order(row["config"]), key_of(row)))


def base_verdict(db: sqlite3.Connection, pairing: Pairing, test: Row) -> Row:
    """Return the `status`, `shard` and `job_id` of the base's verdict on a test. They are None if it has none."""
    sql = f"select status, shard, job_id from verdicts where (sha, lane, {', '.join(TEST)}) = (?, ?, ?, ?, ?, ?)"
    found = db.execute(sql, (*pairing.base, *key_of(test))).fetchone() if pairing.base else None
    return dict(zip(("status", "shard", "job_id"), found or (None, None, None), strict=True))


def losses(db: sqlite3.Connection, pairing: Pairing) -> list[Row]:
    """Return both sides' losses, less pruning, which takes nothing from the figures, and early ends that hid no test."""
    sql = "select * from losses where sha = :sha and lane = :lane order by config, cause != 'lost_shard', detail"
    found = []
    for (side, configs), status in zip(_sides(pairing), ("status", "base_status"), strict=False):
        own = [loss for loss in rows(db, sql, **side._asdict()) if loss["config"] in configs]
        if not pairing.with_cuda:  # the stored count, and so `expected`, is of the comparison with CUDA
            on_purpose = [loss for loss in own if not loss["expected"] and loss["cause"] != LossKind.ENDED_EARLY]
            for loss in own:
                loss["tests"] = None
                if loss["cause"] == LossKind.ENDED_EARLY and not loss["expected"]:
                    loss["expected"] = int(hides_tests(db, loss, _unknown(db, pairing, status), on_purpose))
        found += [loss for loss in own if loss["expected"] or loss["cause"] != LossKind.ENDED_EARLY]
    return [loss for loss in found if loss["cause"] != LossKind.PRUNED]


def _unknown(db: sqlite3.Connection, pairing: Pairing, status: str) -> list[Row]:
    """Return the compared tests that are UNKNOWN in this column of `side_by_side`."""
    sql = f"""
        select {", ".join(TEST)} from side_by_side
        where (sha, lane, base_sha, base_lane) = (:sha, :lane, :base_sha, :base_lane)
            and {status} = '{UNKNOWN}' and not excluded
    """
    return rows(db, sql, **pairing.parameters)


def sources(db: sqlite3.Connection, pairing: Pairing) -> list[Row]:
    """Return both sides' rows of `configs`, each with the `runs` that its counted jobs came from."""
    found = []
    for side, configs in _sides(pairing):
        sql = """
            select config, run_id, workflow, event, family, max(total) as shards, max(attempt) as attempt,
                substr(url, 1, instr(url, '/job/') - 1) as url
            from jobs where sha = :sha and lane = :lane and counted group by config, run_id order by config
        """
        runs = rows(db, sql, **side._asdict())
        for row in rows(db, "select * from configs where sha = :sha and lane = :lane", **side._asdict()):
            if row["config"] in configs:
                found.append(
                    row | {"runs": [run for run in runs if verdict_config(run["config"], "") == row["config"]]}
                )
    return sorted(found, key=lambda row: ((row["sha"], row["lane"]) != pairing.side, config_order(row["config"])))


def file_times(db: sqlite3.Connection, pairing: Pairing) -> list[FileTime]:
    """Return the times of each file and compared config of either side, sorted."""
    sql = """
        select test_file, verdict_config, round(sum(suite_seconds), 3), count(distinct config || ' ' || coalesce(shard, 0))
        from reports where sha = ? and lane = ? and counted group by test_file, verdict_config
    """
    times: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(lambda: [(0.0, 0), (0.0, 0)])
    for place, (side, _) in enumerate(_sides(pairing)):
        for test_file, config, seconds, shards in db.execute(sql, side):
            if config in pairing.configs:
                times[test_file, config][place] = (seconds, shards)
    return [FileTime(*key, ours[0], theirs[0], ours[1], theirs[1]) for key, (ours, theirs) in sorted(times.items())]


def xfailed(db: sqlite3.Connection, pairing: Pairing) -> int | None:
    """Return the tests that pass on CUDA and are expected to fail on the lane. A pruned commit keeps this count."""
    sql = "select config, tests from status_counts where (sha, lane, status, cuda_status) = (?, ?, ?, ?)"
    counts = db.execute(sql, (*pairing.side, XFAILED, PASSED))
    return sum(tests for config, tests in counts if config in pairing.configs) if pairing.with_cuda else None


def job_urls(db: sqlite3.Connection, pairing: Pairing) -> dict[int | None, str]:
    sql = "select id, url from jobs where sha = ? and lane = ?"
    return {job: url for side, _ in _sides(pairing) for job, url in db.execute(sql, side)}


def key_of(row: Row) -> tuple[str, ...]:
    return tuple(row[key] or "" for key in TEST)


def _sides(pairing: Pairing) -> list[tuple[Side, tuple[str, ...]]]:
    return [(pairing.side, pairing.own_configs), *([(pairing.base, pairing.configs)] if pairing.base else [])]


def _base_statuses(db: sqlite3.Connection, pairing: Pairing) -> dict[tuple[str, ...], str]:
    """Return the base's status for each failed or flaky test. Naming their files first passes over the others."""
    sql = f"""
        select {", ".join(TEST)}, base_status from side_by_side
        where (sha, lane, base_sha, base_lane) = (:sha, :lane, :base_sha, :base_lane)
            and (config, test_file) in (select config, test_file from alerts where sha = :sha and lane = :lane)
            and (config, test_file, test_class, test_name) in (
                select {", ".join(TEST)} from alerts where sha = :sha and lane = :lane
            )
    """
    return {key_of(row): row["base_status"] for row in rows(db, sql, **pairing.parameters)}
