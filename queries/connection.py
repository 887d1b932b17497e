"""Open the database for reading."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from parity.core.errors import OutdatedDatabase, ParityError
from parity.core.files import APPLICATION_ID
from parity.core.words import DEFAULT_REPO
from parity.queries import catalog

FORMAT_VERSION = 3
_OLDEST_SQLITE = (3, 35)

Row = dict[str, Any]


@contextmanager
def snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """Yields a read-only connection that sees one state throughout, whatever ingests commit meanwhile."""
    missing = ParityError(f"no database at {path}. Run: parity ingest (or parity demo), or give --db.")
    if not path.is_file():
        raise missing
    with closing(connect_read_only(path)) as db:
        db.execute("begin")
        if not format_of(db, path):
            raise missing
        if not is_current(db, path) or db.execute("select 1 from _to_restate").fetchone():
            raise OutdatedDatabase(f"another release of parity wrote {path}. Upgrade it with: parity commits")
        db.row_factory = sqlite3.Row
        yield db


def is_current(db: sqlite3.Connection, path: Path) -> bool:
    """Returns whether the tables and views are this release's."""
    return format_of(db, path) == FORMAT_VERSION and setting(db, "views") == catalog.digest()


def need_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise ParityError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and parity needs {'.'.join(map(str, _OLDEST_SQLITE))} or later. "
            "Install parity in a Python that brings its own SQLite, such as conda-forge's or uv's."
        )


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Returns a connection, even on a full or read-only disk, where SQLite cannot index its write-ahead log."""
    need_recent_sqlite()
    log = Path(f"{path.resolve()}-wal")
    has_log = log.exists() and log.stat().st_size
    # `immutable` ignores the log, so it is right only when there is nothing in it.
    *ways, last = ["", "&readonly_shm=1"] + ([] if has_log else ["&immutable=1"])
    for way in ways:
        with suppress(sqlite3.OperationalError):
            return _opened(path, way)
    return _opened(path, last)


def _opened(path: Path, way: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode=ro{way}"
    db = sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None, check_same_thread=False)
    try:
        db.execute("pragma user_version")
        if way:  # temporary files are likely to be on the same disk
            db.execute("pragma temp_store = memory")
    except sqlite3.OperationalError:
        db.close()
        raise
    except sqlite3.DatabaseError:
        pass  # format_of says what is wrong
    return db


def format_of(db: sqlite3.Connection, path: Path) -> int:
    """Returns the database's format, or 0 for a new file."""
    foreign = ParityError(f"{path} is not a parity database. Give --db another path.")
    try:
        # The usual answer needs no query, which would first parse every view.
        application, version = (
            db.execute(f"pragma {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if (application, version) == (APPLICATION_ID, FORMAT_VERSION):
            return FORMAT_VERSION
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
    cursor = tuples(db, sql, parameters)
    columns = distinct_names(column[0] for column in cursor.description or ())
    return [dict(zip(columns, row, strict=True)) for row in cursor]


def tuples(db: sqlite3.Connection, sql: str, parameters: Sequence[object] | Mapping[str, object]) -> sqlite3.Cursor:
    """Returns the rows as plain tuples, which are much quicker to go through."""
    cursor = db.execute(sql, parameters)
    cursor.row_factory = None
    return cursor


def distinct_names(names: Iterable[str]) -> list[str]:
    """Returns the names with each repeat numbered, as in status and status_2, so that no column hides another."""
    given, found = list(names), list[str]()
    for name in given:
        free = (each for number in count(2) if (each := f"{name}_{number}") not in given and each not in found)
        found.append(next(free) if name in found else name)
    return found


def saved_rows(db: sqlite3.Connection, name: str, /, **given: object) -> list[Row]:
    """Returns a saved query's rows. A parameter that is not given is '', as in Datasette."""
    query = catalog.installed(db, name)
    return rows(db, query.sql, **{key: "" if given.get(key) is None else given[key] for key in query.parameters})


def columns_of(db: sqlite3.Connection, view: str) -> list[str]:
    return [name for (name,) in db.execute("select name from pragma_table_info(?)", (view,))]


def column_types(db: sqlite3.Connection, view: str) -> dict[str, type | None]:
    """Returns the type of each of a view's columns, or None for a computed one with no cast."""
    # Before SQLite 3.41, only a table made from a view shows a cast's type.
    db.execute(f"create temp table if not exists types_of_{view} as select * from {view} limit 0")
    declared = db.execute("select name, type from pragma_table_info(?)", (f"types_of_{view}",))
    # A newer SQLite says NUM of a cast in a union. Ours are all whole numbers.
    return {name: {"INT": int, "NUM": int, "REAL": float, "TEXT": str}.get(kind) for name, kind in declared}
