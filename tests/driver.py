"""Run the real `parity` command in a scratch folder, and build small inputs for it."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from functools import cache
from pathlib import Path
from unittest import mock
from xml.sax.saxutils import quoteattr

import typer.main

from parity import cli
from parity.commands.app import build_app
from parity.demo.artifacts import Case
from parity.demo.artifacts import Test as Id

COMMAND = shutil.which("parity", path=Path(sys.executable).parent) or "parity"
# Until a fake is named, every service is a closed port on this machine.
NOWHERE = dict.fromkeys(("GITHUB_API_URL", "PARITY_ARTIFACTS_URL", "PARITY_LOGS_URL"), "http://127.0.0.1:9")
# Reading the commands' signatures is a tenth of a test's time, and gives the same every time.
built_app, built_command = cache(build_app), cache(typer.main.get_command)

PASS = Case()
SKIP = Case("SKIPPED", "skipIfRocm: test doesn't currently work on the ROCm stack")
FAIL = Case("FAILED", "AssertionError: 1 != 2")
FILES = {
    "test_a": "default",  # shard 1 of 2
    "test_b": "default",  # shard 2 of 2
    "distributed.test_d": "distributed",
    "inductor.test_i": "inductor",
}


def suite(**changes):
    """Eight passing tests, test_a1 to test_i2, two in each of FILES.

    `suite(a1=SKIP, b2=None, a3=PASS)` skips one, drops one and adds one.
    """
    cases = {f"{file[-1]}{number}": PASS for file in FILES for number in (1, 2)} | changes
    return {
        Id(config, file, "TestIt", f"test_{name}"): case
        for file, config in FILES.items()
        for name, case in cases.items()
        if case and name[0] == file[-1]
    }


def case(name, body="", classname="TestIt", time="0.5", **attributes):
    extra = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    return f"<testcase classname={quoteattr(classname)} name={quoteattr(name)} time={quoteattr(time)}{extra}>{body}</testcase>"


def junit(*cases, timestamp=None):
    stamp = f' timestamp="{timestamp}"' if timestamp else ""
    return f'<testsuites><testsuite name="pytest"{stamp}>{"".join(cases)}</testsuite></testsuites>'


def statuses(parity, lane="mi350"):
    """Of the tests that did not simply pass."""
    return {name: status for name, status in parity.by_name("parity", lane=lane).items() if status != "PASSED"}


def text_stream(text=""):
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")


def checked(args, code, out, err, status):
    assert "Traceback (most recent call last)" not in err, err
    assert code in (status if isinstance(status, tuple) else (status,)), f"{code}: {err}"
    return subprocess.CompletedProcess(args, code, out, err)


class Parity:
    def __init__(self, folder):
        self.folder, self.db = folder, folder / "parity.db"
        outer = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GITHUB_", "GH_", "PARITY_", "COLUMNS"))
        }
        outer.pop("PYTHONDONTWRITEBYTECODE", None)  # the command is started some thousand times
        self.env = outer | NOWHERE | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def start(self, *args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "encoding": "utf-8"}
        return subprocess.Popen([COMMAND, *map(str, args)], cwd=self.folder, env=self.env, **pipes | options)

    def run(self, *args, status=0, input=None):
        """In this process, parsers too, which is many times quicker. One at a time: it swaps the environment and streams."""
        streams = {"stdin": text_stream(input or ""), "stdout": text_stream(), "stderr": text_stream()}
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.multiple(sys, argv=["parity", *map(str, args)], **streams),
            mock.patch("parity.ingest.workers.ProcessPoolExecutor", lambda count, *_, **__: ThreadPoolExecutor(count)),
            mock.patch("parity.commands.app.build_app", built_app),
            mock.patch("typer.main.get_command", built_command),
            chdir(self.folder),
        ):
            try:
                cli.main()
                code = 0
            except SystemExit as end:
                code = int(end.code or 0)
        for stream in streams.values():
            stream.flush()
        out, err = (streams[name].buffer.getvalue().decode().replace("\r\n", "\n") for name in ("stdout", "stderr"))
        return checked(args, code, out, err, status)

    def spawn(self, *args, status=0, input=None, **options):
        """As `run`, in a process of its own."""
        with self.start(*args, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(input, timeout=600)
            finally:
                process.kill()
        return checked(args, process.returncode, out, err, status)

    def json(self, *args, status=0):
        return json.loads(self.run(*args, "--format", "json", status=status).stdout)

    def rows(self, sql, *parameters):
        with closing(sqlite3.connect(self.db)) as db:
            return db.execute(sql, parameters).fetchall()

    def by_name(self, view, columns="status", **where):
        """{test_name: value}, or a tuple for several columns."""
        filters = " and ".join(f"{key} = ?" for key in where) or "1"
        found = self.rows(f"select test_name, {columns} from {view} where {filters}", *where.values())
        assert len({row[0] for row in found}) == len(found), found
        return {row[0]: row[1] if len(row) == 2 else row[1:] for row in found}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
