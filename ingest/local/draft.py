"""The one transaction of an import. It begins with the first result, so results are stored while the rest is parsed."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

from parity.ingest.reading import Item, Report
from parity.ingest.rules import rules_in_force
from parity.ingest.store.names import Names
from parity.ingest.store.packing import Packed
from parity.ingest.store.results import storing_ahead
from parity.queries.database import transaction


class Draft(ExitStack):
    """Leaving it commits, or after an error undoes everything."""

    def __init__(self, opened: Callable[[], sqlite3.Connection], lane: str) -> None:
        super().__init__()
        self._opened, self._lane = opened, lane

    @cached_property
    def db(self) -> sqlite3.Connection:
        db = self._opened()
        db.execute("pragma cache_size = -40000")  # room for a new lane's names and their index
        self.enter_context(transaction(db))
        return db

    def store(self, item: Item) -> Item:
        """Returns the item, with its results stored if it is a report."""
        if not isinstance(item, Report):
            return item
        return item._replace(batches=[self._store(batch) if batch.size else batch for batch in item.batches])

    @cached_property
    def _store(self) -> Callable[[Packed], Packed]:
        return self.enter_context(storing_ahead(self.db, Names(self.db, rules_in_force(self.db)), self._lane))
