"""Cut a report's results into chunks, and store them. docs/storage.md has a picture.

A chunk is one report's results for one block of tests. It holds no test twice: a retry goes in a later chunk.
"""

from __future__ import annotations

import io
import json
import sqlite3
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from operator import itemgetter, ne
from typing import NamedTuple

from parity.core.words import RED
from parity.ingest.judge.signatures import signed
from parity.ingest.parse.records import Outcome
from parity.ingest.store.names import SLOTS
from parity.ingest.store.packing import digest
from parity.queries.staging.durations import LOWEST_DIGIT

_ADD_CHUNK = "insert into _chunks values (null, ?, ?, ?, ?, ?, ?, ?)"

_REMEMBERED = 20_000  # lists


class Lists:
    """Outcomes and lists, each stored once. Good for one transaction: a prune may delete what it remembers."""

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
            self._outcome_ids[outcome] = (
                found[0] if found else self._insert("_outcomes", *row, *signature_columns(outcome))
            )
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


def signature_columns(outcome: Outcome) -> tuple[str | None, str | None]:
    """Returns a failure's signature and cause. Any other outcome has neither."""
    if outcome.status not in RED:
        return None, None
    signature, cause = signed(outcome.message, outcome.detail)
    return signature.id, cause


def json_ids(ids: tuple[int, ...]) -> str:
    """Returns the ids as JSON, several times quicker than the json module."""
    return f"[{('%d,' * len(ids) % ids)[:-1]}]"


def ids_of(text: str) -> list[int]:
    """Returns what `json_ids` was given, which was at least one."""
    return list(map(int, text[1:-1].split(",")))


class Layout(NamedTuple):
    """Where a report's results go. It follows from the report's tests alone, so it is stored under their digest."""

    chunks: list[tuple[int, int, int]]  # the block, the list of slots, and how many results
    chunk_of: Sequence[int] | None  # for each result; None when they already come chunk by chunk


class Columns(NamedTuple):
    """A report's results, in its order."""

    outcome_ids: Sequence[int]  # a few
    outcome_indexes: Sequence[int]  # each result's place in `outcome_ids`
    high: str | None  # the durations' digits
    low: str


def layout_of(db: sqlite3.Connection, lists: Lists, tests_digest: bytes, test_ids: Callable[[], list[int]]) -> Layout:
    """Returns the layout. Most reports name the same tests as an earlier one, and then no name is looked up."""
    sql = "select chunks, chunk_of from _layouts where digest = ?"
    if known := db.execute(sql, (tests_digest,)).fetchone():
        return Layout(json.loads(known["chunks"]), known["chunk_of"] and _inflated(known["chunk_of"]))
    layout = _new_layout(lists, test_ids())
    row = (
        tests_digest,
        json.dumps(layout.chunks, separators=(",", ":")),
        layout.chunk_of and _deflated(layout.chunk_of),
    )
    db.execute("insert into _layouts values (?, ?, ?)", row)
    return layout


def store_chunks(
    db: sqlite3.Connection, lists: Lists, execution_id: int, layout: Layout, results: Columns
) -> tuple[int, int]:
    """Returns the ids of the first chunk and the last."""
    outcome_ids, indexes, high, low = _reordered(results, layout.chunk_of) if layout.chunk_of else results
    start = last = 0
    for block_id, slots_id, length in layout.chunks:
        span = slice(start, start := start + length)
        # Numbered as they first appear, so that a message which differs on every run leaves the list as it was.
        numbers: dict[int, int] = defaultdict(count().__next__)
        numbers_id = lists.list_id(bytes(map(numbers.__getitem__, indexes[span])))
        outcomes = json_ids(tuple(map(outcome_ids.__getitem__, numbers)))
        times = ((high and high[span].rstrip(LOWEST_DIGIT)) or None, low[span])
        last = db.execute(_ADD_CHUNK, (execution_id, block_id, slots_id, outcomes, numbers_id, *times)).lastrowid or 0
    return last - len(layout.chunks) + 1, last


def _new_layout(lists: Lists, tests: list[int]) -> Layout:
    keys = [test // SLOTS for test in tests]
    blocks = max(keys) + 1
    if len(set(tests)) < len(tests):  # each further try of a test goes in a further chunk of its block
        tries: dict[int, Iterator[int]] = defaultdict(count)
        keys = [key + blocks * next(tries[test]) for key, test in zip(keys, tests, strict=True)]
    sizes = Counter(keys)
    chunk_of = None
    if len(sizes) < 1 + sum(map(ne, keys, keys[1:])):  # some chunk's results do not come together
        chunk_of = list(map(dict(zip(sizes, count())).__getitem__, keys))
        tests = [tests[place] for place in _chunk_by_chunk(chunk_of)]
    slots = io.BytesIO(bytes([test % SLOTS for test in tests]))
    return Layout([(key % blocks, lists.list_id(slots.read(size)), size) for key, size in sizes.items()], chunk_of)


def _chunk_by_chunk(chunk_of: Sequence[int]) -> list[int]:
    return sorted(range(len(chunk_of)), key=chunk_of.__getitem__)


def _reordered(results: Columns, chunk_of: Sequence[int]) -> Columns:
    in_order = itemgetter(*_chunk_by_chunk(chunk_of))
    high = results.high and "".join(in_order(results.high))
    return Columns(results.outcome_ids, in_order(results.outcome_indexes), high, "".join(in_order(results.low)))


def _deflated(numbers: Sequence[int]) -> bytes:
    return zlib.compress(struct.pack(f"<{len(numbers)}I", *numbers), 4)


def _inflated(data: bytes) -> Sequence[int]:
    plain = zlib.decompress(data)
    return struct.unpack(f"<{len(plain) // 4}I", plain)
