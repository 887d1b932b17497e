"""Outcomes and lists, each stored once however many commits have it."""

from __future__ import annotations

import json
import sqlite3
import zlib

from parity.ingest.parse.records import Outcome
from parity.ingest.store.packing import digest

_REMEMBERED = 20_000  # lists


class Lists:
    """Good for one transaction: a prune may delete what it remembers."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._outcome_ids: dict[Outcome, int] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._list_ids: dict[bytes, int] = {}

    def outcome_id(self, outcome: Outcome) -> int:
        if outcome not in self._outcome_ids:
            key = digest(json.dumps(outcome).encode())
            row = (key, outcome.status, outcome.failed_first, outcome.spelling, outcome.message, outcome.detail)
            found = self._db.execute("select id from _outcomes where digest = ?", (key,)).fetchone()
            self._outcome_ids[outcome] = found[0] if found else self._insert("_outcomes", *row)
        return self._outcome_ids[outcome]

    def outcome(self, outcome_id: int) -> Outcome:
        if outcome_id not in self._outcomes:
            sql = "select status, message, detail, failed_first, spelling from _outcomes where id = ?"
            status, message, detail, failed_first, spelling = self._db.execute(sql, (outcome_id,)).fetchone()
            self._outcomes[outcome_id] = Outcome(status, message, detail, bool(failed_first), spelling)
        return self._outcomes[outcome_id]

    def list_id(self, codes: bytes) -> int:
        """Returns the stored list's id. A list has one byte for each of up to 256 tests."""
        if known := self._list_ids.get(codes):
            return known
        if len(self._list_ids) >= _REMEMBERED:
            self._list_ids.clear()
        row = (zlib.crc32(codes) >> 1, codes)  # SQLite keeps 31 bits in 4 bytes
        found = self._db.execute("select id from _lists where checksum = ? and codes = ?", row).fetchone()
        list_id = self._list_ids[codes] = found[0] if found else self._insert("_lists", *row)
        return list_id

    def _insert(self, table: str, *row: object) -> int:
        return self._db.execute(f"insert into {table} values (null{', ?' * len(row)})", row).lastrowid or 0


def json_ids(ids: tuple[int, ...]) -> str:
    """Returns the ids as JSON, several times quicker than the json module."""
    return f"[{('%d,' * len(ids) % ids)[:-1]}]"


def ids_of(text: str) -> list[int]:
    """Returns what `json_ids` was given, which was at least one."""
    return list(map(int, text[1:-1].split(",")))
