"""Leaves no process of a trial behind, however the trial ends."""

from __future__ import annotations

import ctypes
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_ENDINGS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_PR_SET_CHILD_SUBREAPER = 36
_PATIENCE = 10  # seconds for a killed process to go. One that is stuck in the GPU's driver never does.


class Descendants:
    """The processes that this one starts from now on, and those that they start."""

    def __init__(self) -> None:
        if sys.platform == "linux":  # torchrun's ranks have sessions of their own, and as orphans would go to init
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        self._spared = set(psutil.Process().children(recursive=True))

    def end(self) -> None:
        """Kills them all. It looks again after each round, since one may have started another just before it died."""
        while found := set(psutil.Process().children(recursive=True)) - self._spared:
            for process in found:
                with suppress(psutil.Error):
                    process.kill()
            self._spared.update(psutil.wait_procs(found, _PATIENCE)[1])


@contextmanager
def signals_unwind() -> Iterator[None]:
    """Makes a signal exit through every `finally`. One that is ignored, as under nohup, stays so."""

    def leave(number: int, _: object) -> None:
        ignore_signals()
        raise SystemExit(128 + number)

    before = {number: signal.getsignal(number) for number in _ENDINGS}
    try:
        for number, handler in before.items():
            if handler != signal.SIG_IGN:
                signal.signal(number, leave)
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def ignore_signals() -> None:
    """Keeps a second Ctrl-C from cutting the clean-up short. It lasts until `signals_unwind` ends."""
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)
