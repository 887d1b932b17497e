"""Gather all that a commit's report says. Nothing here prints, or reads more than a fixed stretch of history."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from parity.core.words import CUDA, HEADLINE_CONFIGS, short
from parity.queries.connection import Row, repository
from parity.questions import losses, moves, notices
from parity.questions.figures import Figures, Tally
from parity.questions.gaps import untested
from parity.questions.notices import Notice, NoticeKind
from parity.questions.report import report_lists, report_logs
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing, sha8
from parity.questions.scope.scopes import REPORT, Scope, choose

_HUD_FILTER = "%28trunk.*cuda%7Cinductor%7Crocm%29.*test.*%28default%7Cdistributed%7Cinductor%7Cslow%29%2C"


@dataclass
class LaneReport:
    pairing: Pairing
    configs: dict[str, Figures]
    overall: Figures  # of `pooled_configs`
    pooled_configs: list[str]
    failed: int  # in every config asked for, compared or not
    flaky: int
    losses: list[Row]  # of both sides. Those marked `expected` make the report incomplete.
    sources: list[Row]  # `configs` rows of both sides, each with its `runs`
    failures: list[Row]
    flaky_tests: list[Row]
    log_failures: list[Row]
    files: list[report_lists.FileTime]
    move: moves.Move | None
    xfailed: int | None  # tests that pass on CUDA, and are expected to fail here

    @property
    def lane(self) -> str:
        return self.pairing.lane

    @property
    def complete(self) -> bool:
        return not any(loss["expected"] for loss in self.losses)

    @property
    def failed_in_logs(self) -> list[Row]:
        """Return the failed files and tests that have no failed verdict, so that `failed` leaves them out."""
        return [row for row in self.log_failures if row["adds_failure"]]

    @property
    def has_figure(self) -> bool:
        """Return whether it has an AGREE %, without which a count of 0 gaps would have no support."""
        return self.overall.agree_pct is not None

    def seconds(self, configs: Sequence[str]) -> tuple[float | None, float | None]:
        """Return the running time of the lane and of its base. Of a subset lane's base, only the files that both ran."""
        files = [file for file in self.files if file.config in configs and (file.shards or not self.pairing.subset)]
        if not files:  # pruned, or all lost
            return None, None
        base = round(sum(file.base_seconds for file in files), 3) if self.pairing.base else None
        return round(sum(file.seconds for file in files), 3), base


@dataclass
class Report:
    commit: Row
    repo: str
    base_commit: Row | None  # with --against
    lanes: list[LaneReport]
    absent: list[Notice]  # one for each lane that the commit lacks, with that lane's newest sound commit
    unpaired: list[str]  # lanes that the baseline lacks, unless they were asked for
    notices: list[Notice]
    skipped_everywhere: int | None  # tests that no lane of the commit ran
    notes: list[str] = field(default_factory=list)

    @property
    def sha(self) -> str:
        return str(self.commit["sha"])

    @property
    def lost(self) -> list[str]:
        """Return why the report is incomplete."""
        return [notice.text for notice in self.notices if notice.incomplete]

    @property
    def complete(self) -> bool:
        return not self.lost

    @property
    def two_sided(self) -> bool:
        return self.lanes[0].pairing.base is not None

    @property
    def labels(self) -> tuple[str, str]:
        """Return what all lanes, and all their bases, are called."""
        ours, theirs = ({lane.pairing.labels[place] for lane in self.lanes} for place in (0, 1))
        if len(ours) == len(theirs) == 1:
            return ours.pop(), theirs.pop()
        base = self.lanes[0].pairing.base or Side(self.sha)
        return sha8(self.sha), f"{base.lane}@{sha8(base.sha)}"

    @property
    def hud_url(self) -> str | None:
        if short(self.sha) == self.sha:  # an import's label
            return None
        query = f"per_page=50&name_filter={_HUD_FILTER}&useRegexFilter=true"
        return f"https://hud.pytorch.org/hud/{self.repo}/{self.sha}/1?{query}"


