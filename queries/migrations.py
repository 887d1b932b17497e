"""One step for each format version, made of the files in schema/ that start with its number. A released step never changes."""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from parity.core.files import APPLICATION_ID
from parity.queries import catalog

if TYPE_CHECKING:
    from sqlite_utils import Database

_SCHEMA = Path(__file__).with_name("schema")


def migrate(db: sqlite3.Connection) -> None:
    """Each step is one transaction."""
    with _hidden("pandas", "numpy"):  # sqlite-utils would load them, only to learn their types: half a second
        import sqlite_utils

    steps = sqlite_utils.Migrations("parity")
    for step in (format_1, format_2, format_3):
        steps()(step)
    steps.apply(sqlite_utils.Database(db, execute_plugins=False, recursive_triggers=False))


@contextmanager
def _hidden(*modules: str) -> Iterator[None]:
    unloaded = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unloaded))  # type: ignore[arg-type]  # None makes an import fail
    try:
        yield
    finally:
        for name in unloaded:
            del sys.modules[name]


def format_1(db: Database) -> None:
    _apply(db, 1)
    db.execute(f"pragma application_id = {APPLICATION_ID}")


def format_2(db: Database) -> None:
    catalog.uninstall(db.conn)
    db.execute("pragma legacy_alter_table = on")  # or a user's view of ours would stop a table from being renamed
    _apply(db, 2)


def format_3(db: Database) -> None:
    catalog.uninstall(db.conn)
    db.execute("pragma legacy_alter_table = on")
    _apply(db, 3)


def _apply(db: Database, version: int) -> None:
    for path in sorted(_SCHEMA.glob(f"{version}[._]*")):
        db.executescript(path.read_text(encoding="utf-8"))
    db.execute(f"pragma user_version = {version}")
