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

from parity.core.words import ERROR, FAILED, PASSED, RED, SKIPPED, XFAILED

_KEPT_GOING = "Test failed consistently, continuing with the rest of the tests due to continue-through-error being set"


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

    @property
    def path(self) -> str:
        return self.file.replace(".", "/")

    @property
    def label(self) -> str:
        return f"{self.path} {self.number}/{self.of}"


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


def log(parts: list[Slice], start: datetime, image: str, toolkit: str, names: bool = True) -> str:
    """Returns what run_test.py prints: its plan, then each slice's `serial` pass, which is empty, then the other pass.

    Without `names`, each launch gives the count of its tests and no list.
    """
    now = f"[{start:%Y-%m-%d %H:%M:%S.%f}]"
    lines = [f"  DOCKER_IMAGE: {image}", f"+ {toolkit}", *_plan(parts)]
    for part in parts:
        lines += _launch(part._replace(cases={}), "serial", now, names)
    for part in parts:
        lines += _launch(part, "not serial", now, names)
    return stamped(lines, start)


def stamped(lines: list[str], start: datetime) -> str:
    return "".join(f"{start:%Y-%m-%dT%H:%M:%S}.0000000Z {line}\n" for line in lines)


def _processes(part: Slice) -> Iterator[list[tuple[str, float]]]:
    """Yields the elements of each process's report, with their seconds."""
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


def _plan(parts: list[Slice]) -> Iterator[str]:
    yield from ("Name: tests to run (est. time: 1.0min)", "  Serial tests (0):", f"  Parallel tests ({len(parts)}):")
    yield from (f"    {part.label}" for part in parts)
    yield from ("Name: excluded (est. time: 0.0min)", "  Serial tests (0):", "  Parallel tests (0):")


def _launch(part: Slice, marker: str, now: str, names: bool) -> Iterator[str]:
    path = part.path
    ids = {test: f"test/{path}.py::{test.cls}::{test.name}" for test in part.cases}
    listed = f"Running {len(ids)} items in this shard" + (f": {', '.join(ids.values())}" if names else "")
    flaky = [ids[test] for test, case in part.cases.items() if case.flaky]
    failing = [test for test, case in part.cases.items() if case.crashes or case.status in RED]
    command = ["python", "-bb", f"{path}.py", "-m", f"({marker})", f"--shard-id={part.number}"]
    command += [f"--num-shards={part.of}", "-v", "-vv", "-rfEX", "-p", "no:xdist", "--use-pytest", "-x", "--reruns=2"]
    own_log = f"test/test-reports/{part.file}_{part.number}.{part.of}_synthetic_.log"
    yield f"Running {part.label} ... {now}[0.0]"
    yield f"Executing {command} ... {now}"
    if flaky or failing:
        yield f"PRINTING LOG FILE of {part.label} ({own_log})"
        yield listed
        for test in failing:
            crashes = part.cases[test].crashes
            yield ids[test].removeprefix("test/") + (" Fatal Python error: Aborted" if crashes else " FAILED [0.1s]")
            yield "Got exit code -6 (SIGABRT)" if crashes else "Got exit code 1"
            yield f"FAILED CONSISTENTLY: {ids[test]}"
            yield _KEPT_GOING
        if flaky:
            yield f"The following tests failed and then succeeded when run in a new process{flaky}"
        if failing:
            yield f"The following tests failed consistently: {[ids[test] for test in failing]}"
        yield f"FINISHED PRINTING LOG FILE of {part.label} ({own_log})"
    else:
        yield f"{part.label} was successful, full logs can be found in artifacts with path {own_log}"
        yield listed
    yield f"Finished {part.label} ... {now}[0.0], took 0.01min"
    if failing:
        yield f"{part.label} failed!"
