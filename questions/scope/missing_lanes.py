"""Why a commit lacks a lane."""

from __future__ import annotations

import sqlite3

from parity.core.words import short
from parity.queries.connection import Row, rows

_ENDINGS = {None: "has not finished", "cancelled": "was cancelled", "timed_out": "timed out"}


def missing_builds(db: sqlite3.Connection, sha: str) -> list[Row]:
    """Return the CUDA and ROCm builds that failed or have not finished, of the families that have no results from another run."""
    sql = """
        select build_lane as lane, family, id as job_id, conclusion from jobs
        where sha = :sha and build_lane is not null
            and family not in (select family from configs where sha = :sha and family is not null)
        order by build_lane, conclusion is not null, family
    """
    return rows(db, sql, sha=sha)


def build_sentence(sha: str, build: Row) -> str:
    result = (
        "so its tests did not run." if build["conclusion"] else "so its tests are still to come. Ingest again later."
    )
    return f"The build {build['family']} {_ending(build)} on {short(sha)} (job {build['job_id']}), {result}"


def unbuilt(db: sqlite3.Connection, sha: str) -> dict[str, str]:
    """Return the lanes that have no result for want of a build, each with a few words, such as `build failed`."""
    found: dict[str, str] = {}
    for build in missing_builds(db, sha):
        if not db.execute("select 1 from lanes where sha = ? and lane = ? and tests", (sha, build["lane"])).fetchone():
            found.setdefault(build["lane"], f"build {_ending(build)}")
    return found


def _ending(build: Row) -> str:
    return _ENDINGS.get(build["conclusion"], "failed")


def unfinished_ingest(db: sqlite3.Connection, sha: str) -> str | None:
    if db.execute("select 1 from commits where sha = ? and ingested_at is null", (sha,)).fetchone():
        return f"An ingest of {short(sha)} is under way, or was cut short. Run: parity ingest {short(sha)}"
    return None


def cause(db: sqlite3.Connection, sha: str, lane: str | None = None) -> str | None:
    """Return a sentence on why the commit lacks this lane (default: any), unless the lane simply did not run."""
    if unfinished := unfinished_ingest(db, sha):
        return unfinished
    not_asked = "select 1 from jobs where sha = ? and lane = ? and variant = 'normal' and reason_kind = 'not_asked'"
    if db.execute(not_asked, (sha, lane)).fetchone():
        return f"{lane} ran on {short(sha)} but was not ingested. Run: parity ingest {short(sha)} --lane {lane}"
    return next(
        (build_sentence(sha, build) for build in missing_builds(db, sha) if lane in (None, build["lane"])), None
    )


def absence(db: sqlite3.Connection, sha: str, lane: str, sound: str | None) -> str:
    """Return why the commit lacks the lane, or else where to find it. `sound` is the lane's newest sound commit."""
    step = f"Its newest sound commit: parity report {short(sound)} --lane {lane}" if sound else ""
    return cause(db, sha, lane) or f"{lane} did not run on {short(sha)}. {step or 'No recent commit is sound for it.'}"
