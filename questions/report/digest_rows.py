"""A digest as plain values: what `--format json` prints, what Python gets, and what the other formats put into words.

Lists cover all lanes. Their `tests` counts a test once, however many lanes have it, and `lanes` has each lane's count.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from parity.core.identity import TEST, key_of
from parity.core.words import RED, UNKNOWN
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.questions.gaps.filters import State
from parity.questions.report.digest import Digest, LaneDigest
from parity.questions.report.lane_reports import agree_row, move_row

# What a gap is grouped by: the first of these that it has
_GROUPINGS = {"site": "site", "reason": "skip_reason", "message": "masked_message", "file": "test_file"}
_SAYS_NOTHING = ("reason", "Misc")  # the skip rules' catch-all
_REVIEW = ("review_by", "assignee", "ticket", "state")


def answer_of(digest: Digest) -> Answer:
    """Return one row for each lane."""
    report, changes = digest.report, [lane.changes for lane in digest.lanes if lane.changes]
    opened, closed = [gap for each in changes for gap in each.opened], [gap for each in changes for gap in each.closed]
    overdue = [gap for lane in digest.lanes for gap in lane.gaps if gap["overdue"]]
    summary = {
        **{key: report.commit[key] for key in ("sha", "branch", "committed_at", "title")},
        "complete": not digest.lost,
        "lost": digest.lost,
        "stale": digest.stale,
        "notes": [notice.text for notice in digest.notices if not notice.incomplete],
        "opened_groups": _groups(opened),
        "closed_groups": _groups(closed),
        "failures": _failures(digest.lanes),
        "signatures": report.red,
        "owners": _owners([gap for lane in digest.lanes for gap in lane.headline_gaps], opened, closed, overdue),
        "overdue": _reviews(overdue),
        "skipped_everywhere": report.skipped_everywhere,
    }
    lanes = [_lane_row(lane) for lane in digest.lanes]
    return Answer(lanes, list(lanes[0]), digest.notices, report.commit, summary)


def _lane_row(lane: LaneDigest) -> Row:
    """Return a lane's row, in which a figure that is not known is None, never 0."""
    report, changes, figures = lane.report, lane.changes, lane.report.overall
    return {
        "lane": lane.lane,
        "sha": lane.commit["sha"],
        "configs": report.pooled_configs,
        **agree_row(figures),
        "gaps": figures.gaps if report.has_figure else None,
        "actionable_gaps": figures.actionable_gaps,
        "unknown": figures.unknown,
        "failed": report.failed if figures.lane_tests or report.failed else None,
        "failed_in_logs": len(report.failed_in_logs),
        "passed_pct_of_cuda": figures.passed_pct_of_base if report.has_figure else None,
        "xfailed": report.xfailed,
        "since_sha": lane.before and lane.before["sha"],
        "move": move_row(lane.move),
        "opened": len(changes.opened) if changes else None,
        "closed": len(changes.closed) if changes else None,
        "causes": changes and [{"cause": each.cause, "count": each.count} for each in changes.ledger.entries],
        "shifts": changes and [shift._asdict() for shift in changes.ledger.shifts],
        "trend": lane.trend,
        "commits": len(lane.soundness),
        "unsound_commits": lane.soundness.count(False),
    }


def _split(found: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    parts = defaultdict(list)
    for row in found:
        parts[key(row)].append(row)
    return list(parts.values())


def _tests(found: Iterable[Row]) -> int:
    return len(set(map(key_of, found)))


def _tests_by(found: Sequence[Row], column: str) -> dict[str, int]:
    """Return how many tests have each value of a column, largest first."""
    pairs = {(value, key_of(row)): value for row in found if (value := row.get(column))}
    return dict(Counter(pairs.values()).most_common())


def _label(gap: Row) -> tuple[str, str]:
    labels = ((by, gap[column]) for by, column in _GROUPINGS.items() if gap[column])
    return next((label for label in labels if label != _SAYS_NOTHING), ("file", ""))


def _group(gaps: Sequence[Row]) -> Row:
    by, label = _label(gaps[0])
    return {
        "by": by,
        "label": label,
        "url": gaps[0]["site_url"],
        "tests": _tests(gaps),
        "lanes": dict(sorted(_tests_by(gaps, "lane").items())),
        "files": _tests_by(gaps, "test_file"),
        "reasons": _tests_by(gaps, "skip_reason"),
        "messages": _tests_by(gaps, "masked_message"),
        "assignees": _tests_by(gaps, "assignee"),
        "states": _tests_by(gaps, "state"),
        "tickets": _tests_by(gaps, "ticket"),
        "causes": _tests_by(gaps, "cause"),
    }


def _groups(gaps: Sequence[Row]) -> list[Row]:
    return sorted(map(_group, _split(gaps, _label)), key=lambda group: (-group["tests"], group["label"]))


def _owners(gaps: list[Row], opened: list[Row], closed: list[Row], overdue: list[Row]) -> list[Row]:
    """Return each owner, even one who closed every gap. Most gaps come first, and those with no owner last."""
    now, new, gone, late = (
        {own[0]["assignee"]: own for own in _split(each, lambda gap: gap["assignee"])}
        for each in (gaps, opened, closed, overdue)
    )
    found = []
    for assignee in now.keys() | gone.keys():
        own = now.get(assignee, [])
        found.append(
            {
                "assignee": assignee,
                "tests": _tests(own),
                "states": {state.value: 0 for state in State} | _tests_by(own, "state"),
                "opened": _tests(new.get(assignee, ())),
                "closed": _tests(gone.get(assignee, ())),
                "overdue": _tests(late.get(assignee, ())),
                "groups": _groups(own),
            }
        )
    return sorted(found, key=lambda owner: (owner["assignee"] is None, -owner["tests"], owner["assignee"]))


def _reviews(overdue: list[Row]) -> list[Row]:
    """Return the overdue groups, the longest overdue first."""
    reviews = _split(overdue, lambda gap: (*(gap[column] for column in _REVIEW), _label(gap)))
    found = [{column: gaps[0][column] for column in _REVIEW} | _group(gaps) for gaps in reviews]
    return sorted(found, key=lambda review: (review["review_by"], -review["tests"], review["label"]))


def all_failures(lane: LaneDigest) -> list[Row]:
    """Return a lane's failed tests, then the failures that only its logs show."""
    return [*lane.report.failures, *lane.report.failed_in_logs]


def is_its_own(failure: Row) -> bool:
    """Return whether CUDA is known not to share a failure. A whole file has no status there unless it failed too."""
    status = failure["base_status"]
    return status not in (*RED, UNKNOWN) and (status is not None or not failure["test_name"])


def _failures(lanes: Sequence[LaneDigest]) -> list[Row]:
    """Return what fails on a lane and is known not to fail on CUDA, with the period's new failures first."""
    failures = (
        failure | {"new": bool(lane.changes and key_of(failure) in lane.changes.regressed)}
        for lane in lanes
        for failure in all_failures(lane)
        if is_its_own(failure)
    )
    found = [
        {column: own[0][column] for column in (*TEST, "message", "job_url")}
        | {"cuda_status": own[0]["base_status"], "lanes": [row["lane"] for row in own]}
        | {"new": any(row["new"] for row in own)}
        for own in _split(failures, key_of)
    ]
    return sorted(found, key=lambda failure: (not failure["new"], -len(failure["lanes"]), key_of(failure)))
