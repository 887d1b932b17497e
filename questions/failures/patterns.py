"""Machine or code? What the commits before say of each signature. Nothing is named without evidence."""

from __future__ import annotations

import re
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from parity.questions.failures.records import Alike
from parity.questions.failures.timelines import Job, Period, Timeline
from parity.questions.flaky import FLAKY_COMMITS
from parity.questions.scope.scopes import Scope

# Any intermittent test soon fails twice running on one machine of a small pool.
SEVERAL_COMMITS = 3


class Pattern(NamedTuple):
    """Each `_change` reads "OLD to NEW"."""

    intermittent: bool = False
    runner_name: str | None = None
    runner_label: str | None = None
    image_change: str | None = None
    toolkit_change: str | None = None


def patterns(db: sqlite3.Connection, scope: Scope, failed: Sequence[Alike]) -> dict[str, Pattern]:
    """Returns the pattern of each signature of the scope's failed tests and dead jobs, over the last commits."""
    period, found = Period(db, scope, FLAKY_COMMITS), {}
    machines, labels = _Places(period, "runner_name"), _Places(period, "runner_label")
    for signature, jobs, timelines in period.failing(failed):
        intermittent = _most([_relapsed(each, signature) for each in timelines])
        machine = machines.singled_out(signature, jobs, timelines)
        # One bad machine says nothing of the others with its label, and neither kind of failure has a true beginning.
        label = None if machine else labels.singled_out(signature, jobs, timelines)
        starts = [] if intermittent or machine else _first_starts(timelines, signature)
        found[signature] = Pattern(
            intermittent, machine, label, _change(starts, "docker_image"), _change(starts, "toolkit")
        )
    return found


def _most(votes: Sequence[bool]) -> bool:
    """Returns whether at least half say yes. That will do, so that a few odd tests neither make nor spoil a pattern."""
    return 2 * sum(votes) >= len(votes)


def _ages(letters: str, letter: str, start: int = 0) -> list[int]:
    return [found.start() for found in re.compile(letter).finditer(letters, start)]


def _relapsed(timeline: Timeline, signature: str) -> bool:
    """Returns whether it had this signature before its last pass. With another, it is simply broken again."""
    passed = timeline.letters.find("P")
    return passed > 0 and any(timeline.signature(age) == signature for age in _ages(timeline.letters, "F", passed))


class _Places:
    """The comparison by one property of a job: its machine, or its label."""

    def __init__(self, period: Period, column: str) -> None:
        self._period = period
        self._place: Callable[[Job], str | None] = attrgetter(column)
        self._jobs = defaultdict(list)
        self._of_config = defaultdict(set)
        for job in period.jobs.values():
            if place := self._place(job):
                self._jobs[place].append(job)
                self._of_config[job.lane, job.config].add(place)
        self._failed_on = cache(lambda place: period.failed_in(self._jobs[place]))

    def singled_out(self, signature: str, jobs: list[Job], timelines: list[Timeline]) -> str | None:
        """Returns the one place where it fails, if its tests have passed elsewhere since it began. Cheap checks come first."""
        place, *others = {self._place(job) for job in jobs}
        if others or place is None or all(len(self._of_config[job.lane, job.config]) < 2 for job in jobs):
            return None
        if len({job.age for job in self._jobs[place]}) < SEVERAL_COMMITS:
            return None
        if not _most(["P" in each.letters for each in timelines]):
            return None
        ages = {job.age for job in self._failed_on(place)[signature]}
        # A pass from before the first failure would be there just the same if the code had broken.
        if len(ages) < SEVERAL_COMMITS or not _most([self._passed(each, place, max(ages)) for each in timelines]):
            return None
        return place if all(self._place(job) == place for job in self._period.failed_anywhere[signature]) else None

    def _passed(self, timeline: Timeline, place: str, since: int) -> bool:
        """Returns whether it passed, and mostly elsewhere. What usually passes at the place itself is only flaky."""
        passes = [self._place(timeline.job(age)) for age in _ages(timeline.letters[: since + 1], "P")]
        return bool(passes) and _most([each not in (place, None) for each in passes])


def _first_starts(timelines: list[Timeline], signature: str) -> list[tuple[Job, Job]]:
    """Returns the job before and the job after the signature began, for the tests that had it first, if that is known."""
    starts = [(_start(each, signature), each) for each in timelines]
    first = max(age for (age, _), _ in starts)
    return [(each.job(before), each.job(age)) for (age, before), each in starts if age == first and before > age]


def _start(timeline: Timeline, signature: str) -> tuple[int, int]:
    """Returns the age at which its run with this signature began, and that of the pass or failure before, or -1."""
    run = _ages(timeline.letters.partition("P")[0], "F")
    if len(run) > 1 and timeline.signature(run[-1]) != signature:
        count = bisect_left(run, True, key=lambda age: timeline.signature(age) != signature)
        return run[count - 1], run[count]
    return run[-1], timeline.letters.find("P")


def _change(starts: list[tuple[Job, Job]], column: str) -> str | None:
    """Returns "OLD to NEW" if the column changed just there for most of them."""
    pairs = [(getattr(before, column), getattr(after, column)) for before, after in starts]
    changed = [f"{old} to {new}" for old, new in pairs if old and new and old != new]
    return max(changed, key=changed.count) if changed and 2 * len(changed) >= len(pairs) else None
