"""What is untested without being a gap? Tests that a lane expects to fail, and tests that every lane skips.

A full commit has some 100,000 of these, so only those up to a limit are read.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter

from parity.core.errors import ParityError
from parity.queries.connection import Row, columns_of
from parity.queries.staging.bulk_skips import count_skipped_everywhere, skipped_everywhere
from parity.questions import notices
from parity.questions.answers import rows_by
from parity.questions.gaps.filters import Filter, UntestedKind
from parity.questions.gaps.gaps import Grouping, Listing
from parity.questions.gaps.matching import no_match, rows_around
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope

FILTERS = ("kind", "file", "test_class", "message", "masked_message", "text")
GROUPINGS = (Grouping.KIND, Grouping.LANE, Grouping.CONFIG, Grouping.FILE, Grouping.CLASS, Grouping.MESSAGE)


def untested(
    db: sqlite3.Connection,
    scope: Scope,
    only: Filter,
    by: Sequence[str] | None = None,
    limit: int | None = None,
    stop_at: int = -1,
) -> Listing:
    """Return the untested tests that match, or with `by`, their counts for each lane and kind.

    `limit` keeps the first tests of each lane, and of those skipped everywhere. `stop_at` ends the list, and its totals too.
    """
    counted: dict[str | None, int] = {}

    def select(outer: str, narrowed_by: Filter = only) -> list[Row]:
        return rows_around(db, "untested_tests", outer, parameters(scope, narrowed_by))

    if by:
        chosen = [Grouping.of(name, GROUPINGS) for name in by]
        own = ("message" if each == Grouping.MESSAGE else each.column for each in chosen)
        keys = list(dict.fromkeys(["sha", "lane", "kind", *own]))
        names, columns = ", ".join(keys), [*keys, "tests"]
        order = f"kind desc, lane, tests desc, {names}"
        found = select(f"select {names}, count(*) as tests from ({{}}) group by {names} order by {order}")
    else:
        keys, columns = [], columns_of(db, "untested")
        if only.given().keys() - {"kind"} or only.kind == UntestedKind.XFAILED:
            found = select(f"{{}} limit {stop_at:d}")
        else:  # all that are skipped everywhere, which the view is slow to list
            found = [] if only.kind else select(f"{{}} limit {stop_at:d}", Filter(kind=UntestedKind.XFAILED.value))
            found += islice(
                skipped_everywhere(db, scope.sha, scope.configs), limit if stop_at < 0 else stop_at - len(found)
            )
            counted = {None: count_skipped_everywhere(db, scope.sha, scope.configs)} if limit else {}

    beside = notices.of_scope(db, scope)
    lanes: list[str | None] = [*scope.lanes] if only.kind != UntestedKind.SKIPPED_EVERYWHERE else []
    if only.kind != UntestedKind.XFAILED:  # a test that any lane lost is not known to be skipped everywhere
        lanes.append(None)
        every_lane = [commits.Side(scope.sha, lane) for lane in commits.usual_lanes(db, scope.sha)]
        beside += notices.of_sides(db, every_lane, scope.configs)
    if not found:
        brief = "select kind, test_file, test_class from ({}) order by kind"
        beside.append(no_match("untested test", only, lambda each: select(brief, each)))
    by_lane = rows_by(found, itemgetter("lane"))
    kept = [row for own in by_lane.values() for row in own[:limit]] if limit and not by else found
    listing = Listing(kept, columns, beside, commits.commit(db, scope.sha))
    listing.keys = keys
    listing.totals = {lane: sum(row.get("tests", 1) for row in by_lane[lane]) for lane in lanes} | counted
    return listing


def parameters(scope: Scope, only: Filter) -> dict[str, str]:
    """Return the parameters of the saved query untested_tests."""
    if other := [name for name in only.given() if name not in FILTERS]:
        raise ParityError(f"the filter {other[0]} is for gaps. Untested tests take: kind, file, class, message, text.")
    return {"sha": scope.sha, "lane": ",".join(scope.lanes), "config": ",".join(scope.configs)} | only.as_parameters()
