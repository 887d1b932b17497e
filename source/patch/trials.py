"""Run a site's tests, with the site lifted, in a copy of the checkout. No other code runs any of the checkout's."""

from __future__ import annotations

import json
import os
import posixpath
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import bare_class, module_of
from parity.questions.gaps.unskip import environment_of
from parity.source.checkout import Checkout
from parity.source.patch.narrowing import Trait, traits_of
from parity.source.patch.trial_processes import Descendants, ignore_signals, signals_unwind
from parity.source.python.modules import Library
from parity.source.pytorch.sites import path_of

_HELPERS = "torch/testing/_internal/"
_NO_TESTS = 5  # pytest's exit code
_PROBE = """
import json, platform, pytest
found = [platform.machine() + " CPU, no GPU", None, "none"]
try:
    import torch
    found[1:] = torch.version.hip, torch.__version__
    gpu = torch.cuda.get_device_properties(0)
    found[0] = gpu.name + (" (" + gpu.gcnArchName.partition(":")[0] + ")" if torch.version.hip else "")
except Exception:
    pass
print("\\n" + json.dumps(found))
"""


Name = tuple[str, str]  # a test's bare class, and its own name


class Machine(NamedTuple):
    hardware: str
    rocm_version: str | None
    torch_version: str


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    NOT_RUN = "not_run"


class Result(NamedTuple):
    outcome: Outcome
    message: str | None = None


_ABSENT = Result(Outcome.NOT_RUN, "pytest did not collect it")


class Suite(NamedTuple):
    """What one process runs."""

    config: str
    test_file: str


class Test(NamedTuple):
    config: str
    test_file: str
    test_class: str
    test_name: str


class Record(NamedTuple):
    """Of one test, over all runs."""

    outcome: Outcome
    passes: int
    runs: int
    message: str | None


