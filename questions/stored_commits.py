"""Which commits are stored, and how much of each one's evidence."""

from __future__ import annotations

import sqlite3
from itertools import islice

from parity.core.errors import NotFound
from parity.queries import catalog
from parity.queries.connection import Row, rows
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.history import NO_BRANCH
from parity.questions.scope import missing_lanes, neighbours

COMMIT_COLUMNS = ("sha", "kind", "branch", "pr", "committed_at", "title")
LANE_COLUMNS = (
    *("lane", "tests", "failed", "gaps", "unknown", "agree_pct", "complete", "sound"),
    *("agree_min_pct", "agree_max_pct"),
)
_LANES = f"select {', '.join(LANE_COLUMNS)}, vendor, configs from lanes where sha = :sha order by lane = 'cuda', lane"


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


def evidence_of(commit: Row) -> str:
    """Return `complete`, `sound` or `incomplete`, or what a commit has in their place, such as `mi350 build failed`."""
    if commit["pruned"]:
        return "pruned"
    if not commit["ingested_at"]:
        return "ingest unfinished"
    builds = [f"{lane} {state}" for lane, state in commit["unbuilt"].items()]
    if commit["complete"]:
        return ", ".join(builds) or "complete"
    sound = commit["lanes"] and all(lane["sound"] for lane in commit["lanes"])
    return ", ".join(["sound" if sound else "incomplete", *builds])
