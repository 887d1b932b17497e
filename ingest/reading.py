"""Read one file from disk or upstream into what the store takes. This runs in the worker processes."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from parity.core import identity
from parity.core.errors import ParityError
from parity.core.files import decode
from parity.core.kinds import Kind
from parity.ingest.parse import archives
from parity.ingest.parse.archives import Member, Route
from parity.ingest.parse.batches import read_report
from parity.ingest.parse.junit import NotJUnit
from parity.ingest.parse.log import Log, read_log
from parity.ingest.parse.records import Damaged, Incident
from parity.ingest.store.packing import Packed, pack
from parity.ingest.store.results import Evidence, ReportFile

_REPORT = re.compile(r".*\.xml(?:\.gz)?", re.IGNORECASE | re.DOTALL)
_LOG = re.compile(r"(?:.*\.(?:log|txt)|\d+)(?:\.gz)?", re.IGNORECASE | re.DOTALL)
_EXIT_CODE = re.compile(r"status_.+\.rc")


class Report(NamedTuple):
    route: Route
    digest: bytes
    batches: list[Packed]
    incidents: list[Incident]
    readable: bool = True


class LogFile(NamedTuple):
    route: Route
    log: Log


class ExitCode(NamedTuple):
    route: Route
    code: int | None


class Broken(NamedTuple):
    """An archive or folder that cannot be read."""

    route: Route
    problem: str


class OtherXml(NamedTuple):
    route: Route
    root: str


Item = Report | LogFile | ExitCode | Broken | OtherXml


def is_readable_name(name: str) -> bool:
    return archives.is_archive(name) or any(kind.fullmatch(name) for kind in (_REPORT, _LOG, _EXIT_CODE))


def read_file(path: Path, route: Route, digests: bool = False) -> list[Item]:
    """Returns what a file holds. The last of `route` says what kind of file it is; a name that says nothing is a report's."""
    try:
        size = path.stat().st_size
    except OSError:
        size = 0  # opening it gives the reason
    file = Member(route, size, lambda: path.open("rb"))
    try:
        members = archives.walk(file) if archives.is_archive(route[-1]) else [file]
        return [item for member in members if (item := _read(member, digests, is_given=member is file))]
    except Damaged as error:
        return [Broken(route, str(error))]


def prepare() -> None:
    """Compiles the patterns for logs, in a process that would only be waiting for its first download."""
    read_log(io.BytesIO(b"a line"))


def evidence_of(items: Iterable[Item], path_of: Callable[[Route], str]) -> Evidence:
    evidence = Evidence([], [])
    for item in items:
        path = path_of(item.route)
        if isinstance(item, Report):
            named = (
                each if item.readable else each._replace(message=f"{path} {each.message}") for each in item.incidents
            )
            evidence.incidents.extend(named)
            if item.readable:
                evidence.reports.append(ReportFile(path, item.batches))
        elif isinstance(item, Broken):
            evidence.incidents.append(Incident(Kind.DAMAGED_ARCHIVE, f"{path} is damaged: {item.problem}"))
    return evidence


def _read(member: Member, digests: bool, is_given: bool) -> Item | None:
    name = member.route[-1]
    if "junit_xml_testdata" in member.route:
        return None
    if member.problem:
        return Broken(member.route, member.problem)
    if _REPORT.fullmatch(name) or (is_given and not is_readable_name(name)):
        return _report(member, digests)
    if _LOG.fullmatch(name):
        return _log(member)
    return _exit_code(member) if _EXIT_CODE.fullmatch(name) else None


def _report(member: Member, digests: bool) -> Report | OtherXml:
    digest = b""
    try:
        with archives.inflated(member) as (stream, size):
            if digests:
                digest = hashlib.file_digest(stream, "sha1").digest()  # type: ignore[call-overload]
                stream.seek(0)
            batches, incidents = read_report(stream, size, member.route)
    except NotJUnit as root:
        return OtherXml(member.route, str(root))
    except Damaged as error:
        test_file = identity.layout_file(member.route)
        incident = Incident(Kind.DAMAGED_REPORT, f"is damaged: {error}", test_file)
        return Report(member.route, digest, [], [incident], readable=False)
    return Report(member.route, digest, [pack(batch) for batch in batches], incidents)


def _log(member: Member) -> LogFile:
    try:
        with archives.inflated(member) as (stream, _):
            return LogFile(member.route, read_log(stream, member.route[-1]))
    except Damaged as error:
        return LogFile(member.route, Log([Incident(Kind.DAMAGED_LOG, f"{member.route[-1]} is damaged: {error}")]))


def _exit_code(member: Member) -> ExitCode:
    try:
        with archives.inflated(member) as (stream, _):
            return ExitCode(member.route, int(decode(stream.read(100), member.route[-1])))
    except (Damaged, ParityError, ValueError):
        return ExitCode(member.route, None)
