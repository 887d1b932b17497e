"""Read the elements of a JUnit report with expat. This is where a `<testcase>` gets its status."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from parity.core.words import ERROR, FAILED, PASSED, RED, SKIPPED, XFAILED, Status
from parity.ingest.parse.records import MAX_MESSAGE_BYTES, Damaged, Outcome, clip

MAX_DEPTH = 100
COLLECTION_SKIPPED = "collection skipped"  # pytest's message for a skipped file, whose reason is in the text
_STATUS_OF = {"skipped": SKIPPED, "failure": FAILED, "error": ERROR}
_STRENGTH = {PASSED: 0, SKIPPED: 1, FAILED: 2, ERROR: 3}
_RERUNS = frozenset({"rerun", "flakyFailure", "flakyError"})


class NotJUnit(Exception):
    """XML of some other kind. The message is its root element."""


class Shape(NamedTuple):
    """All that a test case says besides its class, name and time. Many cases share one."""

    file: str
    outcome: Outcome


@dataclass
class Suite:
    """The test cases directly inside one `<testsuite>`, as columns."""

    path: tuple[str, ...]
    timestamp: str
    time: str
    classnames: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    shape_indexes: list[int] = field(default_factory=list)
    shapes: dict[Shape, int] = field(default_factory=dict)
    nameless: int = 0
    plain: bool = True  # its cases are its direct children


@dataclass
class _Case:
    attributes: dict[str, str]
    depth: int
    status: Status = PASSED
    deciding: dict[str, str] | None = None
    text: str = ""
    rerun: dict[str, str] | None = None  # the first failure that a rerun followed

    def outcome(self) -> Outcome:
        status, child = self.status, self.deciding or {}
        text = clip(self.text.strip())
        given = clip(child.get("message", ""))
        message = given if given.strip() else text or None
        not_run = self.attributes.get("status", "").lower() in ("notrun", "disabled")
        if not_run or (status == PASSED and self.attributes.get("result") == "skipped"):
            status = SKIPPED
        elif status == SKIPPED and child.get("type") in ("pytest.xfail", "XFAIL"):
            status = XFAILED
        detail = text if (status in RED or message == COLLECTION_SKIPPED) and text != message else ""
        if status == SKIPPED and self.rerun:
            detail = clip(self.rerun.get("message", ""))
        return Outcome(status, message, detail or None, self.rerun is not None)


class _Reader:
    def __init__(self) -> None:
        self.suites: list[Suite] = []
        self._open: list[tuple[Suite, int]] = []
        self._cases: list[_Case] = []
        self._depth = 0
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entity

    def _refuse_entity(self, *_: object) -> None:
        raise Damaged("it declares XML entities, which are not allowed")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Damaged(f"its XML is nested past the limit of {MAX_DEPTH} deep")
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag in ("testsuite", "testsuites"):
            self._start_suite(tag, attributes)
        elif self._depth == 1:
            raise NotJUnit(tag)
        elif tag == "testcase":
            suite, depth = self._open[-1]
            suite.plain &= self._depth == depth + 1
            self._cases.append(_Case(attributes, self._depth))
        elif self._cases and (case := self._cases[-1]).depth == self._depth - 1:
            if tag in _RERUNS:
                case.rerun = case.rerun or attributes
            elif (status := _STATUS_OF.get(tag)) and _STRENGTH[status] > _STRENGTH[case.status]:
                case.status, case.deciding, case.text = status, attributes, ""
                self.parser.CharacterDataHandler = self._text

    def _start_suite(self, tag: str, attributes: dict[str, str]) -> None:
        outer = self._open[-1][0] if self._open else Suite((), "", "")
        name = attributes.get("name", "") if tag == "testsuite" else ""
        path = (*outer.path, name) if name else outer.path
        time = attributes.get("time", "") if tag == "testsuite" else ""
        self.suites.append(Suite(path, attributes.get("timestamp", outer.timestamp), time))
        self._open.append((self.suites[-1], self._depth))

    def _text(self, text: str) -> None:
        case = self._cases[-1]
        case.text += text
        if len(case.text) > 4 * MAX_MESSAGE_BYTES:
            case.text = case.text[:MAX_MESSAGE_BYTES] + case.text[-MAX_MESSAGE_BYTES:]

    def _end(self, _: str) -> None:
        if self._cases and self._depth <= self._cases[-1].depth + 1:
            self.parser.CharacterDataHandler = None
            if self._depth == self._cases[-1].depth:
                self._end_case(self._cases.pop())
        if self._depth == self._open[-1][1]:
            self._open.pop()
        self._depth -= 1

    def _end_case(self, case: _Case) -> None:
        suite, get = self._open[-1][0], case.attributes.get
        if (name := get("name")) is None:
            suite.nameless += 1
            return
        suite.classnames.append(get("classname", ""))
        suite.names.append(name)
        suite.times.append(get("time", ""))
        suite.shape_indexes.append(suite.shapes.setdefault(Shape(get("file", ""), case.outcome()), len(suite.shapes)))


def read_suites(pieces: Iterable[str] | Iterable[bytes]) -> list[Suite]:
    """Returns every suite of a report, outermost first. Raises ExpatError, Damaged or NotJUnit."""
    reader = _Reader()
    try:
        for piece in pieces:
            reader.parser.Parse(piece, False)
        reader.parser.Parse(b"", True)
    finally:
        del reader.parser  # the two hold each other, which would keep the suites until the next collection
    return reader.suites
