"""Scan a log, in one pass, for what reports cannot show: incidents, each launch and its tests, and how it all ended."""

from __future__ import annotations

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO

from parity.core.files import encoding_of
from parity.core.identity import dotted
from parity.core.kinds import Kind
from parity.core.words import plural
from parity.ingest.parse.last_words import ERROR_MARK
from parity.ingest.parse.launches import BOTH_PASSES, NARROWED, Launch, Selection
from parity.ingest.parse.line_rules import HEAD, NODE, Incidents, LineRules
from parity.ingest.parse.records import Incident, Progress, Slice, Slices, add_progress
from parity.ingest.parse.run_test_log import RunTestReader
from parity.ingest.parse.sessions import Session, SessionReader, not_resumed
from parity.ingest.parse.skip_lists import SkipLists, add_list
from parity.ingest.parse.text import ANSI

_LONGEST_LINE = 4 << 20
# 2026-07-30T11:29:42.0798632Z, after the job and step that `gh run view --log` puts first. Jenkins adds brackets.
_PREFIX = re.compile(r"\ufeff?(?:[^\t]*+\t[^\t]*+\t\ufeff?)??\[?\d{4}-\d\d-\d\dT[0-9:.,]++(?:Z|[+-]\d\d:?\d\d)\]? ?")
_READ_WHOLE = ("The following", "Running ", "Executing", "+")  # the lines that hold lists and commands
_LONGEST_GLUED = 2000
# A process that is killed leaves its last line open, and what is printed next lands on it:
# test_a.py::TestA::test_x Got exit code -9 (SIGKILL)    test_a.py ..===== test session starts =====
_GLUED = re.compile(
    r"Got exit code -?\d+(?: \(SIG\w+\))?(?:, retrying \(retries left=\d+\))?\s*$"
    r"|(?<!=)=+ test session starts =+\s*$|Test results will be stored in "
)
# test_a.py::TestA::test_x PASSED [0.1s] [ 50%]
_PASSED = re.compile(r"(?P<file>[^ :]++)::[^ ]++ (?:<- [^ ]++ )?(?:PASSED|SKIPPED|XFAIL) ")
# The log of one slice: inductor.test_foo_2.3_579988b2363e07fb_.log, or ..._toprint.log while it runs
_SLICE_LOG = re.compile(r"(.+?)_(\d{1,6})\.(\d{1,6})_[0-9a-f]+_(?:toprint)?\.log(?:\.gz)?")

_rules: LineRules[JobReader] = LineRules()

# test_a.py::test_x SUBSKIPPED(i=1) (why) [ 50%]    test_a.py::test_x (i=1) SUBSKIP    test_a.py::test_x <- base.py PASSED
_PLAIN = re.compile(rf"{NODE}(?: <- \S+)? ?(?P<output>.*)")
# [gw0] [ 50%] SUBSKIPPED(i=1) test_a.py::test_x
_XDIST = re.compile(rf"\[gw\d+\] (?:\[ *\d+%\] )?(?P<output>.*?) {NODE}")
_SUBTEST = re.compile(r"\bSUB(PASS|SKIP)")
# 2 passed, 1 skipped, 2 subtests passed in 0.12s
_SUMMARY = re.compile(r"\d+ (?:passed|failed)\b.* in [\d.]+s")


@dataclass
class Log:
    incidents: list[Incident] = field(default_factory=list)
    name: str = ""
    ran_tests: bool = False  # it names a test, or a file that run_test.py ran
    timestamped: bool = False  # as GitHub's are
    launches: list[Launch] = field(default_factory=list)
    slices: Slices = field(default_factory=dict)
    skip_lists: SkipLists = field(default_factory=dict)
    of_one_slice: bool = False  # it is a slice's own, which the job's log repeats
    sessions: list[Session] = field(default_factory=list)  # those that run_test.py did not start
    ending: str | None = None  # where it ends, such as "ended after test_ops 2/5 (exit code 1)"
    ended_badly: bool = False
    docker_image: str | None = None
    toolkit: str | None = None  # such as "ROCm 7.1"
    torch_version: str | None = None  # such as "2.13.0a0+rocm7.14.0a20260602"
    passes_with_subtests: set[str] = field(default_factory=set)  # node ids
    last_words: dict[str, str] = field(default_factory=dict)  # before each file failed, and before the job did

    @property
    def shows_tests(self) -> bool:
        return self.ran_tests or bool(self.sessions)

    @property
    def fewest_results(self) -> Counter[str]:
        """Returns, by file, how many results the launches that succeeded must have left."""
        fewest = Counter[str]()
        for launch in (launch for launch in self.launches if launch.succeeded and launch.lists):
            fewest[launch.which.test_file] += launch.lists[0].size
        return fewest

    @property
    def recognised(self) -> bool:
        return self.shows_tests or self.ended_badly or bool(self.incidents)


