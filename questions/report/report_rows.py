"""A report as plain values: what `--format json` prints, and what Python gets."""

from __future__ import annotations

from collections.abc import Sequence

from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.figures import Figures
from parity.questions.moves import Move
from parity.questions.report.lane_reports import LaneReport, Report
from parity.questions.report.report_notes import notes_of

_FIGURES = (
    *("disagree_pct", "gaps", "skipped_gaps", "missed_gaps", "unknown", "unchecked", "excluded", "total", "base_total"),
    *("passed", "base_passed", "passed_pct_of_base", "only_here", "sound"),
)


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
        "actionable_gaps": figures.actionable_gaps,
        "statuses": {str(status): tests for status, tests in figures.statuses.items()},
        "base_statuses": {str(status): tests for status, tests in figures.base_statuses.items()},
        "seconds": seconds,
        "base_seconds": base_seconds,
    }
