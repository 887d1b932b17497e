"""The pages about gaps: which, what to fix first, what to unskip, and why tests are absent."""

from __future__ import annotations

import re

from parity.errors import ParityError
from parity.queries.connection import Row
from parity.web import sections
from parity.web.page import Context, Page, query, saved
from parity.web.sections import NONE
from parity.web.sites import linked
from parity.words import CUDA, MISSED, SKIPPED

# The gaps page's arguments, and their columns.
FILTERS = {
    "config": "config",
    "status": "status",
    "file": "test_file",
    "reason": "skip_reason",
    "message": "masked_message",
    "cause": "cause",
    "template": "template",
    "operator": "operator",
    "dtype": "dtype",
    "assignee": "assignee",
    "since": "since_sha",
}
_GROUPINGS = ("message", "reason", "file", "template", "operator", "dtype")
_SHOWN = "config, test_file, test_class, test_name, status, skip_reason, message, cause, assignee, since_sha, last_passed_sha"
_MISSED = """
    select cause, test_file, count(*) as tests
    from gaps
    where sha = :sha and lane = :lane and :config in ('', config) and status = 'MISSED'
    group by cause, test_file
    order by tests desc, test_file
"""
_LOSSES = """
    select lane, config, cause, detail, tests, remedy, job_id
    from losses
    where sha = :sha and lane in (:lane, 'cuda') and :config in ('', config)
        and config in (select config from configs where sha = :sha and lane = :lane)
    order by lane = 'cuda', config, detail
"""
_UNKNOWN = """
    select config, test_file, test_class, test_name, status, cuda_status, cause, cause_detail
    from parity
    where sha = :sha and lane = :lane and 'UNKNOWN' in (status, cuda_status)
        and config in (select config from parity_summary where sha = :sha and lane = :lane and unknown and :config in ('', config))
"""


def gaps(page: Page) -> Context:
    scope = sections.scope(page)
    given = {key: value for key in FILTERS if (value := page.arguments.get(key))}
    clauses = [
        f"coalesce({FILTERS[key]}, '') = ''" if value == NONE else f"{FILTERS[key]} = :{key}"
        for key, value in given.items()
    ]
    where = " and ".join(["sha = :sha and lane = :lane", *clauses])
    parameters = {key: value for key, value in given.items() if value != NONE} | {"sha": scope.sha, "lane": scope.lane}
    sql = f"select {{}}\nfrom gaps\nwhere {where}\norder by config, test_file, test_class, test_name"
    columns = (
        "test, config, status, skip_reason: Reason, message, assignee, since_sha: Since, last_passed_sha: Last passed"
    )
    table = page.table(query("gaps", sql.format(_SHOWN), **parameters), columns, size=50, count=False)
    table.source = page.source(query("gaps", sql.format("*"), **parameters))
    table.total = page.db.execute(f"select count(*) from gaps where {where}", parameters).fetchone()[0]
    for row in table.rows:
        row["message"] = row["message"] or (row["cause"] and f"({row['cause'].replace('_', ' ')})")
    return {
        "scope": scope,
        "gaps": table,
        "statuses": page.choices("status", (SKIPPED, MISSED), page.get("status"), every="all"),
        "filters": [key for key in FILTERS if key not in ("config", "status")],
    }


def fix_first(page: Page) -> Context:
    scope, by = sections.scope(page), page.get("by", "message")
    if by not in _GROUPINGS:
        raise ParityError(f"gaps cannot be grouped by {by}. Choose one of: {', '.join(_GROUPINGS)}.")

    def its_gaps(row: Row) -> str:
        filters = _message_filters(row["label"]) if by == "message" else {by: row["label"] or NONE}
        return page.site.page("gaps", sha=linked(scope.sha), lane=scope.lane, config=scope.config or None, **filters)

    columns = (
        f"label: {by.capitalize()}, tests: Gaps, agree_points: AGREE points, gpu_minutes: GPU minutes, files, example"
    )
    table = page.table(saved("fix_first", **scope.parameters, by=by), columns, size=30)
    return {
        "scope": scope,
        "by": by,
        "groupings": page.choices("by", _GROUPINGS, by),
        "groups": table.drawing("tests").linking(tests=its_gaps, label=its_gaps),
    }


def unskip(page: Page) -> Context:
    scope = sections.scope(page, against_cuda=False)
    columns = "test, is_gap: Gap, message: Skipped because, evidence: Passes on, fails_on, command: Try it"
    scope = scope._replace(lanes=[lane for lane in scope.lanes if lane.label != CUDA])
    return {"scope": scope, "candidates": page.table(saved("unskip_candidates", **scope.parameters), columns)}


def absent(page: Page) -> Context:
    scope = sections.scope(page)
    sql = "select total(unknown) from parity_summary where sha = :sha and lane = :lane and :config in ('', config)"
    unknown = page.table(
        query("unknown", _UNKNOWN, **scope.parameters),
        "test, config, status, cuda_status: On CUDA, cause_detail: Why",
        count=False,
    )
    unknown.total = int(page.db.execute(sql, scope.parameters).fetchone()[0])
    narrowed = {"sha": linked(scope.sha), "lane": scope.lane, "config": scope.config or None, "status": MISSED}
    missed = page.table(query("missed", _MISSED, **scope.parameters), "test_file: File, cause: Why, tests")
    return {
        "scope": scope,
        "missed": missed.drawing("tests").linking(
            tests=lambda row: page.site.page("gaps", **narrowed, file=row["test_file"], cause=row["cause"])
        ),
        "lost": page.table(
            query("lost", _LOSSES, **scope.parameters), "lane, config, detail: What, tests, remedy, job_id: Job"
        ),
        "unknown": unknown,
        "others": page.site.view("parity", sha=scope.sha, lane=scope.lane, status=MISSED, is_gap=0),
    }


def _message_filters(label: str) -> dict[str, str]:
    """The saved query fix_first writes a label of its own for gaps that have no message."""
    if match := re.fullmatch(r"\(did not run: ([a-z ]+)\)", label):
        return {"status": MISSED, "cause": match[1].replace(" ", "_")}
    return {"status": SKIPPED, "message": NONE if label == "(skipped with no message)" else label}
