"""The arguments of Datasette's pages for our views and queries, read as the commands read theirs."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.queries import catalog
from parity.queries.connection import columns_of
from parity.questions.arguments import WHOLE_SHA, given_once, need_parameters, resolve_arguments
from parity.questions.notices import Notice, NoticeKind, newer
from parity.questions.scope.neighbours import baseline
from parity.questions.scope.scopes import LISTING, choose

Arguments = list[tuple[str, str]]

# These have thousands of rows for each commit, or for each pair of commits.
OPENS_AT: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("verdicts", "diff_verdicts", "results", "parity", "gaps", "gap_sites", "untested", "reports"), ("sha",)
    ),
    **dict.fromkeys(("commit_diff", "lane_diff", "gap_changes"), ("sha_a", "sha_b")),
    "side_by_side": ("sha", "base_sha"),
}
_AFTER, _BEFORE = ("sha", "sha_b"), ("sha_a", "base_sha")
_EQUAL, _UNEQUAL, _LISTS = ("", "exact"), ("not",), ("in", "notin")  # what may follow `__` in a filter of names
_NAMING_COLUMNS = ("_sort", "_sort_desc", "_col", "_nocol")


class Resolved(NamedTuple):
    arguments: Arguments
    notices: Sequence[Notice] = ()
    sha: str | None = None  # as the address names it, for the navigation to keep
    lane: str | None = None
    newer: Sequence[Notice] = ()  # for people: a program that names a commit means that one


@cache
def views() -> dict[str, catalog.Query]:
    return {view.name: view for view in catalog.views()}


@cache
def saved_queries() -> dict[str, catalog.Query]:
    return {query.name: query for query in catalog.saved_queries()}


def filters(arguments: Arguments) -> Arguments:
    """Returns the arguments that are not Datasette's own, as `_sort` is."""
    return [(key, value) for key, value in arguments if not key.startswith("_") or "__" in key]


def missing_commits(name: str, arguments: Arguments) -> list[str]:
    """Returns the arguments to fill in before a page is shown. A query with no commit would show no rows, like good news."""
    if name in saved_queries():
        given = {key for key, value in arguments if value}
        # A blank `base_sha` means the same commit.
        return [key for key in saved_queries()[name].parameters if key in (*_AFTER, "sha_a") and key not in given]
    is_filtered = filters(arguments) or any(key.startswith(("_where", "_filter")) for key, _ in arguments)
    return [] if is_filtered else list(OPENS_AT.get(name, ()))


def with_newest(db: sqlite3.Connection, arguments: Arguments, missing: Sequence[str]) -> Arguments | None:
    """Returns the arguments with `latest` and the commit before it, or None when nothing is stored and every view is small."""
    if not db.execute("select 1 from commits").fetchone():
        return None
    given = {key: value for key, value in arguments if value}
    lanes = [given[key] for key in ("lane", "lane_b", "lane_a") if key in given][:1]
    scope = choose(db, LISTING, given.get("sha") or given.get("sha_b"), lanes)
    before = baseline(db, scope.sha, scope.lanes) or scope.sha
    filled = [(key, scope.sha if key in _AFTER else before) for key in missing]
    return filled + [pair for pair in arguments if pair[0] not in missing]


def resolve(db: sqlite3.Connection, name: str, arguments: Arguments) -> Resolved:
    """Returns the arguments as they are stored. `name` is a view's or saved query's, or empty for the user's own SQL."""
    query = views().get(name) or saved_queries().get(name)
    if name in views():
        need_columns(name, columns_of(db, name), arguments)
    elif query:
        need_parameters(query, (key for key, value in filters(arguments) if value))
    elif name:  # the user's own table
        return Resolved(arguments)
    # In the user's own SQL, an argument such as `status` may mean anything.
    ours = filters(arguments) if name else [pair for pair in arguments if {"sha", "lane"} & set(pair[0].split("_"))]
    given = given_once((_parts(key)[0], value) for key, value in ours if _parts(key)[1] in _EQUAL)
    if query and name in saved_queries():
        given = dict.fromkeys(query.parameters, "") | given
    literal = {key: error for key, value in given.items() if (error := _unknown(db, key, value, strict=bool(name)))}
    found, notices = resolve_arguments(db, {key: value for key, value in given.items() if key not in literal}, query)
    notices += [Notice(NoticeKind.WARNING, literal[key]) for key in (*_AFTER, *_BEFORE) if key in literal]

    def alone(column: str, value: str) -> str:
        return value if WHOLE_SHA.fullmatch(value) else resolve_arguments(db, {column: value}, query)[0][column]

    def stored(key: str, value: str) -> tuple[str, str]:
        column, lookup = _parts(key)
        if lookup in _LISTS and not value.startswith("["):
            return key, ",".join(alone(column, each) for each in value.split(","))
        if lookup in _EQUAL:
            value = found.get(column, value)
        elif lookup in _UNEQUAL:
            value = alone(column, value)
        if name in views() and column == "config" and "," in value and lookup in (*_EQUAL, *_UNEQUAL):
            key = "config__in" if lookup in _EQUAL else "config__notin"
        return key, value

    present = {_parts(key)[0] for key, _ in arguments}
    defaults = [(key, value) for key, value in found.items() if value and key not in present]
    after = next((key for key in _AFTER if found.get(key)), None)
    is_pinned = after and found[after].startswith(given[after].lower())
    return Resolved(
        [stored(*pair) if pair in ours else pair for pair in arguments] + defaults,
        notices,
        sha=after and given[after],
        lane=found.get("lane") or found.get("lane_b"),
        newer=newer(db, found[after]) if after and is_pinned else (),
    )


def need_columns(view: str, columns: Sequence[str], arguments: Arguments) -> None:
    """Refuses an unknown column. SQLite would take its name for a string, and find no rows."""
    named = [_parts(key)[0] for key, _ in filters(arguments)]
    named += [value for key, value in arguments if key in _NAMING_COLUMNS and value]
    named += [value for key, value in arguments if key == "_facet" and not value.startswith("{")]
    if unknown := [name for name in named if name not in columns]:
        raise ParityError(f"{view} has no column {unknown[0]}. Its columns are: {', '.join(columns)}.")


def _parts(key: str) -> tuple[str, str]:
    """Returns the column and the lookup: `sha` and `in` for `sha__in`."""
    column, _, lookup = key.partition("__")
    return column, lookup


def _unknown(db: sqlite3.Connection, key: str, value: str, strict: bool) -> str | None:
    """Returns why a value names nothing that is stored, where it is still passed on as it is.

    That is any value unless `strict`, and always a whole SHA, such as that of a parent that was never ingested.
    """
    if strict and not WHOLE_SHA.fullmatch(value):
        return None
    if db.execute("select 1 from commits where sha = ?", (value,)).fetchone():
        return None
    try:
        resolve_arguments(db, {key: value})
    except ParityError as error:
        return str(error)
    return None
