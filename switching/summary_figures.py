"""The tables of figures in the ROCm scripts' summary: one for each config, and one overall."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from parity.core.words import ERROR, FAILED, PASSED, SKIPPED, STATUSES, UNKNOWN, XFAILED
from parity.questions.figures import Figures
from parity.questions.report.lane_reports import Report
from parity.render.document import Cell, Table
from parity.render.headline import Bounds, percent_text, range_text
from parity.render.report import NOT_KNOWN, Column, headline_columns

Metric = tuple[str, Callable[[Figures], Cell]]
METRIC = "Metric"  # heads the first column


def csv_headline(report: Report) -> Iterator[Column]:
    """Yield the headline's columns for programs, which get AGREE % and its range in a cell each."""
    for name, cell in headline_columns(report, with_empty=True):
        yield name, (lambda lane: _agree(lane.overall)) if name == "AGREE" else cell
        if name == "Unknown":
            yield "Range", lambda lane: _range(lane.overall, lane.overall.agree_range)


def _agree(figures: Figures) -> str:
    return percent_text(figures.agree_pct, figures.agree_range, figures.sound, brief=True) or NOT_KNOWN


def _disagree(figures: Figures) -> str:
    return percent_text(figures.disagree_pct, _disagree_range(figures), figures.sound, brief=True) or NOT_KNOWN


def _disagree_range(figures: Figures) -> Bounds | None:
    low, high = figures.disagree_min_pct, figures.disagree_max_pct
    return None if low is None or high is None else (low, high)


def _range(figures: Figures, bounds: Bounds | None) -> str | None:
    return (range_text(bounds) if bounds else NOT_KNOWN) if figures.unknown else None


def _names(report: Report) -> tuple[str, str, str, str]:
    """Return the labels of the lanes and their base, in lower and then in upper case. SHAs and labels stay as they are."""
    ours, base = report.labels
    return (ours, base, ours, base) if report.base_commit else (ours, base, ours.upper(), base.upper())


def _count(status: str, of_base: bool = False) -> Callable[[Figures], Cell]:
    return lambda figures: (figures.base_statuses if of_base else figures.statuses)[status]


def _metrics(metrics: Sequence[Metric], figures: Sequence[Figures | None]) -> list[list[Cell]]:
    return [[label, *(value(each) if each else None for each in figures)] for label, value in metrics]


def _table(report: Report, rows: list[list[Cell]]) -> Table:
    return Table(rows, [METRIC, *(lane.lane for lane in report.lanes)], limit=None, figures_from=1)


def _add_log_failures(rows: list[list[Cell]], report: Report, labels: Sequence[str], config: str | None = None) -> None:
    """Count what failed only in a log in the rows with these labels, as the ROCm scripts do, and in a row of its own."""
    counts = [
        sum(row["config"] in ([config] if config else lane.pooled_configs) for row in lane.failed_in_logs)
        for lane in report.lanes
    ]
    if not any(counts):
        return
    own: list[Cell] = [f"FAILED only in logs ({report.labels[0]})", *counts]
    for row in rows:
        if row[0] in labels:
            row[1:] = [
                cell + count if isinstance(cell, int) else cell for cell, count in zip(row[1:], counts, strict=True)
            ]
    rows.append(own)


def config_table(report: Report, config: str) -> Table:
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
    rows = _metrics(metrics, figures)
    _add_log_failures(rows, report, (upper, f"{FAILED} ({ours})", f"TOTAL {upper}"), config)
    return _table(report, rows)


def overall_table(report: Report) -> Table:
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
    rows = _metrics([*metrics, (f"TOTAL {upper}", lambda f: f.total)], figures)
    for place, label in enumerate((upper, upper_base)[: len(sides)]):
        times = (lane.seconds(lane.pooled_configs)[place] for lane in report.lanes)
        rows.append([f"TOTAL {label} RUNNING TIME", *times])
    _add_log_failures(rows, report, (f"{FAILED}({ours})", f"TOTAL {upper}"))
    return _table(report, rows)
