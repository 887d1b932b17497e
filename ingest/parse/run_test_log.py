"""Read the lines that PyTorch's run_test.py prints, for incidents and for each launch of a slice.

`run_test.py` runs files side by side and prints a failed file's output afterwards in one block, so a line belongs
to the block it is in. Failing that it belongs to the file of the last test named, or to the only file running.
"""

from __future__ import annotations

import re
import signal
from dataclasses import dataclass
from functools import lru_cache

from parity.core.identity import dotted, module_of, split_node_id
from parity.core.kinds import Kind
from parity.ingest.parse.launches import Launch, Launches
from parity.ingest.parse.line_rules import NODE, Incidents, LineRules
from parity.ingest.parse.records import Progress, Slice
from parity.ingest.parse.sessions import FATAL, Session, SessionReader
from parity.ingest.parse.skip_lists import add_command
from parity.ingest.parse.text import unquoted

_MAX_SUSPECTS = 64  # running files that one crash is laid to. With more, its file cannot be told.
_CRASHES = (Kind.CRASH, Kind.CRASH_AT_EXIT)
_DEATHS = (*_CRASHES, Kind.TIMEOUT)
# inductor/test_foo 2/3    test_ops, not (TestA or TestB) 3/8
_SLICE = r"(?P<file>[\w./-]++)(?:, (?P<classes>[^/]{1,1000}?))? (?P<number>\d{1,6})/(?P<total>\d{1,6})"
_FILES = r"(?P<files>(?:\w[\w./]*+ ?)+)"
# ... PASSED [0.1s]    ... SKIPPED [0.0003s] (SIGABRT is produced)
_SETTLED = re.compile(r"\b(?:PASSED|SKIPPED|XFAIL|XPASS)\b")
_RED = re.compile(r"\b(?:FAILED|ERROR|RERUN)\b")
# 'test_a.py::test_x'    "test_a.py::test_y['a\tb']"
_QUOTED = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_OOM = r"torch\.(?:cuda\.)?OutOfMemoryError|(?:CUDA|HIP) (?:error: )?out of memory|std::bad_alloc"


@dataclass
class _Process:
    """What is known of the test process whose output is being read."""

    test: str | None = None  # started, and has not passed or been skipped
    last_file: str | None = None
    summary: str | None = None  # pytest's closing line
    fatal: str | None = None
    timed_out: bool = False
    mid_test: bool = False  # pytest named a test, and has given it no status


_rules: LineRules[RunTestReader] = LineRules()


