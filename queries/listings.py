"""What is stored: the commits, and a commit's jobs, losses and incidents."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from parity.queries import notices
from parity.queries.answers import Answer
from parity.queries.arguments import lane_of_a_job
from parity.queries.choosing import commits, missing_lanes
from parity.queries.connection import columns_of, rows

COMMIT_COLUMNS = ("sha", "kind", "branch", "pr", "committed_at", "title")
LANE_COLUMNS = (
    *("lane", "tests", "failed", "gaps", "unknown", "agree_pct", "complete", "sound"),
    *("agree_min_pct", "agree_max_pct"),
)


def stored_commits(db: sqlite3.Connection) -> Answer:
    """Newest first, each with a list of its `lanes`, and in `unbuilt` those that lack a build."""
    lanes = defaultdict(list)
    for lane in rows(
        db, f"select sha, {', '.join(LANE_COLUMNS)}, vendor, configs from lanes order by lane = 'cuda', lane"
    ):
        lanes[lane.pop("sha")].append(lane)
    found = rows(db, "select * from commits order by coalesce(committed_at, ingested_at) desc, position desc")
    said = [notice for row in found if not row["ingested_at"] for notice in notices.of_commit(db, row["sha"])]
    columns = (*COMMIT_COLUMNS, "complete", "pruned", "lanes", "ingested_at", "unbuilt")
    listed = (row | {"lanes": lanes[row["sha"]], "unbuilt": missing_lanes.unbuilt(db, row["sha"])} for row in found)
    return Answer(listed, columns, notices.advisory(said))


def jobs(
    db: sqlite3.Connection, commit: str, lanes: Sequence[str], configs: Sequence[str], all_jobs: bool = False
) -> Answer:
    """Without `all_jobs` or a lane: the GPU test jobs, any that count, and the builds that failed or still run."""
    usual = "lane not in ('cpu', 'xpu', 'macos', 'windows') or counted or build_lane is not null"
    order = "counted desc, lane is null, lane, config, family, run_id, shard, id"
    return _listed(db, "jobs", "1" if all_jobs or lanes else usual, order, commit, lanes, configs)


def losses(db: sqlite3.Connection, commit: str, lanes: Sequence[str], configs: Sequence[str]) -> Answer:
    return _listed(db, "losses", "1", "lane, config", commit, lanes, configs)


def incidents(db: sqlite3.Connection, commit: str, lanes: Sequence[str], configs: Sequence[str]) -> Answer:
    return _listed(db, "incidents", "1", "lane, config, test_file", commit, lanes, configs)


def _listed(
    db: sqlite3.Connection, view: str, where: str, order: str, commit: str, lanes: Sequence[str], configs: Sequence[str]
) -> Answer:
    """These list what went wrong, so nothing that went wrong makes the list itself incomplete."""
    name, _, own = commit.partition("@")
    lanes = [lane_of_a_job(db, lane) for lane in ([own] if own else lanes)]
    configs = commits.need_known_configs(db, configs)
    with_results = [lane for lane in lanes if lane in commits.stored_lanes(db)]
    sha = commits.resolve(db, name, with_results)
    found = [
        row
        for row in rows(db, f"select * from {view} where sha = :sha and ({where}) order by {order}", sha=sha)
        if (not lanes or row["lane"] in lanes) and (not configs or row["config"] in configs)
    ]
    said = notices.of_choice(db, name, sha, with_results) + notices.of_commit(db, sha, lanes)
    if lanes and not found:
        said += notices.absent_lanes(db, sha, lanes)
    return Answer(found, columns_of(db, view), notices.advisory(said), commits.commit(db, sha))
