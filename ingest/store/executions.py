"""Decide which jobs to fetch, and read stored executions back for the rules."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence

from parity.core.identity import verdict_config
from parity.core.kinds import Kind
from parity.core.words import CUDA, HEADLINE_CONFIGS
from parity.ingest.judge.evidence import Execution, Run
from parity.ingest.judge.lanes import OTHER, special_build
from parity.ingest.parse.job_names import NORMAL
from parity.ingest.parse.records import Incident
from parity.ingest.rules import Rules
from parity.ingest.store.logs import unpacked_slices

ANY, EVERY_PLATFORM = "*", "all"
_BEYOND_DEFAULT = (EVERY_PLATFORM, "cpu", "xpu", "macos", "windows")


def request(db: sqlite3.Connection, sha: str, lanes: Sequence[str], configs: Sequence[str]) -> None:
    """Give an execution to each test job that these lanes and configs cover."""
    asked = [(sha, lane, config) for lane in ([*lanes, CUDA] if lanes else [ANY]) for config in configs or [ANY]]
    db.executemany("insert or ignore into _requests values (?, ?, ?)", asked)
    sql = "select j.* from _runs r cross join _jobs j on j.run_id = r.id where r.sha = ? and j.reason is null"
    db.executemany(
        """
        insert into _executions (sha, job_id, name, lane, config, kind, shard, total, variant)
        select :sha, :id, '', :lane, :config, :kind, :shard, :total, :variant
        where not exists (select 1 from _executions where job_id = :id)
        """,
        [{**job, "sha": sha} for job in db.execute(sql, (sha,)).fetchall() if is_covered(job, lanes, configs)],
    )


def was_requested(db: sqlite3.Connection, sha: str, lanes: Sequence[str], configs: Sequence[str]) -> bool:
    """Returns whether earlier ingests asked for all that these lanes and configs cover."""
    sql = "select 1 from _requests where sha = ? and lane in (?, ?, ?) and config in (?, ?)"
    return all(
        db.execute(sql, (sha, lane, EVERY_PLATFORM, lane if lane in _BEYOND_DEFAULT else ANY, config, ANY)).fetchone()
        for lane in lanes or [ANY]
        for config in configs or [ANY]
    )


def is_covered(job: sqlite3.Row, lanes: Collection[str], configs: Collection[str]) -> bool:
    if configs and not {job["config"], verdict_config(job["config"], "")} & set(configs):
        return False
    return EVERY_PLATFORM in lanes or job["lane"] in (CUDA, *lanes) or (not lanes and job["vendor"] != OTHER)


def expected_configs(db: sqlite3.Connection, sha: str, lane: str) -> list[str]:
    requests = db.execute("select lane, config from _requests where sha = ?", (sha,)).fetchall()
    own = [row for row in requests if row["lane"] in (lane, ANY, EVERY_PLATFORM)] or requests  # a renamed lane
    return [config for config in HEADLINE_CONFIGS if any(row["config"] in (config, ANY) for row in own)]


def load_executions(db: sqlite3.Connection, sha: str, rules: Rules) -> list[Execution]:
    runs = {
        row["id"]: Run(*row)
        for row in db.execute("select id, workflow, event, branch, created_at from _runs where sha = ?", (sha,))
    }
    incidents = defaultdict(list)
    sql = """
        select e.id, i.kind, i.message, i.test_file, i.test_class, i.test_name, i.lines
        from _executions e cross join _incidents i on i.execution_id = e.id where e.sha = ? order by i.rowid
    """
    for execution_id, kind, *rest in db.execute(sql, (sha,)):
        incidents[execution_id].append(Incident(Kind(kind), *rest))
    sql = """
        select j.run_id, j.family, j.lane, count(distinct j.config)
        from _runs r cross join _jobs j on j.run_id = r.id
        where r.sha = ? and j.reason is null and j.variant = ? group by 1, 2, 3
    """
    configs = {(run_id, family, lane): count for run_id, family, lane, count in db.execute(sql, (sha, NORMAL))}
    sql = """
        select e.*, j.run_id, j.attempt, j.family, j.status, j.conclusion
        from _executions e left join _jobs j on j.id = e.job_id
        where e.sha = ? and j.original_job_id is null order by e.id
    """
    return [
        Execution(
            id=row["id"],
            name=row["name"],
            lane=row["lane"],
            config=row["config"],
            run=runs.get(row["run_id"]),
            job_id=row["job_id"],
            family=row["family"],
            family_configs=configs.get((row["run_id"], row["family"], row["lane"]), 0),
            kind=row["kind"],
            shard=row["shard"],
            total=row["total"],
            sequence=(row["attempt"] or 0, row["job_id"] or row["sequence"] or 0),
            variant=row["variant"],
            special=special_build(row["family"] or "", rules),
            finished=row["job_id"] is None or row["status"] == "completed",
            conclusion=row["conclusion"] or row["job_conclusion"],
            reports=row["reports"],
            problem=row["problem"] or ("not downloaded yet" if row["reports"] is None else None),
            needs_token=bool(row["needs_token"]),
            has_log=bool(row["has_log"]),
            log_is_gone=bool(row["log_is_gone"]),
            ran_tests=bool(row["ran_tests"]),
            incidents=tuple(incidents[row["id"]]),
            ending=row["ending"],
            log_ended_badly=bool(row["ended_badly"]),
            last_words=json.loads(row["last_words"] or "{}"),
            version=row["version"],
            slices=unpacked_slices(row["slices"]) if row["slices"] else None,
            reported=_reported(db, row["id"]),
        )
        for row in db.execute(sql, (sha,)).fetchall()
    ]


def _reported(db: sqlite3.Connection, execution_id: int) -> frozenset[str]:
    sql = "select f.name from _reports r cross join _files f on f.id = r.file_id where r.execution_id = ?"
    return frozenset(file for (file,) in db.execute(sql, (execution_id,)))
