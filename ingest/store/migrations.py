"""One step for each format version. A released step never changes."""

from __future__ import annotations

import sqlite3
from pathlib import Path

import sqlite_utils

from parity.ingest.store.database import set_rules
from parity.queries.connection import APPLICATION_ID

_MIGRATIONS = sqlite_utils.Migrations("parity")


@_MIGRATIONS()
def format_1(db: sqlite_utils.Database) -> None:
    db.executescript(Path(__file__).with_name("schema_1.sql").read_text(encoding="utf-8"))
    set_rules(db.conn, "")
    db.execute(f"pragma application_id = {APPLICATION_ID}")
    db.execute("pragma user_version = 1")


def migrate(db: sqlite3.Connection) -> None:
    """Each step is one transaction."""
    _MIGRATIONS.apply(sqlite_utils.Database(db, execute_plugins=False))
