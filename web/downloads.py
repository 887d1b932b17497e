"""CSV and JSON with every row. Datasette's own stop at its row limit, and let a spreadsheet run a cell as a formula."""

from __future__ import annotations

import asyncio
import io
import json
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from parity.core import terminal
from parity.core.errors import ParityError, Unanswerable
from parity.queries.connection import Row, columns_of, distinct_names
from parity.queries.staging import bulk
from parity.render.csv_columns import LINE_END, lines_of
from parity.render.printing import write_rows
from parity.web import snapshots

_BATCH = 2_000  # rows
# A snapshot holds up `parity prune`, so a query runs ahead of its client by this many batches, which wait compressed.
# A client that then takes nothing for so long loses the download.
_BATCHES_AHEAD = 2_000
_PATIENCE_SECONDS = 30
_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json; charset=utf-8"}
Rows = tuple[str, Iterable[Iterable[object]]]  # a file's name, and a document's `csv`


class Download(NamedTuple):
    name: str
    format: str
    sql: str
    parameters: Mapping[str, object]
    one_a_line: bool = False  # for JSON
    why_empty: str | None = None  # the error to give in place of no rows
    whole: Mapping[str, str] | None = None  # the sha, and perhaps lane, when the SQL selects all their verdicts


async def send_rows(download: Rows, format: str, send: snapshots.Send) -> None:
    """Sends a download that was worked out in Python, a batch at a time, so that its text is never held whole."""
    name, table = download
    rows: Iterator[Any] = iter(table)
    texts = _text(format, list(next(rows)), iter(lambda: list(islice(rows, _BATCH)), []))
    await send(_start(name, format))
    while (text := await asyncio.to_thread(next, texts, None)) is not None:
        await send({"type": "http.response.body", "body": text.encode(), "more_body": True})
    await send({"type": "http.response.body", "body": b""})


async def stream(path: Path, download: Download, send: snapshots.Send, head_only: bool = False) -> None:
    """Sends a download from one snapshot, with no limit on rows or time."""
    loop = asyncio.get_running_loop()
    waiting: asyncio.Queue[bytes | None] = asyncio.Queue(_BATCHES_AHEAD)

    def put(chunk: bytes | None) -> None:
        asyncio.run_coroutine_threadsafe(asyncio.wait_for(waiting.put(chunk), _PATIENCE_SECONDS), loop).result()

    def begun(fetch: Callable[[], list[Any]]) -> Iterator[list[Any]]:
        """Reads the first batch before anything is sent, so that a bad query can still get an error page."""
        if first := fetch():
            return chain([first], iter(fetch, []))
        if download.why_empty:
            raise Unanswerable(download.why_empty)
        return iter(())

    def produce(db: sqlite3.Connection) -> None:
        if download.whole and download.format == "csv":
            columns = columns_of(db, "verdicts")
            lines = chain.from_iterable(lines_of(columns, bulk.verdicts_as_stored(db, **download.whole)))
            batches = begun(lambda: list(islice(lines, _BATCH)))
            texts: Iterable[str] = chain([_csv([columns])], (LINE_END.join([*batch, ""]) for batch in batches))
        else:
            cursor = db.execute(download.sql, download.parameters)
            columns = [column[0] for column in cursor.description]
            texts = _text(download.format, columns, begun(lambda: cursor.fetchmany(_BATCH)), download.one_a_line)
        for text in texts:
            put(zlib.compress(text.encode(), 1))
        put(None)

    started = False
    try:
        async with asyncio.TaskGroup() as group:
            producer = group.create_task(snapshots.read(path, produce))
            while (chunk := await waiting.get()) is not None:
                if not started:
                    await send(_start(download.name, download.format))
                    started = True
                if head_only:
                    producer.cancel()
                    break
                await send({"type": "http.response.body", "body": zlib.decompress(chunk), "more_body": True})
    except* (sqlite3.Error, TimeoutError, ParityError) as errors:
        error = errors.exceptions[0]
        if isinstance(error, ParityError):
            raise error from None
        if not started:
            raise ParityError(f"the query failed: {error}. Correct it, and try again.") from None
        # The response is left unfinished, so that the client sees a failure and not a short file.
        cause = f"it was paused for over {_PATIENCE_SECONDS} seconds" if isinstance(error, TimeoutError) else error
        terminal.error(f"the download of {download.name} failed: {cause}. Start it again.")
    else:
        await send({"type": "http.response.body", "body": b""})


def as_objects(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> list[Row]:
    """Returns the rows as dicts. A second column named `status` gets the key `status_2`, so that no value is lost."""
    keys = distinct_names(columns)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _text(format: str, columns: Sequence[str], batches: Iterable[list[Any]], one_a_line: bool = False) -> Iterator[str]:
    if format == "csv":
        yield _csv([columns])
        yield from map(_csv, batches)
        return
    start, between, end = ("", "\n", "\n") if one_a_line else ("[", ",\n", "]\n")
    yield start
    encode = json.JSONEncoder(default=bytes.hex, check_circular=False).encode
    for number, batch in enumerate(batches):
        yield (between if number else "") + between.join(map(encode, as_objects(columns, batch)))
    yield end


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    write_rows(text, rows)
    return text.getvalue()


def _start(name: str, format: str) -> dict[str, Any]:
    name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    headers = {"content-type": _TYPES[format], "content-disposition": f'attachment; filename="{name}.{format}"'}
    encoded = [(key.encode(), value.encode()) for key, value in headers.items()]
    return {"type": "http.response.start", "status": 200, "headers": encoded}
