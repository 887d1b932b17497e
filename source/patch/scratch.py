"""A copy of the checkout in which tests can be run. This is the only code that runs any of the checkout's."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.source.checkout import Checkout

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


class Scratch:
    def __init__(self, folder: Path, python: str, timeout: float) -> None:
        self._folder, self._python, self._timeout = folder, python, timeout
        self._tree, self._hooks = folder / "checkout", folder / "hooks"
        self._hooks.mkdir()
        self._tree.mkdir()
        shutil.copy(Path(__file__).with_name("trial_imports.py"), self._hooks / "sitecustomize.py")
        shutil.copy(Path(__file__).with_name("trial_plugin.py"), self._hooks / "parity_trial.py")

    def fill(self, checkout: Checkout) -> None:
        """torch itself comes from the user's build, since its source alone cannot run."""
        for path in checkout.paths:
            if path.startswith(_HELPERS) or not path.startswith(("torch/", "third_party/")):
                file = self._file(path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(checkout.read(path))
                file.chmod(0o755 if checkout.is_executable(path) else 0o644)

    def machine(self) -> Machine:
        code, output = self._run(["-c", _PROBE], self._tree, {})
        with suppress(ValueError, IndexError):
            if code == 0:
                return Machine(*json.loads([line for line in output.splitlines() if line.startswith('["')][-1]))
        problem = "it did not answer in time" if code is None else _last_line(output)
        raise ParityError(f"{self._python} cannot run tests: {problem}. Give --python one that has pytest and torch.")

    @contextmanager
    def changed(self, files: Mapping[str, bytes]) -> Iterator[None]:
        before = {path: self._file(path).read_bytes() for path in files}
        for path, content in files.items():
            self._file(path).write_bytes(content)
        yield
        for path, content in before.items():
            self._file(path).write_bytes(content)

    def run(self, path: str, tests: Sequence[tuple[str, str]], environment: Mapping[str, str]) -> list[Result]:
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
def scratch(python: str, timeout: float) -> Iterator[Scratch]:
    if not (found := shutil.which(python)):
        raise ParityError(f"{python} is not a program. Give --python the Python that has your build of torch.")
    with tempfile.TemporaryDirectory(prefix="parity-unskip-", ignore_cleanup_errors=True) as folder:
        yield Scratch(Path(folder), str(Path(found).absolute()), timeout)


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
