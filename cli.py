"""The `parity` command. The commands themselves are in commands/."""

import atexit
import gc
import io
import os
import sys

from parity.core.garbage import collect_rarely
from parity.core.pipes import Outlet

_INTERRUPTED = 130  # as a shell reports Ctrl-C

collect_rarely()
atexit.register(gc.freeze)  # Python's last search for garbage is a fifth of a short command's time


def main() -> None:
    try:
        _prepare_streams()
        # Loading is most of a short command's time, so Ctrl-C is caught during it too.
        from parity.commands.app import run

        run()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, as by >&-. Left so, the next file opened would take its place.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is getattr(sys, f"__{name}__") and not stream.isatty():
            outlet = io.BufferedWriter(Outlet(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(outlet, "utf-8", line_buffering=stream.line_buffering or stream.write_through)
            setattr(sys, name, stream)
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