class RunTestReader:
    def __init__(self, incidents: Incidents, sessions: SessionReader, only_slice: Slice | None) -> None:
        """`only_slice`: the log is that slice's own, as those in a `logs-*` artifact are."""
        self.launches = Launches()
        self.running: dict[str, dict[Slice, str]] = {}  # by file, with the lines that started them
        self.ran_tests = False
        self._incidents, self._sessions = incidents, sessions
        self._only_slice = only_slice
        self._block: Slice | None = None
        self._process = _Process()
        self._endings: dict[tuple[str | None, ...], str] = {}  # how each test's last process ended
        self._speaking: Launch | None = None  # the launch whose output is being printed
        self._retried: str | None = None
        self._keeps_going = False
        self._planned_as: Progress | None = None  # None outside the plan that run_test.py prints first
        self._plans_two_passes: bool | None = None
        sessions.under_run_test = bool(only_slice)
        if only_slice:
            self._speaking = self.launches.start(only_slice)

    def read(self, line: str) -> None:
        _rules.apply(self, line)

    def end_sessions(self, exited: bool = False) -> list[Session]:
        """Returns the sessions that ended, when none can be running. `exited`: run_test.py says so, so the last one was its own."""
        ended = self._sessions.end_all()
        if exited and ended:
            ended[-1].by_run_test = True
        first = next((session for session in ended if session.selected is not None), None)
        if first and self._speaking and self._speaking.is_silent:
            self._speaking.count = first.selected
        return ended

    def _add(self, kind: Kind, message: str, file: str | None = None, node: str | None = None) -> None:
        self._incidents.add(kind, message, file, node, earlier_line=self._process.fatal if kind in _CRASHES else None)

    def _file(self) -> str | None:
        if own := self._block or self._only_slice:
            return own.test_file
        return self._process.last_file or (next(iter(self.running)) if len(self.running) == 1 else None)

    def _died(self, kind: Kind, message: str) -> None:
        file, node = self._file(), self._process.test
        if node and split_node_id(node)[0] != file:  # the test is defined in another file than the one that ran
            self._add(kind, message, file)
            self._add(kind, message, node=node)
        elif node or file:
            self._add(kind, message, file, node)
        elif 0 < len(self.running) <= _MAX_SUSPECTS:
            for suspect in sorted(self.running):
                self._add(kind, message, suspect)
        else:
            self._add(kind, message)

    def _end(self, match: re.Match[str]) -> Launch:
        which = _slice(match)
        self.ran_tests = True
        own = self.running.get(which.test_file, {})
        own.pop(which, None)
        if not own:
            self.running.pop(which.test_file, None)
        if not (self.running or self._block or self._only_slice):
            self.end_sessions()
            self._sessions.under_run_test = False
        return self.launches.end(which)

    # Slices

    @_rules.on(r"Name: (?P<list>tests to run|excluded) \(")
    def _plan_heading(self, match: re.Match[str]) -> None:
        self._planned_as = Progress.LEFT_OUT if match["list"] == "excluded" else Progress.UNFINISHED
        self._plans_two_passes = None

    @_rules.on(r" *(?P<how>Serial|Parallel) tests \(\d+\):")
    def _plan_subheading(self, match: re.Match[str]) -> None:
        self._plans_two_passes = match["how"] == "Parallel"

    @_rules.on(rf" {{4}}{_SLICE}$")
    def _planned(self, match: re.Match[str]) -> None:
        if self._planned_as is not None:
            self.launches.plan(_slice(match), self._planned_as, self._plans_two_passes)

    # + python test/run_test.py --shard 1 6 --exclude test_a inductor/test_b --verbose    + python -m pytest -k 'not test_x'
    @_rules.on(r"(?:\++|Executing:) (?:.*?run_test\.py|(?!echo |.* install )(?:.*?[ /])??py\.?test) ")
    def _command(self, match: re.Match[str]) -> None:
        arguments = self._incidents.line[match.end() :]
        add_command(self.launches.skip_lists, arguments, quoted=match[0].startswith("+"))
        if "run_test.py" in match[0] and (excluded := re.search(rf"--exclude {_FILES}", arguments)):
            self._excluded(excluded)

    @_rules.on(rf" *TESTS_TO_EXCLUDE[=:] ?{_FILES}")
    def _excluded(self, match: re.Match[str]) -> None:
        for file in match["files"].split():
            self.launches.plan(Slice(dotted(file)), Progress.EXCLUDED)

    @_rules.on(rf"Running {_SLICE} \.\.\.")
    def _started(self, match: re.Match[str]) -> None:
        which = _slice(match)
        if not (self.running or self._block):
            self.end_sessions()
        self.ran_tests, self._planned_as, self._sessions.under_run_test = True, None, True
        self.running.setdefault(which.test_file, {})[which] = self._incidents.line
        self.launches.start(which)
        if not self._block:
            self._process = _Process()

    # Executing ['python', '-bb', 'test_ops.py', '-m', '(serial)', '--shard-id=1', ...
    @_rules.on(r"Executing \[")
    def _executing(self, _: re.Match[str]) -> None:
        words = _printed_list(self._incidents.line)
        place = next((place for place, word in enumerate(words) if word.endswith(".py")), None)
        if place is not None:
            self.launches.command(dotted(words[place]), words[place + 1 :])

    @_rules.on(r"Running distributed tests for the \w+ backend")
    def _next_backend(self, _: re.Match[str]) -> None:
        self.launches.next_backend()

    @_rules.on(rf"(?:##\[group\])?PRINTING (?:BEGINNING OF )?LOG FILE of {_SLICE}")
    def _block_opened(self, match: re.Match[str]) -> None:
        self.end_sessions()
        self.ran_tests = self._sessions.under_run_test = True
        self._block, self._process = _slice(match), _Process()
        self._speaking = self.launches.result(self._block)

    @_rules.on(rf"FINISHED PRINTING LOG FILE of {_SLICE}")
    def _block_closed(self, match: re.Match[str]) -> None:
        self._block, self._speaking = _slice(match), self.launches.of(_slice(match))
        self.end_sessions(exited=True)
        self._block, self._speaking, self._process = None, None, _Process()
        self._end(match).printed = True

    @_rules.on(rf"Finished {_SLICE} \.\.\.")
    def _finished(self, match: re.Match[str]) -> None:
        if self._block == _slice(match):
            self._block_closed(match)
        launch = self._end(match)
        launch.finished = True
        if launch is self._speaking:
            self._speaking = None

    @_rules.on(rf"{_SLICE} was successful")
    def _succeeded(self, match: re.Match[str]) -> None:
        launch = self.launches.result(_slice(match))
        self._end(match).succeeded = True
        self._speaking = launch

    @_rules.on(r"Running (?P<count>\d{1,9}) items in this shard")
    def _collected(self, match: re.Match[str]) -> None:
        ids = self._incidents.line[match.end() + len(": ") :]
        file = module_of(self._sessions.launched or "") or self._file()
        self.launches.collected(int(match["count"]), ids, self._speaking, file)

    @_rules.on(rf"(?P<raised>RuntimeError: )?{_SLICE} failed!(?: Received signal: (?P<signal>\w+))?")
    def _failed(self, match: re.Match[str]) -> None:
        launch = self._end(match)
        launch.failed = launch.finished = True
        which = launch.which
        if match["signal"] and not self._incidents.has(which.test_file, *_CRASHES):
            self._add(Kind.CRASH, f"crashed with {match['signal']}", which.test_file)
        if not self._incidents.has(which.test_file, Kind.CONSISTENT_FAILURE, *_DEATHS):
            self._add(Kind.FILE_FAILED, f"run_test.py says that {which} failed", which.test_file)
        if match["raised"] and not self._keeps_going:
            self._add(Kind.ABORTED, f"gave up after {match['file']} failed", which.test_file)

    @_rules.on(r"Excluding (?P<file>[\w./-]+) on ROCm")
    def _blocklisted(self, match: re.Match[str]) -> None:
        self._add(Kind.BLOCKLISTED, "is on the ROCm blocklist", dotted(match["file"]))

    # Tests, and the processes that run them

    @_rules.on(rf"(?:FAILED|ERROR) (?:\[[\d.]+s\] )?{NODE}(?P<rest>.*)")
    def _test_failed(self, match: re.Match[str]) -> None:
        self._process.mid_test = False
        if re.search(_OOM, match["rest"]):
            self._add(Kind.OOM, "ran out of memory", node=match["node"])

    @_rules.on(rf"{NODE}(?P<rest>.*)")
    def _test(self, match: re.Match[str]) -> None:
        self.ran_tests = True
        settled, file = _SETTLED.search(match["rest"]), dotted(match["node"].partition("::")[0])
        self._process = _Process(None if settled else match["node"], file)
        self._process.mid_test = not (settled or _RED.search(match["rest"]))
        if not settled and "Fatal Python error" in match["rest"]:
            self._process.fatal = self._incidents.line
        if settled and match["rest"].endswith("[100%]"):
            self.running.pop(file, None)

    @_rules.on(r"(?:PASSED|SKIPPED|XFAIL) \[")
    def _late_status(self, _: re.Match[str]) -> None:
        self._process.test, self._process.mid_test = None, False

    @_rules.on(r"(?:FAILED|ERROR) +\[|\('RERUN'|=+ (?:FAILURES|ERRORS) =")
    def _late_failure(self, _: re.Match[str]) -> None:
        self._process.mid_test = False

    @_rules.on(rf"stepcurrent: skipping \d+ already run items\. Running only {NODE}")
    def _retrying(self, match: re.Match[str]) -> None:
        self._process.test = match["node"]

    @_rules.on(r"=+ (?P<summary>\d+ (?:passed|failed|skipped|deselected|xfailed|error).*?) =+$")
    def _summary(self, match: re.Match[str]) -> None:
        self._process.summary = match["summary"]

    @_rules.on(FATAL)
    def _fatal(self, _: re.Match[str]) -> None:
        self._process.fatal = self._process.fatal or self._incidents.line

    @_rules.on(rf"(?:E +)?(?:RuntimeError: | *what\(\): +)?(?:{_OOM})")
    def _out_of_memory(self, _: re.Match[str]) -> None:
        if self._process.test:  # benchmarks print these too, and carry on
            self._add(Kind.OOM, "ran out of memory", node=self._process.test)

    @_rules.on(rf"Command took >(?P<minutes>\d+)min(?:.*\({_SLICE}\))?")
    def _timed_out(self, match: re.Match[str]) -> None:
        message = f"timed out after {match['minutes']} minutes (exit code 124)"
        if match["file"] and dotted(match["file"]) != self._file():
            self._add(Kind.TIMEOUT, message, dotted(match["file"]))
        else:
            self._died(Kind.TIMEOUT, message)
            self._process.timed_out = True

    @_rules.on(rf"TIMED OUT: {NODE}")
    def _test_timed_out(self, match: re.Match[str]) -> None:
        self._add(Kind.TIMEOUT, "timed out (exit code 124)", node=match["node"])

    @_rules.on(
        r"(?:Got exit code|Test exited with non-zero exitcode) (?P<code>-?\d{1,10})(?: \((?P<signal>SIG\w+)\))?"
        rf"(?:.*--pytest-single-test {NODE})?"
    )
    def _exited(self, match: re.Match[str]) -> None:
        self.end_sessions(exited=True)
        process, code = self._process, int(match["code"])
        process.test = match["node"] or process.test
        ending = f"exit code {code}"
        if code == 124:
            ending = f"timed out ({ending})"
            if match["node"] or not process.timed_out:
                self._died(Kind.TIMEOUT, ending)
        elif code < 0 or code > 128 or (code and (process.fatal or process.mid_test) and not process.summary):
            ending = f"crashed with {match['signal'] or _signal_name(code)} ({ending})"
            if process.summary and not re.search(r"\d (?:failed|error)", process.summary):
                self._add(Kind.CRASH_AT_EXIT, f"{ending} after its tests passed", self._file())
            else:
                self._died(Kind.CRASH, ending)
        if code:
            self._endings[split_node_id(process.test) if process.test else (self._file(),)] = self._retried = ending
        self._process = _Process(last_file=process.last_file)

    @_rules.on(r"No stepcurrent file found")
    def _never_started(self, _: re.Match[str]) -> None:
        if not self._incidents.has_outside_any_test(self._file(), Kind.TIMEOUT):
            self._died(Kind.CRASH, f"died before any test ran ({self._retried or 'no exit code'})")

    # What run_test.py makes of a failure

    @_rules.on(r"FAILED CONSISTENTLY: (?P<id>.+)")
    def _failed_consistently(self, match: re.Match[str]) -> None:
        self._consistent_failure(match["id"].strip(), self._retried)

    @_rules.on(r"The following tests failed (?P<how>consistently|and then succeeded)")
    def _listed(self, match: re.Match[str]) -> None:
        self.end_sessions(exited=True)
        for node in _printed_list(self._incidents.line):
            if match["how"] == "consistently":
                self._consistent_failure(node, None)
            else:
                self._add(Kind.FLAKY, "failed, then passed in a new process", node=node)
            if not self._block:
                self.running.pop(split_node_id(node)[0], None)

    def _consistent_failure(self, node: str, just_ended: str | None) -> None:
        self.ran_tests = True
        test = split_node_id(node)
        ending = self._endings.get(test) or just_ended or self._endings.get(test[:1]) or "no exit code in the log"
        self._add(Kind.CONSISTENT_FAILURE, f"failed consistently: {ending}", node=node)
        if test[2] is None and not self._incidents.has(test[0], *_DEATHS):
            self._add(Kind.CRASH, f"failed outside any test ({ending})", test[0])

    @_rules.on(r"Test failed consistently, continuing")
    def _kept_going(self, _: re.Match[str]) -> None:
        self._keeps_going = True

    @_rules.on(r"Stopping at first consistent failure")
    def _stopped(self, _: re.Match[str]) -> None:
        self._add(Kind.STOPPED, "stopped at its first consistent failure", self._file())


def _slice(match: re.Match[str]) -> Slice:
    return _slice_named(*match.group("file", "classes", "number", "total"))


@lru_cache(1024)  # ten lines name each one
def _slice_named(file: str, classes: str | None, number: str, total: str) -> Slice:
    return Slice(dotted(file), classes or "", int(number), int(total))


def _printed_list(line: str) -> list[str]:
    """Returns the strings of a printed Python list, even one that is cut short."""
    items = line.partition("[")[2].replace("\0", "")
    if "\\" not in items and '"' not in items:
        return items.split("'")[1:-1:2]
    return [unquoted(quoted) if "\\" in quoted else quoted[1:-1] for quoted in _QUOTED.findall(items)]


def _signal_name(code: int) -> str:
    number = -code if code < 0 else code - 128
    return next((name.name for name in signal.Signals if name == number), "a fatal error")
