"""Which tests pass on CUDA, but are skipped or missing on a lane? List them, or count them by a column."""

from __future__ import annotations

import sqlite3
from bisect import bisect_left
from collections.abc import Sequence
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import plural
from parity.queries.connection import Row, columns_of, rows
from parity.questions.answers import Answer, rows_by
from parity.questions.gaps import issues as gap_issues
from parity.questions.gaps import matching
from parity.questions.gaps.filters import COLUMN_OF, NONE, Filter
from parity.questions.gaps.matching import select
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope

COUNTS = ("gaps", "skipped", "missed", "untriaged", "actionable")
_ABOUT_A_SITE = ("path", "line", "text", "url", "author", "pr")
_ABOUT_A_TERM = ("unnamed", "files", "example")
_CLASS = "config, test_file, test_class"
_BY_LANE = "select lane, count(*) as gaps from ({}) group by lane order by lane"


class Grouping(StrEnum):
    LANE = "lane"
    CONFIG = "config"
    FILE = "file"
    CLASS = "class"
    STATUS = "status"
    REASON = "reason"
    RULE = "rule"
    ASSIGNEE = "assignee"
    STATE = "state"
    TICKET = "ticket"
    MESSAGE = "message"
    CAUSE = "cause"
    TEMPLATE = "template"
    OPERATOR = "operator"
    DTYPE = "dtype"
    SINCE = "since"
    SITE = "site"
    ISSUE = "issue"
    TERM = "term"
    KIND = "kind"  # only for untested tests

    @classmethod
    def of(cls, name: str, choices: Sequence[Grouping]) -> Grouping:
        if name.lower() not in choices:
            raise ParityError(f"these rows cannot be grouped by {name}. Choose among: {', '.join(choices)}.")
        return cls(name.lower())

    @property
    def column(self) -> str:
        return {"class": "test_class", "message": "masked_message"}.get(self) or COLUMN_OF.get(self, self.value)


GROUPINGS = tuple(each for each in Grouping if each != Grouping.KIND)


class Groups(NamedTuple):
    rows: list[Row]  # the largest of each lane first
    keys: list[str]  # the columns that name a group
    columns: list[str]


def grouped(db: sqlite3.Connection, scope: Scope, only: Filter, by: Sequence[str]) -> Groups:
    """Return the counts of the gaps that match, for each lane and each value of the groupings in `by`.

    Lanes are never added together, except by issue alone: an issue is closed for all of them at once.
    """
    chosen = list(dict.fromkeys(Grouping.of(name, GROUPINGS) for name in by))
    if chosen == [Grouping.ISSUE]:
        issues = gap_issues.issues_of(db, select(db, scope, only, sql=gap_issues.CITING))
        return Groups(issues, ["sha", "issue_url"], list(gap_issues.COLUMNS))
    keys = list(dict.fromkeys(["sha", "lane", *(each.column for each in chosen)]))
    found = select(db, scope, only, "gap_groups", by=",".join(keys), counts_only=str(int(Grouping.TERM not in chosen)))
    others = [*COUNTS, "since_at_least"] if Grouping.SINCE in chosen else [*COUNTS]
    if Grouping.SITE in chosen:
        keys = list(dict.fromkeys([*keys, "masked_message"]))  # which tells apart the gaps that have no site
        others += _ABOUT_A_SITE
        sites = sites_of(db, scope.sha)
        for group in found:
            group |= {column: sites.get(group["site"], {}).get(column) for column in _ABOUT_A_SITE}
    if Grouping.TERM in chosen:
        others += _ABOUT_A_TERM
        found = [group for group in found if group["term"]]
        if keys == ["sha", "lane", "term"] and not only.given():
            found += _idle_terms(db, scope, found)
    found.sort(key=lambda group: (group["lane"], -group["gaps"], [group[key] or "" for key in keys]))
    return Groups(found, keys, [*keys, *others])


def _idle_terms(db: sqlite3.Connection, scope: Scope, groups: Sequence[Row]) -> list[Row]:
    """Return a row of zeros for each term of the scope's skip lists that has no group."""
    sql = """
        select distinct s.sha, s.lane, t.term from _sides s cross join _skip_terms t on t.side_id = s.id
        where s.sha = :sha and (:configs = '' or instr(',' || :configs || ',', ',' || s.config || ','))
    """
    busy = {(group["lane"], group["term"]) for group in groups}
    zeros: Row = dict.fromkeys((*COUNTS, *_ABOUT_A_TERM), 0) | {"example": None}
    terms = rows(db, sql, sha=scope.sha, configs=",".join(scope.configs))
    return [term | zeros for term in terms if term["lane"] in scope.lanes and (term["lane"], term["term"]) not in busy]


