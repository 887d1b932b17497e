"""Parser processes, one for each core, and download threads. Neither can outlive the command."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from parity.core.errors import ParityError
from parity.core.garbage import collect_rarely

A = TypeVar("A")
T = TypeVar("T")
_MOST = 16


class Workers(NamedTuple):
    pool: ProcessPoolExecutor
    size: int
    scratch: Path  # for downloads on their way to a parser

    def run(self, work: Callable[[], T]) -> T:
        """Returns the work's result, through a file, since megabytes pass slowly through the pool's pipe."""
        return self.start(work)()

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """Returns a function, to be called once, that waits for the work and returns its result."""
        saved = self.pool.submit(_save_result, work, self.scratch)

        def result() -> T:
            path = saved.result()
            with path.open("rb") as file:
                found = pickle.load(file)
            path.unlink()
            return cast("T", found)

        return result


class Threads:
    """Unlike a ThreadPoolExecutor's, these are not waited for at exit, so Ctrl-C is not held up by a stalled download.

    Work starts in the order given, so a later commit's job never holds up this one's.
    """

    def __init__(self, most: int) -> None:
        self._room = threading.Semaphore(most)
        self._waiting: deque[Callable[[], None]] = deque()

    def submit(self, work: Callable[[A], T], argument: A) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(argument))
                except BaseException as error:
                    future.set_exception(error)

        self._waiting.append(run)
        threading.Thread(target=self._run_the_oldest, daemon=True).start()
        return future

    def _run_the_oldest(self) -> None:
        with self._room:  # which lets threads in out of turn
            self._waiting.popleft()()


@contextmanager
def workers() -> Iterator[Workers]:
    """Yields the parser processes. Enter before starting threads or opening the database: the processes are forked."""
    count = min(_MOST, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    scratch = Path(tempfile.mkdtemp(prefix="parity-"))
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    collect_rarely()
    pool = ProcessPoolExecutor(count, context, initializer=_start, initargs=(os.getpid(), scratch))
    try:
        pool.submit(int).result()
        yield Workers(pool, count, scratch)
    except BrokenProcessPool:
        raise ParityError("a parser process was killed, perhaps for want of memory. Run the command again.") from None
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(scratch, ignore_errors=True)


def _save_result(work: Callable[[], object], scratch: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        pickle.dump(work(), file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _start(parent: int, scratch: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)  # all results pass through the one process that stores them, so it goes first
    collect_rarely()
    threading.Thread(target=_die_with, args=(parent, scratch), daemon=True).start()


def _die_with(parent: int, scratch: Path) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
