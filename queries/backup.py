"""A consistent, checked copy of the database, taken while others write."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from parity.core.errors import ParityError, ProtectedFile
from parity.core.files import APPLICATION_ID, Protected, need_replaceable, replacing
from parity.queries.connection import connect_read_only, format_of, setting


def back_up(source: Path, target: Path, replace: bool) -> None:
    """Writes nothing beside the source and does not upgrade it, so it works when the source's disk is full."""
    if not source.is_file():
        raise ParityError(f"no database at {source}, so there is nothing to back up. Check --db.")
    _check_target(source, target, replace)
    with closing(connect_read_only(source)) as db:
        db.execute("begin")
        if not format_of(db, source):
            raise ParityError(f"{source} is empty, so there is nothing to back up. Check --db.")
        with replacing(target, own=Protected.DATABASE) as draft:
            try:
                with closing(sqlite3.connect(draft)) as copy:
                    copy.execute("pragma journal_mode = off")  # a draft that fails is thrown away
                    db.backup(copy)
            except sqlite3.OperationalError as error:
                raise ParityError(
                    f"cannot write {target}: {error}. It is unchanged. Check its folder and the free space there."
                ) from None
            db.execute("rollback")  # the checks are long, and a reader keeps the source's log from being emptied
            with _at_rest(draft) as copy:
                if damage := _damage(copy):
                    raise ParityError(
                        f"the copy of {source} is damaged ({damage}), so {target} was not written. "
                        "Keep your backups, and run: parity doctor --offline --all"
                    )
                if target.exists() and (reason := _why_irreplaceable(target, copy)):
                    raise ProtectedFile(
                        f"{target} {reason}, so a backup of {source} may not replace it. "
                        "Check --db, and give another path or move that file away."
                    )


def _at_rest(path: Path) -> closing[sqlite3.Connection]:
    """Returns a connection to a file that nobody writes, which leaves no side file."""
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True))


def _damage(db: sqlite3.Connection) -> str | None:
    try:
        (found,) = db.execute("pragma integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if found == "ok" else str(found)


def _why_irreplaceable(target: Path, copy: sqlite3.Connection) -> str | None:
    """Returns why the target must stay. None for an earlier state of the copied database, or a file that is no database."""
    another = "is another database, or another's backup"
    try:
        with _at_rest(target) as old:
            if not old.execute("select 1 from sqlite_master").fetchone():
                return None
            if old.execute("pragma application_id").fetchone()[0] != APPLICATION_ID:
                return another
            # CI's commits and the names of test files are never deleted, even by a prune.
            lasting = ["select sha from _commits where kind != 'import'", "select name from _files"]
            if old_id := setting(old, "database_id"):
                if old_id != setting(copy, "database_id"):
                    return another
            elif setting(copy, "database_id") and not setting(copy, "began_without_id"):
                return another
            else:  # formats 1 and 2 have no id, so the contents alone must tell
                lasting += ["select sha from _commits", "select value from _settings where name = 'repo'"]
            if any(set(old.execute(sql)) - set(copy.execute(sql)) for sql in lasting):
                return "holds history that this database lacks"
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname != "SQLITE_NOTADB":
            return f"cannot be read to tell whose backup it is ({error})"
    return None


def _check_target(source: Path, target: Path, replace: bool) -> None:
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise ParityError(f"cannot write a backup to {target}. Give the path of a file in a folder that exists.")
    if target.exists() and target.samefile(source):
        raise ProtectedFile(f"{target} is the database itself. Give another path.")
    need_replaceable(target, own=Protected.DATABASE)
    if target.exists() and not replace:
        raise ParityError(f"{target} exists. Give another path, or --force to replace it.")
    if (log := Path(f"{target.resolve()}-wal")).exists() and log.stat().st_size:
        raise ParityError(f"{target} is in use: it has a write-ahead log. Give another path.")
