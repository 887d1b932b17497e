"""Open the database for writing: create it, migrate it, and keep its views current."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import APPLICATION_ID, locked
from parity.queries import catalog
from parity.queries.connection import (
    FORMAT_VERSION,
    connect_read_only,
    format_of,
    is_current,
    need_recent_sqlite,
    setting,
)

if TYPE_CHECKING:
    from sqlite_utils import Database

_SCHEMA = Path(__file__).with_name("schema")
_NEW_FILE = "pragma page_size = 8192; pragma auto_vacuum = incremental"  # `prune` converts a file that lacks the second
_WAIT_SECONDS = 1800  # for another writer, which may be restating all of history
_QUIET_SECONDS = 5  # of that wait


@contextmanager
def connect(
    path: Path, tell: Callable[[str], None], expanded: Callable[[], catalog.Expanded]
) -> Iterator[sqlite3.Connection]:
    """Yields a connection to an up-to-date database. `tell` hears of an upgrade, and only that needs `expanded`."""
    check(path)
    with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as db:
        db.execute("pragma synchronous = normal")
        db.execute("begin")  # one state throughout, since another process may be creating or upgrading it
        notice, current = _upgrade_notice(db, path), is_current(db, path)
        db.execute("rollback")
        if not current:
            _upgrade(db, path, expanded)
        if notice:
            tell(notice)
        db.row_factory = sqlite3.Row
        db.execute("pragma cache_size = -8000")
        db.execute("pragma journal_size_limit = 67108864")
        yield db


@contextmanager
def drafting(path: Path) -> Iterator[sqlite3.Connection]:
    """Yields a new database, without its views, that no other process knows of. After an error it is of no use.

    Nothing can be rolled back, so each page is written once.
    """
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(f"{_NEW_FILE}; pragma journal_mode = off; pragma synchronous = off")
        _create_tables(db)
        db.row_factory = sqlite3.Row
        db.execute("pragma cache_size = -40000")  # room for a lane's names and their index
        db.execute("begin")
        yield db
        db.execute("commit")
        db.execute("pragma journal_mode = wal")


def install_views(db: sqlite3.Connection, expanded: catalog.Expanded) -> None:
    catalog.install(db, expanded)
    # The stored headlines follow from the same definitions as the views.
    for (sha,) in db.execute("select distinct sha from _lanes").fetchall():
        catalog.run_script(db, "headlines", sha=sha)
    set_setting(db, "views", catalog.digest())


def check(path: Path) -> bool:
    """Refuse a path that cannot be our database, without touching it. Returns whether it is one already."""
    need_recent_sqlite()
    if not path.parent.is_dir():
        raise ParityError(f"cannot create {path}: the folder {path.parent} does not exist. Create it, or change --db.")
    if path.is_dir():
        raise ParityError(f"{path} is a folder. Give --db the path of a file.")
    if not path.exists():
        return False
    with closing(connect_read_only(path)) as db:
        return format_of(db, path) > 0


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once: a deferred transaction that reads first fails if another writer commits."""
    _begin_writing(db)
    try:
        yield
        db.execute("commit")
    finally:
        if db.in_transaction:
            db.execute("rollback")


def _begin_writing(db: sqlite3.Connection) -> None:
    """Waits a second at a time, since Ctrl-C is not heard while SQLite waits."""
    db.execute("pragma busy_timeout = 1000")
    try:
        for seconds in count(1):
            try:
                db.execute("begin immediate")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or seconds == _WAIT_SECONDS:
                    raise
            if seconds == _QUIET_SECONDS:
                terminal.note("waiting for another program that is writing to the database.")
    finally:
        db.execute(f"pragma busy_timeout = {_WAIT_SECONDS * 1000}")


def set_setting(db: sqlite3.Connection, name: str, value: str) -> None:
    db.execute("insert or replace into _settings values (?, ?)", (name, value))


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _upgrade_notice(db: sqlite3.Connection, path: Path) -> str | None:
    """Returns what opening the file for writing will do to it. None if it is up to date, or new."""
    if not ((found := format_of(db, path)) and setting(db, "views")):
        return None
    if found < FORMAT_VERSION:
        return (
            f"upgrading {path} from format {found} to {FORMAT_VERSION}. Earlier releases can no longer open it, "
            "and its figures may change, as its commits are judged again. See CHANGELOG.md."
        )
    if db.execute("select 1 from _to_restate").fetchone():
        return f"finishing the upgrade of {path} to format {FORMAT_VERSION}."
    return None if is_current(db, path) else f"upgrading the views of {path}, which another release wrote."


def _upgrade(db: sqlite3.Connection, path: Path, expanded: Callable[[], catalog.Expanded]) -> None:
    # Switching to WAL ignores the busy time-out, so processes that find a new file take turns.
    with locked(Path(f"{path}-lock")):
        if (found := format_of(db, path)) < FORMAT_VERSION:
            db.executescript(f"{_NEW_FILE}; pragma journal_mode = wal")
            if found:
                migrate(db, found)
            else:
                _create_tables(db)
        with transaction(db):
            install_views(db, expanded())


def _create_tables(db: sqlite3.Connection) -> None:
    """Makes what all the migrations would. They are slow, since SQLite reads the whole schema again after each change."""
    db.executescript(f"""
        begin immediate;
        {(_SCHEMA / "new.sql").read_text(encoding="utf-8")}
        pragma application_id = {APPLICATION_ID};
        pragma user_version = {FORMAT_VERSION};
        commit;
    """)


def migrate(db: sqlite3.Connection, found: int) -> None:
    """Runs each step after the format that was found, in a transaction of its own. A released step never changes."""
    from sqlite_utils import Database, Migrations  # slow to import, and only an older file needs it

    steps = Migrations("parity")
    for version in range(found + 1, FORMAT_VERSION + 1):
        steps(name=f"format_{version}")(_next_format)
    steps.apply(Database(db, execute_plugins=False, recursive_triggers=False))


def _next_format(db: Database) -> None:
    """Runs the files in schema/ that start with the number after the database's own."""
    (version,) = db.execute("select user_version + 1 from pragma_user_version").fetchone()
    catalog.uninstall(db.conn)
    db.execute("pragma legacy_alter_table = on")  # or a user's view of ours would stop a table from being renamed
    for path in sorted(_SCHEMA.glob(f"{version}[._]*")):
        db.executescript(path.read_text(encoding="utf-8"))
    db.execute(f"pragma user_version = {version}")
