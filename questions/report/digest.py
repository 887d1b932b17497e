"""Gather a digest: each lane's report, and what happened to its gaps over a period."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from parity.core.errors import NotFound, ParityError, Unanswerable
from parity.core.identity import TEST, key_of
from parity.core.words import POSITIONS_PER_SECOND, RED, UNKNOWN, short
from parity.queries import catalog
from parity.queries.connection import Row, rows, tuples
from parity.questions import moves
from parity.questions.ledger import Ledger, explain
from parity.questions.moves import has_point, trend
from parity.questions.notices import Notice, NoticeKind
from parity.questions.report.lane_reports import LaneReport, Report, agree_row, report_of
from parity.questions.report.report_lists import job_urls
from parity.questions.scope import commits, missing_lanes
from parity.questions.scope.commits import Side
from parity.questions.scope.neighbours import WEEK, baseline
from parity.questions.scope.scopes import REPORT, Scope, choose

DEFAULT_PERIOD = "7d"
_STALE_AFTER = timedelta(days=2)
# These change what can be seen of a gap, so it neither opened nor closed.
UNCERTAIN_CAUSES = ("evidence_regained", "evidence_lost", "four_gpu_run")
_TREND_SECONDS = 4 * WEEK  # unless the period is longer
_TREND_POINTS = 20
_POINT = ("sha", "committed_at", "agree_pct", "agree_min_pct", "agree_max_pct")


class Gaps(NamedTuple):
    """The gaps that share these columns of `gaps`. A lane may have tens of thousands, and far fewer such sets."""

    test_file: str
    config: str
    lane: str
    masked_message: str | None
    skip_reason: str | None
    site: str | None
    site_url: str | None
    assignee: str | None
    state: str
    ticket: str | None
    review_by: str | None
    overdue: int
    tests: set[tuple[str, str]]  # the class and name of each
    cause: str | None  # in the ledger, if they opened or closed


class Failure(NamedTuple):
    """A failed test, or what failed only in a log."""

    test: tuple[str | None, ...]  # its columns of `TEST`
    lane: str
    message: str | None
    job_url: str | None
    cuda_status: str | None
    new: bool  # it is known not to have failed when the period began


_GAPS = f"select test_class, test_name, {', '.join(Gaps._fields[:-2])} from gaps where sha = ? and lane = ?"


class Period:
    """What a digest looks back over: a length of time up to its commit, or the commits since a named one."""

    def __init__(self, db: sqlite3.Connection, commit: Row, since: str) -> None:
        self._db, self._commit = db, commit
        self._seconds: int | None = None
        with suppress(ValueError):
            self._seconds = int(commits.duration(since).total_seconds())
        if self._seconds is not None:
            self._start = commit["position"] and commits.position_before(commit["position"], self._seconds)
            return
        try:
            start = commits.commit(db, commits.resolve(db, since))
        except NotFound as error:
            raise NotFound(f"--since takes a length of time, such as 7d, or a stored commit: {error}") from None
        if start["sha"] == commit["sha"] or (start["position"] or 0) > (commit["position"] or float("inf")):
            raise ParityError(
                f"{short(start['sha'])} is not older than {short(commit['sha'])}. Give --since one that is."
            )
        self._named, self._start = start["sha"], start["position"]

    def includes(self, sha: str) -> bool:
        return bool(self._start and commits.commit(self._db, sha)["position"] > self._start)

    def start_of(self, side: Side) -> str | None:
        """Return the commit to compare a lane with. Not every lane runs, or is sound, on every commit."""
        db, lane = self._db, side.lane or ""
        if self._seconds is None:
            if lane in commits.lanes_of(db, self._named):
                return str(self._named)
            return baseline(db, self._named, [lane]) if self._start else None
        if move := moves.move(db, side.sha, lane, seconds=self._seconds):
            return str(move.before["sha"])
        oldest = (row["sha"] for row in self._history(side, self._start) if row["sound"] and row["sha"] != side.sha)
        return baseline(db, side.sha, [lane], self._seconds) or next(oldest, None)

    def soundness(self, side: Side, before: str) -> list[bool]:
        """Return whether the lane was sound, on each commit after `before` on which it ran."""
        history = self._history(side, commits.commit(self._db, before)["position"])
        return [bool(row["sound"]) for row in history if row["sha"] != before]

    def trend(self, side: Side, before: str | None) -> list[Row]:
        """Return AGREE % on a sample of the lane's sound commits, oldest first, in the configs that the last one has."""
        if self._commit["kind"] == "pr":  # which is in no history, and may run part of the suite
            return []
        sql = "select * from commits c cross join lanes l on l.sha = c.sha and l.lane = :lane where c.sha = :sha"
        ends = [row for sha in (before, side.sha) for row in rows(self._db, sql, sha=sha, lane=side.lane)]
        last = ends[-1]

        def is_drawn(row: Row) -> bool:
            return has_point(row) and _configs(row) >= _configs(last)

        chosen = {row["sha"]: row for row in ends if is_drawn(row)}
        if end := last["position"]:
            start = min(end - _TREND_SECONDS * POSITIONS_PER_SECOND, ends[0]["position"] or end)
            drawn = [row for row in self._history(side, start) if is_drawn(row)]
            step = (end - drawn[0]["position"]) // _TREND_POINTS + 1 if drawn else 1
            newest_of_each_step = {(end - row["position"]) // step: row for row in drawn}
            chosen |= {row["sha"]: row for row in newest_of_each_step.values()}
        points = sorted(chosen.values(), key=lambda row: (row["sha"] == side.sha, row["position"] or 0))
        for row in points:
            if row["configs"] != last["configs"]:  # it has more, so its stored figure is no like for like
                configs = moves.shared_configs(self._db, side, side)
                row |= agree_row(moves.figures_in(self._db, Side(row["sha"], side.lane), configs))
        return [{key: row[key] for key in _POINT} for row in points if has_point(row)]

    def _history(self, side: Side, start: int | None) -> list[Row]:
        """Return the lane's rows of the trend, each with its `position`, from a position up to the side's own."""
        commit = commits.commit(self._db, side.sha)
        sql = "select sha, position from commits where branch = ? and position >= ?"
        positions = dict(self._db.execute(sql, (commit["branch"], start)).fetchall())
        found = trend(self._db, commit["branch"], len(positions), side.lane)
        return [row | {"position": at} for row in found if (at := positions[row["sha"]]) <= commit["position"]]


def _configs(row: Row) -> set[str]:
    return set((row["configs"] or "").split(","))


@dataclass
class LaneDigest:
    commit: Row
    report: LaneReport
    gaps: list[Gaps]  # in every config
    trend: list[Row]
    before: Row | None = None  # the commit that it is compared with
    move: moves.Move | None = None
    ledger: Ledger | None = None  # since that commit. Without one, what opened, closed and regressed is not known
    opened: list[Gaps] = field(default_factory=list)
    closed: list[Gaps] = field(default_factory=list)  # as they were on the earlier commit
    failures: list[Failure] = field(default_factory=list)
    why_no_changes: str | None = None
    soundness: list[bool] = field(default_factory=list)  # of each commit in the period that has the lane

    @property
    def lane(self) -> str:
        return self.report.lane

    @property
    def headline_gaps(self) -> list[Gaps]:
        return [gaps for gaps in self.gaps if gaps.config in self.report.pooled_configs]


@dataclass
class Digest:
    report: Report  # of the commit that was asked for
    lanes: list[LaneDigest]
    notices: list[Notice]
    stale: str | None  # why it is not of today, though the newest was asked for

    @property
    def lost(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.incomplete]


def digest_of(db: sqlite3.Connection, scope: Scope, since: str = DEFAULT_PERIOD) -> Digest:
    """Return the digest of a report's scope. `since` is a length of time or a COMMIT.

    Under `latest`, a lane that runs less often comes from its own newest sound commit, if that is in the period.
    """
    report, is_latest = report_of(db, scope, top=0), scope.name.lower() == "latest"
    commits.need_details(db, report.sha)
    if not report.two_sided:
        lanes = ", ".join(commits.lanes_of(db, report.sha))
        raise Unanswerable(f"a digest compares other lanes with cuda. {short(report.sha)} has the lanes: {lanes}.")
    # A digest goes to the whole team, and reads the same whoever has imported a run.
    report = replace(report, notices=[each for each in report.notices if each.kind != NoticeKind.PERSONAL_RUN])
    period, reports, said = Period(db, report.commit, since), [report], list(report.notices)
    for absent in report.absent:
        if is_latest and not absent.incomplete and absent.lane and absent.sha and period.includes(absent.sha):
            reports.append(report_of(db, choose(db, REPORT, absent.sha, [absent.lane]), top=0, with_red=False))
            said += reports[-1].notices
            if missing_lanes.cause(db, report.sha, absent.lane):
                said.append(absent)
        else:
            said.append(absent)
    found = [_lane_digest(db, period, each.commit, lane) for each in reports for lane in each.lanes]
    found.sort(key=lambda lane: lane.lane)
    for lane in found:
        lane.failures = _failures(db, lane)
    said += [notice for lane in found if lane.ledger for notice in lane.ledger.notices]
    for why in dict.fromkeys(lane.why_no_changes for lane in found if lane.why_no_changes):
        names = ", ".join(lane.lane for lane in found if lane.why_no_changes == why)
        said.append(Notice(NoticeKind.WARNING, f"{names}: what opened and closed is not known. {why}", report.sha))
    first: dict[str, Notice] = {}
    for notice in said:  # the report, the ledger and several lanes may name the same loss
        first.setdefault(notice.text, notice)
    return Digest(report, found, list(first.values()), _staleness(report) if is_latest else None)


def _staleness(report: Report) -> str | None:
    """Return why a digest of the newest sound commit is out of date, or None if it is not."""
    if not (landed := report.commit["committed_at"]):
        return None
    age = datetime.now(UTC) - datetime.fromisoformat(landed)
    if age < _STALE_AFTER:
        return None
    passed_over = any(notice.kind in (NoticeKind.PASSED_OVER, NoticeKind.NEWER) for notice in report.notices)
    why = "No newer commit is sound for these lanes." if passed_over else "No newer commit is stored. Run: parity sync"
    return f"This digest is stale: its commit is {age.days} days old. {why}"


def _lane_digest(db: sqlite3.Connection, period: Period, commit: Row, report: LaneReport) -> LaneDigest:
    side = report.pairing.side
    before = period.start_of(side)
    found = LaneDigest(commit, report, _gaps(db, _GAPS, *side), period.trend(side, before))
    if before is None:
        found.why_no_changes = "No earlier commit is stored to compare with."
        return found
    found.before = commits.commit(db, before)
    found.move = moves.between(db, before, side.sha, report.lane)
    found.soundness = period.soundness(side, before)
    if not report.has_figure:
        found.why_no_changes = f"{short(side.sha)} has no results to compare."
        return found
    try:
        found.ledger = explain(db, Side(before, report.lane), side)
    except (Unanswerable, NotFound) as error:
        found.why_no_changes = str(error)
        return found
    moved = [test for entry in found.ledger.entries if entry.cause not in UNCERTAIN_CAUSES for test in entry.tests]
    opened, closed = ([test for test in moved if test["count"] == sign] for sign in (1, -1))
    sql = f"{_GAPS} and test_name in (select value from json_each(?))"
    earlier = _gaps(db, sql, before, report.lane, json.dumps([test["test_name"] for test in closed])) if closed else []
    found.opened, found.closed = _with_causes(found.gaps, opened), _with_causes(earlier, closed)
    return found


def _gaps(db: sqlite3.Connection, sql: str, *given: object) -> list[Gaps]:
    alike = defaultdict(set)
    for row in tuples(db, sql, given):
        alike[row[2:]].add(row[:2])
    return [Gaps._make((*shared, tests, None)) for shared, tests in alike.items()]


def _with_causes(found: Iterable[Gaps], moved: Iterable[Row]) -> list[Gaps]:
    """Return those of the gaps that are among the ledger's tests, apart by cause."""
    causes: dict[tuple[str, str], dict[str, set[tuple[str, str]]]] = defaultdict(lambda: defaultdict(set))
    for test in moved:
        causes[test["config"], test["test_file"]][test["cause"]].add((test["test_class"], test["test_name"]))
    return [
        gaps._replace(tests=shared, cause=cause)
        for gaps in found
        for cause, tests in causes[gaps.config, gaps.test_file].items()
        if (shared := gaps.tests & tests)
    ]


def _failures(db: sqlite3.Connection, lane: LaneDigest) -> list[Failure]:
    """Return the failed tests, then what failed only in the logs."""
    pairing = lane.report.pairing
    saved, urls = catalog.installed(db, "failures_of_a_commit").sql, job_urls(db, pairing)
    # With an order of its own, SQLite drops the saved query's, and the columns that are not read.
    sql = f"select {', '.join(TEST)}, message, job_id, cuda_status, status_before from ({saved}) order by 1, 2, 3, 4"
    given = pairing.parameters | {"before": lane.ledger and lane.ledger.a.sha}
    configs, not_new = pairing.own_configs, (*RED, UNKNOWN, None)
    found = [
        Failure(row[:4], lane.lane, row[4], urls.get(row[5]), row[6], row[7] not in not_new)
        for row in tuples(db, sql, given)
        if row[0] in configs
    ]
    new = {failure.test for failure in found if failure.new}
    return found + [
        Failure(
            itemgetter(*TEST)(row), lane.lane, row["message"], row["job_url"], row["base_status"], key_of(row) in new
        )
        for row in lane.report.failed_in_logs
    ]
