"""Gather a digest: each lane's report, and what happened to its gaps over a period."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from parity.core.errors import NotFound, Unanswerable
from parity.core.words import RED, UNKNOWN, short
from parity.queries.connection import Row, rows, saved_rows
from parity.questions import ledger, moves
from parity.questions.notices import Notice, NoticeKind
from parity.questions.report.digest_period import Period
from parity.questions.report.lane_reports import LaneReport, Report, report_of
from parity.questions.report.report_lists import TEST, key_of
from parity.questions.scope import commits, missing_lanes
from parity.questions.scope.commits import Side

DEFAULT_PERIOD = "7d"
_STALE_AFTER = timedelta(days=2)
# These change what can be seen of a gap, so it neither opened nor closed.
UNCERTAIN_CAUSES = ("evidence_regained", "evidence_lost", "four_gpu_run")
_GAPS = f"""
    select lane, {", ".join(TEST)}, masked_message, skip_reason, site, site_url, assignee, state, ticket, review_by, overdue
    from gaps where sha = :sha and lane = :lane
"""


@dataclass
class Changes:
    """Between an earlier commit and the lane's own. The gaps are rows of `gaps`, each with its `cause`."""

    ledger: ledger.Ledger
    opened: list[Row]
    closed: list[Row]  # as they were on the earlier commit
    regressed: set[tuple[str, ...]]  # the tests that fail now, and are known not to have failed then


@dataclass
class LaneDigest:
    commit: Row
    report: LaneReport
    gaps: list[Row]  # in every config
    trend: list[Row]
    before: Row | None = None  # the commit that it is compared with
    move: moves.Move | None = None
    changes: Changes | None = None
    why_no_changes: str | None = None
    soundness: list[bool] = field(default_factory=list)  # of each commit in the period that has the lane

    @property
    def lane(self) -> str:
        return self.report.lane

    @property
    def headline_gaps(self) -> list[Row]:
        return [gap for gap in self.gaps if gap["config"] in self.report.pooled_configs]


@dataclass
class Digest:
    report: Report  # of the commit that was asked for
    lanes: list[LaneDigest]
    notices: list[Notice]
    stale: str | None  # why it is not of today, though the newest was asked for

    @property
    def lost(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.incomplete]


def digest_of(
    db: sqlite3.Connection, commit: str = "latest", since: str = DEFAULT_PERIOD, lanes: Sequence[str] = ()
) -> Digest:
    """`since` is a length of time or a COMMIT. Under `latest`, a lane that runs less often comes from its own newest."""
    return digest_from(db, report_of(db, commit, lanes), since, is_latest=commit.lower() == "latest")


def digest_from(db: sqlite3.Connection, report: Report, since: str, is_latest: bool) -> Digest:
    """Return a report's digest. `is_latest` adds the lanes that its commit lacks, if they were sound in the period."""
    commits.need_details(db, report.sha)
    if not report.two_sided:
        lanes = ", ".join(commits.lanes_of(db, report.sha))
        raise Unanswerable(f"a digest compares other lanes with cuda. {short(report.sha)} has the lanes: {lanes}.")
    period, reports, said = Period(db, report.commit, since), [report], list(report.notices)
    for absent in report.absent:
        if is_latest and not absent.incomplete and absent.lane and absent.sha and period.includes(absent.sha):
            reports.append(report_of(db, absent.sha, [absent.lane]))
            said += reports[-1].notices
            if missing_lanes.cause(db, report.sha, absent.lane):
                said.append(absent)
        else:
            said.append(absent)
    found = [_lane_digest(db, period, each.commit, lane) for each in reports for lane in each.lanes]
    found.sort(key=lambda lane: lane.lane)
    said += [notice for lane in found if lane.changes for notice in lane.changes.ledger.notices]
    for why in dict.fromkeys(lane.why_no_changes for lane in found if lane.why_no_changes):
        names = ", ".join(lane.lane for lane in found if lane.why_no_changes == why)
        said.append(Notice(NoticeKind.WARNING, f"{names}: what opened and closed is not known. {why}", report.sha))
    return Digest(report, found, _once_each(said), _staleness(report) if is_latest else None)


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
    found = LaneDigest(commit, report, rows(db, _GAPS, **side._asdict()), period.trend(side, before))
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
        found.changes = _changes(db, ledger.explain(db, Side(before, report.lane), side), found)
    except (Unanswerable, NotFound) as error:
        found.why_no_changes = str(error)
    return found


def _changes(db: sqlite3.Connection, explained: ledger.Ledger, lane: LaneDigest) -> Changes:
    moved = [test for entry in explained.entries if entry.cause not in UNCERTAIN_CAUSES for test in entry.tests]
    opened, closed = ({key_of(test): test["cause"] for test in moved if test["count"] == sign} for sign in (1, -1))
    sql = f"{_GAPS} and test_name in (select value from json_each(:names))"
    earlier = rows(db, sql, names=json.dumps([key[-1] for key in closed]), **explained.a._asdict())
    failures = saved_rows(db, "failures_of_a_commit", before=explained.a.sha, **explained.b._asdict())
    regressed = {key_of(row) for row in failures if row["status_before"] not in (*RED, UNKNOWN, None)}
    return Changes(explained, _with_causes(lane.gaps, opened), _with_causes(earlier, closed), regressed)


def _with_causes(gaps: list[Row], causes: dict[tuple[str, ...], str]) -> list[Row]:
    return [gap | {"cause": cause} for gap in gaps if (cause := causes.get(key_of(gap)))]


def _once_each(said: list[Notice]) -> list[Notice]:
    """Return one notice for each text, since the report, the ledger and several lanes may name the same loss."""
    first: dict[object, Notice] = {}
    for notice in said:
        first.setdefault(notice.text, notice)
    return list(first.values())
