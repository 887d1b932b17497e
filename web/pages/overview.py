"""The pages that show all of a commit's lanes, and one in detail: Home and Report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from parity.core.words import CUDA, MISSED, SKIPPED, short
from parity.ingest.job_reasons import ReasonKind
from parity.queries.connection import Row, repository, rows
from parity.questions import moves, notices
from parity.questions.failures.failures import red_beside
from parity.questions.gaps.gaps import Grouping
from parity.questions.report import lane_reports
from parity.questions.scope import commits, missing_lanes, scopes
from parity.questions.scope.commits import Side
from parity.questions.scope.neighbours import baseline
from parity.render.failures import totals_text
from parity.render.wording import percent_text
from parity.web.charts import chart_of
from parity.web.page import SPANS, Context, Link, Page, Source, Table, saved, view
from parity.web.pages import failures, gap_cells

_FAILURES = 15


def home(page: Page) -> Context:
    commit, lane, before = _chosen(page)
    span = page.number("commits", 100, most=5_000)
    sha, branch = commit["sha"], commit["branch"] or commits.default_branch(page.db)
    history = moves.trend(page.db, branch, span)
    red = red_beside(page.db, page.commit_name, sha, [lane] if lane and page.get("lane") else [])
    new_gaps = None
    if lane and before and not commit["pruned"] and page.is_compared(before) and page.is_compared(sha):
        query = saved("new_gaps", sha_a=before, lane_a=lane, sha_b=sha, lane_b=lane)
        new_gaps = page.table(query, "test, status, cause, message", size=6)
    return {
        "repository": repository(page.db),
        "branch": branch,
        "cards": _every_card(page, sha),
        "trend": chart_of(history, lane),
        "trend_source": saved("agree_trend", branch=branch, last=span).source(page.mount),
        "spans": page.choices("commits", SPANS, str(span)) if len(history) > 30 or page.get("commits") else [],
        "configs": _configs(page, sha),
        "lanes": page.lane_choices(),
        "before": before and commits.commit(page.db, before),
        "new_gaps": new_gaps,
        "red": red,
        "red_totals": red and totals_text(red),
        "failures": red and failures.signatures(page, red, None, size=6),
    }


def report(page: Page) -> Context:
    commit, lane, before = _chosen(page)
    sha = commit["sha"]
    context: Context = {
        "before": before,
        "github": short(sha) != sha and f"https://github.com/{repository(page.db)}",
        "cards": _cards(page, sha),
        "configs": _configs(page, sha),
        "lanes": page.lane_choices(with_cuda=True),
        "used": _builds(page, sha),
        "left_out": _left_out(page, sha),
        "report": None,
    }
    return context | _lane_report(page, sha, lane, before) if lane and not commit["pruned"] else context


def _chosen(page: Page) -> tuple[Row, str | None, str | None]:
    """Returns the commit, its lane to show in detail, and the commit before it. The notices are those of every lane."""
    scope, db = page.choose(scopes.LISTING), page.db
    sha, usual = scope.sha, commits.usual_lanes(db, scope.sha)
    absent = notices.absent_lanes(db, sha, scope.lanes) if scope.lanes else []
    lane = scope.lanes[0] if scope.lanes and not absent else scopes.default_lane(db, sha)
    page.notices += notices.of_names(db, scope) + absent
    if lane is None or lane in usual:
        page.notices += notices.personal_runs(db, sha)
    sides = [Side(sha, each) for each in commits.lanes_of(db, sha) if each in (*usual, lane)]
    page.notices += notices.of_commit(db, sha) + notices.of_sides(db, sides, with_cuda=True)
    return page.show(sha, lane), lane, baseline(db, sha, [lane] if lane else [])


def _cards(page: Page, sha: str, lane: str | None = None) -> list[Row]:
    """Returns each lane's headline, with the move that `parity report` gives. CUDA has one only when it is alone.

    Among all of a commit's lanes, one that lacks its build has a card that says so.
    """
    aside = [] if lane else [each for each in commits.lanes_aside(page.db, sha) if each != page.lane]
    found = [card for card in page.rows(view("lanes", sha=sha, lane=lane)) if card["lane"] not in aside]
    found.sort(key=lambda card: card["lane"])
    shown = [card for card in found if card["lane"] != CUDA] or found
    by_lane = {card["lane"]: card | {"move": moves.move(page.db, sha, card["lane"])} for card in shown}
    for card in by_lane.values():
        sql = "select count(*) from _unnamed_failures join _commits using (sha) where sha = :sha and lane = :lane and not pruned"
        (card["unnamed"],) = page.db.execute(sql, card).fetchone()
    for name, why in ({} if lane else missing_lanes.unbuilt(page.db, sha)).items():
        by_lane.setdefault(name, {"sha": sha, "lane": name, "tests": 0})["unbuilt"] = why
    return [{"unbuilt": None, "move": None, "complete": None, "unnamed": 0} | card for card in by_lane.values()]


def _every_card(page: Page, sha: str) -> list[Row]:
    """Returns a card for each lane. One that did not run on this commit is shown as it last was."""
    own, unbuilt = commits.usual_lanes(page.db, sha), missing_lanes.unbuilt(page.db, sha)
    elsewhere = [
        card | {"commit": commits.commit(page.db, newest), "unbuilt": unbuilt.get(lane)}
        for lane, newest in scopes.known_lanes(page.db).items()
        if lane not in (*own, CUDA)
        for card in _cards(page, newest, lane)
    ]
    shown = {card["lane"] for card in elsewhere}
    return [card for card in _cards(page, sha) if card["lane"] not in shown] + elsewhere


def _configs(page: Page, sha: str) -> Table:
    columns = (
        "lane, config, tests, agree: AGREE, gaps, actionable_gaps: Actionable, skipped_gaps: Skipped, "
        "missed_gaps: Missed, unknown, failed, flaky, complete"
    )
    table = page.table(saved("configs_of_a_commit", sha=sha), columns, "configs", size=100)
    if all(row["actionable_gaps"] == row["gaps"] for row in table.rows):
        del table.columns["actionable_gaps"]
    for row in table.rows:
        row["agree"] = None
        if row["cuda_total"]:
            figures = moves.figures_in(page.db, Side(sha, row["lane"]), [row["config"]])
            row["agree"] = percent_text(figures.agree_pct, figures.agree_range, figures.sound)

    def to(name: str, count: str, **more: str) -> Link:
        return lambda row: page.link(name, lane=row["lane"], config=row["config"], **more) if row[count] else None

    return table.linking(
        gaps=to("gaps", "gaps"),
        skipped_gaps=to("gaps", "skipped_gaps", status=SKIPPED),
        missed_gaps=to("gaps", "missed_gaps", status=MISSED),
        unknown=to("absent", "unknown"),
        failed=lambda row: page.link("commit", lane=row["lane"]) + "#failures" if row["failed"] else None,
    )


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

    table = page.table(saved("jobs_left_out", sha=sha), "reason, lanes, jobs", "left_out", size=10)
    return table.linking(jobs=its_jobs)


def _lane_report(page: Page, sha: str, lane: str, before: str | None) -> Context:
    found = lane_reports.report_of(page.db, scopes.choose(page.db, scopes.REPORT, sha, [lane]), top=0, with_red=False)
    own, compared = found.lanes[0], page.is_compared(sha)
    failed = saved("failures_of_a_commit", sha=sha, lane=lane, before=before)
    beside = ("status_before: Before, " if before else "") + ("cuda_status: On CUDA, " if compared else "")
    failed = failed._replace(sql=f"{failed.sql} limit {page.rows_needed('failures', _FAILURES)}")
    failures_table = page.table(failed, f"test, status, {beside}message, job_id: Job", "failures", size=_FAILURES)
    failures_table.total = own.failed
    # The report has these rows already, less the failures that a test's own result shows.
    in_logs = [row | {"kinds": ", ".join(row["kinds"])} for row in own.log_failures]
    incidents = view("incidents", sha=sha, lane=lane, counted=1)
    columns = "kinds: What, config, test_file: File, test_name: Test, message, lines: Log, job_id: Job"
    flaky = view("alerts", sha=sha, lane=lane, flaky=1)
    return {
        "report": found,
        "own": own,
        "compared": compared,
        "failures": failures_table,
        "in_logs": page.table_of("in_logs", in_logs, columns, incidents, size=10),
        "flaky": page.table_of("flaky", own.flaky_tests, "test, config, message, job_id: Job", flaky, size=10),
        "gaps_by": _gaps_by(page, sha, lane) if compared else [],
    }


def _gaps_by(page: Page, sha: str, lane: str) -> list[Table]:
    """Returns a table by reason and one by file, from one pass over the gaps."""
    sql = "select skip_reason, test_file, count(*) as gaps from gaps where sha = :sha and lane = :lane group by 1, 2"
    found = rows(page.db, sql, sha=sha, lane=lane)
    return [_sums(page, found, by) for by in (Grouping.REASON, Grouping.FILE)]


def _sums(page: Page, parts: Sequence[Row], by: Grouping) -> Table:
    sums = Counter[str]()
    for part in parts:
        sums[part[by.column] or ""] += part["gaps"]
    source = Source(None, *(page.link(f"gaps.{format}", by=by) for format in ("csv", "json")))
    table = gap_cells.counted(page, by, sorted(sums.items(), key=lambda each: (-each[1], each[0])), source, size=10)
    return table.linking(gaps=lambda group: page.link("gaps", **{by.value: group["label"]}))
