"""Store each outcome and each list once."""

from __future__ import annotations

import json
import re
import sqlite3
import zlib
from collections.abc import Sequence
from itertools import count

from parity.core.words import RED, SKIPPED, XFAILED
from parity.ingest.judge.signatures import signed
from parity.ingest.parse.records import Outcome
from parity.ingest.store.names import SLOTS
from parity.ingest.store.packing import digest

_REMEMBERED = 20_000  # lists
_EVERY_SLOT = bytes(range(SLOTS))
# What differs in every process: <function f at 0x7f3a10c0d4e0>, /tmp/tmpq8z_1kx0
_ADDRESS = re.compile(r"( at 0x)[0-9a-f]{8}|(/tmp/tmp)\w{8}")


class Lists:
    """It remembers ids, which a prune or a rollback may delete."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._seen = db, _writes_of_others(db)
        self._outcome_ids: dict[Outcome, int] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._list_ids: dict[bytes, int] = {}
        self._stem_ids: dict[str, int] = {}

    def carried_over(self) -> Lists:
        """Returns those for the transaction that has just begun, when the last one was committed."""
        return self if self._seen == _writes_of_others(self._db) else Lists(self._db)

    def outcome_id(self, outcome: Outcome) -> int:
        if outcome not in self._outcome_ids:
            outcome_id = self._outcome_ids[outcome] = self._store_outcome(outcome)
            self._outcomes[outcome_id] = outcome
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
        list_id = self._list_ids[codes] = self.stored_once("_lists", "checksum = ? and codes = ?", *row)
        return list_id

    def stem_id(self, stem: str) -> int:
        """Returns the id of the start of a path or message whose end differs on every run."""
        if stem not in self._stem_ids:
            self._stem_ids[stem] = self.stored_once("_stems", "stem = ?", stem)
        return self._stem_ids[stem]

    def stored_once(self, table: str, matching: str, *row: object) -> int:
        """Returns the id of the table's row with these values, which is added if there is none."""
        found = self._db.execute(f"select id from {table} where {matching}", row).fetchone()
        return int(found[0]) if found else self._insert(table, *row)

    def _store_outcome(self, outcome: Outcome) -> int:
        key, stem_id, message = None, None, outcome.message
        if message and (cut := _address_in(outcome)):
            stem_id, message = self.stem_id(message[:cut]), message[cut:]
        else:
            key = digest(json.dumps(outcome).encode())
            if found := self._db.execute("select id from _stored_outcomes where digest = ?", (key,)).fetchone():
                return int(found[0])
        row = (key, outcome.status, outcome.failed_first, outcome.spelling, *signature_columns(outcome))
        return self._insert("_stored_outcomes", *row, stem_id, message, outcome.detail)

    def _insert(self, table: str, *row: object) -> int:
        return self._db.execute(f"insert into {table} values (null{', ?' * len(row)})", row).lastrowid or 0


def _writes_of_others(db: sqlite3.Connection) -> int:
    return int(db.execute("pragma data_version").fetchone()[0])


def is_one_off(outcome: Outcome) -> bool:
    """Returns whether a test is unlikely to have this outcome again: it flaked, or its skip printed an address."""
    return outcome.status not in RED and bool(outcome.failed_first or _address_in(outcome))


def _address_in(outcome: Outcome) -> int | None:
    """Returns where the address in a skip's message begins. Publishing looks other outcomes up again, so they have none."""
    found = outcome.message and outcome.status in (SKIPPED, XFAILED) and _ADDRESS.search(outcome.message)
    return found.end(found.lastindex or 0) if found else None


def signature_columns(outcome: Outcome) -> tuple[str | None, str | None]:
    """Returns a failure's signature and cause. Any other outcome has neither."""
    if outcome.status not in RED:
        return None, None
    signature, cause = signed(outcome.message, outcome.detail)
    return signature.id, cause


def numbered(values: Sequence[int]) -> tuple[list[int], list[int]]:
    """Returns the distinct values as they first appear, and each value's place among them."""
    places = dict(zip(dict.fromkeys(values), count()))
    return list(places), list(map(places.__getitem__, values))


def in_slots(slots: bytes, values: bytes, otherwise: bytes) -> bytearray:
    """Returns each value put in its slot. A table for `bytes.translate` is just that, and is built at the speed of C."""
    return bytearray(bytes.maketrans(_EVERY_SLOT + slots, otherwise * SLOTS + values))


def json_ids(ids: tuple[int, ...]) -> str:
    """Returns the ids as JSON, several times quicker than the json module."""
    return f"[{('%d,' * len(ids) % ids)[:-1]}]"


def ids_of(text: str) -> list[int]:
    """Returns what `json_ids` was given, which was at least one."""
    return list(map(int, text[1:-1].split(",")))
