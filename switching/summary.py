"""A report in the layout of the ROCm scripts' summary, for Markdown and CSV."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter

from parity.core.words import ERROR, FAILED, PASSED, SKIPPED, STATUSES, UNKNOWN, XFAILED, short
from parity.queries.connection import Row
from parity.questions.figures import Figures
from parity.questions.report.lane_reports import Report
from parity.questions.scope.pairings import config_order, sha8
from parity.render import report as brief
from parity.render.document import Cell, Document, Items, Link, Message, Name, Paragraph, Section, Table
from parity.render.report import NOT_KNOWN, Column
from parity.render.wording import Bounds, percent_text, range_text

MAX_BYTES = 950_000  # GitHub's step summary holds 1 MiB, and a workflow may add lines of its own
_SLOWEST_FILES = 10
_Column = tuple[str, str | Callable[[Row], Cell], bool]  # its heading, its key or its cell, and whether it is shown
Metric = tuple[str, Callable[[Figures], Cell]]
METRIC = "Metric"  # heads the first column


def summary_of(report: Report) -> Document:
    """Returns the report's document, with every table of the ROCm scripts."""
    layout = chain(brief.top_of(report), brief.own_failures(report), _sections(report, for_csv=False))
    return replace(brief.document_of(report), layout=layout, csv=_csv_rows(report))


def full_message(message: str | None, detail: str | None) -> str:
    """Returns a failure's message and its traceback, which usually ends with the message."""
    if not message or not detail:
        return message or detail or ""
    return detail if message in detail else f"{message}\n{detail}"


def _sections(report: Report, for_csv: bool) -> Iterator[Section]:
    yield brief.headline_section(report, csv_headline(report) if for_csv else brief.headline_columns(report))
    yield from brief.notes_section(report)
    for config in sorted({config for lane in report.lanes for config in lane.configs}, key=config_order):
        yield Section(f"TEST {config.upper()}", [config_table(report, config)])
    if any(lane.pooled_configs for lane in report.lanes):
        yield Section("OVERALL", [overall_table(report)])
    yield _failures(report, for_csv)
    yield from _log_failures(report, for_csv)
    yield from _flaky(report, for_csv)
    yield from _running_times(report)
    yield from _sources(report)


def _csv_rows(report: Report) -> Iterator[Sequence[object]]:
    """Yields the lanes, which head every table of figures, and then each section's table, or else its sentences."""
    yield ["", *(lane.lane for lane in report.lanes)]
    lost = [] if report.complete else ["INCOMPLETE", *brief.warnings_of(report)]
    hud = [f"HUD: [parity jobs for this commit]({report.hud_url})"] if report.hud_url else []
    yield from ([line] for line in [*lost, *brief.facts_of(report), *hud])
    for section in _sections(report, for_csv=True):
        yield from ([], [section.title])
        match section.blocks[0]:
            case Table(rows, columns):
                if columns[0] != METRIC:
                    yield columns
                yield from (list(map(_csv_value, row)) for row in rows)
            case Items(lines):
                yield from ([line] for line in lines)
            case Paragraph(text):
                yield [text]


def _csv_value(cell: Cell) -> object:
    if isinstance(cell, float):
        return round(cell, 2)
    return cell.url if isinstance(cell, Link) else cell.text if isinstance(cell, Message | Name) else cell


def _table(rows: list[Row], columns: Iterable[_Column]) -> Table:
    cells = [(label, itemgetter(cell) if isinstance(cell, str) else cell) for label, cell, shown in columns if shown]
    return Table([[cell(row) for _, cell in cells] for row in rows], [label for label, _ in cells])


def _counted(title: str, count: int, for_csv: bool) -> str:
    return f"{title} ({count:,})" if count and not for_csv else title


def _test_columns(platform: str | None = None) -> list[_Column]:
    return [
        ("Arch", "lane", True),
        ("Platform", lambda row: platform, platform is not None),
        ("Test Config", "config", True),
        ("Test File", lambda row: Name(row["test_file"] or ""), True),
        ("Test Class", lambda row: Name(row["test_class"] or ""), True),
        ("Test Name", lambda row: Name(row["test_name"] or ""), True),
    ]


def _job(row: Row, prefix: str = "") -> Cell:
    return Link(str(row[f"{prefix}job_id"]), url) if (url := row[f"{prefix}job_url"]) else None