def read_log(stream: IO[bytes], name: str = "") -> Log:
    """Returns what a log shows. `stream` is seekable. `name` is the file's: the log of a single slice says which in its name."""
    scanner = _Scanner(name)
    for line in _lines(stream):
        scanner.read(line)
    return scanner.finish()


def merged_log(logs: Sequence[Log]) -> Log:
    """Returns the logs of one job, as one."""
    told = {launch.which for log in logs if not log.of_one_slice for launch in log.launches}
    slices: Slices = {}
    launches: list[list[Launch]] = []
    for log in (log for log in logs if not (log.of_one_slice and log.launches and log.launches[0].which in told)):
        for which, progress in log.slices.items():
            add_progress(slices, which, progress)
        if log.launches not in launches:  # a zip and its unpacked copy hold the same log
            launches.append(log.launches)
    skip_lists: SkipLists = {}
    for terms, files in (each for log in logs for each in log.skip_lists.items()):
        add_list(skip_lists, terms, files)
    bad = [log for log in logs if log.ended_badly]
    telling = next(iter(bad or [log for log in logs if log.ending]), Log())
    return Log(
        incidents=list({incident[:5]: incident for log in logs for incident in log.incidents}.values()),
        name=telling.name,
        ran_tests=any(log.ran_tests for log in logs),
        timestamped=any(log.timestamped for log in logs),
        launches=[launch for own in launches for launch in own],
        slices=slices,
        skip_lists=skip_lists,
        sessions=[session for log in logs for session in log.sessions],
        ending=f"{telling.ending}, and {plural(len(bad) - 1, 'more log')} ended badly" if bad[1:] else telling.ending,
        ended_badly=bool(bad),
        docker_image=next((log.docker_image for log in logs if log.docker_image), None),
        toolkit=next((log.toolkit for log in logs if log.toolkit), None),
        torch_version=next((log.torch_version for log in logs if log.torch_version), None),
        passes_with_subtests={node for log in logs for node in log.passes_with_subtests},
        last_words={file: words for log in reversed(logs) for file, words in log.last_words.items()},
    )


def _lines(stream: IO[bytes]) -> Iterator[str]:
    encoding = encoding_of(stream.read(200))
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, "replace")
    while line := text.readline(_LONGEST_LINE):
        tail = line[-_LONGEST_GLUED:]
        may_be_glued = "Got exit code" in tail or "session starts" in tail or "be stored in" in tail
        if may_be_glued and (glued := _GLUED.search(line, len(line) - len(tail))):
            yield line[: glued.start()]
            yield line[glued.start() :]
        else:
            yield line
    text.detach()


