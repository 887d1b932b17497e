"""PyTorch's shard planner, as a pure function. Ties and the order of sums matter: they decide where a unit goes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

UNIT_SECONDS = 600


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


def plan(
    work: Sequence[Work], count: int, procs: int, is_serial: Callable[[str], bool], sort: bool = True
) -> list[Shard]:
    """Spread the work over `count` machines that each run `procs` processes."""
    units = [unit for each in work for unit in _cut(each, is_serial(each.test_file))]
    if sort:
        units.sort(key=lambda unit: (unit.seconds is None, -(unit.seconds or 0)))
    serial, parallel = [unit for unit in units if unit.serial], [unit for unit in units if not unit.serial]
    serial_seconds = sum(unit.seconds or 0 for unit in serial)
    total = serial_seconds + sum(unit.seconds or 0 for unit in parallel) / procs
    even = total / count
    # Serial units are packed into the first shards, so that the others keep all their processes busy.
    allowed = max(math.ceil(serial_seconds / total * count), 1) if total else count
    left_over = serial_seconds % even if even else 0
    shards = [Shard([0.0] * procs) for _ in range(count)]
    _deal(serial, shards[:allowed], allowance=left_over if left_over > 0.01 else even)
    _deal(parallel, shards, allowance=math.inf)
    return shards


def _cut(work: Work, serial: bool) -> Iterator[Unit]:
    parts = max(math.ceil((work.seconds or 0) / UNIT_SECONDS), 1)
    seconds = None if work.seconds is None else work.seconds / parts
    return (Unit(work.test_file, seconds, work.classes, part + 1, parts, serial) for part in range(parts))


def _deal(units: Sequence[Unit], shards: Sequence[Shard], allowance: float) -> None:
    """The last shard takes no more once it is past its allowance, unless it is the only one."""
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
