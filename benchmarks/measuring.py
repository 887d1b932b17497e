"""Time the installed `parity` command, and weigh its processes. Memory is measured on Linux only."""

from __future__ import annotations

import io
import math
import os
import socket
import sqlite3
import subprocess
import threading
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple
from xml.parsers import expat

import requests


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its processes. It is not measured for a page.
    mib: float = 0

    def __str__(self) -> str:
        cpu = "" if math.isnan(self.cpu_seconds) else f" ({self.cpu_seconds:.2f} s of CPU)"
        return f"{self.seconds:.2f} s{cpu}" + (f", {self.mib:.0f} MiB" if self.mib else "")


class Failed(Exception):
    """What was to be measured ended in an error."""


class Product:
    """Its commands run in the database's folder."""

    def __init__(self, db: Path, services: Mapping[str, str]) -> None:
        self.db, self._environment = db, {**os.environ, **services, "PARITY_DB": str(db)}

    def _start(
        self, *arguments: object, program: str = "parity", stdout: int = DEVNULL, stderr: int = PIPE
    ) -> subprocess.Popen[bytes]:
        command = [program, *map(str, arguments)]
        return subprocess.Popen(
            command, env=self._environment, cwd=self.db.parent, stdin=DEVNULL, stdout=stdout, stderr=stderr
        )

    def output(self, *arguments: object) -> bytes:
        return _finish(self._start(*arguments, stdout=PIPE))

    def cost(self, *arguments: object, program: str = "parity") -> Cost:
        started, cpu = time.perf_counter(), _childrens_cpu()
        process = self._start(*arguments, program=program)
        with _weighing(process.pid) as weights:
            _finish(process)
        return Cost(time.perf_counter() - started, _childrens_cpu() - cpu, max(weights))

    @property
    def size(self) -> int:
        sql = "select (page_count - freelist_count) * page_size from pragma_page_count, pragma_freelist_count, pragma_page_size"
        with closing(sqlite3.connect(self.db)) as db:
            return int(db.execute(sql).fetchone()[0])

    def page(self, path: str) -> Cost:
        """Returns the best of three requests, to a server of its own, so that the memory is this page's."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with self._start("serve", "--port", port, stderr=DEVNULL) as server, requests.Session() as session:
            session.trust_env = False
            try:
                for _ in range(300):
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.1)
                with _weighing(server.pid) as weights:
                    seconds = best_of_three(lambda: session.get(f"http://127.0.0.1:{port}{path}").raise_for_status())
                return Cost(seconds, math.nan, max(weights))
            except requests.RequestException as error:
                raise Failed(str(error)) from None
            finally:
                server.terminate()


def _finish(process: subprocess.Popen[bytes]) -> bytes:
    printed, said = process.communicate()
    if process.returncode:
        raise Failed(f"{process.args!r} exited {process.returncode}:\n{said.decode()}")
    return printed


@contextmanager
def _weighing(pid: int) -> Iterator[list[float]]:
    weights, done, started = [_mib(pid)], threading.Event(), time.perf_counter()

    def weigh() -> None:
        while not done.wait(min(0.05, 0.002 + (time.perf_counter() - started) / 30)):  # a question is soon over
            weights.append(_mib(pid))

    threading.Thread(target=weigh, daemon=True).start()
    try:
        yield weights
    finally:
        done.set()


def best_of_three(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def floor_seconds(zips: Iterable[bytes]) -> float:
    """The least that reading them could take on one core: inflate each report, and pass it through expat."""
    archives = [zipfile.ZipFile(io.BytesIO(each)) for each in zips]
    return best_of_three(
        lambda: [expat.ParserCreate().Parse(each.read(name), True) for each in archives for name in each.namelist()]
    )


def _childrens_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _mib(pid: int) -> float:
    """The proportional set size of a process and its children."""
    try:
        fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(fields[fields.index("Pss:") + 1]) / 1024 + sum(_mib(int(child)) for child in children)
    except (OSError, ValueError):
        return 0
