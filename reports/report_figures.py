"""A report's tables of figures: the headline, and the rows of the ROCm scripts' summary."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from parity.queries.figures import Figures
from parity.queries.reporting.lane_reports import LaneReport, Report
from parity.queries.reporting.report_rows import agree_row
from parity.reports.headline import Bounds, agree_text, percent_text, range_text
from parity.reports.report_layout import Cell, Layout, Section
from parity.words import ERROR, FAILED, PASSED, SKIPPED, STATUSES, UNKNOWN, XFAILED

Metric = tuple[str, Callable[[Figures], Cell]]
Column = tuple[str, Callable[[LaneReport], Cell]]
_NONE = "n/a"
_FAILED_AND_FLAKY: list[Column] = [("Failed", lambda lane: lane.failed), ("Flaky", lambda lane: lane.flaky)]
_GAPS: Column = ("Gaps", lambda lane: lane.overall.gaps if lane.has_figure else _NONE)
_ACTIONABLE: Column = ("Actionable", lambda lane: lane.overall.actionable_gaps)
_UNKNOWN: Column = ("Unknown", lambda lane: lane.overall.unknown)
_IN_LOGS: Column = ("Failed in logs", lambda lane: len(lane.failed_in_logs))
_MOVE: Column = ("Move", lambda lane: str(lane.move) if lane.move else None)


def headline_table(report: Report, for_csv: bool) -> Section:
    columns: list[Column] = [("Lane", lambda lane: lane.lane)]
    text = []
    if report.two_sided:
        base = _names(report)[3]
        columns += _csv_headline(report, base) if for_csv else _headline(report, base)
        text.append(
            f"A gap is a test that passed on {base} and was skipped or missing here. "
            f"AGREE is the share of {base} tests that are not gaps. A failure is not a gap."
        )
        if not report.base_commit:
            text.append("Actionable gaps leave out those that triage marks wont_fix. AGREE does not.")
    else:
        columns += [("Tests", lambda lane: lane.overall.total), ("Passed", lambda lane: lane.overall.passed)]
        columns += _FAILED_AND_FLAKY
    if any(lane.failed_in_logs for lane in report.lanes):
        columns.append(_IN_LOGS)
        text.append("Failed in logs: files and tests that failed with no result to show it, such as a C++ binary.")
    table = [[cell(lane) for _, cell in columns] for lane in report.lanes]
    return Section("HEADLINE", [name for name, _ in columns], table, text)


def _headline(report: Report, base: str) -> list[Column]:
    return [
        ("AGREE", headline_text),
        _GAPS,
        *[_ACTIONABLE] * (not report.base_commit),
        *[_UNKNOWN] * any(lane.overall.unknown for lane in report.lanes),
        *_beside_the_base(base),
        *[_MOVE] * any(lane.move for lane in report.lanes),
    ]


def _csv_headline(report: Report, base: str) -> list[Column]:
    return _headline(report, base)


def _beside_the_base(base: str) -> list[Column]:
    return [
        (f"{base} tests", lambda lane: lane.overall.base_total),
        (f"Passes, as % of {base}'s", _passes),
        *_FAILED_AND_FLAKY,
    ]


def headline_text(lane: LaneReport) -> str:
    """Its AGREE %, or why it has none."""
    if lane.has_figure:
        return agree_text(agree_row(lane.overall))
    if not lane.pooled_configs:
        return "no headline config"
    return "nothing to compare with" if lane.overall.lane_tests else "no results"


def _passes(lane: LaneReport) -> str:
    share = lane.overall.passed_pct_of_base
    return _NONE if share is None or not lane.has_figure else f"{share:.2f}%"


def _agree(figures: Figures) -> str:
    return percent_text(figures.agree_pct, figures.agree_range, figures.sound, brief=True) or _NONE


def _disagree(figures: Figures) -> str:
    return percent_text(figures.disagree_pct, _disagree_range(figures), figures.sound, brief=True) or _NONE


def _disagree_range(figures: Figures) -> Bounds | None:
    low, high = figures.disagree_min_pct, figures.disagree_max_pct
    return None if low is None or high is None else (low, high)


def _range(figures: Figures, bounds: Bounds | None) -> str | None:
    return (range_text(bounds) if bounds else _NONE) if figures.unknown else None


def _names(report: Report) -> tuple[str, str, str, str]:
    """The ROCm scripts write each side's label in lower and in upper case. SHAs and labels stay as they are."""
    ours, base = report.labels
    return (ours, base, ours, base) if report.base_commit else (ours, base, ours.upper(), base.upper())


