"""A commit's report: its figures, notes and rows. Nothing here prints, or reads more than a fixed stretch of history."""

from __future__ import annotations

import shlex
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from parity.core.kinds import LossKind
from parity.core.words import CUDA, DISTRIBUTED, HEADLINE_CONFIGS, plural, short
from parity.queries.connection import Row, repository
from parity.queries.staging.bulk_skips import count_skipped_everywhere
from parity.questions import losses, moves, notices
from parity.questions.answers import Answer
from parity.questions.failures.failures import Red, red_beside
from parity.questions.figures import Figures, Tally
from parity.questions.moves import Move
from parity.questions.notices import Notice, NoticeKind
from parity.questions.report import report_lists
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.pairings import Pairing, sha8
from parity.questions.scope.scopes import Scope

_HUD_FILTER = "%28trunk.*cuda%7Cinductor%7Crocm%29.*test.*%28default%7Cdistributed%7Cinductor%7Cslow%29%2C"
_FIGURES = (
    *("disagree_pct", "gaps", "skipped_gaps", "missed_gaps", "unknown", "unchecked", "excluded", "total", "base_total"),
    *("passed", "base_passed", "passed_pct_of_base", "only_here", "actionable_gaps"),
)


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
    failures: list[Row]  # or a sample of them, where `report_of` was given `top`
    shared: int  # failed tests that the base has too
    flaky_tests: list[Row]
    log_failures: list[Row]
    files: list[report_lists.FileTime]
    move: Move | None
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
    notices: list[Notice]
    skipped_everywhere: int | None  # tests that no lane of the commit ran
    red: Red | None  # the failures that it opens with, which under `latest` may be of a newer commit
    notes: list[str]  # besides those that `notes_of` works out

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
    def red_is_newer(self) -> bool:
        return bool(self.red and self.red[0]["sha"] != self.sha)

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


