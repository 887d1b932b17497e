"""How a lane's shards went, and how PyTorch would plan them."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from parity.core.errors import ParityError
from parity.core.words import plural, some_of
from parity.planning import shard_plans, stored_times
from parity.planning.planner import Suite, file_name
from parity.planning.shard_plans import CLOSE_TO_LIMIT, Questions
from parity.planning.stored_times import Source, modules_of
from parity.queries.connection import Row, rows, saved_rows
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.losses import losses_of
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope

_PLAN = ("shard", "seconds", "serial_seconds", "headroom_seconds", "units")
_LONGEST_JOBS = """
    select config, max(seconds) from jobs where sha = ? and lane = ? and counted and seconds >= ?
    group by config order by 2 desc
"""


def shards(
    db: sqlite3.Connection,
    scope: Scope,
    asked: Questions,
    config: str | None = None,
    against: str | None = None,
    close: Sequence[str] = (),
) -> Answer:
    """Returns the plan, a row for each shard. The summary is all that `parity shards --format json` prints.

    `config` is the jobs' own. With none named, it is the one that came closest to the limit, if any came close.
    """
    side, limit = scope.side, asked.limit_seconds
    (lane,) = scope.lanes
    longest = dict(db.execute(_LONGEST_JOBS, (*side, CLOSE_TO_LIMIT * limit)).fetchall())
    timed = {source.config for source in stored_times.sources_of(db, side.sha, [lane])}
    config = commits.config_name(db, config) if config else next((each for each in longest if each in timed), None)
    source = stored_times.source_of(db, side, config)
    suite = stored_times.suite_of(db, source, asked.select)
    closed = gaps_matching(db, source, close) if close else []
    plans = shard_plans.answer(suite, asked, actual_shards(db, source, limit), closed)

    warnings = [
        f"a shard of {other} took {seconds / 60:.0f} of the {limit / 60:g} minutes allowed. Look at that config too."
        for other, seconds in longest.items()
        if other != source.config
    ]
    commit, baseline = commits.commit(db, side.sha), commits.cuda_of(db, side.sha)
    if against is not None:  # a commit named without a lane stands for this lane there
        baseline = commits.resolve_side(db, against if "@" in against else f"{against}@{lane}")
    if commit["kind"] == "pr":
        warnings.append("a PR's run may pick part of the suite, so its times may be short of a full run's.")
    if not_run := files_not_run(db, source, baseline):
        warnings.append(f"{baseline} ran {plural(len(not_run), 'file')} that no shard did: {some_of(not_run)}.")
    losses = losses_of(db, side, with_cuda=bool(close))
    lost = [
        loss for loss in losses if source.config == loss["job_config"] or (close and source.config == loss["config"])
    ]
    if lost:
        warnings.append("what was lost has no time, so test times and plans may be too short.")
    said = notices.of_names(db, scope) + notices.of_commit(db, side.sha, [lane]) + notices.of_losses(lost)
    origin = {"sha": side.sha, "lane": lane, "complete": not any(each.incomplete for each in said)}
    return _answer(origin | plans | {"files_not_run": not_run}, said, warnings, commit)


def shards_of_a_suite(suite: Suite, asked: Questions) -> Answer:
    """Returns the same answer for times that come from a file, and so from no commit."""
    origin = {"sha": None, "lane": None, "complete": True}
    return _answer(origin | shard_plans.answer(suite, asked) | {"files_not_run": []})


def _answer(
    summary: Row, said: Sequence[Notice] = (), warnings: Sequence[str] = (), commit: Row | None = None
) -> Answer:
    warned = [Notice(NoticeKind.WARNING, text) for text in (*shard_plans.warnings(summary), *warnings)]
    return Answer(summary["plan"], _PLAN, [*said, *warned], commit, summary)


def actual_shards(db: sqlite3.Connection, source: Source, limit: float) -> list[Row]:
    """Returns a row for each shard, absent ones too. An import without shards is one. An unknown time is None."""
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
        _shard(shard, total, jobs.get(shard, {}), files[shard], lost.get(f"{shard}/{total}"), limit)
        for shard in sorted({*range(1, total + 1), *jobs, *files})
    ]


def _shard(shard: int, total: int, job: Row, files: dict[str, float], lost: str | None, limit: float) -> Row:
    wall = job.get("seconds")  # the whole job, set-up included
    return {
        "shard": shard,
        "total": total,
        "job_id": job.get("id"),
        "url": job.get("url"),
        "conclusion": job.get("conclusion"),
        "wall_seconds": wall,
        "test_seconds": None if lost and not files else round(sum(files.values()), 3),  # tests may run side by side
        "files": [{"test_file": file, "seconds": seconds} for file, seconds in files.items()],  # longest first
        "lost": lost,  # why its evidence is not whole
        "headroom_seconds": None if wall is None else limit - wall,
        "close_to_limit": (wall or 0) >= CLOSE_TO_LIMIT * limit,
    }


def files_not_run(db: sqlite3.Connection, source: Source, baseline: Side) -> list[str]:
    """Returns what the baseline ran in this config and no shard did. Files that lost evidence may hide are left out."""
    sql = """
        select distinct verdict_config, test_file, module from reports
        where sha = ? and lane = ? and counted and results and coalesce(config = ?, 1)
    """
    ran = {(config, module) for config, _, module in db.execute(sql, (*source.side, None))}
    absent = {
        (config, file): module
        for config, file, module in db.execute(sql, (*baseline, source.config))
        if (config, module) not in ran
    }
    sql = """
        select distinct config, test_file from lane_diff
        where (sha_a, lane_a, sha_b, lane_b, config) = (?, ?, ?, ?, ?) and change = 'removed'
    """
    configs = {config for config, _ in absent}
    missed = {tuple(row) for config in configs for row in db.execute(sql, (*baseline, *source.side, config))}
    return sorted({file_name(module) for key, module in absent.items() if key in missed})


def gaps_matching(db: sqlite3.Connection, source: Source, globs: Sequence[str]) -> list[Row]:
    """Returns the groups of gaps whose skip reason or file matches a glob. Each is taken to cost what it did on CUDA."""
    sql = """
        select test_file, coalesce(skip_reason, '') as reason, count(*) as gaps,
            count(*) - count(cuda_seconds) as untimed, total(cuda_seconds) as seconds
        from gaps where sha = :sha and lane = :lane and config = :config group by test_file, reason
    """
    groups, modules = rows(db, sql, **source._asdict()), modules_of(db, source.sha)
    for group in groups:
        group["file"] = modules.get(group["test_file"], file_name(group["test_file"]))
    for glob in globs:
        if not any(_matches(group, glob) for group in groups):
            reasons = ", ".join(sorted({group["reason"] for group in groups} - {""}))
            advice = f"Give a test file, or a skip reason: {reasons}." if groups else "It has none."
            raise ParityError(f"--close {glob} matches no gap of {source.side} {source.config}. {advice}")
    return [group for group in groups if any(_matches(group, glob) for glob in globs)]


def _matches(group: Row, glob: str) -> bool:
    return fnmatchcase(group["reason"].casefold(), glob.casefold()) or fnmatchcase(group["file"], file_name(glob))