def _message(message: str | None, detail: str | None) -> Message | None:
    text = full_message(message, detail)
    return Message((message or text).strip().partition("\n")[0], text) if text.strip() else None


def _failures(report: Report, for_csv: bool) -> Section:
    ours, base = report.labels
    jobs: list[_Column] = [
        (f"Job ID ({ours})", _job, True),
        (f"Job ID ({base})", lambda row: _job(row, "base_"), report.two_sided),
    ]
    message: _Column = ("Error Message", lambda row: _message(row["message"], row["detail"]), True)
    columns: list[_Column] = [
        *_test_columns(),
        ("Run Time (s)", "seconds", True),
        (f"Job-Level Shard ({ours})", "shard", True),
        (f"Test-Level Shard ({ours})", "test_shard", True),
        (f"Job-Level Shard ({base})", "base_shard", report.two_sided),
        (f"Test-Level Shard ({base})", "base_test_shard", report.two_sided),
        (f"Status ({ours})", "status", True),
        (f"Status ({base})", "base_status", report.two_sided),
        ("Also Failing In", lambda row: ", ".join(row["also_failing_in"]), True),
        *([message, *jobs] if for_csv else [*jobs, message]),  # the ROCm scripts' CSV has no job ids
    ]
    failures = brief.failures_of(report, naming_base=for_csv)
    tables = [_table(failures, columns)] if failures else []
    title = _counted("FAILED TESTS", brief.failure_count(report), for_csv)
    return Section(title, [*tables, *brief.about_failures(report)])


def _log_failures(report: Report, for_csv: bool) -> Iterator[Section]:
    columns: list[_Column] = [
        *_test_columns(report.labels[0] if for_csv else None),
        ("Run Time (s)", "job_seconds", for_csv),
        ("Job-Level Shard", "shard", True),
        ("Test-Level Shard", "test_shard", True),
        ("Category", brief.category, True),
        ("Also Failing In", lambda row: ", ".join(row["also_failing_in"]), True),
        ("Log File", _job, for_csv),  # no log is kept as a file, and the job's page shows it
        ("Job ID", _job, True),
        ("Error Message", lambda row: _message(row["message"], row["lines"]), True),
    ]
    if found := [row for lane in report.lanes for row in lane.log_failures]:
        title = _counted("LOG-BASED FAILURES (not in XML)", len(found), for_csv)
        text = "Crashes, hangs and failures that only a job's log shows. Those that failed a file are among the failed tests too."
        yield Section(title, [_table(found, columns), Paragraph(text)])


def _flaky(report: Report, for_csv: bool) -> Iterator[Section]:
    if found := [row for lane in report.lanes for row in lane.flaky_tests]:
        table = _table(found, [*_test_columns(), ("Job-Level Shard", "shard", True), ("Job ID", _job, True)])
        text = "These failed, then passed when run again. They count as PASSED."
        yield Section(_counted("FLAKY TESTS", len(found), for_csv), [table, Paragraph(text)])


def _running_times(report: Report) -> Iterator[Section]:
    ours, base = report.labels
    files = [(lane.lane, file) for lane in report.lanes for file in lane.files]
    if report.two_sided:
        files = [(lane, file) for lane, file in files if file.base_shards and file.seconds > file.base_seconds]
    files.sort(key=lambda pair: pair[1].base_seconds - pair[1].seconds)
    columns = ["Arch", "Test Config", "Test File", f"Seconds ({ours})", f"Seconds ({base})", "Difference"]
    width = len(columns) if report.two_sided else 4
    table: list[list[Cell]] = [
        [lane, file.config, Name(file.test_file), file.seconds, file.base_seconds, file.seconds - file.base_seconds]
        for lane, file in files[:_SLOWEST_FILES]
    ]
    if table:
        which = f"files that take the most extra time over {base}" if report.two_sided else "slowest files"
        text = f"The {which}, retries included. For every file, give --out."
        yield Section("RUNNING TIME", [Table([row[:width] for row in table], columns[:width]), Paragraph(text)])


