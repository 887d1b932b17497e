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
from itertools import count, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from parity.ingest.store.lists import Lists, numbered
from parity.ingest.store.names import SLOTS
from parity.ingest.store.usuals import Usuals
from parity.queries.staging.durations import LOWEST_DIGIT

ADD_CHUNK = "insert into _chunks values (?, ?, ?, ?, ?, ?, ?, ?)"


class Layout(NamedTuple):
    """Where a report's results go. It follows from the report's tests alone, so it is stored under their digest."""

    chunks: list[tuple[int, int, int]]  # the block, the list of slots, and how many results
    order: list[int] | None  # the results' places, chunk by chunk. None when they already come so


class Columns(NamedTuple):
    """A report's results, in its order."""

    outcome_ids: Sequence[int]
    outcome_indexes: Sequence[int]  # each result's place in `outcome_ids`
    high: str | None  # the durations' digits
    low: str


def layout_of(db: sqlite3.Connection, lists: Lists, tests_digest: bytes, test_ids: Callable[[], list[int]]) -> Layout:
    """Returns the layout. Most reports name the same tests as an earlier one, and then no name is looked up."""
    sql = "select chunks, chunk_of from _layouts where digest = ?"
    if known := db.execute(sql, (tests_digest,)).fetchone():
        chunks, packed = json.loads(known["chunks"]), known["chunk_of"]
        return Layout(chunks, packed and _chunk_by_chunk(_inflated(packed, sum(size for *_, size in chunks))))
    layout, chunk_of = _new_layout(lists, test_ids())
    row = (tests_digest, json.dumps(layout.chunks, separators=(",", ":")), chunk_of and _deflated(chunk_of))
    db.execute("insert into _layouts values (?, ?, ?)", row)
    return layout


def store_chunks(db: sqlite3.Connection, usuals: Usuals, layout: Layout, results: Columns) -> tuple[int, int]:
    """Returns the ids of the first chunk and the last."""
    outcome_ids, indexes, high, low = _reordered(results, layout.order) if layout.order else results
    start = last = 0
    for block_id, slots_id, length in layout.chunks:
        span = slice(start, start := start + length)
        outcomes = usuals.columns(block_id, slots_id, *_as_bytes(outcome_ids, indexes[span]))
        times = ((high and high[span].rstrip(LOWEST_DIGIT)) or None, low[span])
        last = db.execute(ADD_CHUNK, (None, usuals.execution_id, block_id, slots_id, *outcomes, *times)).lastrowid or 0
    return last - len(layout.chunks) + 1, last


def _as_bytes(outcome_ids: Sequence[int], indexes: Sequence[int]) -> tuple[Sequence[int], bytes]:
    """Returns at most 256 outcomes, and the place of each of a chunk's results among them."""
    if len(outcome_ids) <= SLOTS:
        return outcome_ids, bytes(indexes)
    used, places = numbered(indexes)
    return [outcome_ids[index] for index in used], bytes(places)


def _new_layout(lists: Lists, tests: list[int]) -> tuple[Layout, list[int] | None]:
    """Returns the layout, and if it has an `order`, each result's chunk, which says the same in fewer bytes."""
    keys = [test // SLOTS for test in tests]
    sizes = Counter(keys)
    blocks = max(sizes) + 1
    if len(set(tests)) < len(tests):  # each further try of a test goes in a further chunk of its block
        tries: dict[int, Iterator[int]] = defaultdict(count)
        keys = [key + blocks * next(tries[test]) for key, test in zip(keys, tests, strict=True)]
        sizes = Counter(keys)
    chunk_of = order = None
    if any(islice(groupby(keys), len(sizes), None)):  # more runs than chunks: some chunk's results are apart
        chunk_of = list(map(dict(zip(sizes, count())).__getitem__, keys))
        order = _chunk_by_chunk(chunk_of)
        tests = list(itemgetter(*order)(tests))
    slots = io.BytesIO(bytes([test % SLOTS for test in tests]))
    chunks = [(key % blocks, lists.list_id(slots.read(size)), size) for key, size in sizes.items()]
    return Layout(chunks, order), chunk_of


def _chunk_by_chunk(chunk_of: list[int]) -> list[int]:
    return sorted(range(len(chunk_of)), key=chunk_of.__getitem__)


def _reordered(results: Columns, order: list[int]) -> Columns:
    in_order = itemgetter(*order)
    high = results.high and "".join(in_order(results.high))
    return Columns(results.outcome_ids, in_order(results.outcome_indexes), high, "".join(in_order(results.low)))


def _deflated(numbers: list[int]) -> bytes:
    """Each takes one byte if all fit, else four."""
    try:
        return zlib.compress(bytes(numbers), 4)
    except ValueError:
        return zlib.compress(struct.pack(f"<{len(numbers)}I", *numbers), 4)


def _inflated(data: bytes, numbers: int) -> list[int]:
    plain = zlib.decompress(data)
    return list(plain if len(plain) == numbers else struct.unpack(f"<{numbers}I", plain))
