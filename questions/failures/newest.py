"""The failures that another answer opens with. `latest` passes over a commit that lost a shard, and so may hide a red trunk."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.questions.answers import Answer
from parity.questions.failures.failures import failures
from parity.questions.scope import commits
from parity.questions.scope.scopes import FAILURES, Scope


def red_beside(
    db: sqlite3.Connection, name: str, sha: str, lanes: Sequence[str] = (), configs: Sequence[str] = ()
) -> Answer | None:
    """Return the failures of a commit, or if it was called `latest`, of the newest on which one of these lanes has finished.

    Returns None if that commit was pruned, or has none of the lanes (default: any).
    """
    if name.partition("@")[0].lower() == "latest":
        branch = commits.branch_of(db, sha)
        finished = (commits.newest_finished(db, each, branch) for each in [[lane] for lane in lanes] or [[]])
        sha = max([sha, *filter(None, finished)], key=lambda each: commits.commit(db, each)["position"] or 0)
    own = [lane for lane in commits.lanes_of(db, sha) if lane in lanes] if lanes else commits.usual_lanes(db, sha)
    if not own or commits.commit(db, sha)["pruned"]:
        return None
    return failures(db, Scope(sha, own, list(configs), "", bool(lanes), FAILURES))
