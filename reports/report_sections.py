"""The sections of a report, and the lines at its top."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator

from parity.queries.choosing.pairings import config_order, sha8
from parity.queries.connection import Row
from parity.queries.reporting.lane_reports import Report
from parity.queries.reporting.report_notes import notes_of
from parity.reports.formats import node_id
from parity.reports.headline import heading
from parity.reports.report_figures import config_table, headline_table, overall_table
from parity.reports.report_layout import Cell, Layout, Link, ListedTest, Message, Name, Section
from parity.words import FAILED, RED, UNKNOWN, plural, short

_SLOWEST_FILES = 10
_TEST_COLUMNS = ("Arch", "Test Config", "Test File", "Test Class", "Test Name")
_Column = tuple[str, Callable[[Row], Cell], bool]  # its heading, its cell, and whether it is shown


def title_of(report: Report) -> str:
    return f"{'Parity' if report.complete else 'INCOMPLETE parity'} report: {heading(report.commit)}"


def facts_of(report: Report) -> list[str]:
    facts = [f"{'Commit SHA' if report.hud_url else 'Label'}: {report.sha}"]
    if report.commit["kind"] == "pr" and report.commit["pr"]:
        facts.append(f"PR ID: {report.commit['pr']}")
    if report.base_commit:
        bases = sorted({lane.pairing.base.lane or "" for lane in report.lanes if lane.pairing.base})
        facts.append(f"Against: {', '.join(bases)} of {heading(report.base_commit)}")
    return facts


def warnings_of(report: Report) -> list[str]:
    """Why the report is incomplete, after what that does to each lane's AGREE %."""
    ranges = [
        f"{lane.lane}: AGREE is between {bounds[0]:.2f}% and {bounds[1]:.2f}%, "
        f"as lost evidence leaves {plural(lane.overall.unknown, 'test')} UNKNOWN. None of them counts as a gap."
        for lane in report.lanes
        if not lane.complete and lane.overall.unknown and (bounds := lane.overall.agree_range)
    ]
    return [*ranges, *report.lost]


def sections_of(report: Report, for_csv: bool = False) -> list[Section]:
    configs = sorted({config for lane in report.lanes for config in lane.configs}, key=config_order)
    notes = [*notes_of(report), *untested_lines(report)]
    return [
        headline_table(report, for_csv),
        *([Section("NOTES", text=notes, layout=Layout.NOTES)] if notes else []),
        *(config_table(report, config) for config in configs),
        *([overall_table(report)] if any(lane.pooled_configs for lane in report.lanes) else []),
        _failures(report, for_csv),
        *_log_failures(report, for_csv),
        *_flaky(report),
        *_running_times(report),
        *_sources(report),
    ]


def untested_lines(report: Report) -> Iterator[str]:
    """Coverage that is lost, though it is no gap."""
    parts = [f"{plural(count, 'test')} skipped on every lane"] if (count := report.skipped_everywhere) else []
    if xfailed := [f"{lane.xfailed:,} on {lane.lane}" for lane in report.lanes if lane.xfailed]:
        parts.append(f"tests that pass on CUDA but are xfailed ({', '.join(xfailed)})")
    if parts:
        command = "" if report.commit["pruned"] else f" Run: parity gaps {shlex.quote(short(report.sha))} --untested"
        yield f"Untested, and not counted as gaps: {', and '.join(parts)}.{command}"


def full_message(message: str | None, detail: str | None) -> str:
    """A traceback usually ends with the message."""
    if not message or not detail:
        return message or detail or ""
    return detail if message in detail else f"{message}\n{detail}"


def _test(row: Row) -> list[Cell]:
    return [row["lane"], row["config"], *(Name(row[key] or "") for key in ("test_file", "test_class", "test_name"))]


def _job(row: Row, prefix: str = "") -> Cell:
    return Link(str(row[f"{prefix}job_id"]), url) if (url := row[f"{prefix}job_url"]) else None


def _message(message: str | None, detail: str | None) -> Message | None:
    text = full_message(message, detail)
    return Message((message or text).strip().partition("\n")[0], text) if text.strip() else None


def _listed(row: Row, message: Message | None = None, *facts: str | None) -> ListedTest:
    name = f"{row['lane']}  {row['config']}  {node_id(row) or '(the whole job)'}"
    return ListedTest(
        name, message, list(filter(None, (*facts, row["shard"] and f"shard {row['shard']}", row["job_url"])))
    )


