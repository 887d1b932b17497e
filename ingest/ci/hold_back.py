"""When a commit's combined report may be written: once no lane that should be in it is still to come."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from parity.core.identity import verdict_config
from parity.core.words import CUDA, HEADLINE_CONFIGS, POSITIONS_PER_SECOND
from parity.ingest.job_reasons import ReasonKind
from parity.ingest.judge.lanes import special_build
from parity.ingest.rules import rules_in_force
from parity.queries import catalog
from parity.queries.connection import Row, rows

PREVIEW = "preview"
DORMANT_AFTER = timedelta(hours=48)
_SLOWEST_RUN = timedelta(days=7)  # from a commit to a run of it: bounds the search for recent runs


class Decision(NamedTuple):
    lanes: list[str]  # to report. Empty when the commit has no ROCm lane.
    waiting_for: list[str]  # reasons to hold the report back
    unfinished: list[str]  # lanes that are still running, and are left out until they finish


class HoldBack:
    """Knows which workflows have fed each lane lately, and how far along the branch their schedules have come."""

    def __init__(
        self, db: sqlite3.Connection, branch: str, lanes: Collection[str], max_wait: timedelta, now: datetime
    ) -> None:
        """`lanes` narrows those that are reported and waited for."""
        self._db, self._lanes, self._max_wait, self._now = db, lanes, max_wait, now
        self._rules = rules_in_force(db)
        self._workflows: dict[str, set[tuple[str, str]]] = defaultdict(set)  # with their events, by lane
        sql = """
            select c.sha, c.position, r.id, r.workflow, r.event from commits c cross join runs r on r.sha = c.sha
            where c.branch = :branch and c.position >= :position and r.created_at >= :since
        """
        since = now - DORMANT_AFTER
        oldest = int((since - _SLOWEST_RUN).timestamp()) * POSITIONS_PER_SECOND
        runs = rows(db, sql, branch=branch, position=oldest, since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
        sql = """
            select distinct j.lane from jobs j
            where j.run_id = ? and j.counted and (j.reports or j.config in {{ headline_configs }})
                and (select vendor from lanes l where l.sha = j.sha and l.lane = j.lane) != 'other'
        """
        self._reached: dict[str, int] = defaultdict(int)  # the newest position of each workflow's scheduled runs
        for run in runs:
            for (lane,) in db.execute(catalog.render(sql), (run["id"],)):
                self._workflows[lane].add((run["workflow"], run["event"]))
            if run["event"] == "schedule":
                self._reached[run["workflow"]] = max(self._reached[run["workflow"]], run["position"])

    def decide(self, sha: str) -> Decision:
        (commit,) = rows(self._db, "select * from commits where sha = :sha", sha=sha)
        sql = "select lane from lanes where sha = ? and vendor = 'amd' order by lane"
        ran = [lane for (lane,) in self._db.execute(sql, (sha,)) if self._wanted(lane)]
        running = [
            lane
            for lane in sorted({*ran, *self._workflows, CUDA})
            if self._wanted(lane) and self._is_running(sha, lane)
        ]
        waiting = [f"{lane} has not finished" for lane in running if lane != PREVIEW]
        if not commit["ingested_at"]:
            waiting.append("its ingest has not finished")
        if self._now - datetime.fromisoformat(commit["committed_at"]) < self._max_wait:
            late = (lane for lane in sorted(self._workflows) if lane not in (*ran, *running, CUDA, PREVIEW))
            waiting += [
                f"{lane} has not reached it" for lane in late if self._wanted(lane) and self._is_behind(lane, commit)
            ]
        return Decision(
            [lane for lane in ran if lane not in running], waiting, [lane for lane in ran if lane in running]
        )

    def _wanted(self, lane: str) -> bool:
        return not self._lanes or lane == CUDA or lane in self._lanes

    def _is_behind(self, lane: str, commit: Row) -> bool:
        """Returns whether the lane runs on a schedule, and its newest run is of an earlier commit."""
        reached = [self._reached[workflow] for workflow, event in self._workflows[lane] if event == "schedule"]
        return bool(reached) and max(reached) < commit["position"]

    def _is_running(self, sha: str, lane: str) -> bool:
        """Returns whether the lane has jobs to come. A run's status cannot tell: trunk goes on long after its GPU jobs."""
        sql = """
            select run_id, family, config, status, event, counted from jobs
            where sha = :sha and lane = :lane and variant = 'normal' and reason_kind is not :not_asked
        """
        asked = rows(self._db, sql, sha=sha, lane=lane, not_asked=ReasonKind.NOT_ASKED)
        jobs = [job for job in asked if self._may_count(job)]
        compared = self._compared(sha, lane)
        if any(job["status"] != "completed" and verdict_config(job["config"], "") in compared for job in jobs):
            return True
        # Test jobs appear only when their build is done, so what is absent may yet come from a run that is open.
        sql = """
            select config from losses
            where sha = ? and lane = ? and expected and (cause = 'config_not_run' or (cause = 'lost_shard' and job_id is null))
        """
        if jobs and compared.isdisjoint(config for (config,) in self._db.execute(sql, (sha, lane))):
            return False
        feeding, usual = {job["run_id"] for job in jobs}, self._workflows.get(lane, ())
        open_runs = self._db.execute(
            "select id, workflow, event from runs where sha = ? and status != 'completed'", (sha,)
        )
        return any(run in feeding or (workflow, event) in usual for run, workflow, event in open_runs)

    def _may_count(self, job: Row) -> bool:
        """Returns whether the job counts, or is a push's job that may take over once it has finished."""
        return bool(job["counted"] or (job["event"] == "push" and not special_build(job["family"] or "", self._rules)))

    def _compared(self, sha: str, lane: str) -> set[str]:
        """Returns the configs worth waiting for. A lane is not waited for in one that CUDA did not run."""
        sql = "select distinct config from jobs where sha = ? and counted and (lane = 'cuda') = ?"
        others = {verdict_config(config, "") for (config,) in self._db.execute(sql, (sha, lane != CUDA))}
        return others | set(HEADLINE_CONFIGS) if lane == CUDA else others
