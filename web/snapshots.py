"""Read the database for one request, and stop as soon as nobody waits for the answer."""

from __future__ import annotations

import asyncio
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from parity.ingest.database import reading

Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
_Result = TypeVar("_Result")
_THREADS = ThreadPoolExecutor(32, "parity")  # a download keeps one for as long as its query runs


async def read(path: Path, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
    """Runs `work` in a thread, on one snapshot, and returns its result. Cancelling this interrupts its SQL."""
    stop = threading.Event()

    def run() -> _Result:
        with reading(path) as db:
            db.set_progress_handler(stop.is_set, 100_000)
            return work(db)

    try:
        return await asyncio.get_running_loop().run_in_executor(_THREADS, run)
    finally:
        stop.set()


async def while_wanted(receive: Receive, answer: Coroutine[Any, Any, _Result]) -> _Result | None:
    """Returns the answer, or cancels it and returns None if the client left first. Not for a request whose body is unread."""

    async def leaving() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    answering, watching = asyncio.create_task(answer), asyncio.create_task(leaving())
    try:
        await asyncio.wait((answering, watching), return_when=asyncio.FIRST_COMPLETED)
        return answering.result() if answering.done() else None
    finally:
        answering.cancel()
        watching.cancel()
