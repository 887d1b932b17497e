"""Write what upstream lists: commits, runs, jobs and artifacts. Rows are added and updated, never removed."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parity.ingest.job_reasons import Reason, ReasonKind
from parity.ingest.judge.evidence import FOREIGN_EVENTS
from parity.ingest.judge.lanes import OTHER, UNNAMED_AMD_LANE, lane_of, special_build
from parity.ingest.parse.job_names import JobName, is_build, read_run, stands_for_tests
from parity.ingest.rules import Rules
from parity.ingest.upstream.records import Artifact, Job, Page, PullRequest, WorkflowRun

_FAILED = {"failure": "failed", "timed_out": "timed out", "cancelled": "was cancelled"}


class CommitRow(NamedTuple):
    sha: str
    kind: str
    branch: str | None = None
    pr: int | None = None
    parent_sha: str | None = None
    base_sha: str | None = None
    committed_at: str | None = None
    position: int | None = None
    title: str | None = None
    baseline_sha: str | None = None
    torch_version: str | None = None
    rocm_version: str | None = None


def store_commit(db: sqlite3.Connection, commit: CommitRow) -> None:
    """A commit that has a place in a history keeps it."""
    columns = ", ".join(CommitRow._fields)
    if known := db.execute(f"select {columns} from _commits where sha = ?", (commit.sha,)).fetchone():
        old = CommitRow(*known)
        commit = old._replace(**{name: value for name, value in commit._asdict().items() if value is not None})
        if old.kind != "import" and (old.position is not None or (commit.position is None and old.kind == "pr")):
            commit = commit._replace(kind=old.kind, branch=old.branch, position=old.position)
    db.execute("insert or ignore into _commits (sha, kind) values (?, ?)", (commit.sha, commit.kind))
    db.execute(f"update _commits set ({columns}) = (?{', ?' * (len(commit) - 1)}) where sha = ?1", commit)


def runs_against(db: sqlite3.Connection, sha: str) -> list[str]:
    """Returns the labels whose baseline this commit is."""
    sql = "select sha from _commits where baseline_sha = ? order by position"
    return [label for (label,) in db.execute(sql, (sha,))]


def is_running(db: sqlite3.Connection, sha: str) -> bool:
    """Returns whether more of the commit is to come: it is unpublished, or a run or test job is still at work."""
    sql = """
        with own as (select * from _runs where sha = ?1 and event not in (select value from json_each(?2)))
        select exists (select 1 from _commits where sha = ?1 and ingested_at is null)
            or exists (select 1 from own where status != 'completed')
            or exists (
                select 1 from own cross join _jobs j on j.run_id = own.id where j.kind not null and j.status != 'completed'
            )
    """
    return bool(db.execute(sql, (sha, json.dumps(FOREIGN_EVENTS))).fetchone()[0])


def store_pull_request(db: sqlite3.Connection, pull: PullRequest) -> None:
    db.execute("insert or replace into _pull_requests values (?, ?, ?)", pull)


def store_runs(db: sqlite3.Connection, runs: Sequence[WorkflowRun]) -> None:
    columns = "id, sha, workflow, event, branch, attempt, status, conclusion, created_at, updated_at"
    values = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10"
    sql = f"insert into _runs ({columns}) values ({values}) on conflict do update set ({columns}) = ({values})"
    db.executemany(sql, (run[:10] for run in runs))


def store_jobs(db: sqlite3.Connection, jobs: Sequence[Job]) -> None:
    """A job that is stored already keeps its labels, and its machine when GitHub has forgotten that."""
    columns, values = ", ".join(Job._fields), "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9"
    sql = f"""
        insert into _jobs ({columns}) values ({values}, ?10)
        on conflict do update set ({columns}) = ({values}, ifnull(?10, runner_name))
    """
    db.executemany(sql, jobs)


def store_artifacts(db: sqlite3.Connection, artifacts: Sequence[Artifact]) -> None:
    db.executemany("insert or replace into _artifacts values (?, ?, ?, ?, ?, ?, ?, ?)", artifacts)


def store_pages(db: sqlite3.Connection, sha: str, pages: dict[str, Page]) -> None:
    rows = ((sha, url, *page) for url, page in pages.items())
    db.executemany("insert or replace into _pages values (?, ?, ?, ?)", rows)


def known_pages(db: sqlite3.Connection, sha: str) -> dict[str, Page]:
    rows = db.execute("select url, etag, next_url from _pages where sha = ?", (sha,))
    return {url: Page(etag, next_url) for url, etag, next_url in rows}


def label_jobs(db: sqlite3.Connection, sha: str, rules: Rules) -> None:
    """Label the jobs of all the commit's runs, and their executions to match."""
    for (run_id,) in db.execute("select id from _runs where sha = ?", (sha,)).fetchall():
        label_run(db, run_id, rules)
    db.execute(
        """
        update _executions set (lane, variant) = (select lane, variant from _jobs j where j.id = job_id)
        where sha = ? and job_id is not null
        """,
        (sha,),
    )