def _count(status: str, of_base: bool = False) -> Callable[[Figures], Cell]:
    return lambda figures: (figures.base_statuses if of_base else figures.statuses)[status]


def _metrics(title: str, report: Report, metrics: Sequence[Metric], figures: Sequence[Figures | None]) -> Section:
    table: list[list[Cell]] = [
        [label, *(value(each) if each else None for each in figures)] for label, value in metrics
    ]
    return Section(title, ["Metric", *(lane.lane for lane in report.lanes)], table, layout=Layout.METRICS)


def _add_log_failures(section: Section, report: Report, labels: Sequence[str], config: str | None = None) -> None:
    """Count what failed only in a log in the rows with these labels, as the ROCm scripts do, and in a row of its own."""
    counts = [
        sum(row["config"] in ([config] if config else lane.pooled_configs) for row in lane.failed_in_logs)
        for lane in report.lanes
    ]
    if not any(counts):
        return
    own: list[Cell] = [f"FAILED only in logs ({report.labels[0]})", *counts]
    for row in section.rows:
        if row[0] in labels:
            row[1:] = [
                cell + count if isinstance(cell, int) else cell for cell, count in zip(row[1:], counts, strict=True)
            ]
    section.rows.append(own)


def config_table(report: Report, config: str) -> Section:
    ours, base, upper, upper_base = _names(report)
    figures = [lane.configs.get(config) for lane in report.lanes]
    metrics: list[Metric] = [
        (f"SKIPPED (on {ours}, PASSED on {base})", lambda f: f.skipped_gaps),
        (f"SKIPPED (on {ours})", _count(SKIPPED)),
        (f"SKIPPED (on {base})", _count(SKIPPED, of_base=True)),
        (f"MISSED (on {ours}, PASSED on {base})", lambda f: f.missed_gaps),
        (
            f"{upper}{' ' * bool(report.base_commit)}ONLY (PASSED on {upper}, NOT PASSED on {upper_base})",
            lambda f: f.only_here,
        ),
        (upper_base, lambda f: f.base_total),
        (upper, lambda f: f.total),
        ("SKIPPED + MISSED", lambda f: f.gaps),
        (f"{upper_base} - (SKIPPED + MISSED)", lambda f: f.base_total - f.gaps),
        (f"DISAGREE [(SKIPPED+MISSED)/{upper_base}] %", _disagree),
    ]
    if any(each and each.unknown for each in figures):
        metrics += [
            ("UNKNOWN (on either side)", lambda f: f.unknown),
            ("DISAGREE % range", lambda f: _range(f, _disagree_range(f))),
        ]
    if not report.two_sided:
        metrics = [
            *((f"{status} ({ours})", _count(status)) for status in STATUSES),
            (f"TOTAL {upper}", lambda f: f.total),
        ]
    section = _metrics(f"TEST {config.upper()}", report, metrics, figures)
    _add_log_failures(section, report, (upper, f"{FAILED} ({ours})", f"TOTAL {upper}"), config)
    return section


def overall_table(report: Report) -> Section:
    ours, base, upper, upper_base = _names(report)
    figures = [lane.overall if lane.pooled_configs else None for lane in report.lanes]
    lost = any(each and each.unknown for each in figures)
    sides = [(ours, False), (base, True)][: 1 + report.two_sided]
    metrics: list[Metric] = []
    if report.two_sided:
        metrics.append(("Overall DISAGREE%", _disagree))
        metrics.append(("Overall AGREE%", _agree))
    if lost:
        metrics.append(("Overall AGREE% range", lambda f: _range(f, f.agree_range)))
    for status in (PASSED, SKIPPED, FAILED, ERROR, XFAILED, *[UNKNOWN] * lost):
        metrics += [(f"{status}({label})", _count(status, of_base)) for label, of_base in sides]
    if report.two_sided:
        metrics.append((f"TOTAL {upper_base}", lambda f: f.base_total))
    section = _metrics("OVERALL", report, [*metrics, (f"TOTAL {upper}", lambda f: f.total)], figures)
    for place, label in enumerate((upper, upper_base)[: len(sides)]):
        times = (lane.seconds(lane.pooled_configs)[place] for lane in report.lanes)
        section.rows.append([f"TOTAL {label} RUNNING TIME", *times])
    _add_log_failures(section, report, (f"{FAILED}({ours})", f"TOTAL {upper}"))
    return section