def _failures(report: Report, for_csv: bool) -> Section:
    ours, base = report.labels
    failures = _ordered_failures(report, for_csv)
    count = sum(lane.failed + len(lane.failed_in_logs) for lane in report.lanes)
    section = Section("FAILED TESTS", layout=Layout.TESTS, count=count)
    if not failures:
        section.text = [_why_none_is_listed(report, count)]
        return section
    jobs: list[_Column] = [
        (f"Job ID ({ours})", _job, True),
        (f"Job ID ({base})", lambda row: _job(row, "base_"), report.two_sided),
    ]
    message: _Column = ("Error Message", lambda row: _message(row["message"], row["detail"]), True)
    columns: list[_Column] = [
        ("Run Time (s)", lambda row: row["seconds"], True),
        (f"Job-Level Shard ({ours})", lambda row: row["shard"], True),
        (f"Test-Level Shard ({ours})", lambda row: row["test_shard"], True),
        (f"Job-Level Shard ({base})", lambda row: row["base_shard"], report.two_sided),
        (f"Test-Level Shard ({base})", lambda row: row["base_test_shard"], report.two_sided),
        (f"Status ({ours})", lambda row: row["status"], True),
        (f"Status ({base})", lambda row: row["base_status"], report.two_sided),
        ("Also Failing In", lambda row: ", ".join(row["also_failing_in"]), True),
        *([message, *jobs] if for_csv else [*jobs, message]),  # the ROCm scripts' CSV has no job ids
    ]
    cells = [(label, cell) for label, cell, shown in columns if shown]
    section.columns = [*_TEST_COLUMNS, *(label for label, _ in cells)]
    section.rows = [[*_test(row), *(cell(row) for _, cell in cells)] for row in failures]
    section.tests = [
        _listed(
            row,
            _message(row["message"], row["detail"]),
            f"{row['status']} on {ours}",
            f"{row['base_status']} on {base}" if report.two_sided and row["base_status"] else None,
            f"also failing in {', '.join(row['also_failing_in'])}" if row["also_failing_in"] else None,
        )
        for row in failures
    ]
    if shared := sum(row["base_status"] in RED for row in failures):
        section.text = [f"Listed last: {plural(shared, 'failure')} that {base} has too."]
    return section


def _why_none_is_listed(report: Report, count: int) -> str:
    if report.commit["pruned"]:
        gone = "they are no longer named" if count else "a failure that only a log showed is no longer known"
        return f"This commit was pruned, so {gone}."
    hidden = "" if report.complete else " Lost evidence may hide some."
    if any(lane.log_failures for lane in report.lanes):
        return f"No test is known to have failed, but see the log-based failures.{hidden}"
    return f"No failed tests found.{hidden}"


def _category(row: Row) -> str:
    return "+".join(row["kinds"]).upper()


def _as_failure(row: Row) -> Row:
    """Return a log's failure with the keys of a failed test."""
    return row | {
        "status": FAILED,
        "seconds": None,
        "message": f"{_category(row)}: {row['message']}",
        "detail": row["lines"],
    }


def _ordered_failures(report: Report, for_csv: bool) -> list[Row]:
    """Those that the base does not share come first. People see the base's status, so it is not named a second time."""
    found = []
    for lane in report.lanes:
        base = lane.pairing.base
        named = base.lane if base and base.sha == report.sha and not for_csv else None
        found += [
            row | {"also_failing_in": [other for other in row["also_failing_in"] if other != named]}
            for row in [*lane.failures, *map(_as_failure, lane.failed_in_logs)]
        ]
    return sorted(found, key=lambda row: (row["base_status"] in RED, row["base_status"] == UNKNOWN))


def _log_failures(report: Report, for_csv: bool) -> Iterator[Section]:
    found = [row for lane in report.lanes for row in lane.log_failures]
    if not found:
        return
    columns: list[_Column] = [
        ("Arch", lambda row: row["lane"], True),
        ("Platform", lambda row: report.labels[0], for_csv),
        ("Test Config", lambda row: row["config"], True),
        ("Test File", lambda row: Name(row["test_file"] or ""), True),
        ("Test Class", lambda row: Name(row["test_class"] or ""), True),
        ("Test Name", lambda row: Name(row["test_name"] or ""), True),
        ("Run Time (s)", lambda row: row["job_seconds"], for_csv),
        ("Job-Level Shard", lambda row: row["shard"], True),
        ("Test-Level Shard", lambda row: row["test_shard"], True),
        ("Category", _category, True),
        ("Also Failing In", lambda row: ", ".join(row["also_failing_in"]), True),
        ("Log File", _job, for_csv),  # no log is kept as a file, and the job's page shows it
        ("Job ID", _job, True),
        ("Error Message", lambda row: _message(row["message"], row["lines"]), True),
    ]
    yield Section(
        "LOG-BASED FAILURES (not in XML)",
        [label for label, _, shown in columns if shown],
        [[cell(row) for _, cell, shown in columns if shown] for row in found],
        [
            "Crashes, hangs and failures that only a job's log shows. Those that failed a file are among the failed tests too."
        ],
        Layout.TESTS,
        count=len(found),
        tests=[_listed(row, _message(row["message"], row["lines"]), _category(row)) for row in found],
    )


def _flaky(report: Report) -> Iterator[Section]:
    if found := [row for lane in report.lanes for row in lane.flaky_tests]:
        yield Section(
            "FLAKY TESTS",
            [*_TEST_COLUMNS, "Job-Level Shard", "Job ID"],
            [[*_test(row), row["shard"], _job(row)] for row in found],
            ["These failed, then passed when run again. They count as PASSED."],
            Layout.TESTS,
            count=len(found),
            tests=[_listed(row) for row in found],
        )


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
        yield Section("RUNNING TIME", columns[:width], [row[:width] for row in table], [text])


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
        yield Section(
            "SOURCES",
            ["Lane", "Family", "Workflow", "Event", "Run", "Configs (shards)"],
            [[*key, ", ".join(names)] for key, names in configs.items()],
            [f"The jobs that count. To see why another does not, run: parity jobs {shlex.quote(short(report.sha))}"],
        )