def label_run(db: sqlite3.Connection, run_id: int, rules: Rules) -> None:
    """Read each job's name, and find the failed builds and the clones that re-runs made."""
    sql = (
        "select j.*, r.event from _runs r cross join _jobs j on j.run_id = r.id where r.id = ? order by j.attempt, j.id"
    )
    db.executemany(
        """
        update _jobs
        set family = ?, kind = ?, config = ?, shard = ?, total = ?, runner = ?, variant = ?,
            lane = ?, vendor = ?, original_job_id = ?, build_lane = ?, reason_kind = ?, reason = ?
        where id = ?
        """,
        list(_labels(db, db.execute(sql, (run_id,)).fetchall(), rules)),
    )


def _labels(db: sqlite3.Connection, jobs: list[sqlite3.Row], rules: Rules) -> Iterator[tuple[object, ...]]:
    originals = originals_of(jobs)
    last_tries = {job["name"]: job["id"] for job in jobs if job["id"] not in originals}
    named = list(zip(jobs, read_run([job["name"] for job in jobs]), strict=True))
    needed = _prerequisites(named) & set(last_tries.values())
    for job, name in named:
        runner = job["label"] if name.cut and job["label"] and job["label"].startswith(name.runner) else name.runner
        lane = lane_of(name.family or "", runner or "", name.config or "", rules) if name.kind else (None, None)
        original = originals.get(job["id"])
        build_lane = _lane_of_missing_build(db, job, name, rules) if job["id"] in needed else None
        reason = _why_no_results(job, name, original, build_lane) or (None, None)
        yield (*name[:5], runner, name.variant, *lane, original, build_lane, *reason, job["id"])


def originals_of(jobs: Sequence[sqlite3.Row | dict[str, Any]]) -> dict[int, int]:
    """Returns, for each clone, the job that really ran: an earlier attempt's, with the same name and times."""
    first: dict[tuple[str, ...], sqlite3.Row | dict[str, Any]] = {}
    found = {}
    for job in jobs:
        original = first.setdefault((job["name"], job["started_at"], job["completed_at"]), job)
        if job["completed_at"] and original["attempt"] < job["attempt"]:
            found[job["id"]] = original["id"]
    return found


def _prerequisites(named: list[tuple[sqlite3.Row, JobName]]) -> set[int]:
    """Returns the builds, and the other jobs, such as `resolve-image`, of each family whose tests were skipped or are awaited."""
    tests = {job["id"]: name.family for job, name in named if name.kind or stands_for_tests(job["name"])}
    builds = {job["id"]: name.family for job, name in named if is_build(job["name"])}
    began = {name.family for job, name in named if name.kind and job["conclusion"] != "skipped"}
    skipped, awaited = set(tests.values()) - began, set(builds.values()) - began
    others = {job["id"] for job, name in named if name.family in (skipped if job["conclusion"] else awaited)}
    return {*builds, *others} - set(tests)


def _lane_of_missing_build(db: sqlite3.Connection, job: sqlite3.Row, name: JobName, rules: Rules) -> str | None:
    """Returns the lane of a failed or unfinished prerequisite whose family's GPU tests could have counted, else None."""
    if not (name.family and job["conclusion"] in (*_FAILED, None)):
        return None
    lane = lane_of(name.family, "", "", rules)
    if lane.vendor == OTHER or special_build(name.family, rules) or job["event"] in FOREIGN_EVENTS:
        return None
    if lane.name != UNNAMED_AMD_LANE:
        return lane.name
    # Only the runner names the hardware, so see where this family's tests last ran.
    sql = "select lane from _jobs where family = ? and lane is not null order by id desc limit 1"
    return str((db.execute(sql, (name.family,)).fetchone() or lane)[0])


def _why_no_results(job: sqlite3.Row, name: JobName, original: int | None, build_lane: str | None) -> Reason | None:
    if original:
        return Reason(ReasonKind.CLONE, f"a re-run's clone of job {original}")
    what = "a build" if is_build(job["name"]) else f"a build's {job['name'].rpartition(' / ')[2]} job"
    if build_lane and not job["conclusion"]:
        return Reason(ReasonKind.UNFINISHED_BUILD, f"{what} that has not finished, so its tests are still to come")
    if build_lane:
        return Reason(ReasonKind.FAILED_BUILD, f"{what} that {_FAILED[job['conclusion']]}, so its tests did not run")
    if not name.kind:
        return Reason(ReasonKind.NOT_A_TEST, "not a test job")
    return Reason(ReasonKind.SKIPPED, "it was skipped") if job["conclusion"] == "skipped" else None
