"""A commit's report as a document: the headline, then what needs attention."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from parity.core.words import FAILED, RED, UNKNOWN, plural
from parity.queries.connection import Row
from parity.questions.report.lane_reports import LaneReport, Report, agree_row, answer_of, notes_of, untested_lines
from parity.render.document import Alert, Block, Cell, Document, Item, Items, Link, Paragraph, Section, Table, Tone
from parity.render.failures import each_cause_first, failure_item, opening
from parity.render.wording import agree_text, heading

Column = tuple[str, Callable[[LaneReport], Cell]]
NOT_KNOWN = "n/a"
SHOWN = 20  # entries of a list, in a terminal


def document_of(report: Report, most: int | None = None) -> Document:
    """Return the report's document, with at most so many failed tests."""
    answer = answer_of(report)
    title = f"{'Parity' if report.complete else 'INCOMPLETE parity'} report: {heading(report.commit)}"
    return Document(title, _layout(report, most), json=answer.summary | {"lanes": answer}, notices=report.notices)


def _layout(report: Report, most: int | None) -> Iterator[Block]:
    yield from top_of(report)
    yield headline_section(report, headline_columns(report))
    yield from own_failures(report)
    by_cause = sorted(each_cause_first(failures_of(report), report.red), key=_shared_last)
    failures = [_failure_item(report, row) for row in by_cause[:most]]
    title = f"FAILED TESTS ({count:,})" if (count := failure_count(report)) else "FAILED TESTS"
    yield Section(
        title,
        [_tests(failures, count), *about_failures(report)] if failures else about_failures(report),
    )
    if in_logs := [_item(row, row["message"], category(row)) for lane in report.lanes for row in lane.log_failures]:
        yield Section(f"LOG-BASED FAILURES ({len(in_logs):,})", [_tests(in_logs)])
    if flaky := [_item(row) for lane in report.lanes for row in lane.flaky_tests]:
        yield Section(f"FLAKY TESTS ({len(flaky):,})", [_tests(flaky)])
    yield from notes_section(report)


def top_of(report: Report) -> Iterator[Block]:
    """Yield why the report is incomplete, what it is of, and what is red on a newer commit."""
    if not report.complete:
        yield Alert(warnings_of(report), "This report is incomplete.", limit=SHOWN)
    yield from (Paragraph(fact, Tone.QUIET) for fact in facts_of(report))
    if report.hud_url:
        yield Paragraph("HUD:", Tone.QUIET, Link("parity jobs for this commit", report.hud_url))
    if report.red_is_newer:
        yield from opening(report.red, report.sha)


def own_failures(report: Report) -> Iterator[Block]:
    """Yield the signatures of the report's own commit, which follow its headline."""
    if not report.red_is_newer:
        yield from opening(report.red, report.sha)


def facts_of(report: Report) -> Iterator[str]:
    yield f"{'Commit SHA' if report.hud_url else 'Label'}: {report.sha}"
    if report.commit["kind"] == "pr" and report.commit["pr"]:
        yield f"PR ID: {report.commit['pr']}"
    if report.base_commit:
        bases = sorted({lane.pairing.base.lane or "" for lane in report.lanes if lane.pairing.base})
        yield f"Against: {', '.join(bases)} of {heading(report.base_commit)}"


def warnings_of(report: Report) -> list[str]:
    """Return what lost evidence does to each lane's AGREE %, then why the report is incomplete."""
    ranges = [
        f"{lane.lane}: AGREE is between {bounds[0]:.2f}% and {bounds[1]:.2f}%, "
        f"as lost evidence leaves {plural(lane.overall.unknown, 'test')} UNKNOWN. None of them counts as a gap."
        for lane in report.lanes
        if not lane.complete and lane.overall.unknown and (bounds := lane.overall.agree_range)
    ]
    return [*ranges, *report.lost]


def notes_section(report: Report) -> Iterator[Section]:
    if notes := [*notes_of(report), *untested_lines(report)]:
        yield Section("NOTES", [Items(notes, limit=SHOWN)])


def headline_columns(report: Report, with_empty: bool = False) -> Iterator[Column]:
    """Yield the headline's columns. `with_empty` keeps Actionable and Move where no lane has one."""
    yield "Lane", lambda lane: lane.lane
    if report.two_sided:
        base = _base_name(report)
        yield "AGREE", headline_text
        yield "Gaps", lambda lane: lane.overall.gaps if lane.has_figure else NOT_KNOWN
        if with_empty or not report.base_commit:
            yield "Actionable", lambda lane: lane.overall.actionable_gaps
        if any(lane.overall.unknown for lane in report.lanes):
            yield "Unknown", lambda lane: lane.overall.unknown
        yield f"{base} tests", lambda lane: lane.overall.base_total
        yield f"Passes, as % of {base}'s", _passes
    else:
        yield "Tests", lambda lane: lane.overall.total
        yield "Passed", lambda lane: lane.overall.passed
    yield "Failed", lambda lane: lane.failed
    yield "Flaky", lambda lane: lane.flaky
    if report.two_sided and (with_empty or any(lane.move for lane in report.lanes)):
        yield "Move", lambda lane: str(lane.move) if lane.move else None
    if any(lane.failed_in_logs for lane in report.lanes):
        yield "Failed in logs", lambda lane: len(lane.failed_in_logs)


