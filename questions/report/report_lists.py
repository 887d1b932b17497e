"""The lists in one lane's report: failures, in reports or only in logs, losses, running times and sources."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from parity.core.identity import TEST, key_of, module_of, verdict_config
from parity.core.kinds import FAILS_ITS_FILE, Kind, LossKind
from parity.core.words import FAILED, MISSED, PASSED, RED, SKIPPED, UNKNOWN, XFAILED
from parity.queries.connection import Row, rows, tuples
from parity.questions.answers import rows_by
from parity.questions.losses import counted_on, hides_tests
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing, config_order

_LOGGED = ("lane", *TEST, "shard", "job_id", "job_seconds")  # incidents that agree in these are one failure
_ALERT_ID = "a.block_id * 256 + a.slot"
_PLACE = itemgetter("job_id", "shard", "test_file")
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

        self.text = cache(self._text)

    def _text(self, job_id: int | None, shard: str | None, test_file: str | None) -> str | None:
        """Return the slices of a file that a job ran, as the ROCm scripts write them, `1,6,12/14`, or None if no log tells."""
        slices = sorted({(total, number) for total, number, _ in self._of(job_id, shard, test_file)})
        if len({total for total, _ in slices}) == 1:
            return f"{','.join(str(number) for _, number in slices)}/{slices[0][0]}"
        return ",".join(f"{number}/{total}" for total, number in slices) or None

    def succeeded(self, row: Row) -> bool:
        """Return whether the job's log shows that every slice of the file ended well."""
        return {progress for _, _, progress in self._of(*_PLACE(row))} == {_SUCCEEDED}

    def _of(self, job_id: int | None, shard: str | None, test_file: str | None) -> list[tuple[int, int, int]]:
        return self._slices.get((job_id, shard, module_of(test_file or "")), [])


class FileTime(NamedTuple):
    """Suite times, so retries and set-up are in. `shards` are the jobs that ran part of the file."""

    test_file: str
    config: str
    seconds: float
    base_seconds: float
    shards: int
    base_shards: int


class _Alert(NamedTuple):
    config: str
    test_file: str
    test_class: str
    test_name: str
    flaky: int
    in_report: int
    base_status: str | None
    id: int  # within its config


class Alerts:
    """A lane's failed and flaky tests, in the configs that are not compared too. At first only their names are read."""

    def __init__(self, db: sqlite3.Connection, pairing: Pairing) -> None:
        self._db, self._pairing = db, pairing
        sql = f"""
            select {", ".join(TEST)}, flaky, in_report, {"cuda_status" if pairing.with_cuda else "status"}, {_ALERT_ID}
            from _alert_rows a
            where sha = ? and lane = ? and config = ?
        """
        configs = sorted(pairing.own_configs, key=config_order)
        found = [
            row for config in configs for row in sorted(map(_Alert._make, tuples(db, sql, (*pairing.side, config))))
        ]
        if found and not pairing.with_cuda:
            others = _differences(db, pairing, f"status not in ('{SKIPPED}', '{MISSED}')")
            statuses = {key_of(row): row["base_status"] for row in others}  # any other test has its own status there
            compared = pairing.configs if pairing.base else ()
            found = [
                row._replace(base_status=statuses.get(row[:4], row.base_status if row.config in compared else None))
                for row in found
            ]
        self._found = found
        self.shared = sum(not row.flaky and row.base_status in RED for row in found)  # failures that the base has too
        # The failures that a report holds, and the files that have any, as a log spells them
        self.reported = {
            (row.config, module_of(row.test_file), row.test_class, row.test_name)
            for row in found
            if row.in_report and not row.flaky
        }
        self.failed_files = {(config, module_of(file)) for config, file in {row[:2] for row in found if not row.flaky}}

    def rows(self, causes: Mapping[tuple[str | None, ...], str], top: int | None) -> list[Row]:
        """Return the flaky tests, and the first `top` failures (default: all) of each cause and status on the base."""
        chosen = self._found
        if top is not None:
            places: dict[object, Iterator[int]] = defaultdict(count)
            chosen = [row for row in chosen if row.flaky or next(places[causes.get(row[:4]), row.base_status]) < top]
        if not chosen:
            return []
        sql = f"""
            select a.lane, {", ".join(f"a.{column}" for column in TEST)}, a.status, a.flaky, a.in_report, a.seconds, a.shard,
                a.job_id, a.message, a.detail, a.also_failing_in, {_ALERT_ID} as id, null as base_status,
                e.shard || '/' || e.total as base_shard, e.job_id as base_job_id, e.id is not null as base_ran
            from _alert_rows a
            left join _sides b on (b.sha, b.lane, b.config) = (:base_sha, :base_lane, a.config)
            left join _executions e on e.id = (
                select execution_id from _test_statuses where (side_id, block_id, slot) = (b.id, a.block_id, a.slot)
            )
            where a.sha = :sha and a.lane = :lane and {_ALERT_ID} in (select value from json_each(:ids))
        """
        read = rows(self._db, sql, ids=json.dumps([row.id for row in chosen]), **self._pairing.parameters)
        by_id = {(row["config"], row.pop("id")): row for row in read}
        found = [by_id[row.config, row.id] | {"base_status": row.base_status} for row in chosen]
        _add_jobs(self._db, self._pairing, found)
        for row in found:
            row["flaky"], row["in_report"] = bool(row["flaky"]), bool(row["in_report"])
            row["also_failing_in"] = sorted(row["also_failing_in"].split(", ")) if row["also_failing_in"] else []
        return found


