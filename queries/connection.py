"""Open the database for reading."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from parity.errors import ParityError
from parity.queries import catalog
from parity.words import DEFAULT_REPO

APPLICATION_ID = 0x50525459  # "PRTY"
FORMAT_VERSION = 1

Row = dict[str, Any]


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Read-only, and one snapshot throughout, whatever ingests commit meanwhile."""
    missing = ParityError(f"no database at {path}. Run: parity ingest (or parity demo), or give --db.")
    if not path.is_file():
        raise missing
    with closing(_connect(path)) as db:
        if not (version := format_of(db, path)):
            raise missing
        outdated = version < FORMAT_VERSION or setting(db, "views") != catalog.digest()
    if outdated:
        _upgrade(path)
    with closing(_connect(path)) as db:
        db.row_factory = sqlite3.Row
        db.execute("begin")
        yield db


def _connect(path: Path) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode=ro"
    db = sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None)
    try:
        db.execute("pragma user_version")
    except sqlite3.OperationalError:  # on a read-only disk, SQLite cannot make its WAL index
        if not Path(f"{path}-wal").exists():
            db.close()
            return sqlite3.connect(f"{uri}&immutable=1", uri=True, isolation_level=None)
    except sqlite3.DatabaseError:
        pass  # format_of says what is wrong
    return db


def _upgrade(path: Path) -> None:
    """Another release wrote this database. If it cannot be written, its own views still answer."""
    from parity.ingest.store.database import writing

    with suppress(sqlite3.OperationalError), writing(path):
        pass


def format_of(db: sqlite3.Connection, path: Path) -> int:
    """0 for a new file."""
    foreign = ParityError(f"{path} is not a parity database. Give --db another path.")
    try:
        application, version, tables = db.execute(
            """
            select application_id, user_version, (select count(*) from sqlite_master where tbl_name not like '%migrations')
            from pragma_application_id, pragma_user_version
            """
        ).fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_NOTADB":
            raise foreign from None
        raise
    if application != APPLICATION_ID and (application or version or tables):
        raise foreign
    if version > FORMAT_VERSION:
        raise ParityError(
            f"{path} has format {version}, newer than this parity knows ({FORMAT_VERSION}). Upgrade parity."
        )
    return int(version)


def setting(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("select value from _settings where name = ?", (name,)).fetchone()
    return row[0] if row else None


def repository(db: sqlite3.Connection) -> str:
    return setting(db, "repo") or DEFAULT_REPO


def main_branch(db: sqlite3.Connection) -> str:
    return setting(db, "main_branch") or "main"


def rows(db: sqlite3.Connection, sql: str, **parameters: object) -> list[Row]:
    cursor = db.execute(sql, parameters)
    columns = [column[0] for column in cursor.description]
    return [dict(zip(columns, row, strict=True)) for row in cursor]


def saved_rows(db: sqlite3.Connection, name: str, /, **given: object) -> list[Row]:
    """A parameter that is not given is '', as in Datasette."""
    query = catalog.saved(name)
    return rows(db, query.sql, **{key: "" if given.get(key) is None else given[key] for key in query.parameters})


def columns_of(db: sqlite3.Connection, view: str) -> list[str]:
    return [name for (name,) in db.execute("select name from pragma_table_info(?)", (view,))]
