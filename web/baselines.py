"""What a commit is compared with when the user does not say."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from parity.errors import ParityError
from parity.queries import commits

_LOOK_BACK = 200  # commits; a lane that ran only once must not cost a walk through all of history


def baseline(db: sqlite3.Connection, sha: str, lanes: Sequence[str] = ()) -> str | None:
    """A PR's base; else the nearest earlier commit on which a lane is sound, or at least ran; else an earlier import."""
    commit = commits.commit(db, sha)
    if commit["pr"] and not commit["position"]:
        with suppress(ParityError):
            return commits.pull_request(db, commit["pr"], lanes)[0]
    earlier = (
        "branch = :branch and position < :position order by position desc"
        if commit["position"]
        else "kind = :kind and kind = 'import' and sha != :sha and ingested_at <= :ingested_at order by ingested_at desc"
    )
    sql = f"""
        select c.sha
        from (select sha, position, ingested_at, pruned from commits where {earlier} limit {_LOOK_BACK}) c
        cross join lanes l on l.sha = c.sha
        where not c.pruned and l.tests and l.lane in (select value from json_each(:lanes))
        order by l.sound desc, c.position desc, c.ingested_at desc
        limit 1
    """
    own = lanes or commits.compared_lanes(db, sha) or commits.lanes_of(db, sha)
    found = db.execute(sql, commit | {"lanes": json.dumps(own)}).fetchone()
    return found[0] if found else None