def headline_section(report: Report, columns: Iterable[Column]) -> Section:
    cells = dict(columns)
    table = Table([[cell(lane) for cell in cells.values()] for lane in report.lanes], list(cells), limit=None)
    return Section("HEADLINE", [table, *(Paragraph(line, Tone.QUIET) for line in _definitions(report))])


def headline_text(lane: LaneReport) -> str:
    """Return the lane's AGREE %, or why it has none."""
    if lane.has_figure:
        return agree_text(agree_row(lane.overall))
    if not lane.pooled_configs:
        return "no headline config"
    return "nothing to compare with" if lane.overall.lane_tests else "no results"


def _definitions(report: Report) -> Iterator[str]:
    if report.two_sided:
        base = _base_name(report)
        yield (
            f"A gap is a test that passed on {base} and was skipped or missing here. "
            f"AGREE is the share of {base} tests that are not gaps. A failure is not a gap."
        )
        if not report.base_commit:
            yield "Actionable gaps leave out those that triage marks wont_fix. AGREE does not."
    if any(lane.failed_in_logs for lane in report.lanes):
        yield "Failed in logs: files and tests that failed with no result to show it, such as a C++ binary."


def _base_name(report: Report) -> str:
    return report.labels[1] if report.base_commit else report.labels[1].upper()


def _passes(lane: LaneReport) -> str:
    share = lane.overall.passed_pct_of_base
    return NOT_KNOWN if share is None or not lane.has_figure else f"{share:.2f}%"


def failure_count(report: Report) -> int:
    """Return how many tests and files failed. A pruned commit keeps the count, but not the names."""
    return sum(lane.failed + len(lane.failed_in_logs) for lane in report.lanes)


def failures_of(report: Report, naming_base: bool = False) -> list[Row]:
    """Return every lane's failures, last those that the base shares. `naming_base` keeps it in `also_failing_in`."""
    found = []
    for lane in report.lanes:
        base = lane.pairing.base
        named = base.lane if base and base.sha == report.sha and not naming_base else None
        found += [
            row | {"also_failing_in": [other for other in row["also_failing_in"] if other != named]}
            for row in [*lane.failures, *map(_as_failure, lane.failed_in_logs)]
        ]
    return sorted(found, key=_shared_last)


def _shared_last(failure: Row) -> tuple[bool, bool]:
    return failure["base_status"] in RED, failure["base_status"] == UNKNOWN


def about_failures(report: Report) -> list[Block]:
    """Return a line that says which failures come last, or why none is listed."""
    if not any(lane.failures or lane.failed_in_logs for lane in report.lanes):
        return [Paragraph(_why_none_is_listed(report))]
    shared = sum(lane.shared + sum(row["base_status"] in RED for row in lane.failed_in_logs) for lane in report.lanes)
    text = f"Listed last: {plural(shared, 'failure')} that {report.labels[1]} has too."
    return [Paragraph(text, Tone.QUIET)] if shared else []


def category(row: Row) -> str:
    return "+".join(row["kinds"]).upper()


def _why_none_is_listed(report: Report) -> str:
    if report.commit["pruned"]:
        only_in_logs = "a failure that only a log showed is no longer known"
        return f"This commit was pruned, so {'they are no longer named' if failure_count(report) else only_in_logs}."
    hidden = "" if report.complete else " Lost evidence may hide some."
    if any(lane.log_failures for lane in report.lanes):
        return f"No test is known to have failed, but see the log-based failures.{hidden}"
    return f"No failed tests found.{hidden}"


def _as_failure(row: Row) -> Row:
    """Return a log's failure with the keys of a failed test."""
    message = f"{category(row)}: {row['message']}"
    return row | {"status": FAILED, "seconds": None, "message": message, "detail": row["lines"]}


def _failure_item(report: Report, row: Row) -> Item:
    ours, base = report.labels
    return _item(
        row,
        row["message"] or row["detail"],
        f"{row['status']} on {ours}",
        f"{row['base_status']} on {base}" if report.two_sided and row["base_status"] else None,
        f"also failing in {', '.join(row['also_failing_in'])}" if row["also_failing_in"] else None,
    )


def _item(row: Row, message: str | None = None, *facts: str | None) -> Item:
    item = failure_item(row, row["lane"], message, *facts, row["shard"] and f"shard {row['shard']}")
    return item._replace(details=[*item.details, item.url or ""])  # a terminal shows no links


def _tests(items: list[Item], total: int | None = None) -> Items:
    return Items(items, limit=SHOWN, noun="test", total=total)