def report_of(
    db: sqlite3.Connection,
    commit: str = "latest",
    lanes: Sequence[str] = (),
    configs: Sequence[str] = (),
    against: str | None = None,
) -> Report:
    """Return the report of a commit. `commit` and `against` are each COMMIT or COMMIT@lane."""
    scope = choose(db, REPORT, commit, lanes, configs, against)
    sha, base, row = scope.sha, scope.base, commits.commit(db, scope.sha)
    reports = [_lane_report(db, row, pairing) for pairing in scope.pairings]
    absent = notices.absent_lanes(db, sha, scope.asked)
    shown = {report.lane for report in reports}
    unpaired = [lane for lane in scope.lanes if lane not in shown and lane != CUDA and (sha, lane) != base]
    can_tell = reports[0].pairing.with_cuda and not row["pruned"]
    return Report(
        row,
        repository(db),
        commits.commit(db, base.sha) if base else None,
        reports,
        absent,
        unpaired=[] if scope.lanes_asked else unpaired,
        notices=list(
            dict.fromkeys([*(each for each in absent if each.incomplete), *_notices(db, scope, reports, unpaired)])
        ),
        skipped_everywhere=untested.count_skipped_everywhere(db, sha, scope.configs) if can_tell else None,
    )


def _notices(db: sqlite3.Connection, scope: Scope, reports: list[LaneReport], unpaired: list[str]) -> Iterator[Notice]:
    """Yield what makes the report incomplete, then what else must be said of its scope."""
    for lane in unpaired if scope.lanes_asked else ():
        yield Notice(NoticeKind.NOT_COMPARED, f"{scope.base} has no lane {lane} to compare with.")
    for sha in (scope.sha, scope.base.sha) if scope.base else (scope.sha,):
        # A pruned commit keeps its figures, and the report's notes say what is gone.
        of_commit = notices.of_commit(db, sha, scope.lanes if scope.lanes_asked else ())
        yield from (notice for notice in of_commit if notice.kind != NoticeKind.PRUNED)
    yield from notices.of_losses(loss for report in reports for loss in report.losses if loss["expected"])
    for pairing in scope.pairings:
        if pairing.base:
            yield from notices.of_losses(losses.unshared(db, pairing.side, pairing.base, pairing.configs))
    yield from notices.of_names(db, scope)
    reported = {config for pairing in scope.pairings for config in pairing.own_configs}
    if missing := [config for config in scope.configs if config not in reported]:
        yield Notice(NoticeKind.WARNING, f"{short(scope.sha)} has no config {' or '.join(missing)}.", scope.sha)


def _lane_report(db: sqlite3.Connection, commit: Row, pairing: Pairing) -> LaneReport:
    tally = Tally(db, pairing)
    configs = {config: tally.figures([config]) for config in pairing.configs}
    pool = [config for config in configs if config in HEADLINE_CONFIGS or not pairing.base]
    sources = report_lists.sources(db, pairing)
    own = [source for source in sources if (source["sha"], source["lane"]) == pairing.side]
    alerts = report_lists.alerts(db, pairing)
    return LaneReport(
        pairing,
        configs,
        tally.figures(pool),
        pool,
        failed=sum(source["failed"] for source in own),
        flaky=sum(source["flaky"] for source in own),
        losses=report_lists.losses(db, pairing),
        sources=sources,
        failures=[alert for alert in alerts if not alert["flaky"]],
        flaky_tests=[alert for alert in alerts if alert["flaky"]],
        log_failures=[] if commit["pruned"] else report_logs.log_failures(db, pairing, alerts),
        files=report_lists.file_times(db, pairing),
        move=moves.move(db, pairing.sha, pairing.lane, pool) if pairing.with_cuda and pool else None,
        xfailed=report_lists.xfailed(db, pairing),
    )
