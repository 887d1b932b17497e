"""The lists in one lane's report: failures, in reports or only in logs, losses, running times and sources."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections import defaultdict
from operator import itemgetter
from typing import NamedTuple

from parity.core.identity import TEST, key_of, module_of, verdict_config
from parity.core.kinds import FAILS_ITS_FILE, Kind, LossKind
from parity.core.words import FAILED, PASSED, UNKNOWN, XFAILED
from parity.queries.connection import Row, rows
from parity.questions.answers import rows_by
from parity.questions.losses import counted_on, hides_tests
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing, config_order

_LOGGED = ("lane", *TEST, "shard", "job_id", "job_seconds")  # incidents that agree in these are one failure
_LEFT_OUT, _SUCCEEDED = 0, 1  # the stored numbers of ingest's `Progress`


class JobSlices:
    """The slices of one side's counted jobs. An import's jobs have no id, so the shard is part of a job's key."""

    def __init__(self, db: sqlite3.Connection, side: Side) -> None:
        sql = """
            select job_id, shard || '/' || total, slices from _executions
            where sha = ? and lane = ? and counted and slices is not null
        """
        self._slices: dict[tuple[int | None, str | None, str], list[tuple[int, int, int]]] = defaultdict(list)
        for job_id, shard, packed in db.execute(sql, side):
            for test_file, _classes, number, total, *_, progress in json.loads(zlib.decompress(packed)):
                if progress > _LEFT_OUT:
                    self._slices[job_id, shard, test_file].append((total, number, progress))

    def text(self, row: Row) -> str | None:
        """Return the slices of a row's file that its job ran, as the ROCm scripts write them, `1,6,12/14`, or None if no log tells."""
        slices = sorted({(total, number) for total, number, _ in self._of(row)})
        if len({total for total, _ in slices}) == 1:
            return f"{','.join(str(number) for _, number in slices)}/{slices[0][0]}"
        return ",".join(f"{number}/{total}" for total, number in slices) or None

    def succeeded(self, row: Row) -> bool:
        """Return whether the job's log shows that every slice of the file ended well."""
        return {progress for _, _, progress in self._of(row)} == {_SUCCEEDED}

    def _of(self, row: Row) -> list[tuple[int, int, int]]:
        return self._slices.get((row["job_id"], row["shard"], module_of(row["test_file"] or "")), [])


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
    if not pairing.with_cuda:
        files_first = ("config, test_file", ", ".join(TEST))  # which passes over the other files
        alerted = (f"({key}) in (select {key} from alerts where sha = :sha and lane = :lane)" for key in files_first)
        statuses = {key_of(row): row["base_status"] for row in _side_by_side(db, pairing, " and ".join(alerted))}
        for row in found:
            row["base_status"] = statuses.get(key_of(row))
    _add_jobs(db, pairing, found, [_base_verdict(db, pairing, row) for row in found])
    for row in found:
        row["flaky"], row["in_report"] = bool(row["flaky"]), bool(row["in_report"])
        row["also_failing_in"] = sorted(row["also_failing_in"].split(", ")) if row["also_failing_in"] else []
    return sorted(found, key=_order)


def _add_jobs(db: sqlite3.Connection, pairing: Pairing, found: list[Row], on_base: list[Row]) -> None:
    """Add to each row where its test ran, here and on the base: the job's link, and its slices of the file."""
    slices, urls = {side: JobSlices(db, side) for side, _ in _sides(pairing)}, job_urls(db, pairing)
    for row, theirs in zip(found, on_base, strict=True):
        row["base_shard"], row["base_job_id"] = theirs["shard"], theirs["job_id"]
        row["test_shard"] = slices[pairing.side].text(row)
        row["base_test_shard"] = slices[pairing.base].text(row | theirs) if pairing.base and theirs["status"] else None
        row["job_url"], row["base_job_url"] = urls.get(row["job_id"]), urls.get(theirs["job_id"])


def _order(row: Row) -> tuple[object, ...]:
    return config_order(row["config"]), key_of(row)


def _base_verdict(db: sqlite3.Connection, pairing: Pairing, test: Row) -> Row:
    """Return the `status`, `shard` and `job_id` of the base's verdict on a test. They are None if it has none."""
    sql = f"select status, shard, job_id from verdicts where (sha, lane, {', '.join(TEST)}) = (?, ?, ?, ?, ?, ?)"
    found = db.execute(sql, (*pairing.base, *key_of(test))).fetchone() if pairing.base else None
    return dict(zip(("status", "shard", "job_id"), found or (None, None, None), strict=True))


def losses(db: sqlite3.Connection, pairing: Pairing) -> list[Row]:
    """Return both sides' losses, less pruning, which takes nothing from the figures, and early ends that hid no test."""
    sql = "select * from losses where sha = :sha and lane = :lane order by config, cause != 'lost_shard', detail"
    found = []
    for (side, configs), status in zip(_sides(pairing), ("status", "base_status"), strict=False):
        own = [
            counted_on(db, pairing.side, loss) for loss in rows(db, sql, **side._asdict()) if loss["config"] in configs
        ]
        if not pairing.with_cuda:  # the stored count, and so `expected`, is of the comparison with CUDA
            on_purpose = [loss for loss in own if not loss["expected"] and loss["cause"] != LossKind.ENDED_EARLY]
            for loss in own:
                loss["tests"] = None
                if loss["cause"] == LossKind.ENDED_EARLY and not loss["expected"]:
                    unknown = _side_by_side(db, pairing, f"{status} = '{UNKNOWN}' and not excluded")
                    loss["expected"] = int(hides_tests(db, loss, unknown, on_purpose))
        found += [loss for loss in own if loss["expected"] or loss["cause"] != LossKind.ENDED_EARLY]
    return [loss for loss in found if loss["cause"] != LossKind.PRUNED]


