"""Write a synthetic job's zip of reports and its log, in the shapes that PyTorch's CI uses."""

from __future__ import annotations

import io
import random
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from parity.words import ERROR, FAILED, PASSED, RED, SKIPPED, XFAILED


class Test(NamedTuple):
    config: str  # the job's
    file: str
    cls: str
    name: str


class Case(NamedTuple):
    """What a test does."""

    status: str = PASSED
    message: str = ""
    seconds: float = 0.25
    flaky: bool = False  # fails, then passes in a new process
    crashes: bool = False  # takes its process down, and with it the results of the tests before it
    output: str = ""  # captured
    traceback: str = ""


Cases = Mapping[Test, Case]


class Slice(NamedTuple):
    """The part of a file that one process runs."""

    file: str
    number: int
    of: int
    cases: dict[Test, Case]


def slices(cases: Cases, size: int) -> list[Slice]:
    """Big files are cut by a hash of each test's name, so a change of `size` moves nearly every test."""
    files: dict[str, dict[Test, Case]] = defaultdict(dict)
    for test, case in cases.items():
        files[test.file][test] = case
    found = []
    for file, own in files.items():
        parts: list[dict[Test, Case]] = [{} for _ in range(-(-len(own) // size))]
        for test, case in own.items():
            parts[zlib.crc32(test.name.encode()) % len(parts)][test] = case
        found += [Slice(file, number, len(parts), part) for number, part in enumerate(parts, 1) if part]
    return found


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def reports(parts: list[Slice], start: datetime, seed: int) -> dict[str, str]:
    names = random.Random(seed)
    members = {}
    for part in parts:
        for elements in _processes(part):
            start += timedelta(seconds=1)
            seconds = 3 + sum(seconds for _, seconds in elements)
            suite = f'<testsuite name="pytest" time="{seconds:.3f}" timestamp="{start:%Y-%m-%dT%H:%M:%S.%f}">'
            path = f"test-reports/python-pytest/{part.file}/{part.file}-{names.getrandbits(64):016x}.xml"
            members[path] = f"<testsuites>{suite}{''.join(xml for xml, _ in elements)}</testsuite></testsuites>"
    return members


def log(parts: list[Slice], start: datetime, image: str, toolkit: str) -> str:
    lines = [f"  DOCKER_IMAGE: {image}", f"+ {toolkit}", *(line for part in parts for line in _log_lines(part))]
    return "".join(f"{start:%Y-%m-%dT%H:%M:%S}.0000000Z {line}\n" for line in lines)


def _processes(part: Slice) -> Iterator[list[tuple[str, float]]]:
    """The elements of each process's report, with their seconds."""
    first: list[tuple[str, float]] = []
    retries = []
    for test, case in part.cases.items():
        if case.crashes:
            first.clear()
            continue
        tried = case._replace(status=FAILED, message="RuntimeError: a synthetic fluke") if case.flaky else case
        first.append((_element(test, tried), case.seconds))
        if tried.status in RED:
            retries.append([(_element(test, case), case.seconds)])
    yield first
    yield from retries


def _element(test: Test, case: Case) -> str:
    path = f"{test.file.replace('.', '/')}.py"
    name = escape(test.name, {'"': "&quot;"})
    head = f'<testcase classname="{test.cls}" name="{name}" time="{case.seconds:.3f}" file="{path}"'
    body = ""
    if case.status in (SKIPPED, XFAILED):
        kind = "pytest.skip" if case.status == SKIPPED else "pytest.xfail"
        body = f'<skipped type="{kind}" message={quoteattr(case.message)}>{path}:1: {escape(case.message)}</skipped>'
    elif case.status in RED:
        tag = "error" if case.status == ERROR else "failure"
        text = case.traceback or f'Traceback (most recent call last):\n  File "{path}", in {test.name}\n{case.message}'
        body = f"<{tag} message={quoteattr(case.message)}>{escape(text)}</{tag}>"
    if case.output:
        body += f"<system-out>{escape(case.output)}</system-out>"
    return f"{head}>{body}</testcase>" if body else f"{head} />"


def _log_lines(part: Slice) -> Iterator[str]:
    path = part.file.replace(".", "/")
    unit = f"{path} {part.number}/{part.of}"
    ids = {test: f"test/{path}.py::{test.cls}::{test.name}" for test in part.cases}
    flaky = [ids[test] for test, case in part.cases.items() if case.flaky]
    failing = [test for test, case in part.cases.items() if case.crashes or case.status in RED]
    yield f"Running {unit} ... [synthetic]"
    if not flaky and not failing:
        yield f"{unit} was successful, full logs can be found in artifacts"
        yield f"Running {len(ids)} items in this shard: {', '.join(ids.values())}"
        return
    yield f"PRINTING LOG FILE of {unit} (synthetic.log)"
    for test in failing:
        crashes = part.cases[test].crashes
        yield ids[test].removeprefix("test/") + (" Fatal Python error: Aborted" if crashes else " FAILED [0.1s]")
        yield "Got exit code -6 (SIGABRT)" if crashes else "Got exit code 1"
        yield f"FAILED CONSISTENTLY: {ids[test]}"
        yield "Test failed consistently, continuing with the rest of the tests"
    if flaky:
        yield f"The following tests failed and then succeeded when run in a new process{flaky}"
    if failing:
        yield f"The following tests failed consistently: {[ids[test] for test in failing]}"
    yield f"FINISHED PRINTING LOG FILE of {unit} (synthetic.log)"
    if failing:
        yield f"{unit} failed!"
