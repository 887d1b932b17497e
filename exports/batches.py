"""A view's rows for one commit, as Arrow record batches of bounded size."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, chain, compress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from parity.core.identity import flat_name, module_of
from parity.exports.copying import types_of
from parity.queries import catalog
from parity.queries.staging import bulk
from parity.questions.scope import commits

# A few rows, by column. A list has a value for each row; anything else is the value of them all.
_Rows = Mapping[str, Any]

_FETCH, _BATCH_ROWS, _BATCH_CHARACTERS = 250, 100_000, 16 << 20
_LONG_TEXT = ("message", "detail", "lines", "masked_message", "cause_detail")
# Most text repeats from row to row, and both destinations take it far quicker as a dictionary.
_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.dictionary(pa.int32(), pa.string())}


def schema_of(db: sqlite3.Connection, view: str) -> pa.Schema:
    return pa.schema((name, _TYPES[kind]) for name, kind in types_of(db, view).items())


def send(db: sqlite3.Connection, view: str, sha: str, write: Callable[[pa.RecordBatch], object]) -> int:
    """Returns the number of rows. A thread writes each batch while the next is read."""
    sent, writing = 0, None
    with ThreadPoolExecutor(1) as thread:
        for batch in _batches(db, view, schema_of(db, view), sha):
            if writing:
                writing.result()
            writing = thread.submit(write, batch)
            sent += batch.num_rows
        if writing:
            writing.result()
    return sent


def _batches(db: sqlite3.Connection, view: str, schema: pa.Schema, sha: str) -> Iterator[pa.RecordBatch]:
    held: list[_Rows] = []
    rows = characters = 0
    for piece in _pieces(db, view, schema.names, sha):
        if size := _size(piece):
            held.append(piece)
            rows += size
            characters += sum(sum(map(len, filter(None, piece.get(name) or ()))) for name in _LONG_TEXT)
        if rows >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield _batch(held, schema)
            held, rows, characters = [], 0, 0
    if held:
        yield _batch(held, schema)


def _size(piece: _Rows) -> int:
    return next(len(values) for values in piece.values() if isinstance(values, list))


def _batch(pieces: Sequence[_Rows], schema: pa.Schema) -> pa.RecordBatch:
    sizes = list(map(_size, pieces))
    runs = pa.RunEndEncodedArray.from_arrays(list(accumulate(sizes)), list(range(len(sizes))))
    piece_of_each_row = pc.run_end_decode(runs)
    arrays = []
    for field in schema:
        column = [piece[field.name] for piece in pieces]
        if any(isinstance(values, list) for values in column):
            lists = (
                each if isinstance(each, list) else [each] * size for each, size in zip(column, sizes, strict=True)
            )
            arrays.append(pa.array(list(chain.from_iterable(lists)), field.type))
        else:
            arrays.append(pa.array(column, field.type).take(piece_of_each_row))
    return pa.record_batch(arrays, schema=schema)


def _selected(db: sqlite3.Connection, sql: str, *parameters: object) -> Iterator[_Rows]:
    cursor = db.execute(sql, parameters)
    names = [column[0] for column in cursor.description]
    while found := cursor.fetchmany(_FETCH):
        yield dict(zip(names, map(list, zip(*found, strict=True)), strict=True))


def _columns_of(source: object, columns: Iterable[str], **given: object) -> _Rows:
    return {name: given[name] if name in given else getattr(source, name) for name in columns}


def _pieces(db: sqlite3.Connection, view: str, columns: Sequence[str], sha: str) -> Iterator[_Rows]:
    """Yields a view's rows. Those with a row for every test are unpacked in Python, which is many times quicker."""
    verdicts = (block for lane in commits.lanes_of(db, sha) for block in bulk.verdicts(db, sha, lane))
    match view:
        case "results":
            yield from (_columns_of(block, columns) for block in bulk.results(db, sha))
        case "verdicts":
            yield from (_columns_of(block, columns) for block in verdicts)
        case "diff_verdicts":
            for block in verdicts:
                spellings = {"module": module_of(block.test_file), "flat_name": flat_name(block.test_file)}
                yield _columns_of(block, columns, status=block.compared_status, **spellings)
        case "parity":
            for lane in commits.lanes_of(db, sha):
                yield from _parity(db, columns, sha, lane)
        case _:
            yield from _selected(db, f"select * from {view} where sha = ?", sha)


def _parity(db: sqlite3.Connection, columns: Sequence[str], sha: str, lane: str) -> Iterator[_Rows]:
    """Yields a lane's rows of `parity`. SQL gives the tests that differ. Every other has one verdict on both lanes."""
    sql = "select config from parity_summary where sha = ? and lane = ?"
    if not (configs := {config for (config,) in db.execute(sql, (sha, lane))}):
        return
    # A test that a side leaves out on purpose has no status there, and no row.
    sql = catalog.render("""
        select
            sha, lane, config, test_file, test_class, test_name, status, cuda_status, cause, cause_detail,
            {{ is_gap('status', 'cuda_status') }} as is_gap, status is not null and cuda_status is not null as has_row
        from _beside_cuda where sha = ? and lane = ? and needs_lookup and not excluded
    """)
    done: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for piece in _selected(db, sql, sha, lane):
        classes = zip(piece["config"], piece["test_file"], piece["test_class"], strict=True)
        for test_class, name in zip(classes, piece["test_name"], strict=True):
            done[test_class].add(name)
        yield {name: list(compress(piece[name], piece["has_row"])) for name in columns}
    for each in bulk.verdicts(db, sha, lane):
        if each.config in configs and not each.excluded:
            names, statuses = each.test_name, each.status
            if differing := done.get((each.config, each.test_file, each.test_class)):
                same = [name not in differing for name in names]
                names, statuses = list(compress(names, same)), list(compress(statuses, same))
            alike = {"status": statuses, "cuda_status": statuses, "is_gap": 0, "cause": None, "cause_detail": None}
            yield _columns_of(each, columns, test_name=names, **alike)