def _sources(report: Report) -> Iterator[Section]:
    configs: dict[tuple[Cell, ...], dict[str, None]] = defaultdict(dict)
    own = {lane.pairing.side for lane in report.lanes}
    sources = [source for lane in report.lanes for source in lane.sources]
    for source in sorted(sources, key=lambda source: (source["sha"], source["lane"]) not in own):
        side = f"{source['lane']}@{sha8(source['sha'])}" if report.base_commit else source["lane"]
        for run in source["runs"]:
            key = (side, run["family"], run["workflow"], run["event"], Link(str(run["run_id"]), run["url"]))
            configs[key][f"{run['config']} ({run['shards']})"] = None
    if configs:
        columns = ["Lane", "Family", "Workflow", "Event", "Run", "Configs (shards)"]
        table = Table([[*key, ", ".join(names)] for key, names in configs.items()], columns)
        text = f"The jobs that count. To see why another does not, run: parity jobs {shlex.quote(short(report.sha))}"
        yield Section("SOURCES", [table, Paragraph(text)])


def csv_headline(report: Report) -> Iterator[Column]:
    """Yields the headline's columns for programs, which get AGREE % and its range in a cell each."""
    for name, cell in brief.headline_columns(report, with_empty=True):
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
    """Returns the labels of the lanes and their base, in lower and then in upper case. SHAs and labels stay as they are."""
    ours, base = report.labels
    return (ours, base, ours, base) if report.base_commit else (ours, base, ours.upper(), base.upper())


def _count(status: str, of_base: bool = False) -> Callable[[Figures], Cell]:
    return lambda figures: (figures.base_statuses if of_base else figures.statuses)[status]


def _figures_table(report: Report, rows: list[list[Cell]], labels: Sequence[str], config: str | None = None) -> Table:
    """Returns the table. What failed only in a log is added to the rows with these labels, as the ROCm scripts do."""
    counts = [
        sum(row["config"] in ([config] if config else lane.pooled_configs) for row in lane.failed_in_logs)
        for lane in report.lanes
    ]
    for row in rows:
        if row[0] in labels:
            row[1:] = [
                cell + count if isinstance(cell, int) else cell for cell, count in zip(row[1:], counts, strict=True)
            ]
    if any(counts):
        rows.append([f"FAILED only in logs ({report.labels[0]})", *counts])
    return Table(rows, [METRIC, *(lane.lane for lane in report.lanes)], limit=None, figures_from=1)


def _metrics(metrics: Sequence[Metric], figures: Sequence[Figures | None]) -> list[list[Cell]]:
    return [[label, *(value(each) if each else None for each in figures)] for label, value in metrics]


def config_table(report: Report, config: str) -> Table:
    ours, base, upper, upper_base = _names(report)
    only = f"{upper} ONLY" if report.base_commit else f"{upper}ONLY"
    figures = [lane.configs.get(config) for lane in report.lanes]
    metrics: list[Metric] = [
        (f"SKIPPED (on {ours}, PASSED on {base})", lambda f: f.skipped_gaps),
        (f"SKIPPED (on {ours})", _count(SKIPPED)),
        (f"SKIPPED (on {base})", _count(SKIPPED, of_base=True)),
        (f"MISSED (on {ours}, PASSED on {base})", lambda f: f.missed_gaps),
        (f"{only} (PASSED on {upper}, NOT PASSED on {upper_base})", lambda f: f.only_here),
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
    return _figures_table(report, rows, (upper, f"{FAILED} ({ours})", f"TOTAL {upper}"), config)


def overall_table(report: Report) -> Table:
    ours, base, upper, upper_base = _names(report)
    figures = [lane.overall if lane.pooled_configs else None for lane in report.lanes]
    lost = any(each and each.unknown for each in figures)
    sides = [(ours, False), (base, True)] if report.two_sided else [(ours, False)]
    metrics: list[Metric] = []
    if report.two_sided:
        metrics.append(("Overall DISAGREE%", _disagree))
        metrics.append(("Overall AGREE%", _agree))
    if lost:
        metrics.append(("Overall AGREE% range", lambda f: _range(f, f.agree_range)))
    for status in (PASSED, SKIPPED, FAILED, ERROR, XFAILED, *([UNKNOWN] if lost else [])):
        metrics += [(f"{status}({label})", _count(status, of_base)) for label, of_base in sides]
    if report.two_sided:
        metrics.append((f"TOTAL {upper_base}", lambda f: f.base_total))
    rows = _metrics([*metrics, (f"TOTAL {upper}", lambda f: f.total)], figures)
    for place, label in enumerate((upper, upper_base)[: len(sides)]):
        times = (lane.seconds(lane.pooled_configs)[place] for lane in report.lanes)
        rows.append([f"TOTAL {label} RUNNING TIME", *times])
    return _figures_table(report, rows, (f"{FAILED}({ours})", f"TOTAL {upper}"))
