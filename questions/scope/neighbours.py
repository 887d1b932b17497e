"""Step through a branch's history, and find what a commit is compared with when the user does not say."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from parity.core.errors import NotFound
from parity.core.words import CUDA
from parity.queries.connection import Row, rows
from parity.questions.scope import commits

WEEK = 7 * 24 * 3600
_NEIGHBOUR = """
    select sha from commits c
    where branch = :branch and position {} :position
        and (:lane is null or exists (select 1 from lanes l where l.sha = c.sha and l.lane = :lane))
    order by position {}
    limit 1
"""
# A lane that ran only once must not cost a walk through all of history.
_NEAREST = f"""
    select c.sha
    from (select sha, position, ingested_at, pruned from commits where {{}} limit 200) c
    cross join lanes l on l.sha = c.sha
    where not c.pruned and l.tests and l.lane in (select value from json_each(:lanes)) and {commits.HAS_A_SAY}
    order by l.sound desc, c.position desc, c.ingested_at desc
    limit 1
"""
_IN_HISTORY = "branch = :branch and position <= :at_most order by position desc"
_IMPORTED = (
    "branch is null and kind = 'import' and sha != :sha and ingested_at <= :ingested_at order by ingested_at desc"
)


def older(db: sqlite3.Connection, commit: Row, lane: str | None = None) -> str | None:
    """Return the nearest earlier commit of its branch that has the lane."""
    return next((sha for (sha,) in db.execute(_NEIGHBOUR.format("<", "desc"), commit | {"lane": lane})), None)


def newer(db: sqlite3.Connection, commit: Row, lane: str | None = None) -> str | None:
    return next((sha for (sha,) in db.execute(_NEIGHBOUR.format(">", "asc"), commit | {"lane": lane})), None)


def branches(db: sqlite3.Connection) -> list[str]:
    return commits.distinct(db, "commits", "branch")


def diff_base(db: sqlite3.Connection, sha: str, lane: str, name: str, other: str) -> tuple[str | None, str | None]:
    """Return what a commit's lane is compared with, as COMMIT@lane, and any warning about that choice.

    The base's commit (`name`) and lane (`other`) may be blank. With neither, it is an earlier commit, else CUDA.
    """
    if name and not other and has_one_lane(db, name):
        return name, None
    other = commits.lane_name(db, other or lane)
    if name:
        return f"{name}@{other}", None
    if other != lane:
        return f"{sha if other in commits.lanes_of(db, sha) else 'latest'}@{other}", None
    if earlier := baseline(db, sha, [lane]):
        return f"{earlier}@{lane}", None
    if lane == CUDA or not commits.has_cuda(db, sha):
        return None, None
    return f"{commits.cuda_of(db, sha).sha}@{CUDA}", f"No earlier commit has {lane}, so it is compared with cuda."


def has_one_lane(db: sqlite3.Connection, name: str) -> bool:
    """Return whether the commit has a single lane, as an import often has. A diff then needs no lane for it."""
    return len(commits.lanes_of(db, commits.resolve(db, name))) == 1


def timing_base(db: sqlite3.Connection, sha: str, lanes: Sequence[str]) -> str | None:
    """Return the commit to compare test times with: one a week older, or in a shorter history, the nearest."""
    return baseline(db, sha, lanes, WEEK) or baseline(db, sha, lanes)


def baseline(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = (), seconds: int = 0) -> str | None:
    """Return a PR's base, or the nearest earlier commit or import on which one of the lanes is sound, or at least ran.

    In a branch's history it is at least `seconds` older.
    """
    commit = commits.commit(db, sha)
    given = commit | {"lanes": json.dumps(lanes or commits.compared_lanes(db, sha) or commits.lanes_of(db, sha))}
    if position := commit["position"]:
        where = _IN_HISTORY
        given["at_most"] = commits.position_before(position, seconds) if seconds else position - 1
    elif commit["kind"] == "import":
        where = _IMPORTED
    else:
        with suppress(NotFound):
            return base_of(db, commit, lanes)
        where = "sha = coalesce(:base_sha, :parent_sha)"
    found = db.execute(_NEAREST.format(where), given).fetchone()
    return found[0] if found else None


def base_of(db: sqlite3.Connection, head: Row, lanes: Sequence[str] = ()) -> str:
    """Return the nearest sound stored ancestor of a PR's commit."""
    reported = db.execute("select base_sha from _pull_requests where number = :pr and head_sha = :sha", head).fetchone()
    base = (reported and reported[0]) or head["base_sha"] or head["parent_sha"]
    own = commits.lane_names(db, lanes) or commits.usual_lanes(db, head["sha"])
    fork = rows(db, "select * from commits where sha = :sha and position", sha=base)
    if fork:
        at_most, branch = fork[0]["position"], fork[0]["branch"]
        common = [lane for lane in own if lane != CUDA]
        # A lane that runs every few hours should not drag the base back for all the others.
        wanted = [own] if lanes else [[lane] for lane in common] or [own]
        bases = [sha for each in wanted if (sha := commits.newest_sound(db, each, at_most, branch))]
        if bases:
            return max(bases, key=lambda sha: commits.commit(db, sha)["position"])
        if commits.lanes_of(db, fork[0]["sha"]):
            return str(fork[0]["sha"])
    number = head["pr"]
    raise NotFound(f"no ancestor of PR {number} is stored. Run: parity ingest --pr {number}, or: parity sync")
