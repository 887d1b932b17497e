"""Select a commit's gaps, and say why when none match."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from parity.errors import ParityError, Unanswerable
from parity.queries.choosing import commits
from parity.queries.choosing.commits import Side
from parity.queries.choosing.scopes import Scope
from parity.queries.connection import Row, saved_rows
from parity.queries.gaps.gap_filter import NONE, Filter, State
from parity.words import plural, short

__all__ = ["COLUMN_OF", "NONE", "Filter", "Found", "State", "find", "parameters", "select", "why_empty"]

# The column of the `gaps` view that each of these filters compares with a whole value.
COLUMN_OF = {
    "file": "test_file",
    "test_class": "test_class",
    "status": "status",
    "reason": "skip_reason",
    "rule": "rule",
    "assignee": "assignee",
    "state": "state",
    "ticket": "ticket",
    "masked_message": "masked_message",
    "cause": "cause",
    "template": "template",
    "operator": "operator",
    "dtype": "dtype",
    "since": "since_sha",
    "site": "site",
    "issue": "issue_url",
    "kind": "kind",
}
_NONE_THAT = {
    "message": 'has "{}" in its message',
    "masked_message": 'has the whole message "{}"',
    "text": 'has "{}" in its name or message',
    "test": "is the test {}",
    "untriaged": "is untriaged",
    "overdue": "is past its review date",
    "new_since": "is surely new since {}",
}
_CHOICES_SHOWN = 12


class Found(NamedTuple):
    rows: list[Row]
    lanes: list[str]  # those of the scope, less any that `new_since` lacks
    baselines: list[Side]  # what `new_since` stands for on each lane
    notices: list[str]  # what could not be answered
    why_empty: str | None


def find(db: sqlite3.Connection, scope: Scope, only: Filter) -> Found:
    found = select(db, scope, only)
    before = [side for lane in scope.lanes if (side := _baseline(db, lane, only.new_since))] if only.new_since else []
    lanes = [str(side.lane) for side in before] or scope.lanes
    left_out = " or ".join(lane for lane in scope.lanes if lane not in lanes)
    notices = [f"{only.new_since} has no {left_out}, so what is new there is unknown."] if left_out else []
    why = None if found else why_empty("gap", only, lambda each: select(db, scope, each))
    return Found(found, lanes, before, notices, why)


def select(
    db: sqlite3.Connection, scope: Scope, only: Filter, query: str = "gaps_of_a_commit", by: str = ""
) -> list[Row]:
    """Return the gaps that match, lane after lane, or the rows of another saved query that takes the same filters."""
    if only.kind:
        raise ParityError("the filter kind is for untested tests, not gaps. Leave it out.")
    lanes = [lane for lane in scope.lanes if not only.new_since or _baseline(db, lane, only.new_since)]
    if not lanes:
        raise Unanswerable(
            f"{only.new_since} has no {' or '.join(scope.lanes)} beside cuda. Give --new-since another commit."
        )
    return [gap for lane in lanes for gap in saved_rows(db, query, by=by, **parameters(db, scope, lane, only))]


def parameters(db: sqlite3.Connection, scope: Scope, lane: str, only: Filter) -> dict[str, str]:
    """Those of the saved query gaps_of_a_commit, for one lane."""
    if only.since and only.since != NONE:
        only = replace(only, since=commits.resolve(db, only.since, [lane]))
    if only.new_since and (before := _baseline(db, lane, only.new_since)):
        only = replace(only, new_since=before.sha)
    return {"sha": scope.sha, "lane": lane, "config": ",".join(scope.configs)} | only.as_parameters()


def why_empty(noun: str, only: Filter, rows_of: Callable[[Filter], list[Row]]) -> str:
    """So that a mistyped filter does not pass for work that is done."""
    given = only.given()
    if not given or not (every := rows_of(Filter())):
        return f"no {noun} is known in these lanes and configs."
    counts = {name: len(rows_of(Filter.of({name: value}))) if len(given) > 1 else 0 for name, value in given.items()}
    for name, count in counts.items():
        if not count:
            return f"no {noun} matches: of {len(every):,}, none {_lack(name, given[name], every)}."
    each = ", ".join(f"{name}={given[name]} has {plural(count, noun)}" for name, count in counts.items())
    return f"no {noun} matches all of the filters together. Alone, {each}."


def _lack(name: str, value: str, every: Sequence[Row]) -> str:
    if name in _NONE_THAT:
        return _NONE_THAT[name].format(value)
    what = "first commit" if name == "since" else name.replace("_", " ")
    if value == NONE:
        return f"lacks a value for {what}"
    known = sorted({short(row[COLUMN_OF[name]]) for row in every if row[COLUMN_OF[name]]})
    if not known:
        return f"has any {what}" + (". Find the sites with: parity blame" if name == "site" else "")
    if len(known) <= _CHOICES_SHOWN:
        return f'has the {what} "{value}", only: {", ".join(known)}'
    from difflib import get_close_matches

    if nearest := get_close_matches(value[:200], known):
        return f'has the {what} "{value}". The nearest are: {", ".join(nearest)}'
    return f'has the {what} "{value}". Group by {what} to see the {len(known):,} that there are'


def _baseline(db: sqlite3.Connection, lane: str, commit: str) -> Side | None:
    """Each lane has its own `latest~7d`. None when that commit did not compare the lane with CUDA."""
    try:
        sha = commits.resolve(db, commit, [lane])
    except ParityError:
        sha = commits.resolve(db, commit)
    if commits.commit(db, sha)["pruned"]:
        raise Unanswerable(f"{short(sha)} was pruned, so its gaps are gone. Give --new-since another commit.")
    compared = db.execute("select 1 from parity_summary where sha = ? and lane = ?", (sha, lane)).fetchone()
    return Side(sha, lane) if compared else None
