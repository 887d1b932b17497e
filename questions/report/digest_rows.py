"""A digest as plain values: what `--format json` prints, what Python gets, and what the other formats put into words.

Lists cover all lanes. Their `tests` counts a test once, however many lanes have it, and `lanes` has each lane's count.
So its groups are those of `gaps --by`, but are counted here: gap_groups.sql never adds lanes together.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter

from parity.core.identity import TEST, key_of
from parity.core.words import RED, UNKNOWN
from parity.queries.connection import Row
from parity.questions.answers import Answer, rows_by
from parity.questions.gaps.filters import State
from parity.questions.gaps.gaps import Grouping
from parity.questions.report.digest import Digest, Failure, Gaps, LaneDigest
from parity.questions.report.lane_reports import agree_row, move_row

_SAYS_NOTHING = "Misc"  # the skip rules' catch-all reason
_COUNTED_BY = {  # within a group
    f"{by}s": Grouping(by).column for by in ("file", "reason", "message", "assignee", "state", "ticket", "cause")
}
_NOT_ITS_OWN = {*RED, UNKNOWN}
_REVIEW = ("review_by", "assignee", "ticket", "state")


def answer_of(digest: Digest) -> Answer:
    """Return one row for each lane."""
    report = digest.report
    opened = [gap for lane in digest.lanes for gap in lane.opened]
    closed = [gap for lane in digest.lanes for gap in lane.closed]
    overdue = [gap for lane in digest.lanes for gap in lane.gaps if gap.overdue]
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
    report, ledger, figures = lane.report, lane.ledger, lane.report.overall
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
        "opened": count_tests(lane.opened) if ledger else None,
        "closed": count_tests(lane.closed) if ledger else None,
        "causes": ledger and [{"cause": each.cause, "count": each.count} for each in ledger.entries],
        "shifts": ledger and [shift._asdict() for shift in ledger.shifts],
        "trend": lane.trend,
        "commits": len(lane.soundness),
        "unsound_commits": lane.soundness.count(False),
    }


def count_tests(found: Iterable[Gaps]) -> int:
    """Return how many tests these are. One that is a gap on several lanes counts once."""
    by_file = rows_by(found, attrgetter("config", "test_file")).values()
    return sum(len(set().union(*(gaps.tests for gaps in own))) for own in by_file)


def _tests_by(found: Sequence[Gaps], column: str) -> dict[str, int]:
    """Return how many tests have each value of a column, largest first."""
    by_value = rows_by(filter(attrgetter(column), found), attrgetter(column))
    return dict(Counter({value: count_tests(by_value[value]) for value in sorted(by_value)}).most_common())


def _label(gap: Gaps) -> tuple[str, str]:
    """Return what a gap is grouped by, and its value."""
    if gap.site:
        return "site", gap.site
    if gap.skip_reason and gap.skip_reason != _SAYS_NOTHING:
        return "reason", gap.skip_reason
    return ("message", gap.masked_message) if gap.masked_message else ("file", gap.test_file)


def _group(gaps: Sequence[Gaps]) -> Row:
    by, label = _label(gaps[0])
    return {
        "by": by,
        "label": label,
        "url": gaps[0].site_url,
        "tests": count_tests(gaps),
        "lanes": dict(sorted(_tests_by(gaps, "lane").items())),
        **{key: _tests_by(gaps, column) for key, column in _COUNTED_BY.items()},
    }


def _groups(gaps: Sequence[Gaps]) -> list[Row]:
    return sorted(map(_group, rows_by(gaps, _label).values()), key=lambda group: (-group["tests"], group["label"]))


def _owners(gaps: list[Gaps], opened: list[Gaps], closed: list[Gaps], overdue: list[Gaps]) -> list[Row]:
    """Return each owner, even one who closed every gap. Most gaps come first, and those with no owner last."""
    now, new, gone, late = (rows_by(each, attrgetter("assignee")) for each in (gaps, opened, closed, overdue))
    found = [
        {
            "assignee": assignee,
            "tests": count_tests(now[assignee]),
            "states": {state.value: 0 for state in State} | _tests_by(now[assignee], "state"),
            "opened": count_tests(new[assignee]),
            "closed": count_tests(gone[assignee]),
            "overdue": count_tests(late[assignee]),
            "groups": _groups(now[assignee]),
        }
        for assignee in now.keys() | gone.keys()
    ]
    return sorted(found, key=lambda owner: (owner["assignee"] is None, -owner["tests"], owner["assignee"]))


def _reviews(overdue: list[Gaps]) -> list[Row]:
    """Return the overdue groups, the longest overdue first."""
    reviews = rows_by(overdue, lambda gap: (attrgetter(*_REVIEW)(gap), _label(gap))).values()
    found = [{column: getattr(gaps[0], column) for column in _REVIEW} | _group(gaps) for gaps in reviews]
    return sorted(found, key=lambda review: (review["review_by"], -review["tests"], review["label"]))


def is_its_own(failure: Failure) -> bool:
    """Return whether CUDA is known not to share a failure. A whole file has no status there unless it failed too."""
    status = failure.cuda_status
    return status not in _NOT_ITS_OWN and (status is not None or not failure.test[-1])


def _failures(lanes: Sequence[LaneDigest]) -> list[Row]:
    """Return what fails on a lane and is known not to fail on CUDA, with the period's new failures first."""
    found: dict[tuple[str, ...], Row] = {}
    own = filter(is_its_own, chain.from_iterable(each.failures for each in lanes))
    for test, lane, message, url, status, new in own:
        row: Row = dict(
            zip(TEST, test, strict=True), message=message, job_url=url, cuda_status=status, lanes=[], new=False
        )
        row = found.setdefault(key_of(row), row)
        row["lanes"].append(lane)
        row["new"] |= new
    return sorted(map(found.__getitem__, sorted(found)), key=lambda row: (not row["new"], -len(row["lanes"])))
