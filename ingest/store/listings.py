"""Write what upstream lists: commits, runs, jobs and artifacts. Rows are added and updated, never removed."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parity.ingest.judge.lanes import lane_of
from parity.ingest.parse.job_names import read_run
from parity.ingest.rules import Rules
from parity.ingest.upstream.records import Artifact, Job, Page, WorkflowRun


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


def store_commit(db: sqlite3.Connection, commit: CommitRow) -> None:
    """A commit that has a place in a history keeps it."""
    known = db.execute(f"select {', '.join(CommitRow._fields)} from _commits where sha = ?", (commit.sha,)).fetchone()
    if known:
        old = CommitRow(*known)
        commit = old._replace(**{name: value for name, value in commit._asdict().items() if value is not None})
        if old.kind != "import" and (old.position is not None or (commit.position is None and old.kind == "pr")):
            commit = commit._replace(kind=old.kind, branch=old.branch, position=old.position)
    _upsert(db, "_commits", "sha", [commit])


def store_runs(db: sqlite3.Connection, runs: Sequence[WorkflowRun]) -> None:
    _upsert(db, "_runs", "id", runs, leave_out=("pr",))


def store_jobs(db: sqlite3.Connection, jobs: Sequence[Job]) -> None:
    _upsert(db, "_jobs", "id", jobs)


def store_artifacts(db: sqlite3.Connection, artifacts: Sequence[Artifact]) -> None:
    _upsert(db, "_artifacts", "run_id, source, location", artifacts)


def store_pages(db: sqlite3.Connection, sha: str, pages: dict[str, Page]) -> None:
    db.executemany("insert or replace into _pages values (?, ?, ?, ?)", [(sha, url, *p) for url, p in pages.items()])


def known_pages(db: sqlite3.Connection, sha: str) -> dict[str, Page]:
    rows = db.execute("select url, etag, next_url from _pages where sha = ?", (sha,))
    return {url: Page(etag, next_url) for url, etag, next_url in rows}


def label_jobs(db: sqlite3.Connection, sha: str, rules: Rules) -> None:
    """Read each job's name, and find the clones that re-runs made."""
    for (run_id,) in db.execute("select id from _runs where sha = ?", (sha,)).fetchall():
        jobs = db.execute("select * from _jobs where run_id = ? order by attempt, id", (run_id,)).fetchall()
        db.executemany(
            """
            update _jobs
            set family = ?, kind = ?, config = ?, shard = ?, total = ?, runner = ?, variant = ?,
                lane = ?, vendor = ?, original_job_id = ?, reason = ?
            where id = ?
            """,
            _labels(jobs, rules),
        )
    db.execute(
        """
        update _executions set (lane, variant) = (select lane, variant from _jobs j where j.id = job_id)
        where sha = ? and job_id is not null
        """,
        (sha,),
    )


def _labels(jobs: list[sqlite3.Row], rules: Rules) -> Iterable[tuple[object, ...]]:
    first: dict[tuple[str, ...], sqlite3.Row] = {}
    for job, name in zip(jobs, read_run([job["name"] for job in jobs]), strict=True):
        original = first.setdefault((job["name"], job["started_at"], job["completed_at"]), job)
        original_id = original["id"] if job["completed_at"] and original["attempt"] < job["attempt"] else None
        runner = job["label"] if name.cut and job["label"] and job["label"].startswith(name.runner) else name.runner
        lane = lane_of(name.family or "", runner or "", name.config or "", rules) if name.kind else (None, None)
        reason: str | None
        if original_id:
            reason = f"a re-run's clone of job {original_id}"
        elif not name.kind:
            reason = "not a test job"
        else:
            reason = "it was skipped" if job["conclusion"] == "skipped" else None
        yield (*name[:5], runner, name.variant, *lane, original_id, reason, job["id"])


def _upsert(
    db: sqlite3.Connection, table: str, key: str, rows: Sequence[NamedTuple], leave_out: tuple[str, ...] = ()
) -> None:
    if rows:
        columns = [column for column in rows[0]._fields if column not in leave_out]
        db.executemany(
            f"insert into {table} ({', '.join(columns)}) values ({', '.join(f':{column}' for column in columns)})"
            f" on conflict ({key}) do update set {', '.join(f'{column} = excluded.{column}' for column in columns)}",
            [row._asdict() for row in rows],
        )
