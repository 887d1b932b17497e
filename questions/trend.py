"""How each lane's AGREE % has moved along a branch. The home page and the digest both draw these rows."""

from __future__ import annotations

import sqlite3

from parity.queries import catalog
from parity.queries.connection import Row, rows
from parity.questions.figures import is_firm


def trend(db: sqlite3.Connection, branch: str | None, last: int, lane: str | None = None) -> list[Row]:
    """Return the rows of the saved query agree_trend, oldest first, of one lane or of all."""
    sql = f"select * from ({catalog.installed(db, 'agree_trend').sql}) where :lane is null or lane = :lane"
    return rows(db, sql, branch=branch, last=last, lane=lane)


def has_point(row: Row) -> bool:
    """Return whether a row's AGREE % may be drawn as a point."""
    return row["agree_pct"] is not None and is_firm(row["sound"], (row["agree_min_pct"], row["agree_max_pct"]))