class _Scanner:
    """Shows each line to the readers: of run_test.py's lines, the test runner's, the job's, and subtests'."""

    def __init__(self, name: str) -> None:
        own = _SLICE_LOG.fullmatch(name)
        self._log = Log(name=name, of_one_slice=bool(own))
        self._only_slice = Slice(own[1], "", int(own[2]), int(own[3])) if own else None
        self._incidents = Incidents()
        # Other programs print dots and tracebacks too, in a CI job's log and in any text file.
        self._sessions = SessionReader(only_tests=not name.lower().endswith(".txt"))
        self._run_test = RunTestReader(self._incidents, self._sessions, self._only_slice)
        self._job = JobReader(self._log, self._incidents, self._sessions)
        self._subtests = SubtestReader(self._log.passes_with_subtests)
        self._words = self._incidents.last_words
        self._last_pass: tuple[str, str] | None = None

    def read(self, line: str) -> None:
        head = line[:HEAD].replace("\0", "").replace("\xa0", " ").rstrip()
        if "\x1b" in head:
            head = ANSI.sub("", head)
        if prefix := _PREFIX.match(head):
            head, self._log.timestamped, self._sessions.only_tests = head[prefix.end() :], True, False
        # Most lines are passes, and one that follows another of the same file and percentage says nothing new.
        passed = _PASSED.match(head) if head.endswith("%]") else None
        before, self._last_pass = self._last_pass, passed and (passed["file"], head[-6:])
        if not head or (passed and self._last_pass == before):
            return
        if len(line) > HEAD and head.startswith(_READ_WHOLE):
            self._incidents.line = (ANSI.sub("", line) if "\x1b" in line else line)[
                prefix.end() if prefix else 0 :
            ].rstrip()
        else:
            self._incidents.line = head
        self._run_test.read(head)
        self._sessions.read(head)
        _rules.apply(self._job, head)
        self._subtests.read(head)
        if head.startswith(ERROR_MARK):
            self._words.step_failed(head, self._run_test.ran_tests)
        self._words.recent.append(head)

    def finish(self) -> Log:
        last = self._run_test.end_sessions()
        self._words.recent.clear()  # the deaths noted below may lie far back
        plain = not_resumed([session for session in self._sessions.sessions if not session.by_run_test])
        for session in [*plain, *(session for session in last if session.by_run_test)]:
            if not (session.closed or session.ended_normally):
                self._note_death(session)
        for file, started in self._run_test.running.items():
            self._incidents.line = next(iter(started.values()))
            self._incidents.add(Kind.UNFINISHED, "started and never finished", file)
        if self._only_slice:
            self._end_own_launch(self._only_slice)
        slices = self._run_test.launches.slices()
        for session in plain:
            for file in session.files:
                add_progress(slices, Slice(file), Progress.SUCCEEDED if session.ended_normally else Progress.UNFINISHED)
        ending, ended_badly = self._ending(plain, slices)
        return replace(
            self._log,
            incidents=self._incidents.all(),
            ran_tests=self._run_test.ran_tests,
            launches=self._run_test.launches.all,
            slices=slices,
            skip_lists=self._run_test.launches.skip_lists,
            sessions=plain,
            ending=ending,
            ended_badly=ended_badly,
            last_words=self._words.found,
        )

    def _note_death(self, session: Session) -> None:
        file = self._only_slice.test_file if self._only_slice else session.current_file
        self._incidents.line = session.fatal or ""
        if session.fatal and (file or not session.by_run_test):
            self._incidents.add(Kind.CRASH, f"crashed ({session.fatal})", file, session.test)
        elif file and session.announced and file not in self._run_test.running:
            self._incidents.add(Kind.UNFINISHED, "started and never finished", file)

    def _end_own_launch(self, which: Slice) -> None:
        """Ends the launch as its sessions did, since a slice's own log has none of run_test.py's lines about it."""
        launch, sessions = self._run_test.launches.of(which), self._sessions.sessions
        launch.ended = not sessions or (sessions[-1].ended_normally and not sessions[-1].single_retry)
        launch.succeeded = launch.ended and bool(sessions) and not any(session.failed for session in sessions)
        # With tests deselected it is one of two passes, or less.
        launch.selection = Selection(BOTH_PASSES) if sessions and not sessions[0].deselected else NARROWED

    def _ending(self, plain: list[Session], slices: Slices) -> tuple[str | None, bool]:
        """Returns where the log ends, and whether anything shows that work may have been left undone."""
        if early := next((session for session in plain if not session.ended_normally), None):
            return early.ending(), True
        running, last_ended = self._run_test.running, self._run_test.launches.last_ended
        unfinished = next((which for which, progress in slices.items() if progress == Progress.UNFINISHED), None)
        signs = list(self._signs_of_failure(plain))
        if running:
            where = f"ended during {next(iter(next(reversed(running.values()))))}"
        elif last_ended:
            where = f"ended after {last_ended}"
            if unfinished and not signs:
                signs.append(f"{unfinished} did not finish")
        elif unfinished:
            where = f"ended without finishing {unfinished}"
        elif signs:
            where = f"ended after {plain[-1].current_file}" if plain and plain[-1].current_file else "ended"
        else:
            return None, False
        return f"{where} ({'; '.join(signs)})" if signs else where, bool(signs or unfinished)

    def _signs_of_failure(self, plain: list[Session]) -> Iterator[str]:
        if failed := self._run_test.launches.failed():
            yield f"{failed[0]} failed" + (f", and {len(failed) - 1:,} more" if failed[1:] else "")
        elif any(incident.kind == Kind.CONSISTENT_FAILURE for incident in self._incidents.all()):
            yield "a test failed consistently"
        if self._sessions.died:
            yield self._sessions.died
        if self._job.exit_code:
            yield f"exit code {self._job.exit_code}"
        elif plain and plain[-1].failed:  # a script under `set -e` ends there without a word
            yield "its last test session failed"


