"""The one transaction of an import.

A new database has every test's name to store, which takes as long as parsing. So the two go on together, in a hidden
file that gets its name once it is whole. Any other is left alone until all is read: others may be writing to it, and
opening it may upgrade it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from parity.core.files import create_from, draft_of, is_free_for_a_database
from parity.ingest.database import writing
from parity.ingest.judge import torchrun
from parity.ingest.reading import Item, Report
from parity.ingest.rules import rules_in_force, set_rules
from parity.ingest.store.names import Names
from parity.ingest.store.packing import Packed
from parity.ingest.store.results import storing_ahead
from parity.ingest.workers import Workers
from parity.queries import catalog
from parity.queries.database import drafting, install_views, transaction

T = TypeVar("T")


class Draft(ExitStack):
    """Unless it is finished, it leaves nothing."""

    def __init__(self, path: Path, lane: str, pool: Workers) -> None:
        super().__init__()
        self._path, self._lane, self._pool = path, lane, pool
        self._file = self.enter_context(draft_of(path)) if is_free_for_a_database(path) else None
        self._opened = self.enter_context(ExitStack())

    def store_ahead(self, item: Item) -> Item:
        """Returns the item, with its results stored if that can be done now. A torchrun's merged report may not count."""
        if not (self._file and isinstance(item, Report)) or torchrun.run_name(item.route[-1]):
            return item
        return item._replace(batches=[self._store(batch) if batch.size else batch for batch in item.batches])

    def finish(self, store: Callable[[sqlite3.Connection], T]) -> T:
        """Returns what `store` does. It is called again if another process has made the database meanwhile."""
        if self._file:
            db, expanded = self._new
            install_views(db, expanded())
            stored = store(db)
            self._opened.close()
            if create_from(self._file, self._path):
                return stored
        with writing(self._path) as db, transaction(db):
            return store(db)

    @cached_property
    def _new(self) -> tuple[sqlite3.Connection, Callable[[], catalog.Expanded]]:
        """Returns the hidden database, and its views, which a parser process expands after the reports that it was given."""
        assert self._file
        db = self._opened.enter_context(drafting(self._file))
        set_rules(db, "")
        return db, self._pool.start(catalog.expanded)

    @cached_property
    def _store(self) -> Callable[[Packed], Packed]:
        db, _ = self._new
        return self._opened.enter_context(storing_ahead(db, Names(db, rules_in_force(db)), self._lane))
