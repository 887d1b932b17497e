"""A synthetic suite whose commits differ as real ones do. The rates are a guess.

On every commit, big files are sliced anew by a hash of each test's name, and any shard may get any slice. A few tests
flake, some skips print a new address, and a few tests are added, skipped, unskipped or broken. Reports hold captured
output and long tracebacks, and the network has latency.
"""

from __future__ import annotations

import io
import random
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from parity.core.words import FAILED
from parity.demo import artifacts
from parity.demo.artifacts import Case, Slice, Test
from parity.demo.server import Fake, Reply, Request
from parity.demo.world import CUDA, MI300, MI350, Build, Job, Run, World

LATENCY = 0.03  # seconds, on every request
HOURS_APART = 0.4  # 60 commits a day
_SHARES = {"default": 0.85, "distributed": 0.015, "inductor": 0.135}
_DTYPES = ("float16", "float32", "float64", "bfloat16", "int32", "int64", "bool", "complex64")
_TESTS_PER_CLASS = 2000
_SKIPPED, _GAPS, _FLAKY = 0.25, 0.0075, 0.001  # of all tests
_WITH_ADDRESS = 0.02  # of the skips
_WITH_OUTPUT = 0.1  # of the passes
_REASONS = ("Only runs on cpu", "Skipped!", "test is slow", "Op has no inplace variant!")
_PASS = '" />'  # a test case from the end of its time on
_ROCM_SKIP = '"><skipped type="pytest.skip" message="Skipped on ROCm" /></testcase>'
_FLAKE = '"><rerun message="RuntimeError: a synthetic fluke" /></testcase>'


@dataclass(eq=False)
class _File:
    """Its XML is kept in pieces, so that a commit of the usual size is written in about a second."""

    tests: list[Test] = field(default_factory=list)
    hashes: list[int] = field(default_factory=list)
    heads: list[str] = field(default_factory=list)  # each test case up to its time
    tails: list[str] = field(default_factory=list)
    with_address: list[int] = field(default_factory=list)
    gaps: set[int] = field(default_factory=set)

    def add(self, test: Test, tail: str) -> None:
        self.tests.append(test)
        self.hashes.append(zlib.crc32(test.name.encode()))
        self.heads.append(f'<testcase classname="{test.cls}" name="{test.name}" time="')
        self.tails.append(tail)


class _Process(NamedTuple):
    """One slice of a file, on one lane."""

    file: _File
    number: int
    slices: int
    places: list[int]  # of its tests in the file
    times: list[str]
    tails: list[str]  # of the whole file
    red: set[int]

    @property
    def seconds(self) -> float:
        return 3 + 0.14 * len(self.places)

    def cases(self) -> str:
        heads, tails = (map(each.__getitem__, self.places) for each in (self.file.heads, self.tails))
        return "".join(chain.from_iterable(zip(heads, self.times, tails, strict=True)))

    def for_the_log(self) -> Slice:
        logged = dict.fromkeys(map(self.file.tests.__getitem__, self.places), Case())
        logged |= {self.file.tests[place]: Case(FAILED) for place in self.red}
        return Slice(self.file.tests[0].file, self.number, self.slices, logged)


