"""Open the database for each question, and turn the answer's notices into Python's warnings."""

from __future__ import annotations

import os
import sqlite3
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import db_flag, triage_file_of
from parity.ingest.database import reading
from parity.questions.answers import Answer
from parity.questions.gaps.filters import Filter
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope.scopes import GAPS, Commit, Names, Needs, choose

AnyAnswer = TypeVar("AnyAnswer", bound=Answer)


class ParityWarning(UserWarning):
    """Something to know about an answer. `notice` says what, and where."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)  # which prints as its text, and lets the warning be copied or pickled
        self.notice = notice


class IncompleteWarning(ParityWarning):
    """Evidence was lost, so rows may be missing. The command would exit 3."""


def warn_of(notices: Iterable[Notice], stacklevel: int) -> None:
    """Warn of the notices that are more than notes. `stacklevel` counts from the caller."""
    for notice in notices:
        if notice.is_warning:
            category = IncompleteWarning if notice.incomplete else ParityWarning
            warnings.warn(category(notice), stacklevel=stacklevel + 1)


class Reader:
    def __init__(self, path: Path, *, warn: bool = True, triage_file: Path | None = None) -> None:
        self.path, self._warn, self._closed = path, warn, False
        self._triage_file = triage_file or Path(os.environ.get("PARITY_TRIAGE_FILE") or triage_file_of(path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<parity.Warehouse {self.path}>"

    def close(self) -> None:
        self._closed = True

    def _of_gaps(
        self,
        question: Callable[..., AnyAnswer],
        commit: Commit,
        lane: Names,
        config: Names,
        filters: Mapping[str, object],
        *more: object,
        needs: Needs = GAPS,
    ) -> Callable[[sqlite3.Connection], AnyAnswer]:
        """Return the question about the gaps that match. It warns if the triage that the filters read is out of date."""
        from parity.triage.store import unloaded

        def asked(db: sqlite3.Connection) -> AnyAnswer:
            answer = question(db, choose(db, needs, commit, lane, config), Filter.of(filters), *more)
            if warning := unloaded(db, self._triage_file, db_flag(self.path)):
                answer.notices.append(Notice(NoticeKind.WARNING, warning))
            return answer

        return asked

    def _ask(self, question: Callable[[sqlite3.Connection], AnyAnswer]) -> AnyAnswer:
        if self._closed:
            raise ParityError(f"this warehouse is closed. Open {self.path} again with parity.connect().")
        upgrades: list[str] = []  # warned of afterwards, as a warning may be set to raise
        with reading(self.path, upgrades.append if self._warn else terminal.note) as db:
            warn_of([Notice(NoticeKind.WARNING, text) for text in upgrades], stacklevel=3)
            answer = question(db)
        if self._warn:
            warn_of(answer.notices, stacklevel=3)
        return answer