def report_of(db: sqlite3.Connection, scope: Scope, top: int | None = None, with_red: bool = True) -> Report:
    """Return the report of a scope that was chosen for `REPORT`. `top` is how many failures of each cause are needed."""
    sha, base, row = scope.sha, scope.base, commits.commit(db, scope.sha)
    red = red_beside(db, scope.name, sha, scope.asked, scope.configs) if with_red else None
    reports = [_lane_report(db, row, pairing, red, top) for pairing in scope.pairings]
    absent = notices.absent_lanes(db, sha, scope.asked)
    shown = {report.lane for report in reports}
    unpaired = [lane for lane in scope.lanes if lane not in shown and lane != CUDA and (sha, lane) != base]
    can_tell = reports[0].pairing.with_cuda and not (row["pruned"] or row["baseline_sha"])
    return Report(
        row,
        repository(db),
        commits.commit(db, base.sha) if base else None,
        reports,
        absent,
        list(dict.fromkeys([*(each for each in absent if each.incomplete), *_notices(db, scope, reports, unpaired)])),
        skipped_everywhere=count_skipped_everywhere(db, sha, scope.configs) if can_tell else None,
        red=red,
        notes=[f"{lane}: not compared, as the baseline lacks this lane." for lane in unpaired if not scope.lanes_asked],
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
    for pairing in (pairing for pairing in scope.pairings if pairing.with_cuda):
        yield from notices.of_baseline(db, pairing.side, pairing.configs)
    if scope.base:
        yield from notices.of_two_runs(db, scope.base.sha, scope.sha)
    yield from notices.of_names(db, scope)
    yield from notices.partial_imports(db, scope.sides)
    if not scope.lanes_asked:
        yield from notices.personal_runs(db, scope.sha)
    reported = {config for pairing in scope.pairings for config in pairing.own_configs}
    if missing := [config for config in scope.configs if config not in reported]:
        yield Notice(NoticeKind.WARNING, f"{short(scope.sha)} has no config {' or '.join(missing)}.", scope.sha)


def _lane_report(db: sqlite3.Connection, commit: Row, pairing: Pairing, red: Red | None, top: int | None) -> LaneReport:
    tally = Tally(db, pairing)
    configs = {config: tally.figures([config]) for config in pairing.configs}
    pool = [config for config in configs if config in HEADLINE_CONFIGS or not pairing.base]
    sources = report_lists.sources(db, pairing)
    own = [source for source in sources if (source["sha"], source["lane"]) == pairing.side]
    alerts = report_lists.Alerts(db, pairing)
    listed = alerts.rows(red.details if red else {}, top)
    return LaneReport(
        pairing,
        configs,
        tally.figures(pool),
        pool,
        failed=sum(source["failed"] for source in own),
        flaky=sum(source["flaky"] for source in own),
        losses=report_lists.losses(db, pairing),
        sources=sources,
        failures=[alert for alert in listed if not alert["flaky"]],
        shared=alerts.shared,
        flaky_tests=[alert for alert in listed if alert["flaky"]],
        log_failures=[] if commit["pruned"] else report_lists.log_failures(db, pairing, alerts),
        files=report_lists.file_times(db, pairing),
        move=moves.move(db, pairing.sha, pairing.lane, pool) if pairing.with_cuda and pool else None,
        xfailed=report_lists.xfailed(db, pairing),
    )


def notes_of(report: Report) -> list[str]:
    notes = list(report.notes)
    if report.commit["pruned"]:
        notes.append("This commit was pruned: its figures are kept, but not its tests.")
    if not report.two_sided:
        only_cuda = report.lanes[0].lane == CUDA
        why = "cuda is the only lane here" if only_cuda else f"{short(report.sha)} has no cuda results"
        notes.append(f"Nothing is compared: {why}. To name a baseline, give --against COMMIT@lane.")
    for say in (_not_compared, _shown_apart, _left_out_on_purpose, _unchecked, _four_gpu, _excluded, _ties):
        notes += by_sentence((lane.lane, sentence) for lane in report.lanes for sentence in say(lane))
    notes += [notice.text for notice in report.absent if not notice.incomplete]
    for pairing in (lane.pairing for lane in report.lanes if report.base_commit):
        names = (shlex.quote(str(side)) for side in (pairing.base, pairing.side))
        notes.append(f"{pairing.lane}: for what regressed or was fixed, run: parity diff {' '.join(names)}")
    return notes


def untested_lines(report: Report) -> Iterator[str]:
    """Yield a sentence on the coverage that is lost though it is no gap, if there is any."""
    parts = [f"{plural(count, 'test')} skipped on every lane"] if (count := report.skipped_everywhere) else []
    if xfailed := [f"{lane.xfailed:,} on {lane.lane}" for lane in report.lanes if lane.xfailed]:
        parts.append(f"tests that pass on CUDA but are xfailed ({', '.join(xfailed)})")
    if parts:
        command = "" if report.commit["pruned"] else f" Run: parity gaps {shlex.quote(short(report.sha))} --untested"
        yield f"Untested, and not counted as gaps: {', and '.join(parts)}.{command}"


def by_sentence(said: Iterable[tuple[str, str]]) -> list[str]:
    """Return each sentence once, after the names of the lanes that it is said of."""
    lanes = defaultdict(list)
    for lane, sentence in dict.fromkeys(said):
        lanes[sentence].append(lane)
    return [f"{', '.join(names)}: {sentence}" for sentence, names in lanes.items()]


def _base(lane: LaneReport) -> str:
    return CUDA if lane.pairing.with_cuda else str(lane.pairing.base)


def _not_compared(lane: LaneReport) -> Iterator[str]:
    never_ran = [
        loss["config"]
        for loss in lane.losses
        if (loss["sha"], loss["lane"]) == lane.pairing.base
        and loss["cause"] == LossKind.CONFIG_NOT_RUN
        and not lane.configs[loss["config"]].base_total
    ]
    if configs := list(dict.fromkeys([*never_ran, *lane.pairing.only_here])):
        yield f"not compared, as {_base(lane)} has no results for it: {', '.join(configs)}."
    if configs := list(lane.pairing.only_base):
        yield f"not compared, as only {_base(lane)} has results for it: {', '.join(configs)}."


def _shown_apart(lane: LaneReport) -> Iterator[str]:
    if lane.pairing.subset and lane.pairing.base:
        yield "runs part of the suite on purpose, so only the tests that both sides ran are counted."
    if apart := [config for config in lane.configs if config not in lane.pooled_configs]:
        yield f"shown apart from the headline: {', '.join(apart)}."
    if lane.pairing.base and lane.pooled_configs and len(lane.pooled_configs) < len(HEADLINE_CONFIGS):
        yield f"the headline covers only {' and '.join(lane.pooled_configs)}."


def _left_out_on_purpose(lane: LaneReport) -> Iterator[str]:
    """Yield a sentence for UNKNOWN tests that are no fault of the run."""
    for loss in lane.losses:
        if not loss["expected"] and loss["config"] in lane.configs and lane.configs[loss["config"]].unknown:
            side = loss["lane"] if lane.pairing.with_cuda else Side(loss["sha"], loss["lane"])
            yield f"some tests are UNKNOWN on {side}, as {loss['detail']}."


def _unchecked(lane: LaneReport) -> Iterator[str]:
    if count := sum(figures.unchecked for figures in lane.configs.values()):
        which = "it" if count == 1 else "some"
        yield f"{plural(count, 'MISSED test')} could not be checked against a log, so a crash may explain {which}."


def _four_gpu(lane: LaneReport) -> Iterator[str]:
    sources = [source for source in lane.sources if source["config"] == DISTRIBUTED]
    ran = [(source["sha"], source["lane"]) for source in sources if source["four_gpu"]]
    here, there = lane.pairing.side in ran, lane.pairing.base in ran
    if here or there:
        where = f"here and on {_base(lane)}" if here and there else "here" if here else f"only on {_base(lane)}"
        one_sided = here != there and lane.pairing.base and not lane.pairing.with_cuda
        caveat = " A difference in a test that it ran is UNKNOWN." if one_sided else ""
        yield f"distributed_4gpu ran {where}, and counts under distributed.{caveat}"
    elif any(source["runs"] for source in sources):
        yield "distributed_4gpu did not run."


def _excluded(lane: LaneReport) -> Iterator[str]:
    if count := sum(figures.excluded for figures in lane.configs.values()):
        verb = "is" if count == 1 else "are"
        yield f"{plural(count, 'test')} in excluded files and classes {verb} left out of the comparison."


def _ties(lane: LaneReport) -> Iterator[str]:
    return (f"a tie on {source['lane']} {source['tie']}." for source in lane.sources if source["tie"])


def answer_of(report: Report) -> Answer:
    """Return one row for each lane."""
    summary = {
        "complete": report.complete,
        "lost": report.lost,
        **{key: report.commit[key] for key in ("sha", "kind", "branch", "pr", "committed_at", "title")},
        "hud_url": report.hud_url,
        "absent_lanes": [{"lane": each.lane, "newest_sound_sha": each.sha} for each in report.absent],
        "notes": notes_of(report),
        "skipped_everywhere": report.skipped_everywhere,
        "signatures": report.red,
    }
    lanes = [_lane_row(lane) for lane in report.lanes]
    return Answer(lanes, list(lanes[0]), report.notices, report.commit, summary)


def agree_row(figures: Figures) -> Row:
    """Return the figures that AGREE % is shown from, under the names that the `lanes` view gives them."""
    return {name: getattr(figures, name) for name in ("agree_pct", "agree_min_pct", "agree_max_pct", "sound")}


def move_row(move: Move | None) -> Row | None:
    if move is None:
        return None
    since = {"since_sha": move.before["sha"], "since_agree_pct": move.figures_before.agree_pct}
    least, most = move.bounds
    size = {"direction": move.direction, "points": move.points, "min_points": least, "max_points": most}
    return {**size, "seconds": move.seconds, **since, "configs": move.configs, "exact": move.exact}


def _lane_row(lane: LaneReport) -> Row:
    pairing = lane.pairing
    four_gpu = any(each["four_gpu"] for each in lane.sources if (each["sha"], each["lane"]) == pairing.side)
    return {
        **{key: pairing.parameters[key] for key in ("lane", "base_sha", "base_lane")},
        "complete": lane.complete,
        **_figures(lane, lane.overall, lane.pooled_configs),
        "failed": lane.failed,
        "failed_in_logs": len(lane.failed_in_logs),
        "flaky": lane.flaky,
        "xfailed": lane.xfailed,
        "move": move_row(lane.move),
        "four_gpu": four_gpu,
        "headline_configs": lane.pooled_configs,
        "not_compared": [*pairing.only_here, *pairing.only_base],
        "configs": [{"config": config, **_figures(lane, each, [config])} for config, each in lane.configs.items()],
        "failures": lane.failures,
        "log_failures": lane.log_failures,
        "flaky_tests": lane.flaky_tests,
        "losses": lane.losses,
        "sources": lane.sources,
    }


def _figures(lane: LaneReport, figures: Figures, configs: Sequence[str]) -> Row:
    seconds, base_seconds = lane.seconds(configs)
    return {
        **agree_row(figures),
        **{name: getattr(figures, name) for name in _FIGURES},
        "statuses": {str(status): tests for status, tests in figures.statuses.items()},
        "base_statuses": {str(status): tests for status, tests in figures.base_statuses.items()},
        "seconds": seconds,
        "base_seconds": base_seconds,
    }
