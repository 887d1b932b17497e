"""Which tests pass on CUDA, but are skipped or missing on a lane?"""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.core.words import plural
from parity.queries.connection import columns_of
from parity.questions.answers import Answer
from parity.questions.gaps import matching
from parity.questions.gaps.filters import Filter
from parity.questions.gaps.groups import Grouping, Groups, grouped
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope


class Listing(Answer):
    """An answer whose rows may be groups.

    keys: The columns that name a group. Empty when the rows are tests.
    totals: How many tests matched on each lane, and under None those that are skipped everywhere.
    """

    keys: list[str]
    totals: dict[str | None, int]


def gaps(db: sqlite3.Connection, scope: Scope, only: Filter, by: Sequence[str] | None = None) -> Listing:
    """Return the gaps that match, or with `by`, their counts."""
    found = grouped(db, scope, only, by) if by else Groups(matching.select(db, scope, only), [], columns_of(db, "gaps"))
    # The groups of issues span lanes, and leave out the gaps that cite none.
    counted = grouped(db, scope, only, [Grouping.LANE]).rows if by and "lane" not in found.keys else found.rows
    totals: dict[str | None, int] = dict.fromkeys(matching.lanes_of(db, scope, only), 0)
    for row in counted:
        totals[row["lane"]] += row["gaps"] if by else 1
    total = sum(totals.values())

    notices = matching.notices_of(db, scope, only, bool(total))
    if total and not found.rows:
        notices.append(Notice(NoticeKind.NOTE, f"none of the {total:,} gaps has a message that cites an issue."))
    if "site" in found.keys and (unsited := sum(group["gaps"] for group in found.rows if not group["site"])):
        notices.append(without_site(unsited, total))
    listing = Listing(found.rows, found.columns, notices, commits.commit(db, scope.sha))
    listing.keys, listing.totals = found.keys, totals
    return listing


def without_site(count: int, total: int) -> Notice:
    """Return the notice that stands beside groups by site, when `count` of the gaps have none."""
    step = " Find the sites with: parity blame --source DIR" if count == total else ""
    text = f"no site is known for {count:,} of {plural(total, 'gap')}, so those are grouped by message."
    return Notice(NoticeKind.NOTE, text + step)