def filter_of(group: Row, keys: Sequence[str]) -> dict[str, str]:
    """Return the filters that select this group's gaps, within its lane and config."""
    return {
        "masked_message" if key == "message" else Filter.name_of(key): group[key] or NONE
        for key in keys
        if key not in ("sha", "lane", "config")
        and not (key == "masked_message" and group.get("site") and group[key] is None)
    }


def sites_of(db: sqlite3.Connection, sha: str) -> dict[str, Row]:
    """Return what `parity blame` stored about each site of the commit, by its PATH:LINE."""
    return {site["site"]: site for site in rows(db, "select * from _blamed_sites where sha = :sha", sha=sha)}


class Listing(Answer):
    """An answer whose rows may be groups.

    keys: The columns that name a group. Empty when the rows are tests.
    totals: How many tests matched on each lane, and under None those that are skipped everywhere.
    tallies: Beside gaps that a limit has cut, the counts of all that match, by class and triage.
    """

    keys: list[str]
    totals: dict[str | None, int]
    tallies: Sequence[Row] = ()


def gaps(
    db: sqlite3.Connection, scope: Scope, only: Filter, by: Sequence[str] | None = None, limit: int | None = None
) -> Listing:
    """Return the gaps that match, up to `limit` for each lane, or with `by`, their counts."""
    tallies = [] if by or limit is None else tallies_of(db, scope, only)
    if by:
        found = grouped(db, scope, only, by)
    else:
        listed = select(db, scope, only) if limit is None else _first(db, scope, only, tallies, limit)
        found = Groups(listed, [], columns_of(db, "gaps"))
    # The groups of issues and of terms leave out the gaps that have none.
    partial = by and ("lane" not in found.keys or "term" in found.keys)
    counted = select(db, scope, only, sql=_BY_LANE) if partial else tallies or found.rows
    totals: dict[str | None, int] = dict.fromkeys(matching.lanes_of(db, scope, only), 0)
    for row in counted:
        totals[row["lane"]] += row.get("gaps", 1)
    total = sum(totals.values())

    notices = matching.notices_of(db, scope, only, bool(total))
    if "term" in found.keys:
        notices.append(_about_terms(found.rows, total))
    elif by and total and not found.rows:
        notices.append(Notice(NoticeKind.NOTE, f"none of the {total:,} gaps has a message that cites an issue."))
    if "site" in found.keys and (unsited := sum(group["gaps"] for group in found.rows if not group["site"])):
        notices.append(without_site(unsited, total))
    listing = Listing(found.rows, found.columns, notices, commits.commit(db, scope.sha))
    listing.keys, listing.totals, listing.tallies = found.keys, totals, tallies
    return listing


def tallies_of(db: sqlite3.Connection, scope: Scope, only: Filter) -> list[Row]:
    """Return how many of the gaps that match share a class and their triage, in the order of the gaps."""
    keys = f"{_CLASS}, lane, skip_reason, assignee, state, overdue, ticket, review_by"
    return select(db, scope, only, sql=f"select {keys}, count(*) as gaps from ({{}}) group by {keys} order by {keys}")


def _first(db: sqlite3.Connection, scope: Scope, only: Filter, tallies: Sequence[Row], limit: int) -> list[Row]:
    """Return each lane's first gaps. SQLite works out a whole row before it sorts, so it is told in which class they end."""
    sql = f"select * from ({{}}) where ({_CLASS}) <= (:end_0, :end_1, :end_2) order by {_CLASS}, test_name limit :most"
    found = []
    for lane, own in rows_by(tallies, lambda tally: tally["lane"]).items():
        so_far = list(accumulate(tally["gaps"] for tally in own))
        last = own[bisect_left(so_far, most := min(limit, so_far[-1]))]
        end = {f"end_{place}": last[column] for place, column in enumerate(_CLASS.split(", "))}
        found += select(db, scope._replace(lanes=[lane]), only, sql=sql, most=str(most), **end)
    return found


def _about_terms(groups: Sequence[Row], total: int) -> Notice:
    if not groups:
        return Notice(NoticeKind.NOTE, "no log shows a skip list (-k or --deselect) that leaves out any of these gaps.")
    text = (
        f"skip lists hide {sum(group['gaps'] for group in groups):,} of {plural(total, 'gap')}, each counted under the "
        "longest term that matches it. A term with 0 may still hide a test that is UNKNOWN, or that does not pass on CUDA."
    )
    return Notice(NoticeKind.NOTE, text)


def without_site(count: int, total: int) -> Notice:
    """Return the notice that stands beside groups by site, when `count` of the gaps have none."""
    step = " Find the sites with: parity blame --source DIR" if count == total else ""
    text = f"no site is known for {count:,} of {plural(total, 'gap')}, so those are grouped by message."
    return Notice(NoticeKind.NOTE, text + step)
