"""Select a commit's gaps, and say why when none match."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace

from parity.core.errors import ParityError, Unanswerable
from parity.core.words import plural, short
from parity.queries import catalog
from parity.queries.connection import Row, rows, saved_rows
from parity.questions import notices
from parity.questions.gaps.filters import NONE, Filter
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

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
    "term": "term",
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


def select(
    db: sqlite3.Connection, scope: Scope, only: Filter, query: str = "gaps_of_a_commit", by: str = ""
) -> list[Row]:
    """Return the gaps that match, lane after lane, or the rows of another saved query that takes the same filters."""
    if only.kind:
        raise ParityError("the filter kind is for untested tests, not gaps. Leave it out.")
    lanes = lanes_of(db, scope, only)
    return [row for lane in lanes for row in saved_rows(db, query, by=by, **parameters(db, scope, lane, only))]


def skim(db: sqlite3.Connection, scope: Scope, only: Filter, columns: str = "*", most: int = -1) -> list[Row]:
    """Return only some columns of the gaps that match, or only each lane's first. The rest is never worked out."""
    query = catalog.installed(db, "gaps_of_a_commit")
    sql, unset = f"select {columns} from ({query.sql}) limit :most", dict.fromkeys(query.parameters, "")
    given = [unset | parameters(db, scope, lane, only) for lane in lanes_of(db, scope, only)]
    return [row for each in given for row in rows(db, sql, most=most, **each)]


def lanes_of(db: sqlite3.Connection, scope: Scope, only: Filter) -> list[str]:
    """Return the scope's lanes, less any that the commit `new_since` lacks. Raise Unanswerable if it lacks all."""
    lanes = [lane for lane in scope.lanes if not only.new_since or _baseline(db, lane, only.new_since)]
    if not lanes:
        raise Unanswerable(
            f"{only.new_since} has no {' or '.join(scope.lanes)} beside cuda. Give --new-since another commit."
        )
    return lanes


def notices_of(db: sqlite3.Connection, scope: Scope, only: Filter, any_matched: bool) -> list[Notice]:
    """Return the scope's notices, those of the commits that `new_since` names, and why no gap matched."""
    lanes = lanes_of(db, scope, only)
    found = notices.of_scope(db, scope._replace(lanes=lanes))
    if only.new_since:
        before = [side for lane in lanes if (side := _baseline(db, lane, only.new_since))]
        found.append(Notice(NoticeKind.NOTE, f"new since {', '.join(map(str, before))}"))
        found += notices.of_sides(db, before, scope.configs, with_cuda=True)
    if left_out := " or ".join(lane for lane in scope.lanes if lane not in lanes):
        text = f"{only.new_since} has no {left_out}, so what is new there is unknown."
        found.append(Notice(NoticeKind.NOT_COMPARED, text))
    if not any_matched:
        found.append(no_match("gap", only, lambda each: select(db, scope, each)))
    return found


def parameters(db: sqlite3.Connection, scope: Scope, lane: str, only: Filter) -> dict[str, str]:
    """Return the parameters of the saved query gaps_of_a_commit, for one lane."""
    if only.since and only.since != NONE:
        only = replace(only, since=commits.resolve(db, only.since, [lane]))
    if only.new_since and (before := _baseline(db, lane, only.new_since)):
        only = replace(only, new_since=before.sha)
    return {"sha": scope.sha, "lane": lane, "config": ",".join(scope.configs)} | only.as_parameters()


def no_match(noun: str, only: Filter, rows_of: Callable[[Filter], list[Row]]) -> Notice:
    """Return a notice of why no row matched, so that a mistyped filter does not pass for work that is done."""
    return Notice(NoticeKind.WARNING if only.given() else NoticeKind.NOTE, _why_none(noun, only, rows_of))


def _why_none(noun: str, only: Filter, rows_of: Callable[[Filter], list[Row]]) -> str:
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
    """Return the side that `commit` names on this lane, or None if it was not compared with CUDA."""
    try:
        sha = commits.resolve(db, commit, [lane])
    except ParityError:
        sha = commits.resolve(db, commit)
    if commits.commit(db, sha)["pruned"]:
        raise Unanswerable(f"{short(sha)} was pruned, so its gaps are gone. Give --new-since another commit.")
    compared = db.execute("select 1 from parity_summary where sha = ? and lane = ?", (sha, lane)).fetchone()
    return Side(sha, lane) if compared else None
