"""A view's rows for one commit, as Arrow record batches of bounded size."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, chain, compress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from parity.core.identity import flat_name, module_of
from parity.queries import catalog
from parity.queries.staging import bulk
from parity.questions.scope import commits

# A few rows, by column. A list has a value for each row; anything else is the value of them all.
_Rows = Mapping[str, Any]

_FETCH, _BATCH_ROWS, _BATCH_CHARACTERS = 250, 100_000, 16 << 20
_LONG_TEXT = ("message", "detail", "lines", "masked_message", "cause_detail")
# Most text repeats from row to row, and both destinations take it far quicker as a dictionary.
_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.dictionary(pa.int32(), pa.string())}


def schema_of(columns: Mapping[str, type]) -> pa.Schema:
    return pa.schema((name, _TYPES[kind]) for name, kind in columns.items())


def send(
    db: sqlite3.Connection, view: str, schema: pa.Schema, sha: str, write: Callable[[pa.RecordBatch], object]
) -> int:
    """Returns the number of rows. A thread writes each batch while the next is read."""
    sent, writing = 0, list[Future[object]]()
    with ThreadPoolExecutor(1) as thread:
        for batch in _batches(db, view, schema, sha):
            if writing:
                writing.pop().result()
            writing.append(thread.submit(write, batch))
            sent += batch.num_rows
        for last in writing:
            last.result()
    return sent


def _batches(db: sqlite3.Connection, view: str, schema: pa.Schema, sha: str) -> Iterator[pa.RecordBatch]:
    read = _BULK_READERS.get(view)
    held: list[_Rows] = []
    rows = characters = 0
    for piece in read(db, schema.names, sha) if read else _selected(db, f"select * from {view} where sha = ?", sha):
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


def _results(db: sqlite3.Connection, columns: Sequence[str], sha: str) -> Iterator[_Rows]:
    return (_columns_of(results, columns, sha=sha) for results in bulk.results(db, sha))


def _verdicts(db: sqlite3.Connection, columns: Sequence[str], sha: str) -> Iterator[_Rows]:
    for lane in commits.lanes_of(db, sha):
        yield from (_columns_of(verdicts, columns, sha=sha, lane=lane) for verdicts in bulk.verdicts(db, sha, lane))


def _diff_verdicts(db: sqlite3.Connection, columns: Sequence[str], sha: str) -> Iterator[_Rows]:
    for lane in commits.lanes_of(db, sha):
        for each in bulk.verdicts(db, sha, lane):
            spellings = {"module": module_of(each.test_file), "flat_name": flat_name(each.test_file)}
            yield _columns_of(each, columns, sha=sha, lane=lane, status=each.compared_status, **spellings)


def _parity(db: sqlite3.Connection, columns: Sequence[str], sha: str) -> Iterator[_Rows]:
    """Yields the `parity` view's rows. SQL gives the tests that differ. Every other test has one verdict on both lanes."""
    sql = catalog.render("""
        select
            sha, lane, config, test_file, test_class, test_name, status, cuda_status, cause, cause_detail,
            {{ is_gap('status', 'cuda_status') }} as is_gap
        from _beside_cuda where sha = ? and lane = ? and needs_lookup and not excluded
    """)
    compared = db.execute("select lane, config from parity_summary where sha = ?", (sha,)).fetchall()
    for lane in dict.fromkeys(lane for lane, _ in compared):
        configs = {config for own, config in compared if own == lane}
        done: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for piece in _selected(db, sql, sha, lane):
            for *place, name in zip(
                *(piece[key] for key in ("config", "test_file", "test_class", "test_name")), strict=True
            ):
                done[tuple(place)].add(name)
            # A test that a side leaves out on purpose has no status there, and no row.
            shown = [
                status is not None and cuda is not None
                for status, cuda in zip(piece["status"], piece["cuda_status"], strict=True)
            ]
            yield {name: list(compress(values, shown)) for name, values in piece.items()}
        for each in bulk.verdicts(db, sha, lane):
            if each.config in configs and not each.excluded:
                names, statuses = each.test_name, each.status
                if differing := done.get((each.config, each.test_file, each.test_class)):
                    same = [name not in differing for name in names]
                    names, statuses = list(compress(names, same)), list(compress(statuses, same))
                alike = {"status": statuses, "cuda_status": statuses, "is_gap": 0, "cause": None, "cause_detail": None}
                yield _columns_of(each, columns, sha=sha, lane=lane, test_name=names, **alike)


# These views have a row for every test, and unpacking them in Python is many times quicker.
_BULK_READERS: dict[str, Callable[[sqlite3.Connection, Sequence[str], str], Iterator[_Rows]]] = {
    "results": _results,
    "verdicts": _verdicts,
    "diff_verdicts": _diff_verdicts,
    "parity": _parity,
}
