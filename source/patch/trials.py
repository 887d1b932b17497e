"""Run a site's tests, with the site lifted, in a copy of the checkout. No other code runs any of the checkout's."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import bare_class, module_of
from parity.questions.gaps.unskip import environment_of
from parity.source.checkout import Checkout
from parity.source.python.modules import Library
from parity.source.pytorch.sites import path_of

_HELPERS = "torch/testing/_internal/"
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
        self._hooks.mkdir()
        self._tree.mkdir()
        shutil.copy(Path(__file__).with_name("trial_imports.py"), self._hooks / "sitecustomize.py")
        shutil.copy(Path(__file__).with_name("trial_plugin.py"), self._hooks / "parity_trial.py")

    def fill(self) -> None:
        """torch itself comes from the user's build, since its source alone cannot run."""
        for path in self._checkout.paths:
            if path.startswith(_HELPERS) or not path.startswith(("torch/", "third_party/")):
                file = self._file(path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self._checkout.read(path))
                file.chmod(0o755 if self._checkout.is_executable(path) else 0o644)

    def machine(self) -> Machine:
        code, output = self._run(["-c", _PROBE], self._tree, {})
        with suppress(ValueError, IndexError):
            if code == 0:
                return Machine(*json.loads([line for line in output.splitlines() if line.startswith('["')][-1]))
        problem = "it did not answer in time" if code is None else _last_line(output)
        raise ParityError(f"{self._python} cannot run tests: {problem}. Give --python one that has pytest and torch.")

    def not_skipped_here(self, tests: Collection[Test]) -> set[Test]:
        """Returns those that run on this machine as the source is, so that their passing says nothing of the skip."""
        ran = (Outcome.PASSED, Outcome.FAILED, Outcome.CRASHED)
        return {test for test, result in self._run_once(tests).items() if result.outcome in ran}

    def run(
        self, files: Mapping[str, bytes], tests: Collection[Test], times: int, step: Callable[[int], None]
    ) -> dict[Test, Record]:
        """Returns the runs' results. Each run is a new process. A hang ends the runs, since each would cost the full time-out."""
        runs: list[dict[Test, Result]] = []
        with self._changed(files):
            for done in range(times):
                step(done)
                runs.append(self._run_once(tests))
                if any(result.outcome == Outcome.TIMED_OUT for result in runs[-1].values()):
                    break
        return {test: _record([run[test] for run in runs]) for test in tests}

    def _run_once(self, tests: Iterable[Test]) -> dict[Test, Result]:
        processes: dict[tuple[str, tuple[tuple[str, str], ...]], list[Test]] = defaultdict(list)
        for test in tests:
            processes[test.test_file, tuple(environment_of(test.config, test.test_file).items())].append(test)
        found: dict[Test, Result] = {}
        for (test_file, environment), own in processes.items():
            names = list(dict.fromkeys((bare_class(test.test_class), test.test_name) for test in own))
            if module_of(test_file) != test_file:
                results = [Result(Outcome.NOT_RUN, "its file needs the backend that run_test.py sets up")] * len(names)
            elif path := path_of(self._library, test_file):
                results = self._pytest(path, names, dict(environment))
            else:
                results = [Result(Outcome.NOT_RUN, "the checkout has no such file")] * len(names)
            by_name = dict(zip(names, results, strict=True))
            found |= {test: by_name[bare_class(test.test_class), test.test_name] for test in own}
        return found

    @contextmanager
    def _changed(self, files: Mapping[str, bytes]) -> Iterator[None]:
        before = {path: self._file(path).read_bytes() for path in files}
        for path, content in files.items():
            self._file(path).write_bytes(content)
        yield
        for path, content in before.items():
            self._file(path).write_bytes(content)

    def _pytest(self, path: str, tests: Sequence[tuple[str, str]], environment: Mapping[str, str]) -> list[Result]:
        """Runs these classes and names of one file in one process, and returns a result for each."""
        events = self._folder / "events.jsonl"
        events.write_bytes(b"")
        (self._folder / "wanted.json").write_text(json.dumps(tests), encoding="utf-8")
        folder = self._tree / "test" if path.startswith("test/") else self._tree
        code, output = self._run(
            ["-m", "pytest", "-q", "-p", "parity_trial", str(self._tree / path)], folder, environment
        )
        seen: dict[int, dict[str, str]] = defaultdict(dict)
        for line in events.read_text(encoding="utf-8").split("\n")[:-1]:
            place, event, message = json.loads(line)
            seen[place].setdefault(event, message.removeprefix("Skipped: "))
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
        return [_result(seen[place], ending, ended_well or is_cut_short, output) for place in range(len(tests))]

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
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any ranks that it started
                process.wait()
            output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
            return code, output.read().decode(errors="replace")


@contextmanager
def scratch(checkout: Checkout, python: str, timeout: float) -> Iterator[Scratch]:
    if not (found := shutil.which(python)):
        raise ParityError(f"{python} is not a program. Give --python the Python that has your build of torch.")
    with tempfile.TemporaryDirectory(prefix="parity-unskip-", ignore_cleanup_errors=True) as folder:
        yield Scratch(Path(folder), checkout, str(Path(found).absolute()), timeout)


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