def _side_by_side(db: sqlite3.Connection, pairing: Pairing, condition: str) -> list[Row]:
    sql = f"""
        select {", ".join(TEST)}, base_status from side_by_side
        where (sha, lane, base_sha, base_lane) = (:sha, :lane, :base_sha, :base_lane) and {condition}
    """
    return rows(db, sql, **pairing.parameters)


def sources(db: sqlite3.Connection, pairing: Pairing) -> list[Row]:
    """Return both sides' rows of `configs`, each with the `runs` that its counted jobs came from."""
    sql = """
        select config, run_id, workflow, event, family, max(total) as shards, max(attempt) as attempt,
            substr(url, 1, instr(url, '/job/') - 1) as url
        from jobs where sha = :sha and lane = :lane and counted group by config, run_id order by config
    """
    found = []
    for side, configs in _sides(pairing):
        runs = rows_by(rows(db, sql, **side._asdict()), lambda run: verdict_config(run["config"], ""))
        stored = rows(db, "select * from configs where sha = :sha and lane = :lane", **side._asdict())
        found += [row | {"runs": runs[row["config"]]} for row in stored if row["config"] in configs]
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


def _sides(pairing: Pairing) -> list[tuple[Side, tuple[str, ...]]]:
    return [(pairing.side, pairing.own_configs), *([(pairing.base, pairing.configs)] if pairing.base else [])]


def log_failures(db: sqlite3.Connection, pairing: Pairing, alerts: list[Row]) -> list[Row]:
    """Return the crashes, hangs and failed files that no report holds: one row for each job and test, or file.

    `adds_failure` marks those that count as one more failed test, by the rule in ingest/judge/other_failures.py.
    """
    failures = [row for row in alerts if not row["flaky"]]
    reported = {_logged_key(row) for row in failures if row["in_report"]}
    found = [
        row for row in _logged(db, pairing.side) if row["config"] in pairing.own_configs and key_of(row) not in reported
    ]
    sql = """
        select s.config, test_file, test_class, test_name, job_id, shard || '/' || total as shard
        from _sides s cross join _other_failures f on f.side_id = s.id cross join _executions e on e.id = f.execution_id
        where s.sha = :sha and s.lane = :lane and test_file is not null
    """
    others = rows(db, sql, **pairing.parameters)
    adding = {(*_logged_key(row), row["job_id"], row["shard"]) for row in others}
    explained = {_logged_key(row)[:2] for row in [*failures, *others] if row["test_name"]}
    found = [row for row in found if row["kinds"] != [Kind.FILE_FAILED] or key_of(row)[:2] not in explained]
    for row in found:
        row["adds_failure"] = row.pop("failed") and (*_logged_key(row), row["job_id"], row["shard"]) in adding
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
    fatal = json.dumps([*FAILS_ITS_FILE, Kind.JOB_TIMEOUT])
    incidents = rows(db, sql, kinds=fatal, unfinished=str(Kind.UNFINISHED), **side._asdict())
    if not incidents:
        return []
    slices, merged = JobSlices(db, side), []
    for row in incidents:
        row["config"] = verdict_config(row["config"], row["test_file"] or "")
    for own in rows_by(incidents, itemgetter(*_LOGGED)).values():
        first, kinds = own[0], list(dict.fromkeys(row["kind"] for row in own))
        told = next((row for row in reversed(own) if row["kind"] == Kind.CONSISTENT_FAILURE), first)
        lines = next((row["lines"] for row in own if row["lines"]), None)
        failed = bool(first["test_file"]) and any(kind in FAILS_ITS_FILE for kind in kinds)
        merged.append(
            {column: first[column] for column in _LOGGED}
            | {"test_shard": slices.text(first), "kinds": kinds, "message": told["message"], "lines": lines}
            | {"failed": failed and not slices.succeeded(first)}
        )
    return sorted(merged, key=_order)


def _compare(db: sqlite3.Connection, pairing: Pairing, found: list[Row]) -> None:
    """Add to each row what the base and the commit's other lanes made of the same test or file."""
    others = [Side(pairing.sha, lane) for lane in sorted(commits.usual_lanes(db, pairing.sha)) if lane != pairing.lane]
    failing = {side: _failing(db, side) for side in {*others, pairing.base} if side}
    on_base = [_base_verdict(db, pairing, row) for row in found]
    for row, theirs in zip(found, on_base, strict=True):
        if pairing.base and not theirs["status"] and (logged := failing[pairing.base].get(key_of(row))):
            theirs.update(status=FAILED, shard=logged["shard"], job_id=logged["job_id"])
        row["base_status"] = theirs["status"]
    _add_jobs(db, pairing, found, on_base)
    for row in found:
        row["also_failing_in"] = [side.lane for side in others if key_of(row) in failing[side]]


def _failing(db: sqlite3.Connection, side: Side) -> dict[tuple[str, ...], Row]:
    sql = f"select {', '.join(TEST)}, shard, job_id from alerts where sha = :sha and lane = :lane and not flaky"
    failures = [row for row in _logged(db, side) if row["failed"]] + rows(db, sql, **side._asdict())
    return {_logged_key(row): row for row in failures}


def _logged_key(row: Row) -> tuple[str, ...]:
    """Return a test's key as a log spells it: without the file's backend."""
    return key_of(row | {"test_file": module_of(row["test_file"] or "")})
