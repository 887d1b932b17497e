"""A stand-in for a CI job that calls PyTorch's run_test.py with --keep-going. The tests' processes are real."""

import itertools
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

NOW = "[2026-07-30 10:02:40.215426]"
OPTIONS = ["--shard-id=1", "--num-shards=1", "-v", "-vv", "-rfEX", "-p", "no:xdist", "--use-pytest", "-x", "--reruns=2"]


class Job:
    """Runs the files in `root/test`. `lines` is then its log, and `root/test/test-reports` holds its reports."""

    def __init__(self, root, env, serial, parallel):
        self.folder, self.env = root / "test", env | {"CI": "1", "PYTEST_ADDOPTS": ""}
        self.keys, self.failed = itertools.count(), []
        (root / "pytest.ini").write_text("[pytest]\naddopts = --capture=sys\nmarkers = serial\n")
        shutil.copy(Path(__file__).with_name("plugin.py"), self.folder / "conftest.py")
        self.lines = ["Name: tests to run (est. time: 1.0min)"]
        for heading, files in (("Serial", serial), ("Parallel", parallel)):
            self.lines += [f"  {heading} tests ({len(files)}):", *(f"    {file} 1/1" for file in files)]
        self.lines += ["Name: excluded (est. time: 0.0min)", "  Serial tests (0):", "  Parallel tests (0):"]
        for file in serial:
            self.launch(file)
        for marker, file in itertools.product(("(serial)", "(not serial)"), parallel):
            self.launch(file, "-m", marker)
        if self.failed:
            self.lines += [*self.failed, "##[error]Process completed with exit code 1."]

    def launch(self, file, *markers):
        command = [sys.executable, "-bb", f"{file}.py", *markers, *OPTIONS]
        self.lines += [f"Running {file} 1/1 ... {NOW}[1.0]", f"Executing {command} ... {NOW}", ""]
        output, failures = self.run_with_retries(command)
        own_log = f"test/test-reports/{file}_1.1_0123456789abcdef_.log"
        if failures:
            heading = f"PRINTING LOG FILE of {file} 1/1 ({own_log})"
            self.lines += [heading, *output, "", f"FINISHED {heading}"]
        else:
            self.lines.append(f"{file} 1/1 was successful, full logs can be found in artifacts with path {own_log}")
            self.lines += [line.rstrip() for line in output if " items in this shard:" in line]
        self.lines += ["", f"Finished {file} 1/1 ... {NOW}[2.0], took 0.05min"]
        if 3 in failures.values():
            self.failed.append(f"{file} 1/1 failed!")
            self.lines.append(self.failed[-1])

    def run_with_retries(self, command):
        """Return the lines that a launch's processes print, and how often each test failed."""
        key = f"bookmark{next(self.keys)}"
        step, text, failures = [f"--sc={key}", "--print-items"], "", Counter()
        while True:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            done = subprocess.run([*command, *step], cwd=self.folder, env=self.env, timeout=900, **pipes)
            text += done.stdout
            if not done.returncode and step != [f"--rs={key}"]:
                break
            assert (self.folder / key).exists(), text
            test = (self.folder / key).read_text()
            text += f"Got exit code {done.returncode}\n"
            failures[test] += bool(done.returncode)
            step = [f"--scs={key}"]
            if not done.returncode:
                text += "Test succeeded in new process, continuing with the rest of the tests\n"
            elif failures[test] == 3:
                text += f"FAILED CONSISTENTLY: {test}\nTest failed consistently, continuing with the rest of the tests"
                text += " due to continue-through-error being set\n"
            else:
                text += "Retrying single test...\n"
                step = [f"--rs={key}"]
        if flaky := [test for test, count in failures.items() if count < 3]:
            text += f"The following tests failed and then succeeded when run in a new process{flaky}\n"
        if consistent := [test for test, count in failures.items() if count == 3]:
            text += f"The following tests failed consistently: {consistent}\n"
        return text.splitlines(), failures

    @property
    def log(self):
        return "".join(f"2026-07-30T10:02:40.2154260Z {line}\n" for line in self.lines)

    @property
    def reports(self):
        paths = self.folder.glob("test-reports/**/*.xml")
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}
