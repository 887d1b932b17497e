"""What `parity gaps` answers. The command and the Python API both ask here."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.queries import notices
from parity.queries.answers import Answer
from parity.queries.choosing import commits
from parity.queries.choosing.scopes import Scope, scope_of
from parity.queries.connection import Row, columns_of
from parity.queries.gaps import gap_groups
from parity.queries.gaps import gaps as gap_queries
from parity.queries.gaps import untested as untested_queries
from parity.queries.gaps.gap_filter import Filter, UntestedKind
from parity.queries.gaps.gap_groups import Groups
from parity.queries.gaps.gaps import Found
from parity.queries.notices import Notice, NoticeKind
from parity.words import plural

Names = Sequence[str] | None


class Listing(Answer):
    """An answer whose rows may be groups.

    keys: The columns that name a group. Empty when the rows are tests.
    totals: How many tests matched on each lane, and under None those that are skipped everywhere.
    """

    keys: list[str]
    totals: dict[str | None, int]


def gaps(db: sqlite3.Connection, commit: str, lanes: Names, configs: Names, only: Filter, by: Names = None) -> Listing:
    scope = scope_of(db, commit, lanes, configs)
    found = gap_queries.find(db, scope, only)
    groups = gap_groups.grouped(db, scope, only, by) if by else Groups(found.rows, [], columns_of(db, "gaps"))
    said = notices_of(db, scope, only, found)
    if found.rows and not groups.rows:
        said.append(Notice(NoticeKind.NOTE, f"none of the {len(found.rows):,} gaps has a message that cites an issue."))
    if "site" in groups.keys and (unsited := sum(not gap["site"] for gap in found.rows)):
        step = " Find the sites with: parity blame --source DIR" if unsited == len(found.rows) else ""
        text = f"no site is known for {unsited:,} of {plural(len(found.rows), 'gap')}, so those are grouped by message."
        said.append(Notice(NoticeKind.NOTE, text + step))
    return _listing(commits.commit(db, scope.sha), groups, said, found.rows, found.lanes)


def untested(
    db: sqlite3.Connection, commit: str, lanes: Names, configs: Names, only: Filter, by: Names = None
) -> Listing:
    scope = scope_of(db, commit, lanes, configs)
    if by:
        groups = untested_queries.counted(db, scope, only, by)
        why_empty = None if groups.rows else untested_queries.explain_none(db, scope, only)
    else:
        found = untested_queries.find(db, scope, only)
        groups, why_empty = Groups(found.rows, [], columns_of(db, "untested")), found.why_empty
    sections: list[str | None] = [*scope.lanes] if only.kind != UntestedKind.SKIPPED_EVERYWHERE else []
    sections += [None] if only.kind != UntestedKind.XFAILED else []
    said = untested_notices(db, scope, only, why_empty)
    return _listing(commits.commit(db, scope.sha), groups, said, groups.rows, sections)


def untested_notices(db: sqlite3.Connection, scope: Scope, only: Filter, why_empty: str | None) -> list[Notice]:
    said = notices.of_scope(db, scope)
    if only.kind != UntestedKind.XFAILED:  # a test that any lane lost is not known to be skipped everywhere
        every_lane = [commits.Side(scope.sha, lane) for lane in commits.lanes_of(db, scope.sha)]
        said += notices.of_sides(db, every_lane, scope.configs)
    return list(dict.fromkeys([*said, *_of_no_match(only, why_empty)]))


def notices_of(db: sqlite3.Connection, scope: Scope, only: Filter, found: Found) -> list[Notice]:
    """The scope's, those of the commits that `new_since` names, and why nothing matched."""
    said = notices.of_scope(db, scope._replace(lanes=found.lanes))
    if found.baselines:
        said.append(Notice(NoticeKind.NOTE, f"new since {', '.join(map(str, found.baselines))}"))
        said += notices.of_sides(db, found.baselines, scope.configs, with_cuda=True)
    said += [Notice(NoticeKind.NOT_COMPARED, text) for text in found.notices]
    return said + _of_no_match(only, found.why_empty)


def _of_no_match(only: Filter, why: str | None) -> list[Notice]:
    return [Notice(NoticeKind.WARNING if only.given() else NoticeKind.NOTE, why)] if why else []


def _listing(
    commit: Row, groups: Groups, said: list[Notice], matched: Sequence[Row], lanes: Sequence[str | None]
) -> Listing:
    """Each row of `matched` is one test, or says in `tests` how many it stands for."""
    listing = Listing(groups.rows, groups.columns, said, commit)
    listing.keys = groups.keys
    listing.totals = {lane: sum(row.get("tests", 1) for row in matched if row["lane"] == lane) for lane in lanes}
    return listing
