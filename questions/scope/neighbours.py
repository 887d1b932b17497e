"""Step through a branch's history, and from one branch to another."""

from __future__ import annotations

import sqlite3

from parity.queries.connection import Row

_NEIGHBOUR = """
    select sha from commits c
    where branch = :branch and position {} :position
        and (:lane is null or exists (select 1 from lanes l where l.sha = c.sha and l.lane = :lane))
    order by position {}
    limit 1
"""
# One step for each branch, where `distinct` would visit every commit.
_BRANCHES = """
    with recursive branches (name) as (
        select min(branch) from commits
        union all
        select (select min(branch) from commits where branch > name) from branches where name is not null
    )
    select name from branches where name is not null
"""


def older(db: sqlite3.Connection, commit: Row, lane: str | None = None) -> str | None:
    """The nearest earlier commit of its branch that has the lane."""
    return next((sha for (sha,) in db.execute(_NEIGHBOUR.format("<", "desc"), commit | {"lane": lane})), None)


def newer(db: sqlite3.Connection, commit: Row, lane: str | None = None) -> str | None:
    return next((sha for (sha,) in db.execute(_NEIGHBOUR.format(">", "asc"), commit | {"lane": lane})), None)


def branches(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute(_BRANCHES)]
