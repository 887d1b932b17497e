"""Which test files take longest, or far longer than on CUDA or on an earlier commit."""

from __future__ import annotations

import sqlite3

from parity.core.errors import ParityError
from parity.core.words import short
from parity.questions.answers import Answer, for_lanes
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope

SLOW_RATIO, SLOW_SECONDS = 1.5, 10.0

_SLOW = "sha lane config test_file seconds base_seconds extra_seconds ratio results base_results base_sha base_lane"
_SLOWEST = "sha lane config test_file seconds share_pct results cuda_seconds"


def slow(db: sqlite3.Connection, scope: Scope, ratio: float = SLOW_RATIO, seconds: float = SLOW_SECONDS) -> Answer:
    """Return the files that are slower than on the scope's base, or with no base, than on CUDA."""
    before, notices = scope.base and scope.base.sha, []
    for pairing in scope.pairings:
        if pairing.base and pairing.base.lane != pairing.lane:
            raise ParityError(f"{pairing.base} and {pairing.side} are different lanes. Compare a lane with itself.")
    apart = [lane for lane in commits.usual_lanes(db, scope.sha) if lane not in scope.lanes]
    if before and apart and not scope.lanes_asked:
        text = f"{short(before)} has no lane {' or '.join(apart)}, so that is not compared."
        notices.append(Notice(NoticeKind.NOTE, text, before))
    found = for_lanes(db, "slow_files", scope, before=before, ratio=ratio, seconds=seconds)
    answer = Answer.of(db, scope, found, _SLOW.split(), notices)
    answer.summary["before"] = before
    return answer


def slowest(db: sqlite3.Connection, scope: Scope) -> Answer:
    """Return every file, the slowest first."""
    return Answer.of(db, scope, for_lanes(db, "slowest_files", scope), _SLOWEST.split())
