"""The pages about one commit: its report, its jobs, and one job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from parity.core.errors import NotFound, ParityError
from parity.core.words import short
from parity.ingest.job_reasons import ReasonKind
from parity.queries.connection import Row, repository
from parity.questions import listings, notices
from parity.questions.gaps.filters import NONE, Filter
from parity.questions.gaps.gaps import Grouping, grouped
from parity.questions.report import lane_reports
from parity.questions.scope import commits, scopes
from parity.questions.scope.neighbours import baseline
from parity.questions.scope.scopes import GAPS, choose
from parity.web.page import Context, Page, Source, Table, saved, view
from parity.web.pages import sections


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
        report = lane_reports.report_of(page.db, choose(page.db, scopes.REPORT, sha, [lane]))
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
        "gaps_by": _gaps_by(page, sha, name, (Grouping.REASON, Grouping.FILE)) if compared else [],
    }


def _gaps_by(page: Page, sha: str, lane: str, groupings: Sequence[Grouping]) -> list[Table]:
    """Return a table for each grouping, from one pass over the gaps."""
    found = grouped(page.db, choose(page.db, GAPS, sha, [lane]), Filter(), groupings)
    return [_sums(page, found.rows, by) for by in groupings]


def _sums(page: Page, parts: Sequence[Row], by: Grouping) -> Table:
    sums = Counter[str]()
    for part in parts:
        sums[part[by.column] or ""] += part["gaps"]
    groups = [{"label": key or NONE, "gaps": sums[key]} for key in sorted(sums, key=lambda key: (-sums[key], key))]
    source = Source(None, *(page.link(f"gaps.{format}", by=by) for format in ("csv", "json")))
    table = page.table_of(f"by_{by}", groups, f"label: {by.capitalize()}, gaps", source, size=10)
    return table.drawing("gaps").linking(gaps=lambda group: page.link("gaps", **{by.value: group["label"]}))


def jobs(page: Page) -> Context:
    scope = page.choose(scopes.LISTING)
    filters = (bool(page.number("all", 0, most=1, least=0)), page.get("counted"), page.get("reason"))
    answer = listings.jobs(page.db, scope, *filters)
    page.notices += answer.notices
    shown = (
        job
        | {
            "job_id": job["id"],
            "reason": None if job["counted"] else job["reason"],
            "lost": answer.summary["lost"][job["id"]],
        }
        for job in answer
    )
    columns = "job_id: Job, name, attempt, conclusion, seconds: Took, counted: Counts, reason: Why not, lost: Lost"
    source = saved("jobs_of_a_commit", **listings.job_filters(scope, *filters))
    every = page.rows(view("jobs", "lane, config", sha=scope.sha))
    lane_names, config_names = (sorted({job[key] for job in every if job[key]}) for key in ("lane", "config"))
    return {
        "lanes": page.choices("lane", lane_names, page.lane, every="all"),
        "configs": page.choices("config", config_names, page.get("config"), every="all"),
        "jobs": page.table_of("jobs", shown, columns, source, size=100),
        "empty": "No job matches." if every else f"{short(scope.sha)} has no CI jobs. An import has none.",
    }


def job(page: Page) -> Context:
    if not page.get("id"):
        raise ParityError("the address names no job. Add ?id= and the job's number, or follow a link from a commit.")
    number = page.number("id", 0, most=commits.LARGEST_NUMBER)
    if not (found := page.rows(view("jobs", id=number))):
        raise NotFound(f"no job {number} in the database. Ingest its commit, or see a stored commit's jobs.")
    job, why = found[0], saved("why_did_this_job_not_count", job=number)
    sha, original = job["sha"], job["original_job_id"] or number  # a clone has its original's results
    page.arguments |= {"sha": sha} | ({"lane": job["lane"]} if job["lane"] in commits.lanes_of(page.db, sha) else {})
    page.show(sha, page.get("lane") or None)
    losses = page.rows(view("losses", sha=sha, job_id=original))
    lost = notices.of_losses(loss for loss in losses if loss["expected"] or loss["tests"])
    page.notices += notices.of_commit(page.db, sha, page.listed("lane"))
    incidents = view("incidents", sha=sha, job_id=original)
    files = page.table(saved("files_of_a_job", job=number), "test_file: File, results, seconds: Test time", "files")
    return {
        "job": job | page.rows(why)[0],
        "lost": lost,
        "source": why.source(page.mount),
        "incidents": page.table(incidents, "kind, test_file: File, test_name: Test, message, lines: Log"),
        "files": files.drawing("seconds"),
    }
