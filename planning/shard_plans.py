"""The planning questions, and their answers as `parity shards --format json` prints them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from parity.core.errors import ParityError
from parity.core.words import plural, some_of
from parity.planning import MAX_SHARDS
from parity.planning.planner import Shard, Suite, Unit, Work, file_seconds
from parity.queries.connection import Row

UNIT_COLUMNS = ("shard", *Unit._fields)
CLOSE_TO_LIMIT = 0.9
_HEAVIEST = 10


@dataclass(frozen=True)
class Questions:
    limit_seconds: float
    overhead_seconds: float = 0  # what each shard spends outside its tests
    count: int | None = None
    target_seconds: float | None = None
    counts: Sequence[int] = ()
    nearby_counts: bool = False  # in place of `counts`, those around the plan's
    procs: int | None = None
    serial: Sequence[str] | None = None
    select: Sequence[str] = ()
    sort: bool = True


def answer(suite: Suite, asked: Questions, actual: Sequence[Row] = (), closed: Sequence[Row] = ()) -> Row:
    """Returns the plan for the count asked, else the fewest that meet the target, else as many as really ran.

    `closed` is groups of gaps to add to the suite, each with its `file`, `gaps`, `untimed` gaps and `seconds`.
    """
    suite = replace(suite, procs=asked.procs or suite.procs, serial=asked.serial or None, sort=asked.sort)
    before, suite = suite, suite.with_more(Work(each["file"], each["seconds"]) for each in closed) if closed else suite
    fewest = _fewest(suite, asked, asked.target_seconds) if asked.target_seconds else None
    count = asked.count or fewest or len(actual)
    plan = suite.plan(count) if count else []
    counts = range(max(1, min(count, 24) - 3), min(count, 24) + 5) if asked.nearby_counts else asked.counts
    total = sum(each.seconds or 0 for each in suite.work)
    return {
        "build": suite.build,
        "config": suite.config,
        "procs": suite.procs,
        "limit_seconds": asked.limit_seconds,
        "overhead_seconds": asked.overhead_seconds,
        "observed_overhead_seconds": _observed_overhead(before, actual),
        "test_seconds": round(total, 3),
        "shards": list(actual),
        "wall_imbalance_pct": _imbalance_pct(_every_time(actual, "wall_seconds")),
        "test_imbalance_pct": _imbalance_pct(_every_time(actual, "test_seconds")),
        "heaviest_files": _heaviest(before),
        "plan": [_planned(number + 1, shard, asked) for number, shard in enumerate(plan)],
        "target_seconds": asked.target_seconds,
        "fewest_shards": fewest,
        "counts": [_cost(suite.plan(each), asked) for each in counts],
        "closing": _closing(closed, before, plan, asked) if closed else None,
    }


def planned_units(answer: Row) -> list[Row]:
    return [{"shard": shard["shard"], **unit} for shard in answer["plan"] for unit in shard["units"]]


def warnings(answer: Row) -> Iterator[str]:
    """Yields what is wrong with the shards that ran, or with the plan."""
    limit = answer["limit_seconds"]
    for shard in answer["shards"]:
        if shard["close_to_limit"]:
            yield (
                f"shard {shard['shard']}/{shard['total']} took {shard['wall_seconds'] / 60:.0f} of the {limit / 60:g} "
                "minutes allowed. One that times out loses its results: plan more shards."
            )
    if close := [shard for shard in answer["plan"] if shard["headroom_seconds"] <= (1 - CLOSE_TO_LIMIT) * limit]:
        yield f"the plan has {plural(len(close), 'shard')} close to or past the limit of {limit / 60:g} minutes."
    observed = answer["observed_overhead_seconds"] or 0
    if (answer["target_seconds"] or answer["counts"]) and not answer["overhead_seconds"] and observed >= 60:
        yield (
            f"the shards that ran took {observed / 60:.0f} minutes more than their plan on average, so these times are "
            f"too short. To count that, set the overhead to {observed / 60:.0f}."
        )
    if unknown := [unit["test_file"] for unit in planned_units(answer) if unit["seconds"] is None]:
        yield f"no time is known for {some_of(unknown)}, so the plan's times are too short."


def _fewest(suite: Suite, asked: Questions, target: float) -> int:
    if count := suite.fewest_shards(target - asked.overhead_seconds):
        return count
    longest = max(suite.plan(1)[0].units, key=lambda unit: unit.seconds or 0)
    raise ParityError(
        f"no count up to {MAX_SHARDS:,} finishes within {target / 60:g} minutes: a unit of {longest.test_file} takes "
        f"{(longest.seconds or 0) / 60:.1f}, and the overhead is {asked.overhead_seconds / 60:g}. Raise --target."
    )


def _observed_overhead(suite: Suite, actual: Sequence[Row]) -> float | None:
    """Returns how much longer the average shard really took than the plan for as many says."""
    if not (walls := _every_time(actual, "wall_seconds")):
        return None
    return round((sum(walls) - sum(shard.seconds for shard in suite.plan(len(walls)))) / len(walls), 3)


def _every_time(actual: Sequence[Row], key: str) -> list[float]:
    """Returns every shard's time, or none at all if one is lost or not known."""
    return [] if any(shard["lost"] or shard[key] is None for shard in actual) else [shard[key] for shard in actual]


def _imbalance_pct(seconds: Sequence[float]) -> float | None:
    """Returns how much longer than the mean the slowest shard takes."""
    return 100 * (max(seconds) / fmean(seconds) - 1) if any(seconds) else None


def _heaviest(suite: Suite) -> list[Row]:
    times = file_seconds(suite.work)
    total = sum(times.values())
    return [
        {"test_file": file, "seconds": round(seconds, 3), "share_pct": 100 * seconds / total}
        for file, seconds in sorted(times.items(), key=lambda item: -item[1])[:_HEAVIEST]
        if seconds
    ]


def _planned(number: int, shard: Shard, asked: Questions) -> Row:
    return {
        "shard": number,
        "seconds": round(shard.seconds, 3),
        "serial_seconds": round(shard.serial_seconds, 3),
        "headroom_seconds": round(asked.limit_seconds - asked.overhead_seconds - shard.seconds, 3),
        "units": [unit._asdict() | {"seconds": unit.seconds and round(unit.seconds, 3)} for unit in shard.units],
    }


def _cost(plan: Sequence[Shard], asked: Questions) -> Row:
    seconds = [shard.seconds + asked.overhead_seconds for shard in plan]
    return {
        "count": len(plan),
        "wall_seconds": round(max(seconds), 3),
        "machine_hours": round(sum(seconds) / 3600, 4),
        "headroom_seconds": round(asked.limit_seconds - max(seconds), 3),
    }


def _closing(closed: Sequence[Row], before: Suite, plan: Sequence[Shard], asked: Questions) -> Row:
    return {
        "gaps": sum(each["gaps"] for each in closed),
        "untimed_gaps": sum(each["untimed"] for each in closed),  # CUDA passed them, but gave no time
        "added_seconds": round(sum(each["seconds"] for each in closed), 3),
        "before": _cost(before.plan(len(plan)), asked),
        "after": _cost(plan, asked),
    }
