"""List what is stored: the commits, the tests, and a commit's jobs, losses and incidents."""

from __future__ import annotations

import sqlite3
from itertools import islice
from typing import Literal

from parity.core.errors import NotFound, ParityError
from parity.queries import catalog
from parity.queries.connection import Row, columns_of, rows, saved_rows
from parity.questions import notices
from parity.questions.answers import Answer, Detailed, is_in
from parity.questions.failures.failures import red_beside
from parity.questions.history import NO_BRANCH
from parity.questions.scope import commits, lookup, missing_lanes, neighbours
from parity.questions.scope.scopes import Scope

COMMIT_COLUMNS = ("sha", "kind", "branch", "pr", "committed_at", "title")
LANE_COLUMNS = (
    *("lane", "tests", "failed", "gaps", "unknown", "agree_pct", "complete", "sound"),
    *("agree_min_pct", "agree_max_pct"),
)
_LANES = f"select {', '.join(LANE_COLUMNS)}, vendor, configs, personal from lanes where sha = :sha order by lane = 'cuda', lane"


def stored_commits(db: sqlite3.Connection, branch: str | None = None, top: int | None = None) -> Answer:
    """Return the commits of a branch, or of all, newest first. `top` keeps so many of each branch.

    Each has a list of its `lanes`, in `unbuilt` those that lack a build, and its `evidence` in a few words.
    """
    branches = [*neighbours.branches(db), NO_BRANCH]
    if branch and branch not in branches:
        raise NotFound(f"no commit of {branch} is stored. Run: parity sync --branch {branch}")
    sql = catalog.installed(db, "commits_of_a_branch").sql
    found: list[Row] = []
    for name in [branch] if branch else branches:
        found += map(dict, islice(db.execute(sql, {"branch": "" if name == NO_BRANCH else name}), top))
    found.sort(key=lambda commit: commit["committed_at"] or commit["ingested_at"] or "", reverse=True)
    for commit in found:
        commit["lanes"] = rows(db, _LANES, sha=commit["sha"])
        commit["unbuilt"] = missing_lanes.unbuilt(db, commit["sha"])
        commit["evidence"] = evidence_of(commit)
    unfinished = [
        each for commit in found if not commit["ingested_at"] for each in notices.of_commit(db, commit["sha"])
    ]
    columns = (*COMMIT_COLUMNS, "complete", "pruned", "lanes", "ingested_at", "unbuilt", "evidence")
    return Answer(found, columns, notices.advisory(unfinished))


def commits_and_failures(db: sqlite3.Connection) -> Detailed[Answer | None]:
    """Return every stored commit, with the failures of the newest that has finished as the details."""
    newest = commits.newest_finished(db)
    return Detailed(stored_commits(db), red_beside(db, newest, newest) if newest else None)


def evidence_of(commit: Row) -> str:
    """Return `complete`, `sound` or `incomplete`, or what a commit has in their place, such as `mi350 build failed`."""
    if commit["pruned"]:
        return "pruned"
    if not commit["ingested_at"]:
        return "ingest unfinished"
    builds = [f"{lane} {state}" for lane, state in commit["unbuilt"].items()]
    if commit["complete"]:
        return ", ".join(builds) or "complete"
    lanes = [lane for lane in commit["lanes"] if not lane["personal"]] or commit["lanes"]
    sound = lanes and all(lane["sound"] for lane in lanes)
    return ", ".join(["sound" if sound else "incomplete", *builds])


def jobs(db: sqlite3.Connection, scope: Scope, all_jobs: bool = False, counted: str = "", reason: str = "") -> Answer:
    """Return rows of `jobs`, those that count first. The summary's `lost` has each job's first loss, by its id.

    With no filter, they are the GPU test jobs, any that count, and the builds that failed or still run.
    """
    if counted not in ("", "0", "1"):
        raise ParityError(f"counted is {counted}. Give 1 or 0.")
    chosen = saved_rows(db, "jobs_of_a_commit", **job_filters(scope, all_jobs, counted, reason))
    stored = {job["id"]: job for job in rows(db, "select * from jobs where sha = :sha", sha=scope.sha)}
    answer = _listed(db, scope, "jobs", [stored[job["job_id"]] for job in chosen])
    answer.summary["lost"] = {job["job_id"]: job["lost"] for job in chosen}
    return answer


def job_filters(scope: Scope, all_jobs: bool, counted: str, reason: str) -> Row:
    """Return the parameters with which jobs_of_a_commit gives the jobs of that answer."""
    given = {"sha": scope.sha, "lane": ",".join(scope.lanes), "config": ",".join(scope.configs)}
    return given | {
        "counted": counted,
        "reason": reason,
        "gpu": "" if all_jobs or scope.lanes or counted or reason else "1",
    }


def evidence(db: sqlite3.Connection, scope: Scope, view: Literal["losses", "incidents"]) -> Answer:
    """Return the scope's rows of the view."""
    order = "lane, config, test_file" if view == "incidents" else "lane, config"
    found = rows(db, f"select * from {view} where sha = :sha order by {order}", sha=scope.sha)
    return _listed(db, scope, view, [row for row in found if is_in(scope, row)])


def search(db: sqlite3.Connection, text: str, limit: int | None = None) -> Answer:
    """Return the tests that a name, a part of one or a line of a log stands for. An exact match comes first."""
    return Answer((test._asdict() for test in lookup.search(db, text, limit)), lookup.Test._fields)


def _listed(db: sqlite3.Connection, scope: Scope, view: str, found: list[Row]) -> Answer:
    absent = notices.absent_lanes(db, scope.sha, scope.lanes) if scope.lanes and not found else []
    return Answer.of(db, scope, found, columns_of(db, view), notices.advisory(absent))
