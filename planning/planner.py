"""PyTorch's shard planner, and what it plans: one build and config's files, and how its machines run them."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import dotted
from parity.core.words import DISTRIBUTED
from parity.planning import MAX_SHARDS

UNIT_SECONDS = 600
FileTimes = Mapping[str, float | None]
ClassTimes = Mapping[str, Mapping[str, float]]

# test_nn, test_nn::TestA,TestB, test_nn::!TestA,!TestB
_SELECTION = re.compile(r"(?P<file>[^:,!\s]+)(?:::(?P<classes>[^:,!\s]+(?:,[^:,!\s]+)*|![^:,!\s]+(?:,![^:,!\s]+)*))?")
# linux-noble-rocm-py3.11, or an import's lane: mi300, gfx942, navi31
_ROCM = re.compile(r"rocm|\b(?:mi|gfx|navi|rx)\d")
# linux.rocm.gpu.gfx942.1, linux.rocm.gpu.mi350.dpx.4
_GPU_COUNT = re.compile(r"\.(\d{1,2})$")
# mt-l-x86iavx512-45-172-t4-4, linux.g4dn.metal.nvidia.gpu, and the still older linux.4xlarge.nvidia.gpu
_RUNNER_BEFORE_SM80 = re.compile(r"\b(?:t4|g4dn|v100|p3|linux\.\d+xlarge\.nvidia)\b")
# cuda12.1-py3.10-gcc9-sm75
_ARCHITECTURE = re.compile(r"\bsm(\d+)")


class Work(NamedTuple):
    """A test file, or some of its classes. `seconds` is None when its time is not known."""

    test_file: str
    seconds: float | None
    classes: str = ""


class Unit(NamedTuple):
    """What one process runs: slice `part` of `parts`."""

    test_file: str
    seconds: float | None
    classes: str
    part: int
    parts: int
    serial: bool


@dataclass
class Shard:
    processes: list[float]
    serial_seconds: float = 0.0
    units: list[Unit] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return max(self.processes) + self.serial_seconds

    def add(self, unit: Unit) -> None:
        self.units.append(unit)
        if unit.serial:
            self.serial_seconds += unit.seconds or 0
        else:
            self.processes[self.processes.index(min(self.processes))] += unit.seconds or 0


def _cut(work: Work, serial: bool) -> Iterator[Unit]:
    parts = max(math.ceil((work.seconds or 0) / UNIT_SECONDS), 1)
    seconds = None if work.seconds is None else work.seconds / parts
    return (Unit(work.test_file, seconds, work.classes, part + 1, parts, serial) for part in range(parts))


def _deal(units: Sequence[Unit], shards: Sequence[Shard], allowance: float) -> None:
    """Adds each unit to a shard. The last takes no more once it is past its allowance, unless it is the only one."""
    loads = [shard.seconds for shard in shards]
    turn = 0
    for unit in units:
        if len(loads) == len(shards) > 1 and loads[-1] > allowance:
            loads.pop()
        if unit.seconds is None:
            place, turn = turn % len(loads), turn + 1
        else:
            place = loads.index(min(loads))
        shards[place].add(unit)
        loads[place] = shards[place].seconds


@dataclass(frozen=True)
class Suite:
    build: str
    config: str
    work: Sequence[Work]
    procs: int
    serial: Sequence[str] | None = None  # globs; None for PyTorch's own choice
    sort: bool = True

    def plan(self, count: int) -> list[Shard]:
        """Returns PyTorch's plan for so many machines. Ties and the order of sums decide where a unit goes."""
        units = [unit for each in self.work for unit in _cut(each, each.test_file in self._serial_files)]
        if self.sort:
            units.sort(key=lambda unit: (unit.seconds is None, -(unit.seconds or 0)))
        serial, parallel = [unit for unit in units if unit.serial], [unit for unit in units if not unit.serial]
        serial_seconds = sum(unit.seconds or 0 for unit in serial)
        total = serial_seconds + sum(unit.seconds or 0 for unit in parallel) / self.procs
        even = total / count
        # Serial units are packed into the first shards, so that the others keep all their processes busy.
        allowed = max(math.ceil(serial_seconds / total * count), 1) if total else count
        left_over = serial_seconds % even if even else 0
        shards = [Shard([0.0] * self.procs) for _ in range(count)]
        _deal(serial, shards[:allowed], allowance=left_over if left_over > 0.01 else even)
        _deal(parallel, shards, allowance=math.inf)
        return shards

    def slowest(self, count: int) -> float:
        return max(shard.seconds for shard in self.plan(count))

    def fewest_shards(self, seconds: float) -> int | None:
        """Returns the least count that finishes in time. More shards are now and then slower, so each is tried."""
        units = self.plan(1)[0].units
        if seconds <= 0 or any((unit.seconds or 0) > seconds for unit in units):
            return None
        total = sum((unit.seconds or 0) / (1 if unit.serial else self.procs) for unit in units)
        counts = range(max(math.floor(total / seconds), 1), MAX_SHARDS + 1)
        return next((count for count in counts if self.slowest(count) <= seconds), None)

    def with_more(self, added: Iterable[Work]) -> Suite:
        """Returns the suite as it would be if these files took so much longer."""
        return replace(self, work=whole_files(file_seconds([*self.work, *added])))

    @cached_property
    def _serial_files(self) -> set[str]:
        globs = self.serial
        if globs is None:
            lines = Path(__file__).with_name("serial.txt").read_text(encoding="utf-8").splitlines()
            listed = [line for line in lines if line and not line.startswith("#")]
            globs = ["*"] if DISTRIBUTED in self.config or self.procs == 1 else listed
        files = [each.test_file for each in self.work]
        return {file for glob in map(file_name, globs) for file in files if fnmatchcase(file, glob)}


