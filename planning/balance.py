"""How a commit's shards really went."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from parity.core.words import CUDA
from parity.planning.stored_times import Source, modules_of
from parity.planning.suite import file_name
from parity.queries.connection import Row, rows, saved_rows
from parity.questions.scope import commits
from parity.questions.scope.commits import Side

CLOSE_TO_LIMIT = 0.9


class ActualShard(NamedTuple):
    """A time that is not known is None, never 0."""

    shard: int
    total: int
    job_id: int | None
    url: str | None
    conclusion: str | None
    wall_seconds: float | None  # the whole job, set-up included
    test_seconds: float | None  # the sum over its tests, which may run side by side
    files: dict[str, float]  # longest first
    lost: str | None  # why its evidence is not whole

    def headroom(self, limit_seconds: float) -> float | None:
        return None if self.wall_seconds is None else limit_seconds - self.wall_seconds

    def is_close_to(self, limit_seconds: float) -> bool:
        return (self.wall_seconds or 0) >= CLOSE_TO_LIMIT * limit_seconds


def actual_shards(db: sqlite3.Connection, source: Source) -> list[ActualShard]:
    """One for each shard, absent ones too. An import without shards is one shard."""
    mine, given = "sha = :sha and lane = :lane", source._asdict()
    jobs = {
        job["shard"] or 1: job
        for job in rows(db, f"select * from jobs where {mine} and config = :config and counted", **given)
    }
    reports = saved_rows(db, "files_of_each_shard", **given)
    files: dict[int, dict[str, float]] = defaultdict(dict)
    for report in reports:
        files[report["shard"]][file_name(report["module"])] = round(report["seconds"], 3)
    sql = f"select shard, detail from losses where {mine} and job_config = :config and cause = 'lost_shard'"
    lost = dict(db.execute(sql, given).fetchall())
    total = max(row["total"] or 1 for row in [*jobs.values(), *reports])
    return [
        _shard(shard, total, jobs.get(shard, {}), files[shard], lost.get(f"{shard}/{total}"))
        for shard in sorted({*range(1, total + 1), *jobs, *files})
    ]


def _shard(shard: int, total: int, job: Row, files: dict[str, float], lost: str | None) -> ActualShard:
    tests = None if lost and not files else round(sum(files.values()), 3)
    return ActualShard(
        shard, total, job.get("id"), job.get("url"), job.get("conclusion"), job.get("seconds"), tests, files, lost
    )


def imbalance_pct(seconds: Sequence[float | None]) -> float | None:
    """How much longer than the mean the slowest shard takes. None unless every time is known."""
    known = [each for each in seconds if each is not None]
    return 100 * (max(known) / fmean(known) - 1) if len(known) == len(seconds) and any(known) else None


def baseline_of(db: sqlite3.Connection, source: Source, against: str | None = None) -> Side:
    """The same commit's CUDA. A commit named without a lane stands for the source's lane there."""
    if against is None:
        return Side(source.sha, CUDA)
    return commits.resolve_side(db, against if "@" in against else f"{against}@{source.lane}")


def files_not_run(db: sqlite3.Connection, source: Source, baseline: Side) -> list[str]:
    """What the baseline ran in this config and no shard did. Files that lost evidence may hide are not listed."""
    sql = """
        select distinct verdict_config, test_file, module from reports
        where sha = ? and lane = ? and counted and results and coalesce(config = ?, 1)
    """
    ran = {(config, module) for config, _, module in db.execute(sql, (source.sha, source.lane, None))}
    absent = {
        (config, file)
        for config, file, module in db.execute(sql, (*baseline, source.config))
        if (config, module) not in ran
    }
    sql = """
        select distinct config, test_file from lane_diff
        where (sha_a, lane_a, sha_b, lane_b, config) = (?, ?, ?, ?, ?) and change = 'removed'
    """
    missed = {
        tuple(row)
        for config in {config for config, _ in absent}
        for row in db.execute(sql, (*baseline, source.sha, source.lane, config))
    }
    modules = modules_of(db, baseline.sha)
    return sorted({modules[file] for _, file in absent & missed})
