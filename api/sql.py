"""Run a user's SQL, or a saved query."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Mapping

from parity.core.errors import NotFound, ParityError
from parity.queries import catalog
from parity.queries.connection import distinct_names
from parity.questions.answers import Answer
from parity.questions.arguments import need_parameters, resolve_arguments
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits

_LATEST_UNLESS_GIVEN = ("sha", "sha_b")


def query(db: sqlite3.Connection, sql_or_name: str, parameters: Mapping[str, object]) -> Answer:
    saved = _saved(sql_or_name) if re.fullmatch(r"\w+", sql_or_name) else None
    sql, given = (saved.sql, _filled(saved, parameters)) if saved else (sql_or_name, dict(parameters))
    try:
        texts = {key: value for key, value in given.items() if isinstance(value, str)}
        resolved, said = resolve_arguments(db, texts, saved)
    except NotFound as error:
        if saved:
            raise
        # In the user's own SQL, `:lane` may as well be a pattern.
        resolved, said = {}, [Notice(NoticeKind.WARNING, f"The parameters are used as they were given, since {error}")]
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # attaching a file would create it
    try:
        cursor = db.execute(sql, given | resolved)
        columns = distinct_names(column[0] for column in cursor.description or ())
        found = [dict(zip(columns, row, strict=True)) for row in cursor]
    except (sqlite3.Error, OverflowError) as error:
        raise ParityError(
            f"the query failed: {str(error).rstrip('.')}. Give one SELECT statement, with a value for each :name."
        ) from None
    sha = next((resolved[key] for key in _LATEST_UNLESS_GIVEN if resolved.get(key)), None)
    return Answer(found, columns, said, commits.commit(db, sha) if sha else None)


def _saved(name: str) -> catalog.Query:
    known = {each.name: each for each in catalog.saved_queries()}
    if name not in known:
        raise NotFound(f"no saved query is called {name}. Give SQL, or one of: {', '.join(known)}.")
    return known[name]


def _filled(saved: catalog.Query, parameters: Mapping[str, object]) -> dict[str, object]:
    """Return all of a saved query's parameters. One that is not given is blank, as in the browser."""
    need_parameters(saved, parameters)
    if "sha_a" in saved.parameters and not parameters.get("sha_a"):
        raise ParityError(f"{saved.name} compares two commits. Give sha_a too.")
    blank = {key: "latest" if key in _LATEST_UNLESS_GIVEN else "" for key in saved.parameters}
    return blank | {key: value for key, value in parameters.items() if value not in (None, "")}
