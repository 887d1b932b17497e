"""What a failed test or job did on each of the commits before, and where it ran."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from parity.queries.connection import saved_rows, tuples
from parity.queries.staging import bulk
from parity.questions.answers import is_in, rows_by
from parity.questions.failures.records import PLACE, Alike
from parity.questions.scope.scopes import Scope

# Of a signature's tests, so many are followed. They are spread evenly, and every job that has one gives one more.
FOLLOWED = 25

_JOBS = """
    select e.id, e.sha, e.lane, e.config, e.shard, j.runner_name, coalesce(j.label, j.runner), e.docker_image, e.toolkit,
        j.conclusion is 'success'
    from json_each(?) c cross join _executions e on e.sha = c.value left join _jobs j on j.id = e.job_id
    where e.counted
"""
_SIDES = "select s.lane, s.config, c.key, s.id from json_each(?) c cross join _sides s on s.sha = c.value"
_SIGNATURE = """
    select o.signature from _alerts a cross join _outcomes o on o.id = a.outcome_id
    where (a.side_id, a.block_id, a.slot) = (?, ?, ?)
"""
_RAN_IN = "select execution_id from _test_statuses where (side_id, block_id, slot) = (?, ?, ?)"
_FAILED_IN = """
    select distinct o.signature, a.execution_id
    from _sides s cross join _alerts a on a.side_id = s.id cross join _outcomes o on o.id = a.outcome_id
    where (s.sha, s.lane) = (?, ?) and s.failed and a.execution_id in (select value from json_each(?))
"""
_UNNAMED = """
    select f.signature, f.execution_id, f.side_id, f.test_file is null
    from json_each(?) c cross join _unnamed_failures f on f.sha = c.value
"""


class Job(NamedTuple):
    """A job that counts. `age` is how many stored commits it lies back."""

    id: int
    age: int
    lane: str
    config: str
    shard: int | None
    runner_name: str | None
    runner_label: str | None
    docker_image: str | None
    toolkit: str | None
    succeeded: bool


class _Test(NamedTuple):
    series: tuple[str, str]  # its lane and config
    block: int
    slot: int


class Timeline(NamedTuple):
    """One test or shard. `letters` has a P, an F or a dash for each age, and the functions take an age."""

    letters: str
    job: Callable[[int], Job]
    signature: Callable[[int], str | None]


class Period:
    """The `last` commits up to a scope's. Only what is asked for is read."""

    def __init__(self, db: sqlite3.Connection, scope: Scope, last: int) -> None:
        self._db, self._scope = db, scope
        self.shas = [row["sha"] for row in saved_rows(db, "commits_up_to", sha=scope.sha, last=last)]
        given, ages = (json.dumps(self.shas),), {sha: age for age, sha in enumerate(self.shas)}
        self.jobs = {row[0]: Job(row[0], ages[row[1]], *row[2:]) for row in tuples(db, _JOBS, given)}
        self._sides: dict[tuple[str, str], list[int | None]] = defaultdict(lambda: [None] * len(self.shas))
        for lane, config, age, side in db.execute(_SIDES, given):
            self._sides[lane, config][age] = side
        self._unnamed = db.execute(_UNNAMED, given).fetchall()
        self._dead_jobs = {job: signature for signature, job, _, is_job in self._unnamed if is_job}
        self._shard = cache(self._read_shard)

    def failing(self, failed: Sequence[Alike]) -> Iterator[tuple[str, list[Job], list[Timeline]]]:
        """Yields each signature of the scope's commit, with the jobs that have it and the timelines of some of its tests."""
        shards: dict[str, list[Job]] = defaultdict(list)
        for series, (side, *_) in sorted(self._sides.items()):
            if is_in(self._scope, {"lane": series[0], "config": series[1]}):
                for signature, job, own_side, is_job in self._unnamed:
                    if own_side == side and is_job and job in self.jobs:
                        shards[signature].append(self.jobs[job])
        jobs, followed = {}, {}
        for signature, sets in rows_by(failed, attrgetter("signature")).items():
            own = sorted(((each.lane, each.config), PLACE(test)) for each in sets for test in each.tests)
            last_of_each_job = {test[1][2]: test for test in own}
            jobs[signature] = [self.jobs[job] for job in last_of_each_job]
            chosen = dict.fromkeys([*own[:: len(own) // FOLLOWED + 1], *last_of_each_job.values()])
            followed[signature] = [_Test(series, block, slot) for series, (block, slot, _) in chosen]
        letters = {
            series: bulk.passes_and_failures(self._db, self._sides[series], (test.block for test in own))
            for series, own in rows_by(chain(*followed.values()), attrgetter("series")).items()
        }
        for signature in jobs.keys() | shards.keys():
            timelines = [self._test(test, letters[test.series][test.block]) for test in followed.get(signature, ())]
            timelines += [self._shard(job.lane, job.config, job.shard) for job in shards[signature]]
            yield signature, [*jobs.get(signature, ()), *shards[signature]], timelines

    @cached_property
    def failed_anywhere(self) -> dict[str, list[Job]]:
        """Returns the jobs that have each signature. This reads every failure of the period."""
        return self.failed_in(list(self.jobs.values()))

    def failed_in(self, jobs: list[Job]) -> dict[str, list[Job]]:
        """Returns, for each signature, those of the jobs that have it."""
        ids, found = defaultdict(list), defaultdict(list)
        for job in jobs:
            ids[self.shas[job.age], job.lane].append(job.id)
        for side, own in ids.items():
            for signature, job_id in self._db.execute(_FAILED_IN, (*side, json.dumps(own))):
                found[signature].append(self.jobs[job_id])
        wanted = {job.id for job in jobs}
        for signature, job_id, *_ in self._unnamed:
            if job_id in wanted:
                found[signature].append(self.jobs[job_id])
        return found

    def _test(self, test: _Test, letters_of_block: str) -> Timeline:
        def read(sql: str, age: int) -> Any:
            return self._db.execute(sql, (self._sides[test.series][age], test.block, test.slot)).fetchone()[0]

        return Timeline(
            letters_of_block[test.slot :: 256],
            lambda age: self.jobs[read(_RAN_IN, age)],
            lambda age: read(_SIGNATURE, age),
        )

    def _read_shard(self, lane: str, config: str, shard: int | None) -> Timeline:
        """Returns a shard's timeline. One that ran tests and failed got past its set-up, so it neither passed nor died."""
        own = [job for job in self.jobs.values() if (job.lane, job.config, job.shard) == (lane, config, shard)]
        jobs = {job.age: job for job in sorted(own, key=lambda job: job.id in self._dead_jobs)}
        letters = ["-"] * len(self.shas)
        for age, job in jobs.items():
            letters[age] = "F" if job.id in self._dead_jobs else "P" if job.succeeded else "-"
        return Timeline("".join(letters), jobs.__getitem__, lambda age: self._dead_jobs[jobs[age].id])