def procs_of(build: str, config: str, runner: str | None = None) -> int:
    """Returns the processes that PyTorch's planner assumes on a machine: by its runner if known, else by its build."""
    if "leak" in build:
        return 1
    if _ROCM.search(f"{build} {runner}"):
        # With one GPU every file is serial. Only distributed jobs get more.
        gpus = _GPU_COUNT.search(runner or "")
        return 2 if (int(gpus[1]) > 1 if gpus else DISTRIBUTED in config) else 1
    if runner:
        return 2 if _RUNNER_BEFORE_SM80.search(runner) else 3
    architecture = _ARCHITECTURE.search(build)
    return 2 if (int(architecture[1]) < 80 if architecture else "cuda" in build and config == DISTRIBUTED) else 3


def file_name(spelling: str) -> str:
    """Returns `inductor/test_foo`, given that, `inductor.test_foo` or `test/inductor/test_foo.py`."""
    return dotted(spelling).replace(".", "/")


def file_seconds(work: Iterable[Work]) -> dict[str, float]:
    times: dict[str, float] = defaultdict(float)
    for each in work:
        times[each.test_file] += each.seconds or 0
    return times


def whole_files(times: FileTimes) -> list[Work]:
    return [Work(file, times[file]) for file in sorted(times)]


def selected(selections: Sequence[str], times: FileTimes, class_times: Callable[[], ClassTimes]) -> list[Work]:
    """Returns the selections in the order given, or with none, every file. Class times are read only if needed."""
    if not selections:
        return whole_files(times)
    work, by_class = [], cache(class_times)
    for selection in dict.fromkeys(selections):
        if not (match := _SELECTION.fullmatch(selection)):
            raise ParityError(
                f"--select {selection} selects nothing. Write FILE, FILE::ClassA,ClassB or FILE::!ClassA,!ClassB."
            )
        file, classes = file_name(match["file"]), match["classes"] or ""
        seconds = times.get(file)
        if classes:
            own = by_class().get(file, {})
            names = dict.fromkeys(classes.replace("!", "").split(","))
            if seconds is None or not names.keys() <= own.keys():
                seconds = None
            else:
                named = sum(own[name] for name in names)
                seconds = max(seconds - named, 0.0) if classes.startswith("!") else named
        work.append(Work(file, seconds, classes))
    return work
