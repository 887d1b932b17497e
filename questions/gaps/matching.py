"""Select a commit's gaps, and say why when none match."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace

from parity.core.errors import ParityError, Unanswerable
from parity.core.words import plural, short
from parity.queries import catalog
from parity.queries.connection import Row, rows
from parity.questions import notices
from parity.questions.gaps.filters import COLUMN_OF, NONE, Filter
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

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
    db: sqlite3.Connection, scope: Scope, only: Filter, query: str = "gaps_of_a_commit", sql: str = "{}", **more: str
) -> list[Row]:
    """Return the gaps that match, lane after lane, or the rows of another saved query that takes the same filters."""
    if only.kind:
        raise ParityError("the filter kind is for untested tests, not gaps. Leave it out.")
    given = (parameters(db, scope, lane, only) | more for lane in lanes_of(db, scope, only))
    return [row for each in given for row in rows_around(db, query, sql, each)]


def rows_around(db: sqlite3.Connection, name: str, sql: str, given: dict[str, str]) -> list[Row]:
    """Return the rows of `sql`, in which {} is the saved query. Columns and rows that it drops are never worked out."""
    query = catalog.installed(db, name)
    return rows(db, sql.format(query.sql), **dict.fromkeys(query.parameters, "") | given)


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
        found.append(no_match("gap", only, lambda each: select(db, scope, each, sql=_only_what_lacks(only))))
    return found


def _only_what_lacks(only: Filter) -> str:
    """Return SQL for `select` that keeps only the columns whose values `no_match` may name."""
    columns = ["lane", *(COLUMN_OF.get(name, name) for name in only.given() if name not in _NONE_THAT)]
    return f"select {', '.join(columns)} from ({{}}) order by lane"


def parameters(db: sqlite3.Connection, scope: Scope, lane: str, only: Filter) -> dict[str, str]:
    """Return the parameters of the saved query gaps_of_a_commit, for one lane."""
    if only.since and only.since != NONE:
        only = replace(only, since=commits.resolve(db, only.since, [lane]))
    if only.new_since and (before := _baseline(db, lane, only.new_since)):
        only = replace(only, new_since=before.sha)
    return {"sha": scope.sha, "lane": lane, "config": ",".join(scope.configs)} | only.as_parameters()


def no_match(noun: str, only: Filter, rows_of: Callable[[Filter], list[Row]]) -> Notice:
    """Return a notice of why no row matched, so that a mistyped filter does not pass for work that is done."""
    given = only.given()
    if not given or not (every := rows_of(Filter())):
        kind = NoticeKind.WARNING if given else NoticeKind.NOTE
        return Notice(kind, f"no {noun} is known in these lanes and configs.")
    counts = {name: len(rows_of(Filter.of({name: value}))) if len(given) > 1 else 0 for name, value in given.items()}
    for name, count in counts.items():
        if not count:
            lack = _lack(name, given[name], every)
            return Notice(NoticeKind.WARNING, f"no {noun} matches: of {len(every):,}, none {lack}.")
    each = ", ".join(f"{name}={given[name]} has {plural(count, noun)}" for name, count in counts.items())
    return Notice(NoticeKind.WARNING, f"no {noun} matches all of the filters together. Alone, {each}.")


def _lack(name: str, value: str, every: Sequence[Row]) -> str:
    if name in _NONE_THAT:
        return _NONE_THAT[name].format(value)
    what = "first commit" if name == "since" else name.replace("_", " ")
    if value == NONE:
        return f"lacks a value for {what}"
    column = COLUMN_OF.get(name, name)
    known = sorted({short(row[column]) for row in every if row[column]})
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
