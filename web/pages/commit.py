"""The report of one commit."""

from __future__ import annotations

from parity.core.words import short
from parity.ingest.job_reasons import ReasonKind
from parity.queries.connection import Row, repository
from parity.questions.gaps.filters import NONE, Filter
from parity.questions.gaps.groups import Grouping, grouped
from parity.questions.report import lane_reports
from parity.questions.scope.baselines import baseline
from parity.questions.scope.scopes import GAPS, choose
from parity.web.page import Context, Page
from parity.web.pages import sections
from parity.web.tables import Source, Table, saved, view


def commit(page: Page) -> Context:
    commit, lane = page.overview()
    sha = commit["sha"]
    sections.note_every_lane(page, sha)
    before = baseline(page.db, sha, [lane] if lane else [])
    context: Context = {
        "before": before,
        "github": short(sha) != sha and f"https://github.com/{repository(page.db)}",
        "cards": sections.cards(page, sha),
        "configs": sections.configs(page, sha),
        "lanes": page.lane_choices(with_cuda=True),
        "used": _builds(page, sha),
        "left_out": _left_out(page, sha),
        "report": None,
    }
    if lane and not commit["pruned"]:
        report = lane_reports.report_of(page.db, sha, [lane])
        context |= {"report": report} | _lane_sections(page, report.lanes[0], before)
    return context


def _builds(page: Page, sha: str) -> Table:
    columns = "lane, config, family, have: Shards, workflow, event, toolkit, longest_seconds: Longest"
    table = page.table(saved("builds_that_count", sha=sha), columns, "used", size=50)
    for row in table.rows:
        row["have"] = f"{row['whole_shards']} of {row['shards']}"

    def its_jobs(row: Row) -> str:
        if row["lost_job_id"] and row["shards"] - row["whole_shards"] == 1:
            return page.mount.page("job", id=row["lost_job_id"])
        return page.link("jobs", lane=row["lane"], config=row["config"])

    return table.linking(have=its_jobs)


def _left_out(page: Page, sha: str) -> Table:
    def its_jobs(row: Row) -> str:
        reason = row["reason_kind" if row["reason_kind"] == ReasonKind.CLONE else "reason"]
        return page.link("jobs", lane=None, reason=reason, counted=0)

    return page.table(saved("jobs_left_out", sha=sha), "reason, lanes, jobs", "left_out", size=10).linking(
        jobs=its_jobs
    )


def _lane_sections(page: Page, lane: lane_reports.LaneReport, before: str | None) -> Context:
    sha, name = lane.pairing.sha, lane.lane
    # The report has these rows already, less the failures that a test's own result shows.
    in_logs = [row | {"kinds": ", ".join(row["kinds"])} for row in lane.log_failures]
    incidents = view("incidents", sha=sha, lane=name, counted=1)
    columns = "kinds: What, config, test_file: File, test_name: Test, message, lines: Log, job_id: Job"
    flaky = view("alerts", sha=sha, lane=name, flaky=1)
    compared = sections.is_compared(page, sha, name)
    return {
        "own": lane,
        "compared": compared,
        "failures": sections.failures(page, sha, name, before, size=15),
        "in_logs": page.table_of("in_logs", in_logs, columns, incidents, size=10),
        "flaky": page.table_of("flaky", lane.flaky_tests, "test, config, message, job_id: Job", flaky, size=10),
        "gaps_by": [_gaps_by(page, sha, name, by) for by in (Grouping.REASON, Grouping.FILE) if compared],
    }


def _gaps_by(page: Page, sha: str, lane: str, by: Grouping) -> Table:
    found = grouped(page.db, choose(page.db, GAPS, sha, [lane]), Filter(), [by])
    groups = [group | {"label": group[by.column] or NONE} for group in found.rows]
    source = Source(None, *(page.link(f"gaps.{format}", by=by) for format in ("csv", "json")))
    table = page.table_of(f"by_{by}", groups, f"label: {by.capitalize()}, gaps", source, size=10)
    return table.drawing("gaps").linking(gaps=lambda group: page.link("gaps", **{by.value: group["label"]}))