class JobReader:
    """Reads the lines that a CI job or a script prints around its tests: how it ended, and what it ran on."""

    def __init__(self, log: Log, incidents: Incidents, sessions: SessionReader) -> None:
        self.exit_code: int | None = None  # of a step that failed
        self._log, self._incidents, self._sessions = log, incidents, sessions

    @_rules.on(r"##\[error\].*(?:has timed out after|exceeded the maximum execution time of) (?P<limit>[\w ]+)")
    def _job_timed_out(self, match: re.Match[str]) -> None:
        self._incidents.add(Kind.JOB_TIMEOUT, f"timed out after {match['limit']}")

    @_rules.on(r"##\[error\].*(?:operation was canceled|received a shutdown signal|Step cancelled|lost communication)")
    def _cancelled(self, _: re.Match[str]) -> None:
        self._incidents.add(Kind.CANCELLED, "was cancelled")

    # As GitHub, GitLab, Jenkins, make and a torchrun suite say it
    @_rules.on(
        r"(?:(?:##\[error\]|Error: ).*(?:with exit|exited with) code |ERROR: (?:Job failed:|script returned) exit code "
        r"|make(?:\[\d+\])?: \*\*\* .* Error |FAILED: \S+ did not pass .*final rc=)(?P<code>[1-9]\d{0,9})\b(?!.*ignored)"
    )
    def _step_failed(self, match: re.Match[str]) -> None:
        self.exit_code = int(match["code"])

    @_rules.on(r"(?P<what>TIMEOUT|RETRY): (?P<file>\S+) (?P<how>(?:exceeded|attempt) .*)")
    def _torchrun_attempt(self, match: re.Match[str]) -> None:
        kind, file = Kind.RETRY if match["what"] == "RETRY" else Kind.ATTEMPT_TIMEOUT, dotted(match["file"])
        if kind == Kind.RETRY:
            self._sessions.forget_unfinished()
        self._incidents.add(kind, match["how"], file, again=True)

    @_rules.on(r" *(?:DOCKER_IMAGE[:=] ?|docker-image: |\S*docker pull )(?P<image>[\w.-]+[/:][\w./:@-]+)$")
    def _image(self, match: re.Match[str]) -> None:
        self._log.docker_image = self._log.docker_image or match["image"]

    @_rules.on(
        r" *(?:- Build settings: .*?|- |\+* ?(?:export )?)"
        r"(?P<toolkit>ROCM|ROCm|CUDA)(?:_VERSION[=:] ?| [Vv]ersion: | Runtime )(?P<version>\d+\.[\d.]*\d)"
    )
    def _toolkit(self, match: re.Match[str]) -> None:
        name = "CUDA" if match["toolkit"] == "CUDA" else "ROCm"
        self._log.toolkit = self._log.toolkit or f"{name} {match['version']}"

    # As `pip freeze` and `python -m torch.utils.collect_env` print it.
    @_rules.on(r"(?:torch==|PyTorch version: )(?P<version>\d+\.\d[\w.+]{0,80})$")
    def _torch(self, match: re.Match[str]) -> None:
        self._log.torch_version = match["version"]


class SubtestReader:
    """Finds the tests that a log shows passing with some subtests skipped. pytest's report calls those skipped."""

    def __init__(self, passes: set[str]) -> None:
        self.passes = passes  # their node ids are added to it
        self._subtests: dict[str, set[str]] = defaultdict(set)  # PASS and SKIP, for each test that is running
        self._bare: str | None = None  # the last test that was named with no status
        self._unseen: set[str] = set()  # passed, after subtests whose lines were captured

    def read(self, line: str) -> None:
        if "::" in line:
            if match := _PLAIN.match(line) or _XDIST.match(line):
                self._test(match["node"], match["output"], match.re is _PLAIN)
        elif self._unseen and _SUMMARY.search(line):
            if "skipped" in line and "subtests passed" in line:
                self.passes |= self._unseen
            self._unseen = set()

    def _test(self, node: str, output: str, plain: bool) -> None:
        """Notes a test's line. pytest captures those of unittest's subtests, and only names their test twice."""
        bare, self._bare = self._bare, None if output else node
        if subtest := _SUBTEST.search(output):
            self._subtests[node].add(subtest[1])
        elif output:
            subtests = self._subtests.pop(node, ())
            if output.startswith("PASSED") and len(subtests) == 2:
                self.passes.add(node)
            elif output.startswith("PASSED") and plain and bare == node and not subtests:
                self._unseen.add(node)