def _add_jobs(db: sqlite3.Connection, pairing: Pairing, found: list[Row]) -> None:
    """Add to each row where its test ran, here and on the base: the job's link, and its slices of the file."""
    slices, urls = [JobSlices(db, side).text for side, _ in _sides(pairing)], job_urls(db, pairing)
    for row in found:
        row["test_shard"] = slices[0](*_PLACE(row))
        on_base = row["base_job_id"], row["base_shard"], row["test_file"]
        row["base_test_shard"] = slices[1](*on_base) if row.pop("base_ran") else None
        row["job_url"], row["base_job_url"] = urls.get(row["job_id"]), urls.get(row["base_job_id"])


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
            ended = [loss for loss in own if not loss["expected"] and loss["cause"] == LossKind.ENDED_EARLY]
            unknown = _differences(db, pairing, f"{status} = '{UNKNOWN}' and not excluded") if ended else []
            for loss in own:
                loss["tests"] = None
            for loss in ended:
                loss["expected"] = int(hides_tests(db, loss, unknown, on_purpose))
        found += [loss for loss in own if loss["expected"] or loss["cause"] != LossKind.ENDED_EARLY]
    return [loss for loss in found if loss["cause"] != LossKind.PRUNED]


def _differences(db: sqlite3.Connection, pairing: Pairing, condition: str) -> list[Row]:
    sql = f"""
        select {", ".join(TEST)}, base_status from _side_by_side
        where (sha, lane, base_sha, base_lane) = (:sha, :lane, :base_sha, :base_lane) and verdicts_differ and {condition}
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


def log_failures(db: sqlite3.Connection, pairing: Pairing, alerts: Alerts) -> list[Row]:
    """Return the crashes, hangs and failed files that no report holds: one row for each job and test, or file.

    `adds_failure` marks those that count as one more failed test, by the rule in ingest/judge/other_failures.py.
    """
    found = [row for row in _logged(db, pairing.side, alerts.reported) if row["config"] in pairing.own_configs]
    sql = """
        select s.config, test_file, test_class, test_name, job_id, shard || '/' || total as shard
        from _sides s cross join _other_failures f on f.side_id = s.id cross join _executions e on e.id = f.execution_id
        where s.sha = :sha and s.lane = :lane and test_file is not null
    """
    others = rows(db, sql, **pairing.parameters)
    adding = {(*_logged_key(row), row["job_id"], row["shard"]) for row in others}
    explained = alerts.failed_files | {_logged_key(row)[:2] for row in others if row["test_name"]}
    found = [row for row in found if row["kinds"] != [Kind.FILE_FAILED] or key_of(row)[:2] not in explained]
    for row in found:
        row["adds_failure"] = row.pop("failed") and (*_logged_key(row), row["job_id"], row["shard"]) in adding
    if found:
        _compare(db, pairing, found)
    return found


def _logged(db: sqlite3.Connection, side: Side, but: Collection[tuple[str, ...]] = ()) -> list[Row]:
    """Return one side's incidents, merged by job and test, and sorted. Those of the tests in `but` are not read."""
    sql = """
        select i.rowid, e.config, ifnull(i.test_file, ''), ifnull(i.test_class, ''), ifnull(i.test_name, '')
        from _executions e cross join _incidents i on i.execution_id = e.id left join _jobs j on j.id = e.job_id
        where e.sha = ? and e.lane = ? and e.counted and (
            i.kind in (select value from json_each(?)) or (i.kind = ? and j.conclusion is not 'success')
        )
    """
    fatal = tuples(db, sql, (*side, json.dumps([*FAILS_ITS_FILE, Kind.JOB_TIMEOUT]), str(Kind.UNFINISHED)))
    ids = [id for id, config, file, cls, name in fatal if (verdict_config(config, file), file, cls, name) not in but]
    sql = """
        select i.*, e.lane, e.config, e.job_id, e.shard || '/' || e.total as shard, j.seconds as job_seconds
        from json_each(:ids) id cross join _incidents i on i.rowid = id.value cross join _executions e on e.id = i.execution_id
        left join jobs j on j.id = e.job_id
    """
    incidents = rows(db, sql, ids=json.dumps(ids)) if ids else []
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
            | {"test_shard": slices.text(*_PLACE(first)), "kinds": kinds, "message": told["message"], "lines": lines}
            | {"failed": failed and not slices.succeeded(first)}
        )
    return sorted(merged, key=_order)


def _compare(db: sqlite3.Connection, pairing: Pairing, found: list[Row]) -> None:
    """Add to each row what the base and the commit's other lanes made of the same test or file."""
    others = [Side(pairing.sha, lane) for lane in sorted(commits.usual_lanes(db, pairing.sha)) if lane != pairing.lane]
    failing = {side: _failing(db, side) for side in {*others, pairing.base} if side}
    for row in found:
        theirs = _base_verdict(db, pairing, row)
        if pairing.base and not theirs["status"] and (logged := failing[pairing.base].get(key_of(row))):
            theirs.update(status=FAILED, shard=logged["shard"], job_id=logged["job_id"])
        row |= {f"base_{column}": value for column, value in theirs.items()} | {"base_ran": theirs["status"]}
    _add_jobs(db, pairing, found)
    for row in found:
        row["also_failing_in"] = [side.lane for side in others if key_of(row) in failing[side]]


def _failing(db: sqlite3.Connection, side: Side) -> dict[tuple[str, ...], Row]:
    sql = f"select {', '.join(TEST)}, shard, job_id from alerts where sha = :sha and lane = :lane and not flaky"
    failures = [row for row in _logged(db, side) if row["failed"]] + rows(db, sql, **side._asdict())
    return {_logged_key(row): row for row in failures}


def _logged_key(row: Row) -> tuple[str, ...]:
    """Return a test's key as a log spells it: without the file's backend."""
    return key_of(row | {"test_file": module_of(row["test_file"] or "")})
