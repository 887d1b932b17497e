"""Open the database, after bringing one from an earlier release up to date.

`queries/` migrates the tables. Only this layer can judge the stored evidence again, so the layers above open it here.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from parity.core import terminal
from parity.core.errors import OutdatedDatabase, ParityError
from parity.core.progress import Bar
from parity.queries import catalog
from parity.queries.connection import setting, snapshot
from parity.queries.database import check, connect, transaction

if TYPE_CHECKING:
    from parity.ingest.workers import Workers

__all__ = ["check", "reading", "writing", "writing_later"]


@contextmanager
def reading(path: Path, tell: Callable[[str], None] = terminal.note) -> Iterator[sqlite3.Connection]:
    """Yields a read-only connection that sees one snapshot throughout. `tell` hears of an upgrade."""
    with ExitStack() as stack:
        try:
            db = stack.enter_context(snapshot(path))
        except OutdatedDatabase:
            _upgrade(path, tell)
            db = stack.enter_context(snapshot(path))
        yield db


@contextmanager
def writing(
    path: Path, tell: Callable[[str], None] = terminal.note, expanded: Callable[[], catalog.Expanded] = catalog.expanded
) -> Iterator[sqlite3.Connection]:
    # Imported here so that a question does not wait for the writers to load.
    from parity.ingest.rules import set_rules
    from parity.ingest.store.restating import restate_upgraded

    with connect(path, tell, expanded) as db:
        if setting(db, "rules") is None:
            with transaction(db):
                set_rules(db, setting(db, "own_rules") or "")
        with Bar() as bar:
            restate_upgraded(db, bar.step)
        yield db


@contextmanager
def writing_later(path: Path, pool: Workers) -> Iterator[Callable[[], sqlite3.Connection]]:
    """Yields a function that opens the database when first called, so that a mistyped ref or path leaves no file.

    A new one needs all the SQL, which a parser process expands meanwhile.
    """
    expanded = catalog.expanded if path.exists() else pool.start(catalog.expanded)
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(writing(path, expanded=expanded)))


def _upgrade(path: Path, tell: Callable[[str], None]) -> None:
    try:
        with writing(path, tell):
            pass
    except (sqlite3.OperationalError, OSError) as error:
        raise ParityError(
            f"another release of parity wrote {path}, and it cannot be upgraded there ({error}). "
            "Nothing is lost. Copy it to a folder that you can write to, with room to spare, and give --db the copy."
        ) from None
