"""Which tests failed and then passed, within a commit or across commits, and how often."""

from __future__ import annotations

import sqlite3
from collections import Counter

from parity.core.words import CUDA
from parity.questions.answers import Answer, for_lanes
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope

FLAKY_COMMITS = 100

_COLUMNS = (
    "sha lane config test_file test_class test_name flakes relapses failures runs flake_pct newer_flake_pct "
    "older_flake_pct last_flaked_sha message job_url"
)
_FLAKY_IMPORTS = (
    "select 1 from commits c cross join lanes l using (sha) where c.branch is null and kind = 'import' and l.flaky"
)


def flaky(db: sqlite3.Connection, scope: Scope, last: int = FLAKY_COMMITS, top: int | None = None) -> Answer:
    """Return the flaky tests of the `last` commits up to the scope's, the flakiest of any lane first.

    `top` keeps so many tests of each lane, and the summary's `cut` says whether that left any out.
    The commit's own lanes are no limit: a lane that runs every few hours has flakes as well.
    """
    commits.need_known_lanes(db, scope.lanes)
    ranked = for_lanes(db, "flaky_tests", scope._replace(lanes=scope.lanes or [""]), last=last, top=top and top + 1)
    ranked.sort(key=lambda row: (-row["flakes"] - row["relapses"], -row["flake_pct"], row["lane"] == CUDA, row["lane"]))
    found, seen = [], Counter[str]()
    for row in ranked:
        seen[row["lane"]] += 1
        if top is None or seen[row["lane"]] <= top:
            found.append(row)
    answer = Answer.of(db, scope, found, _COLUMNS.split())
    answer.summary["cut"] = len(found) < len(ranked)
    if commits.commit(db, scope.sha)["kind"] != "import" and db.execute(_FLAKY_IMPORTS).fetchone():
        answer.notices.append(
            Notice(NoticeKind.NOTE, "Imports have flaky tests too. To see those, name the newest import.")
        )
    return answer
