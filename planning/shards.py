"""How a lane's shards went, and how PyTorch would plan them."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from parity.core.words import plural
from parity.planning import balance, shard_plans, stored_times
from parity.planning.closing import closing
from parity.planning.shard_plans import Questions, some_of
from parity.planning.suite import Suite
from parity.queries.connection import Row
from parity.questions import notices
from parity.questions.answers import Answer
from parity.questions.losses import losses_of
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits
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
    """Return the plan, a row for each shard. The summary is all that `parity shards --format json` prints.

    `config` is the jobs' own. With none named, it is the one that came closest to the limit, if any came close.
    """
    side, limit = scope.side, asked.limit_seconds
    (lane,) = scope.lanes
    longest = dict(db.execute(_LONGEST_JOBS, (*side, balance.CLOSE_TO_LIMIT * limit)).fetchall())
    timed = {source.config for source in stored_times.sources_of(db, side.sha, [lane])}
    config = commits.config_name(db, config) if config else next((each for each in longest if each in timed), None)
    source = stored_times.source_of(db, side.sha, lane, config)
    suite = stored_times.suite_of(db, source, asked.select)
    closed = closing(db, source, close) if close else None
    plans = shard_plans.answer(suite, asked, balance.actual_shards(db, source), closed)

    warnings = [
        f"a shard of {other} took {seconds / 60:.0f} of the {limit / 60:g} minutes allowed. Look at that config too."
        for other, seconds in longest.items()
        if other != source.config
    ]
    commit, baseline = commits.commit(db, side.sha), balance.baseline_of(db, source, against)
    if commit["kind"] == "pr":
        warnings.append("a PR's run may pick part of the suite, so its times may be short of a full run's.")
    if not_run := balance.files_not_run(db, source, baseline):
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
    """Return the same answer for times that come from a file, and so from no commit."""
    origin = {"sha": None, "lane": None, "complete": True}
    return _answer(origin | shard_plans.answer(suite, asked) | {"files_not_run": []})


def _answer(
    summary: Row, said: Sequence[Notice] = (), warnings: Sequence[str] = (), commit: Row | None = None
) -> Answer:
    warned = [Notice(NoticeKind.WARNING, text) for text in (*shard_plans.warnings(summary), *warnings)]
    return Answer(summary["plan"], _PLAN, [*said, *warned], commit, summary)
