"""The answer to a question: rows, and what must be said beside them."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from parity.queries.connection import Row, saved_rows
from parity.questions.notices import Notice, of_scope
from parity.questions.scope import commits
from parity.questions.scope.scopes import Scope

_Details = TypeVar("_Details")
_Key = TypeVar("_Key")
_Row = TypeVar("_Row")


class Answer(list[Row]):
    """A list of rows, each a dict of plain values, as `--format json` prints them.

    columns: The keys of a row, in order. They are known even when there are no rows.
    notices: What a command says on stderr beside these rows.
    commit: The commit that was chosen, as a row of the `commits` view.
    summary: Where a command's JSON is an object, its other keys.
    """

    def __init__(
        self,
        rows: Iterable[Row],
        columns: Sequence[str],
        notices: Iterable[Notice] = (),
        commit: Row | None = None,
        summary: Row | None = None,
    ) -> None:
        self.columns = names = list(columns)
        super().__init__(  # a row that is right already is not copied
            row if type(row) is dict and list(row) == names else {name: row[name] for name in names} for row in rows
        )
        self.notices = list(dict.fromkeys(notices))
        self.commit = commit
        self.summary = summary or {}

    @classmethod
    def of(
        cls,
        db: sqlite3.Connection,
        scope: Scope,
        rows: Iterable[Row],
        columns: Sequence[str],
        more_notices: Iterable[Notice] = (),
    ) -> Answer:
        """Return an answer about one commit, with the notices of its scope."""
        return cls(rows, columns, [*of_scope(db, scope), *more_notices], commits.commit(db, scope.sha))

    @property
    def complete(self) -> bool:
        """Return False when evidence was lost, so that rows may be missing. A command then exits 3."""
        return not any(notice.incomplete for notice in self.notices)


class Detailed(Answer, Generic[_Details]):
    """An answer that keeps what its rows were drawn from, such as a diff or a report, for a layout that shows more."""

    def __init__(self, answer: Answer, details: _Details) -> None:
        super().__init__(answer, answer.columns, answer.notices, answer.commit, answer.summary)
        self.details = details


def for_lanes(db: sqlite3.Connection, name: str, scope: Scope, /, **given: object) -> list[Row]:
    """Return a saved query's rows for each lane of a scope."""
    return [
        {"sha": scope.sha} | row
        for lane in scope.lanes
        for row in saved_rows(db, name, sha=scope.sha, lane=lane, config=",".join(scope.configs), **given)
    ]


def is_in(scope: Scope, row: Row) -> bool:
    """Return whether a row is of the scope's lanes and configs."""
    return (not scope.lanes or row["lane"] in scope.lanes) and (not scope.configs or row["config"] in scope.configs)


def rows_by(found: Iterable[_Row], key: Callable[[_Row], _Key]) -> defaultdict[_Key, list[_Row]]:
    """Return the rows that have each key, in the order in which they came."""
    parts = defaultdict(list)
    for row in found:
        parts[key(row)].append(row)
    return parts
