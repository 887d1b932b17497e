"""Open the database for writing: create it, migrate it, and keep its views current."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from parity.errors import ParityError
from parity.ingest import rules
from parity.queries import catalog
from parity.queries.connection import FORMAT_VERSION, format_of, setting

_WAIT_SECONDS = 1800  # for another writer, which may be restating all of history


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    check(path)
    with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as db:
        if format_of(db, path) < FORMAT_VERSION or setting(db, "views") != catalog.digest():
            _upgrade(db, path)
        db.row_factory = sqlite3.Row
        db.execute("pragma synchronous = normal")
        db.execute("pragma cache_size = -16000")
        db.execute("pragma journal_size_limit = 67108864")
        yield db


def check(path: Path) -> bool:
    """Refuse a path that cannot be our database, without touching it. Returns whether it is one already."""
    if not path.parent.is_dir():
        raise ParityError(f"cannot create {path}: the folder {path.parent} does not exist. Create it, or change --db.")
    if path.is_dir():
        raise ParityError(f"{path} is a folder. Give --db the path of a file.")
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as db:
        return format_of(db, path) > 0


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once: a deferred transaction that reads first fails if another writer commits."""
    db.execute("begin immediate")
    try:
        yield
        db.execute("commit")
    finally:
        if db.in_transaction:
            db.execute("rollback")


def set_setting(db: sqlite3.Connection, name: str, value: str) -> None:
    db.execute("insert or replace into _settings values (?, ?)", (name, value))


def set_rules(db: sqlite3.Connection, own: str) -> None:
    set_setting(db, "rules", json.dumps(rules.read_tables(rules.default_text(), own)))
    set_setting(db, "own_rules", own)


def rules_in_force(db: sqlite3.Connection) -> rules.Rules:
    return rules.rules_of(json.loads(setting(db, "rules") or "{}"))


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _upgrade(db: sqlite3.Connection, path: Path) -> None:
    with _alone(path):
        if format_of(db, path) < FORMAT_VERSION:
            db.execute("pragma page_size = 8192")
            db.execute("pragma journal_mode = wal")
            from parity.ingest.store.migrations import migrate  # sqlite-utils is slow to import

            migrate(db)
        with transaction(db):
            catalog.install(db)
            set_setting(db, "views", catalog.digest())


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Switching to WAL ignores the busy time-out, so processes that find a new file take turns."""
    with closing(sqlite3.connect(f"{path}-lock", timeout=_WAIT_SECONDS, isolation_level=None)) as lock:
        lock.execute("begin exclusive")
        yield
