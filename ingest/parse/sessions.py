"""Follow the sessions of pytest, unittest and googletest. Only the log can show that one ended normally."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from parity.core import identity
from parity.ingest.parse.line_rules import NODE, LineRules

# [ 33%] at the end of a line, or after xdist's [gw1]
_PERCENT = re.compile(r"\[(?: *(\d{1,3})%\]$|gw\d+\] \[ *(\d{1,3})%\])")
# 2 failed, 7 passed, 1 xfailed. Reruns, subtests, warnings and deselected tests are left out.
_RESULTS = re.compile(r"(\d{1,9}) (?:passed|failed|skipped|xfailed|xpassed|errors?)\b")
# 1 failed, 1 passed in 0.10s    no tests ran in 0.01s    3 passed in 62.01 seconds
_SUMMARY = r"(?P<summary>(?:\d+ [a-z][^=]*?|no tests (?:ran|collected)[^=]*?) in [\d.]+ ?s(?:econds)?(?: \([^)]*\))?)"
_HAS_STATUS = re.compile(r"\b(?:PASSED|SKIPPED|XFAIL|XPASS|FAILED|ERROR)\b")
FATAL = r"Fatal Python error|Memory access fault by GPU|Segmentation fault|terminate called|Windows fatal exception"
_FATAL_ANYWHERE = re.compile(FATAL)
# What unittest prints for a test that went wrong: FAIL, ERROR (0.001s), unexpected success
_WENT_WRONG = r"(?:FAIL|ERROR|unexpected success)(?: \([\d.]+s\))?$"
# failures=1, errors=2, unexpected successes=1, but not expected failures=1
_UNITTEST_WRONG = re.compile(r"(?:^|, )(?:failures|errors|unexpected successes)=(\d{1,9})")


@dataclass
class Session:
    """One process's run of some tests."""

    by_run_test: bool  # run_test.py started it, and resumes it when it stops
    announced: bool = False  # its opening line was seen. `pytest -q` prints none.
    launched: str | None = None  # the file that PyTorch's runner says it runs
    named: dict[str, None] = field(default_factory=dict)  # the files in its lines
    reports: list[str] = field(default_factory=list)  # the names of those that it wrote
    last_file: str | None = None
    test: str | None = None  # one that has started, and has no status yet
    collected: int | None = None
    selected: int | None = None
    deselected: bool = False
    passed_over: int = 0  # tests that an earlier session ran
    single_retry: bool = False
    percent: int | None = None
    results: int = 0
    passes: int = 0
    dots: int = 0  # printed by `pytest -q`, one for each pass
    failed: bool = False
    ran_on: bool = False  # a test started after one had failed
    fatal: str | None = None  # the line that shows the process dying
    stopped: str | None = None  # why, in the runner's words
    broke: bool = False  # the runner itself failed
    closed: bool = False  # its closing line was seen

    @property
    def files(self) -> list[str]:
        return [self.launched] if self.launched else list(self.named)

    @property
    def current_file(self) -> str | None:
        return self.launched or self.last_file

    @property
    def ended_normally(self) -> bool:
        if self.broke or (self.closed and self.dots > self.passes):  # those of a session that died come first
            return False
        if self.percent == 100:
            return self.closed or not (self.announced or self.fatal)  # `pytest -qq` prints no summary
        counted_all = self.percent is None if self.selected is None else self.results >= self.selected
        return self.closed and counted_all and not self.stopped

    @property
    def fewest_cases(self) -> int:
        """Returns the fewest cases that a normal end leaves. pytest's own counts include subtests, and count an error twice."""
        if self.collected is not None:
            return self.selected or 0
        return self.passes or (0 if self.percent else self.results)

    def ending(self) -> str:
        where = f" in {self.current_file}" if self.current_file else ""
        if self.closed:
            return f"stopped{where} ({self.stopped or 'before all its tests had run'})"
        return f"crashed{where} ({self.fatal})" if self.fatal else f"broke off{where}"

    def completes(self, earlier: Session) -> bool:
        """Returns whether this finished session, of the same tests, ran all that an earlier one left."""
        kept = earlier.closed and set(self.reports).isdisjoint(earlier.reports)
        return self.results + (self.passed_over if kept else 0) >= (earlier.selected or earlier.collected or 0)


