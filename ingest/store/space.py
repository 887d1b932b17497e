"""The database's size: how fast it grows, and giving free pages back to the disk."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError

_RECENT = timedelta(days=14)
_SHORTEST_SPAN = timedelta(hours=1)  # of commit times, to say anything of a day
_INCREMENTAL = 2  # as `pragma auto_vacuum` reports it
_PAGES_AT_ONCE = 128  # few, so that a nearly full disk has room for the write-ahead log
_WAIT_FOR_READERS_MS = 2000


class Growth(NamedTuple):
    bytes_a_day: float
    measured_days: int | None  # None: estimated from the stored commits


def size_text(size: float) -> str:
    if size < 1e5:
        return f"{size / 1e3:,.0f} kB"
    return f"{size / 1e6:,.1f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def size_on_disk(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, Path(f"{path.resolve()}-wal")) if file.exists())


def reusable_bytes(db: sqlite3.Connection) -> int:
    return _pragma(db, "freelist_count") * _pragma(db, "page_size")


def record_size(db: sqlite3.Connection) -> None:
    db.execute("insert or replace into _daily_sizes values (date('now'), ?)", (_used_bytes(db),))


def forget_sizes(db: sqlite3.Connection) -> None:
    """Deletes the daily sizes, which across a single large prune would say that the database shrinks."""
    db.execute("delete from _daily_sizes")


def growth(db: sqlite3.Connection) -> Growth | None:
    """Returns how fast the database grows, or None until the stored commits span some time."""
    today = datetime.now(UTC).date()
    sql = "select day, bytes from _daily_sizes where day >= ? order by day"
    sizes = db.execute(sql, ((today - _RECENT).isoformat(),)).fetchall()
    if len(sizes) > 2:  # today's is left out, as the day may have hardly begun
        (first_day, first), (last_day, last) = sizes[0], sizes[-2]
        days = (date.fromisoformat(last_day) - date.fromisoformat(first_day)).days
        return Growth((last - first) / days, days)
    sql = "select committed_at from _commits where kind != 'import' and committed_at and not pruned order by 1 desc"
    times = [datetime.fromisoformat(when) for (when,) in db.execute(sql)]
    recent = [when for when in times if times[0] - when <= _RECENT]
    if not recent or (span := recent[0] - recent[-1]) < _SHORTEST_SPAN:
        return None
    commits_a_day = (len(recent) - 1) / (span / timedelta(days=1))
    return Growth(commits_a_day * max(_used_bytes(db) - _name_bytes(db), 1) / len(times), None)


def shrink(db: sqlite3.Connection, step: Callable[[str, int, int], None], may_rewrite: bool) -> bool:
    """Give the free pages back. Returns False if they must wait to be reused, as when a long read is in the way.

    A file that began in format 1 cannot shrink until it has been rewritten once.
    """
    if not _empty_the_log(db):
        return False
    if _pragma(db, "freelist_count") and _pragma(db, "auto_vacuum") != _INCREMENTAL:
        if not may_rewrite:
            return False
        step("rewriting the database", 0, 0)
        _rewrite(db)
    free = _pragma(db, "freelist_count")
    for done in range(0, free, _PAGES_AT_ONCE):
        step("returning free pages", done, free)
        db.executescript(f"pragma incremental_vacuum({_PAGES_AT_ONCE}); pragma wal_checkpoint(passive)")
    return _empty_the_log(db)


def _rewrite(db: sqlite3.Connection) -> None:
    needed = size_text(2 * _used_bytes(db))
    try:
        db.executescript("pragma auto_vacuum = incremental; vacuum")
    except sqlite3.OperationalError as error:
        raise ParityError(
            f"the commits were pruned, and new ones will reuse their space, but the file could not shrink ({error}). "
            f"That needs up to {needed} free, this once. Make room, and run it again to finish."
        ) from None


def _empty_the_log(db: sqlite3.Connection) -> bool:
    """Returns whether the write-ahead log was emptied. It waits only briefly for readers, as it keeps writers out."""
    usual = _pragma(db, "busy_timeout")
    db.execute(f"pragma busy_timeout = {_WAIT_FOR_READERS_MS}")
    try:
        return not _pragma(db, "wal_checkpoint(truncate)")
    finally:
        db.execute(f"pragma busy_timeout = {usual}")


def _name_bytes(db: sqlite3.Connection) -> float:
    """Returns roughly what the tests' names take, in their table and its index. Later commits do not add them again."""
    return float(db.execute("select 2 * total(length(name) + 10) from _tests").fetchone()[0])


def _used_bytes(db: sqlite3.Connection) -> int:
    return _pragma(db, "page_count") * _pragma(db, "page_size") - reusable_bytes(db)


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"pragma {name}").fetchall()[0][0])
