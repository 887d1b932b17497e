"""The one transaction of an import.

A new database has every test's name to store, which takes as long as parsing, so there the two go on together.
Any other is left alone until all is read: others may be writing to it, and opening it may upgrade it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

from parity.ingest.judge import torchrun
from parity.ingest.reading import Item, Report
from parity.ingest.rules import rules_in_force
from parity.ingest.store.names import Names
from parity.ingest.store.packing import Packed
from parity.ingest.store.results import storing_ahead
from parity.queries.database import transaction


class Draft(ExitStack):
    """Leaving it commits, or after an error undoes everything."""

    def __init__(self, opened: Callable[[], sqlite3.Connection], lane: str, is_new: bool) -> None:
        super().__init__()
        self._opened, self._lane, self._is_new = opened, lane, is_new

    @cached_property
    def db(self) -> sqlite3.Connection:
        db = self._opened()
        db.execute("pragma cache_size = -40000")  # room for a new lane's names and their index
        self.enter_context(transaction(db))
        return db

    def store(self, item: Item) -> Item:
        """Returns the item, with its results stored if that can be done now. A torchrun's merged report may not count."""
        if not (self._is_new and isinstance(item, Report)) or torchrun.run_name(item.route[-1]):
            return item
        return item._replace(batches=[self._store(batch) if batch.size else batch for batch in item.batches])

    @cached_property
    def _store(self) -> Callable[[Packed], Packed]:
        return self.enter_context(storing_ahead(self.db, Names(self.db, rules_in_force(self.db)), self._lane))