class Suite:
    """`lean` leaves out what takes time to make and is never stored: captured output, lists in logs, and compression."""

    def __init__(
        self, tests: int, commits: int, lanes: int = 2, shard_factor: int = 1, lean: bool = False, gaps: float = _GAPS
    ) -> None:
        self._gaps = gaps / (1 - _SKIPPED)  # what CUDA skips too is no gap
        self._dice, self._lean, self._few = random.Random(0), lean, max(1, tests // 40_000)
        self._slice_size = max(100, tests // 60 // shard_factor)
        self.world = World(start=datetime.now(UTC).replace(microsecond=0) - timedelta(hours=HOURS_APART * commits + 6))
        self._builds: Sequence[Build] = [
            build.only(default=default * shard_factor, distributed=distributed, inductor=2 * shard_factor)
            if tests > 5000
            else build
            for build, default, distributed in ((CUDA, 14, 10), (MI350, 8, 3), (MI300, 8, 3))[:lanes]
        ]
        self._files = [self._file(own) for config, share in _SHARES.items() for own in _tests(config, tests * share)]
        self._times = [f"{self._dice.lognormvariate(-4, 2):.3f}" for _ in range(10 * self._slice_size)]
        self.some_test = self._files[0].tests[0]
        self._broken: dict[tuple[_File, int], str] = {}

    @property
    def results(self) -> int:
        """In a commit."""
        return len(self._builds) * sum(len(file.tests) for file in self._files)

    def break_more(self, count: int) -> None:
        """From the next commit on, so many more tests fail on ROCm, for one new cause and each with its own message."""
        passing = [
            (file, place)
            for file in self._files
            for place, tail in enumerate(file.tails)
            if tail == _PASS and place not in file.gaps
        ]
        cause = "".join(self._dice.choices("GHJKLMNPQRSTVWXZ", k=8))
        for key in self._dice.sample([key for key in passing if key not in self._broken], count):
            message = f"RuntimeError: HIPBLAS_STATUS_{cause} when calling hipblasLtMatmul with m {len(self._broken)}"
            self._broken[key] = f'"><failure message="{message}">{message}</failure></testcase>'

    def mend(self) -> None:
        """From the next commit on, the tests that `break_more` broke pass again."""
        self._broken.clear()

    def land(self, with_files: bool = True) -> Run:
        """Returns the next commit's run. Without its reports and logs, it is the same run, made far sooner."""
        for file, place in self._sample(self._few):
            test = file.tests[place]
            file.add(test._replace(name=f"{test.name}_{len(self.world.commits)}_{len(file.tests)}"), _PASS)
        for file, place in self._sample(self._few):
            file.gaps.add(place)
        for file in self._dice.sample(self._files, self._few):
            file.gaps -= set(sorted(file.gaps)[:1])
        run = self.world.run(self.world.commit(hours=HOURS_APART))
        for build in self._builds:
            self._add_build(run, build, with_files)
        return run

    def serve(self, latency: float = LATENCY) -> Fake:
        def delayed(_: Request, reply: Reply) -> Reply:
            time.sleep(latency)
            return reply

        fake = Fake(self.world)
        fake.meddle = delayed
        return fake

    def _file(self, tests: list[Test]) -> _File:
        file, chance = _File(), self._dice.random
        for place, test in enumerate(tests):
            skipped = chance() < _SKIPPED
            file.add(test, _skip(self._dice.choice(_REASONS)) if skipped else _PASS)
            if skipped and chance() < _WITH_ADDRESS:
                file.with_address.append(place)
            if chance() < self._gaps:
                file.gaps.add(place)
        return file

    def _sample(self, count: int) -> list[tuple[_File, int]]:
        files = self._dice.choices(self._files, [len(file.tests) for file in self._files], k=count)
        return [(file, self._dice.randrange(len(file.tests))) for file in files]

    def _add_build(self, run: Run, build: Build, with_files: bool) -> None:
        tails = {file: self._tails(file, on_rocm=build is not self._builds[0]) for file in self._files}
        for file, place in self._sample(round(_FLAKY * self.results / len(self._builds))):
            if tails[file][place] == _PASS:
                tails[file][place] = _FLAKE
        failed: dict[_File, set[int]] = {file: set() for file in self._files}
        for (file, place), tail in self._broken.items() if build is not self._builds[0] else ():
            tails[file][place] = tail
            failed[file].add(place)
        for file, place in self._sample(self._few):
            frames = "".join(f'  File "torch/m{self._dice.getrandbits(32)}.py", line 1, in f\n' for _ in range(400))
            tails[file][place] = f'"><failure message="AssertionError: not close">{frames}</failure></testcase>'
            failed[file].add(place)
        self.world.add_job(run, f"{build.family} / build")
        for config, most in build.shards.items():
            own = [file for file in self._files if file.tests[0].config == config]
            processes = [each for file in own for each in self._processes(file, tails[file], failed[file])]
            self._dice.shuffle(processes)
            total = min(most, len(own))
            for shard in range(total):
                job = self.world.add_shard(run, build.only(**{config: total}), config, shard + 1, [])
                self._fill(job, build, processes[shard::total], with_files)

    def _tails(self, file: _File, on_rocm: bool) -> list[str]:
        tails, bits = list(file.tails), self._dice.getrandbits
        for place in file.with_address:
            tails[place] = _skip(f"No kernel for function f at 0x7f{bits(40):010x}")
        for place in file.gaps if on_rocm else ():
            tails[place] = _ROCM_SKIP
        for place in () if self._lean else self._dice.sample(range(len(tails)), int(len(tails) * _WITH_OUTPUT)):
            if tails[place] == _PASS:
                output = f"frames [('total', 1)] stats {bits(64):x}\n" * 6
                tails[place] = f'"><system-out>{output}</system-out></testcase>'
        return tails

    def _processes(self, file: _File, tails: list[str], red: set[int]) -> Iterator[_Process]:
        count = 1 + int(len(file.tests) * self._dice.uniform(0.7, 1.5)) // self._slice_size
        slices: list[list[int]] = [[] for _ in range(count)]
        for place, hashed in enumerate(file.hashes):
            slices[hashed % count].append(place)
        for number, places in enumerate(filter(None, slices), 1):
            start = self._dice.randrange(len(self._times) - len(places))
            times = self._times[start : start + len(places)]
            yield _Process(file, number, sum(map(bool, slices)), places, times, tails, red.intersection(places))

    def _fill(self, job: Job, build: Build, processes: list[_Process], with_files: bool) -> None:
        suffixes = [self._dice.getrandbits(64) for _ in processes]
        job.minutes = 8 + sum(process.seconds for process in processes) / 60
        if any(process.red for process in processes):
            job.conclusion = "failure"
        job.lose_reports()
        job.lose_log()
        if not with_files:
            return
        buffer, start = io.BytesIO(), job.started
        method = zipfile.ZIP_STORED if self._lean else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
            for process, suffix in zip(processes, suffixes, strict=True):
                start, name = start + timedelta(seconds=1), process.file.tests[0].file
                times = f'time="{process.seconds:.3f}" timestamp="{start:%Y-%m-%dT%H:%M:%S.%f}"'
                xml = f'<testsuites><testsuite name="pytest" {times}>{process.cases()}</testsuite></testsuites>'
                archive.writestr(f"test-reports/python-pytest/{name}/{name}-{suffix:016x}.xml", xml)
        job.on_s3 = buffer.getvalue()
        parts = [process.for_the_log() for process in processes]
        log = artifacts.log(parts, job.started, build.image, build.toolkit, names=not self._lean)
        job.log_on_s3 = job.log_on_github = log


def _skip(message: str) -> str:
    return f'"><skipped type="pytest.skip" message="{message}">test.py:1: {message}</skipped></testcase>'


def _tests(config: str, count: float) -> Iterator[list[Test]]:
    """File by file. A few files hold most of them."""
    weights = [1 / (rank + 1) for rank in range(min(1000, max(3, int(count) // 300)))]
    scale = count / sum(weights)
    folder = "" if config == "default" else f"{config}."
    for rank, weight in enumerate(weights):
        file = f"{folder}test_file{rank}"
        yield [
            Test(config, file, f"Test{n // _TESTS_PER_CLASS}CUDA", f"test_out_op{n // 8}_cuda_{_DTYPES[n % 8]}")
            for n in range(max(1, round(weight * scale)))
        ]
