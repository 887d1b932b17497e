"""A progress bar on a terminal, and silence elsewhere."""

from __future__ import annotations

import sys
import threading
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from parity.core import terminal

if TYPE_CHECKING:
    from rich.progress import Progress as RichProgress


class Progress(Protocol):
    def tell(self, message: str) -> None: ...
    def step(self, doing: str, done: int, total: int) -> None: ...


class Bar(AbstractContextManager["Bar"]):
    def __init__(self) -> None:
        self._bar: RichProgress | None = None
        self._drawing = threading.RLock()  # other threads tell of waits

    def __exit__(self, *_: object) -> None:
        self.clear()

    def tell(self, message: str) -> None:
        with self._drawing:
            self.clear()
            terminal.note(message)

    def step(self, doing: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            with self._drawing:
                self._draw(doing, done, total)

    def _draw(self, doing: str, done: int, total: int) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
            from rich.progress import Progress as RichProgress

            columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
            self._bar = RichProgress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task("")
            self._bar.start()
        text = f"{doing} {done}/{total}" if total else doing
        self._bar.update(self._bar.task_ids[0], description=text, completed=done, total=total + 1)

    def clear(self) -> None:
        with self._drawing:
            if self._bar:
                self._bar.stop()
                self._bar = None
