"""Time the installed `parity` command, and weigh its processes. Memory is measured on Linux only."""

from __future__ import annotations

import os
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import requests


class Cost(NamedTuple):
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.mib:.0f} MiB"


class Product:
    def __init__(self, db: Path, services: Mapping[str, str]) -> None:
        self.db, self._environment = db, {**os.environ, **services, "PARITY_DB": str(db)}

    def _start(self, *arguments: object) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(["parity", *map(str, arguments)], env=self._environment, stdout=quiet, stderr=quiet)

    def cost(self, *arguments: object) -> Cost:
        started, process, peak = time.perf_counter(), self._start(*arguments), 0.0
        while process.poll() is None:
            peak = max(peak, _mib(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        _need_success(process)
        return Cost(time.perf_counter() - started, peak)

    def seconds(self, *arguments: object) -> float:
        return best_of_three(lambda: _need_success(self._start(*arguments)))

    @property
    def bytes(self) -> int:
        sql = "select (page_count - freelist_count) * page_size from pragma_page_count, pragma_freelist_count, pragma_page_size"
        with closing(sqlite3.connect(self.db)) as db:
            return int(db.execute(sql).fetchone()[0])

    @contextmanager
    def pages(self) -> Iterator[Callable[[str], float]]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with self._start("serve", "--port", port) as server, requests.Session() as session:
            session.trust_env = False
            try:
                for _ in range(300):
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.1)
                yield lambda path: best_of_three(
                    lambda: session.get(f"http://127.0.0.1:{port}{path}").raise_for_status()
                )
            finally:
                server.terminate()


def best_of_three(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def _need_success(process: subprocess.Popen[bytes]) -> None:
    if process.wait():
        raise SystemExit(f"{process.args!r} exited {process.returncode}")


def _mib(pid: int) -> float:
    """The proportional set size of a process and its children."""
    try:
        fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(fields[fields.index("Pss:") + 1]) / 1024 + sum(_mib(int(child)) for child in children)
    except (OSError, ValueError):
        return 0