def not_resumed(sessions: list[Session]) -> list[Session]:
    """Returns the sessions, less each one that ended early and that a later one completed."""
    later: dict[tuple[int | None, str | None], Session] = {}
    kept = []
    for session in reversed(sessions):
        if session.ended_normally and session.collected:
            for file in session.files:
                best = later.setdefault((session.collected, file), session)
                later[session.collected, file] = max(best, session, key=lambda each: each.results + each.passed_over)
        resumed_by = later.get((session.collected, session.current_file))
        if session.ended_normally or not (resumed_by and resumed_by.completes(session)):
            kept.append(session)
    return kept[::-1]


_rules: LineRules[SessionReader] = LineRules()


class SessionReader:
    """Reads a runner's lines. Open sessions form a stack: a test may run pytest itself, and torchrun's overlap."""

    def __init__(self, only_tests: bool) -> None:
        self.only_tests = only_tests  # so a line such as `..F.`, or a traceback, is a test process's
        self.under_run_test = False
        self.sessions: list[Session] = []  # in the order in which they began
        self.died: str | None = None  # a line that shows a process dying outside any session
        self._open: list[Session] = []
        self._handed_over = 0
        self._awaiting_count: list[Session] = []
        self._just_launched: Session | None = None
        self._awaiting_result: Session | None = None
        self._googletest: Session | None = None
        self._line_before = ""

    @property
    def launched(self) -> str | None:
        """Returns the file that PyTorch's runner says the open session runs."""
        return self._open[-1].launched if self._open else None

    def read(self, line: str) -> None:
        _rules.apply(self, line)
        self._line_before = line
        if self._open and "%]" in line and (percent := _PERCENT.search(line)):
            session = self._open[-1]
            session.percent = max(session.percent or 0, int(percent[1] or percent[2]))

    def end_all(self) -> list[Session]:
        """Returns the sessions that began since the last call. Call it when none can be running any more."""
        ended, self._handed_over = self.sessions[self._handed_over :], len(self.sessions)
        self._open.clear()
        self._awaiting_count.clear()
        return ended

    def forget_unfinished(self) -> None:
        """Drops the sessions that ended early, which the runner starts again."""
        self.sessions[self._handed_over :] = [
            each for each in self.sessions[self._handed_over :] if each.ended_normally
        ]
        self.end_all()

    def _begin(self, announced: bool = False) -> Session:
        session = Session(self.under_run_test, announced)
        self.sessions.append(session)
        self._open.append(session)
        return session

    def _current(self) -> Session:
        return self._open[-1] if self._open else self._begin()

    def _close(self) -> Session:
        session = self._current()
        session.closed = True
        return self._open.pop()

    def _note(self, file: str, rest: str = "", test: str | None = None) -> Session:
        session = self._current()
        session.last_file = file
        session.named[file] = None
        if _HAS_STATUS.search(rest):
            session.test = None
        else:
            session.test = test
            if fatal := _FATAL_ANYWHERE.search(rest):
                session.fatal = session.fatal or rest[fatal.start() :]
        return session

    # Any runner

    @_rules.on(r"Test results will be stored in (?P<path>.+)")
    def _launched(self, match: re.Match[str]) -> None:
        path = re.split(r"[/\\]", match["path"])
        self._just_launched = self._begin()
        self._just_launched.launched = identity.layout_file(path if path[-1].endswith(".xml") else [*path, ""])

    @_rules.on(r"=+ test session starts =+|(?P<rule>-+$)")
    def _announced(self, match: re.Match[str]) -> None:
        if match["rule"] and self._line_before != "Running tests...":  # xmlrunner's two opening lines
            return
        waiting = self._open and self._open[-1] is self._just_launched and not self._open[-1].announced
        session = self._open[-1] if waiting else self._begin()
        session.announced = True
        self._awaiting_count.append(session)

    @_rules.on(r"(?:-+ generated xml file|Generated XML report): (?P<path>.*?)(?: -+)?$")
    def _wrote_a_report(self, match: re.Match[str]) -> None:
        if latest := self._open or self.sessions:
            latest[-1].reports.append(re.split(r"[/\\]", match["path"])[-1])

    # step.sh: line 1:   412 Segmentation fault      (core dumped) python -m pytest
    @_rules.on(rf"[.sxXFEu]*(?P<fatal>(?:{FATAL}).*)|\S+ line \d+: +\d+ (?P<shell>(?:Segm|Abort|Kill|Bus|Illegal).*)")
    def _fatal(self, match: re.Match[str]) -> None:
        line = match["fatal"] or " ".join(match["shell"].split())
        if self._open or match.start("fatal") > 0:
            session = self._current()
            session.fatal = session.fatal or line
            if not session.announced:  # or the next quiet session would be taken for the rest of it
                self._open.pop()
        elif not self.under_run_test:
            self.died = self.died or line

    @_rules.on(r"(?P<dots>[.sxXFEu]*)Traceback \(most recent call last\)")
    def _traceback(self, match: re.Match[str]) -> None:
        harmless = self._line_before.startswith("Exception ignored")
        if match["dots"]:
            self._current()
        elif self.only_tests and not (self._open or self.under_run_test or harmless):
            self.died = self.died or "an uncaught exception"

    # ..F.s    ..F.   [ 40%]
    @_rules.on(r"(?P<dots>[.sxXFEuR]+)(?P<percent> +\[ *\d+%\])?$")
    def _dots(self, match: re.Match[str]) -> None:
        if self._open or match["percent"] or self.only_tests:
            session = self._current()
            session.ran_on |= session.failed or bool(re.search(r"[FEu].", match["dots"]))
            if match["percent"] and not session.announced:
                session.dots += match["dots"].count(".")

    # pytest

    # collecting ... collected 285 items / 281 deselected / 4 selected    2 workers [3 items]    gw0 [3] / gw1 [3]
    @_rules.on(
        r"(?:(?:collecting \.\.\. )?collected (?=\d+ item)|\d+ workers? \[|gw0 \[)(?P<count>\d{1,9})"
        r"(?:.* / (?P<deselected>\d{1,9}) deselected)?"
    )
    def _collected(self, match: re.Match[str]) -> None:
        session = self._awaiting_count.pop() if self._awaiting_count else self._current()
        session.collected, session.deselected = int(match["count"]), bool(match["deselected"])
        session.selected = session.collected - int(match["deselected"] or 0)

    @_rules.on(r"Running (?P<count>\d{1,9}) items in this shard")
    def _sharded(self, match: re.Match[str]) -> None:
        if self._open and self._open[-1].selected is not None:
            self._open[-1].selected = min(self._open[-1].selected, int(match["count"]))

    @_rules.on(r"step(?:current|wise): skipping (?P<count>\d{1,9}) already(?P<single>.*Running only)?")
    def _resuming(self, match: re.Match[str]) -> None:
        session = self._current()
        session.passed_over, session.single_retry = int(match["count"]), bool(match["single"])
        session.selected = None

    @_rules.on(rf"{NODE}(?P<rest>.*)")
    def _pytest_test(self, match: re.Match[str]) -> None:
        self._note(identity.dotted(match["node"].partition("::")[0]), match["rest"], match["node"])

    # test/test_a.py ..F.    [ 40%]
    @_rules.on(r"(?P<file>[\w./\\-]++(?<=\.py))(?P<rest>$| [.sxXFER].*| +Fatal.*)")
    def _pytest_file(self, match: re.Match[str]) -> None:
        if self._open:
            self._note(identity.dotted(match["file"]), match["rest"])

    # PASSED [0.1s] after a test's own output    FAILED test_a.py::test_x - why    [gw0] [ 66%] PASSED test_a.py::test_x
    @_rules.on(r"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?:PASSED|SKIPPED|XFAIL|FAILED) (?!\()(?:(?P<file>[\w./\\-]+\.py)::)?")
    def _pytest_status(self, match: re.Match[str]) -> None:
        if self._open:
            self._open[-1].test = None
            if match["file"]:
                self._note(identity.dotted(match["file"]))

    # !!!! stopping after 1 failures !!!!    !!!! KeyboardInterrupt !!!!    === xdist: maximum crashed workers reached ===
    @_rules.on(r"!{3,} (?P<why>.+?) !{3,}$|=+ xdist: (?P<lost>.*crashed.*?) =+$")
    def _stopped(self, match: re.Match[str]) -> None:
        if self._open or re.search("stopping after|Interrupt|Exit:|xdist", match[0]):  # scripts print banners too
            session = self._current()
            session.stopped = session.stopped or match["why"] or match["lost"]

    @_rules.on(r"ImportError while loading conftest|ERROR: (?:file or directory not found|not found|usage):")
    def _could_not_start(self, _: re.Match[str]) -> None:
        if not self.under_run_test:
            self.died = self.died or "pytest could not start"

    @_rules.on(r"[.sxXFE]*INTERNALERROR>")
    def _internal_error(self, _: re.Match[str]) -> None:
        session = self._current()
        session.broke, session.stopped = True, "pytest had an internal error"

    @_rules.on(rf"(?P<ruled>=+ )?{_SUMMARY}(?: =+)?$")
    def _summary(self, match: re.Match[str]) -> None:
        counts = _RESULTS.findall(match["summary"])
        if not match["ruled"] and not (counts or match["summary"].startswith("no tests")):
            return
        if not match["ruled"] and self._open and self._open[-1].announced:
            self._begin()  # a quiet summary cannot be that of a session with a banner
        session = self._close()
        session.results = sum(map(int, counts))
        session.passes = sum(map(int, re.findall(r"(\d{1,9}) passed", match["summary"])))
        session.failed = bool(re.search(r"\d (?:failed|error)", match["summary"]))

    # unittest

    # test_x (test_a.TestA.test_x) ... ok    test_x (__main__.TestA)
    @_rules.on(r" *test[^()]* \((?P<owner>\w+(?:\.[^.()]+)+)\)(?: \.\.\.(?P<rest>.*)|$)")
    def _unittest_test(self, match: re.Match[str]) -> None:
        module, rest = identity.class_module(match["owner"]), match["rest"] or ""
        session = self._current() if module in ("", "__main__") else self._note(module)
        session.ran_on |= session.failed
        session.failed |= bool(re.search(_WENT_WRONG, rest))
        if fatal := _FATAL_ANYWHERE.match(rest.lstrip()):
            session.fatal = session.fatal or fatal.string

    @_rules.on(_WENT_WRONG)
    def _unittest_late_failure(self, _: re.Match[str]) -> None:
        if self._open:
            self._open[-1].failed = True

    @_rules.on(r"Ran (?P<count>\d{1,9}) tests? in [\d.]+s$")
    def _unittest_summary(self, match: re.Match[str]) -> None:
        if self._open and self._open[-1].collected is not None:
            self._begin()  # that one is pytest's
        self._awaiting_result = self._close()
        self._awaiting_result.results = int(match["count"])
        self._awaiting_result.stopped = "the log does not say whether it passed"

    # OK    OK (skipped=1)    FAILED (failures=1, skipped=2)
    @_rules.on(r"(?:OK|NO TESTS RAN)(?: \(.*\))?$|FAILED \((?P<counts>[a-z ]+=\d.*)\)$")
    def _unittest_result(self, match: re.Match[str]) -> None:
        """Notes how the session ended. With --failfast, unittest ends at its first failure just as it would after its last test."""
        if session := self._awaiting_result:
            wrong = sum(map(int, _UNITTEST_WRONG.findall(match["counts"] or "")))
            may_have_stopped = wrong == 1 and not session.ran_on
            session.stopped = "its last test was its only failure, as with --failfast" if may_have_stopped else None
            session.failed, self._awaiting_result = bool(wrong), None

    # googletest, unless pytest prints its output

    @_rules.on(r"\[={10}\] (?:Running \d+ tests? from|(?P<count>\d{1,9}) tests? from .* ran)")
    def _googletest_summary(self, match: re.Match[str]) -> None:
        is_running = bool(self._open) and self._open[-1] is self._googletest
        if match["count"] and is_running:
            self._close().results = int(match["count"])
        elif not match["count"] and (is_running or not self._open):
            self._googletest = self._begin(announced=True)
