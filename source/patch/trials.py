"""Run a site's tests, with the site lifted, in a copy of the checkout. No other code runs any of the checkout's."""

from __future__ import annotations

import json
import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import bare_class, module_of
from parity.ingest.judge.gap_labels import GENERATED_NAME
from parity.queries.connection import Row
from parity.questions.gaps.unskip import environment_of
from parity.source.checkout import Checkout
from parity.source.patch.conditions import GFX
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


class Runs(NamedTuple):
    times: int
    python: str
    timeout: float
    without_gpu: bool = False


class Machine(NamedTuple):
    hardware: str
    rocm_version: str | None
    torch_version: str

    @property
    def architectures(self) -> frozenset[str]:
        """Returns that of the ROCm GPU that torch found, if it found one. A ROCm build alone is not enough."""
        return frozenset(GFX.findall(self.hardware)[-1:] if self.rocm_version and "(gfx" in self.hardware else ())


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

    @classmethod
    def of(cls, gap: Row) -> Test:
        return cls(*(gap[key] for key in cls._fields))


class Record(NamedTuple):
    """What one test did, over all runs."""

    outcome: Outcome
    passes: int
    runs: int
    message: str | None


class Trait(NamedTuple):
    kind: str  # dtype, operator or parameter
    value: str


class Scratch:
    def __init__(self, folder: Path, checkout: Checkout, python: str, runs: Runs) -> None:
        self._checkout, self.library = checkout, Library(checkout)
        self._folder, self._python, self.runs = folder, python, runs
        self._tree, self._hooks = folder / "checkout", folder / "hooks"
        self.descendants = Descendants()
        self.traits: dict[Test, frozenset[Trait]] = {}  # of each test that was collected
        self._not_skipped: dict[Suite, set[Name]] = defaultdict(set)  # as the source is, so no lift frees them
        self._hooks.mkdir()
        self._tree.mkdir()
        shutil.copy(Path(__file__).with_name("trial_imports.py"), self._hooks / "sitecustomize.py")
        shutil.copy(Path(__file__).with_name("trial_plugin.py"), self._hooks / "parity_trial.py")

    def fill(self) -> None:
        """Copies the checkout. torch itself comes from the user's build, since its source alone cannot run."""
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

    @cached_property
    def machine(self) -> Machine:
        code, output = self._run(["-c", _PROBE], self._tree, {})
        with suppress(ValueError, IndexError):
            if code == 0:
                return Machine(*json.loads([line for line in output.splitlines() if line.startswith('["')][-1]))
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
            is_cut_short = (results.keys() - reached) & self.traits.keys()  # by a crash or a hang
            if not (reached and is_cut_short):
                return ran.intersection(gaps)

    def run(
        self,
        files: Mapping[str, bytes],
        suites: Collection[Suite],
        gaps: Collection[Test],
        step: Callable[[int], None],
        tried: Collection[Test] = (),
    ) -> dict[Test, Record]:
        """Returns the results of the gaps, and of every other test that the changed files free and that is not `tried`.

        Each test of the suites either ran before the change, or is run now. Each run is a new process. A hang ends the
        runs, since each would cost the full time-out.
        """
        runs: list[dict[Test, Result]] = []
        with self._changed(files):
            for done in range(self.runs.times):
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
        if not (path := path_of(self.library, suite.test_file)):
            return dict.fromkeys(named, Result(Outcome.NOT_RUN, "the checkout has no such file"))
        events = self._folder / "events.jsonl"
        events.write_bytes(b"")
        names = set(map(_name, known))
        asked = {"known": list(names), "passed_over": list(passed_over)}
        (self._folder / "asked.json").write_text(json.dumps(asked), encoding="utf-8")
        folder = self._tree / "test" if path.startswith("test/") else self._tree
        environment = environment_of(*suite)
        if self.machine.rocm_version and not any(test_class.endswith(("CPU", "META")) for test_class, _ in names):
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
            ending = Result(Outcome.TIMED_OUT, f"stopped after {self.runs.timeout:g} s")
        elif code < 0:
            ending = Result(Outcome.CRASHED, f"signal {-code}")
        else:
            ending = Result(Outcome.CRASHED, f"exit code {code}: {_last_line(output)}".rstrip(": "))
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
                code: int | None = process.wait(self.runs.timeout)
            except subprocess.TimeoutExpired:
                code = None
            finally:
                self.descendants.end()
                process.wait()
            output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
            return code, output.read().decode(errors="replace")


@contextmanager
def scratch(checkout: Checkout, runs: Runs) -> Iterator[Scratch]:
    """Yields a copy that is still to be filled, once the user's Python is known to be fit for the runs."""
    if not (found := shutil.which(runs.python)):
        raise ParityError(f"{runs.python} is not a program. Give --python the Python that has your build of torch.")
    with signals_unwind(), tempfile.TemporaryDirectory(prefix="parity-unskip-", ignore_cleanup_errors=True) as folder:
        copy = Scratch(Path(folder), checkout, str(Path(found).absolute()), runs)
        try:
            machine = copy.machine
            if not (runs.without_gpu or machine.architectures):
                raise ParityError(
                    f"{runs.python} finds no ROCm GPU (torch {machine.torch_version}, on {machine.hardware}), so nothing "
                    "was run. Give --python one that does, or add --without-gpu for runs that count for no lane."
                )
            yield copy
        finally:
            ignore_signals()
            copy.descendants.end()


def traits_of(name: str, function: str, arguments: Sequence[str], parameters: Mapping[str, str]) -> frozenset[Trait]:
    """Returns what sets a case apart from its function's others. `parameters` are those of pytest's own parametrize."""
    found = {
        Trait("dtype", value.removeprefix("torch.")) if key == "dtype" else Trait("parameter", f"{key}={value}")
        for key, value in parameters.items()
    }
    plain = name.partition("[")[0]
    if plain.startswith(f"{function}_") and (match := GENERATED_NAME.fullmatch(plain.removeprefix(function))):
        if match[3]:
            found.add(Trait("dtype", match[3].lstrip("_")))
        # PyTorch's parametrize adds _bias_True for the argument `bias`, and @ops adds the operator's name alone.
        keys = "|".join(map(re.escape, sorted(arguments, key=len, reverse=True)))
        first, *named = re.split(f"_({keys})_", match[1]) if keys else [match[1]]
        if first:
            found.add(Trait("operator" if "op" in arguments else "parameter", first.removeprefix("_")))
        found.update(Trait("parameter", f"{key}={value}") for key, value in zip(named[::2], named[1::2], strict=True))
    return frozenset(found)


def _name(test: Test) -> Name:
    return bare_class(test.test_class), test.test_name


def _result(events: Mapping[str, str], ending: Result, is_explained: bool, output: str) -> Result:
    """Returns one test's result. No pass is trusted if the process ended badly and no test explains that."""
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