class Scratch:
    def __init__(self, folder: Path, checkout: Checkout, python: str, timeout: float) -> None:
        self._checkout, self._library = checkout, Library(checkout)
        self._folder, self._python, self._timeout = folder, python, timeout
        self._tree, self._hooks = folder / "checkout", folder / "hooks"
        self.descendants = Descendants()
        self.traits: dict[Test, frozenset[Trait]] = {}  # of each test that was collected
        self._not_skipped: dict[Suite, set[Name]] = defaultdict(set)  # as the source is, so no lift frees them
        self._is_rocm = False
        self._hooks.mkdir()
        self._tree.mkdir()
        shutil.copy(Path(__file__).with_name("trial_imports.py"), self._hooks / "sitecustomize.py")
        shutil.copy(Path(__file__).with_name("trial_plugin.py"), self._hooks / "parity_trial.py")

    def fill(self) -> None:
        """torch itself comes from the user's build, since its source alone cannot run."""
        links = self._checkout.links()
        targets = {posixpath.normpath(posixpath.join(posixpath.dirname(path), to)) for path, to in links.items()}
        linked = tuple(f"{target}/" for target in targets - {"torch"})  # a second torch could hide the user's
        for path in sorted(self._checkout.paths) + sorted(links):  # links last, so that nothing is written through one
            files = {self._tree / path} if f"{path}/".startswith(linked) else set()
            if path.startswith(_HELPERS) or not path.startswith(("torch/", "third_party/")):
                files.add(self._file(path))
            for file in files:
                file.parent.mkdir(parents=True, exist_ok=True)
                if path in links:
                    file.symlink_to(links[path])
                else:
                    file.write_bytes(self._checkout.read(path))
                    file.chmod(0o755 if self._checkout.is_executable(path) else 0o644)

    def machine(self) -> Machine:
        code, output = self._run(["-c", _PROBE], self._tree, {})
        with suppress(ValueError, IndexError):
            if code == 0:
                machine = Machine(*json.loads([line for line in output.splitlines() if line.startswith('["')][-1]))
                self._is_rocm = bool(machine.rocm_version)
                return machine
        problem = "it did not answer in time" if code is None else _last_line(output)
        raise ParityError(f"{self._python} cannot run tests: {problem}. Give --python one that has pytest and torch.")

    def survey(self, suite: Suite, gaps: Collection[Test], ran_in_ci: Collection[Name]) -> set[Test]:
        """Runs the file as the source is, but for what CI ran. Returns the gaps that this machine does not skip."""
        seen, ran = set(ran_in_ci), set()
        self._not_skipped[suite].update(ran_in_ci)
        waiting = {test for test in gaps if (test.config, test.test_file) == suite}
        while True:
            results = self._pytest(suite, waiting, seen)
            reached = {test for test, result in results.items() if result.outcome != Outcome.NOT_RUN}
            ran |= {test for test in reached if results[test].outcome not in (Outcome.SKIPPED, Outcome.TIMED_OUT)}
            seen.update(map(_name, reached))
            waiting -= reached
            self._not_skipped[suite].update(_name(test) for test in reached if results[test].outcome != Outcome.SKIPPED)
            if (
                not reached or not (results.keys() - reached) & self.traits.keys()
            ):  # else a crash or a hang cut it short
                return ran.intersection(gaps)

    def run(
        self,
        files: Mapping[str, bytes],
        suites: Collection[Suite],
        gaps: Collection[Test],
        times: int,
        step: Callable[[int], None],
        tried: Collection[Test] = (),
    ) -> dict[Test, Record]:
        """Returns the results of the gaps, and of every other test that the changed files free and that is not `tried`.

        Each test of the suites either ran before the change, or is run now. Each run is a new process. A hang ends the
        runs, since each would cost the full time-out.
        """
        runs: list[dict[Test, Result]] = []
        with self._changed(files):
            for done in range(times):
                step(done)
                runs.append({})
                for suite in sorted(suites):
                    known, own = ({test for test in each if test[:2] == suite} for each in (gaps, tried))
                    runs[-1] |= self._pytest(suite, known, self._not_skipped[suite].union(map(_name, own)))
                outcomes = {result.outcome for result in runs[-1].values()}
                if Outcome.TIMED_OUT in outcomes or (not gaps and outcomes <= {Outcome.SKIPPED}):
                    break
        outcomes_of = {test: {run.get(test, _ABSENT).outcome for run in runs} for each in runs for test in each}
        # A test that a crash kept from starting may be one that another skip holds. The crash is reason enough.
        is_cut_short = any(own & {Outcome.CRASHED, Outcome.TIMED_OUT} for own in outcomes_of.values())
        not_freed = {Outcome.SKIPPED, Outcome.NOT_RUN} if is_cut_short else {Outcome.SKIPPED}
        return {
            test: _record([run.get(test, _ABSENT) for run in runs])
            for test, own in sorted(outcomes_of.items())
            if test in gaps or not own <= not_freed
        }

    @contextmanager
    def _changed(self, files: Mapping[str, bytes]) -> Iterator[None]:
        before = {path: self._file(path).read_bytes() for path in files}
        for path, content in files.items():
            self._file(path).write_bytes(content)
        yield
        for path, content in before.items():
            self._file(path).write_bytes(content)

    def _pytest(self, suite: Suite, known: Collection[Test], passed_over: Collection[Name]) -> dict[Test, Result]:
        """Runs, in one process, the known tests and all others of the file that are not passed over."""
        named = known or [Test(*suite, "", suite.test_file)]  # to bear a failure of the whole file
        if module_of(suite.test_file) != suite.test_file:
            return dict.fromkeys(named, Result(Outcome.NOT_RUN, "its file needs the backend that run_test.py sets up"))
        if not (path := path_of(self._library, suite.test_file)):
            return dict.fromkeys(named, Result(Outcome.NOT_RUN, "the checkout has no such file"))
        events = self._folder / "events.jsonl"
        events.write_bytes(b"")
        names = set(map(_name, known))
        asked = {"known": list(names), "passed_over": list(passed_over)}
        (self._folder / "asked.json").write_text(json.dumps(asked), encoding="utf-8")
        folder = self._tree / "test" if path.startswith("test/") else self._tree
        environment = environment_of(*suite)
        if self._is_rocm and not any(test_class.endswith(("CPU", "META")) for test_class, _ in names):
            environment["PYTORCH_TESTING_DEVICE_ONLY_FOR"] = "cuda"  # as in CI, which makes no classes for the CPU
        code, output = self._run(
            ["-m", "pytest", "-q", "-p", "parity_trial", "--maxfail=0", str(self._tree / path)], folder, environment
        )
        seen: dict[Name, dict[str, str]] = defaultdict(dict)
        traits = {}
        for line in events.read_text(encoding="utf-8").split("\n")[:-1]:
            test_class, name, event, detail = json.loads(line)
            if event == "collected":
                traits[test_class, name] = traits_of(name, *detail)
            else:
                seen[test_class, name].setdefault(event, detail.removeprefix("Skipped: "))
        if code is None:
            ending = Result(Outcome.TIMED_OUT, f"stopped after {self._timeout:g} s")
        else:
            ending = Result(
                Outcome.CRASHED,
                f"signal {-code}" if code < 0 else f"exit code {code}: {_last_line(output)}".rstrip(": "),
            )
        has_failure = any(Outcome.FAILED in own for own in seen.values())
        is_cut_short = any("finished" not in own for own in seen.values())
        ended_well = code == 0 or (code == 1 and has_failure)
        tests = [*known, *(Test(*suite, *name) for name in traits.keys() - names)]
        self.traits |= {test: traits[_name(test)] for test in tests if _name(test) in traits}
        if not tests and code not in (0, _NO_TESTS):
            tests = list(named)
        unreached = {test for test in tests if not seen[_name(test)]}.difference(named)
        return {
            test: Result(Outcome.NOT_RUN, ending.message)
            if test in unreached
            else _result(seen[_name(test)], ending, ended_well or is_cut_short, output)
            for test in tests
        }

    def _file(self, path: str) -> Path:
        return self._hooks / "helpers" / path.removeprefix(_HELPERS) if path.startswith(_HELPERS) else self._tree / path

    def _run(self, arguments: list[str], folder: Path, more: Mapping[str, str]) -> tuple[int | None, str]:
        """Returns the exit code, or None after the time-out, and the end of the output."""
        environment = {name: value for name, value in os.environ.items() if name not in ("GITHUB_TOKEN", "GH_TOKEN")}
        environment |= {
            "PYTHONPATH": os.pathsep.join(filter(None, (str(self._hooks), os.environ.get("PYTHONPATH")))),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": "",
            "PYTORCH_TEST_WITH_ROCM": "1",
            "PARITY_TRIAL": str(self._folder),
            **more,
        }
        with tempfile.TemporaryFile(dir=self._folder) as output:
            process = subprocess.Popen(
                [self._python, *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                code: int | None = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                code = None
            finally:
                self.descendants.end()
                process.wait()
            output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
            return code, output.read().decode(errors="replace")


@contextmanager
def scratch(checkout: Checkout, python: str, timeout: float) -> Iterator[Scratch]:
    if not (found := shutil.which(python)):
        raise ParityError(f"{python} is not a program. Give --python the Python that has your build of torch.")
    with signals_unwind(), tempfile.TemporaryDirectory(prefix="parity-unskip-", ignore_cleanup_errors=True) as folder:
        copy = Scratch(Path(folder), checkout, str(Path(found).absolute()), timeout)
        try:
            yield copy
        finally:
            ignore_signals()
            copy.descendants.end()


def _name(test: Test) -> Name:
    return bare_class(test.test_class), test.test_name


def _result(events: Mapping[str, str], ending: Result, is_explained: bool, output: str) -> Result:
    """`is_explained` is false when the process ended badly and no test is to blame, so that none can be trusted."""
    for outcome in (Outcome.FAILED, Outcome.SKIPPED):
        if outcome in events:
            return Result(outcome, events[outcome])
    if "finished" in events and Outcome.PASSED in events and is_explained:
        return Result(Outcome.PASSED)
    if events or (ending.outcome == Outcome.TIMED_OUT and not is_explained):
        return ending
    return Result(Outcome.NOT_RUN, _last_line(output))


def _last_line(output: str) -> str:
    """Returns the last line that pytest marked as an error with `E`, else the last line."""
    lines = output.strip().splitlines() or [""]
    return next((line[1:] for line in reversed(lines) if line.startswith("E  ")), lines[-1]).strip()[:300]


def _record(results: list[Result]) -> Record:
    others = [result for result in results if result.outcome != Outcome.PASSED]
    first = others[0] if others else Result(Outcome.PASSED)
    return Record(first.outcome, len(results) - len(others), len(results), first.message)
