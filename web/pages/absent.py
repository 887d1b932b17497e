"""Why tests are absent: MISSED, or hidden by lost evidence."""

from __future__ import annotations

from parity.core.words import MISSED
from parity.questions import losses, notices
from parity.questions.scope.commits import Side
from parity.web.page import Context, Page
from parity.web.pages import sections
from parity.web.tables import saved, view


def absent(page: Page) -> Context:
    scope = page.scope()
    page.notices += notices.of_scope(page.db, scope)
    given, side = sections.parameters(scope), Side(scope.sha, page.lane)
    config = given["config"] or None
    missed = page.table(saved("missed_by_file", **given), "test_file: File, cause: Why, tests", "missed")
    lost = [
        loss
        for expected in (True, False)
        for loss in losses.losses_of(page.db, side, scope.configs, with_cuda=True, expected=expected)
        if expected or loss["tests"]  # what was left out on purpose matters only if it hides a test
    ]
    columns = "test, config, status, cuda_status: On CUDA, cause_detail: Why"
    unknown = page.table(saved("unknown_tests", **given), columns, "unknown", count=False)
    summaries = page.rows(view("parity_summary", sha=scope.sha, lane=page.lane, config=config))
    unknown.total = sum(summary["unknown"] for summary in summaries)
    columns = "lane, config, detail: What, tests, remedy, job_id: Job"
    return sections.controls(page, scope) | {
        "missed": missed.drawing("tests").linking(
            tests=lambda row: page.link("gaps", config=config, status=MISSED, file=row["test_file"], cause=row["cause"])
        ),
        "lost": page.table_of("lost", lost, columns, view("losses", sha=scope.sha, config=config)),
        "unknown": unknown,
        "others": page.mount.view("parity", sha=scope.sha, lane=page.lane, status=MISSED, is_gap=0),
    }
