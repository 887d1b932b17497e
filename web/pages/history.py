"""The pages about single tests: search, a test's history, and the flaky ones."""

from __future__ import annotations

from itertools import groupby

from markupsafe import Markup

from parity.core.errors import NotFound, Unanswerable
from parity.core.words import short
from parity.queries.connection import Row
from parity.questions import notices
from parity.questions.flaky import FLAKY_COMMITS
from parity.questions.flaky import flaky as flaky_tests
from parity.questions.history import NO_BRANCH, history, stretches, why
from parity.questions.listings import search as find_tests
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope import commits, lookup, scopes
from parity.questions.scope.commits import Side
from parity.questions.scope.scopes import Scope
from parity.questions.scope.spellings import file_named
from parity.render.listings import reason_of
from parity.web import cells, charts
from parity.web.page import SPANS, Context, Page, Table, saved, view
from parity.web.pages import gap_cells

_SHOWN = 25  # tests at a time


def search(page: Page) -> Context:
    sha, text = _every_lane(page).sha, page.get("q")
    if not text:
        return {"text": text, "found": None}
    tests = find_tests(page.db, text, limit=page.rows_needed("find_tests", _SHOWN))
    source = saved("find_tests", fragment=lookup.fragment_of(page.db, text))
    found = page.table_of("find_tests", tests, "test", source, _SHOWN, count=False)
    _add_statuses(page, found, sha)
    page.notices += notices.of_sides(page.db, [Side(sha)])
    return {"text": text, "found": found}


def test(page: Page) -> Context:
    name = _named(page)
    given = name._asdict()
    scope = _every_lane(page)
    sha = scope.sha
    found: list[Row] = []
    try:
        found = why(page.db, scopes.choose(page.db, scopes.RESULTS, sha), [name])
    except Unanswerable as refusal:  # its history is still worth showing
        page.notices += [Notice(NoticeKind.NOTE, str(refusal)), *notices.of_commit(page.db, sha)]
    columns = "lane, config, status, seconds: Took, message, failing_since, job_id: Job"
    statuses = page.table_of("why_a_test", found, columns, saved("why_a_test", sha=sha, **given), size=100)
    for row in statuses.rows:
        row["message"] = reason_of(row)
        row["failing_since"] = row["signature"] and short(row["since_sha"] or "")
    statuses.linking(failing_since=lambda row: page.link("failures", lane=row["lane"], signature=row["signature"]))
    triage = view("triage", **given)
    newest_first = sorted(page.rows(triage), key=lambda entry: entry["updated_at"], reverse=True)
    trials = "outcome, passes, runs, site, hardware, rocm_version: ROCm, sha: Commit, ran_at: When, message"
    return _over_time(page, scope, name) | {
        "test": name,
        "statuses": statuses,
        "gaps": [_gap(page, row) for row in statuses.rows if row["is_gap"]],
        "tracebacks": [alert for alert in page.rows(view("alerts", sha=sha, **given)) if alert["detail"]],
        "triage": page.table_of("triage", newest_first, "field, value, config, updated_at: Updated", triage),
        "trials": page.table(view("trial_runs", **given), trials),
        "results": page.mount.view("results", sha=sha, **given),
    }


def flaky(page: Page) -> Context:
    span, scope = page.number("commits", FLAKY_COMMITS, most=5_000), page.choose(scopes.HISTORY)
    answer = flaky_tests(page.db, scope, span, page.rows_needed("flaky_tests", _SHOWN))
    columns = (
        "test, lane, config, flakes, relapses, runs, flake_pct: Flake rate, older_flake_pct: Older half, "
        "newer_flake_pct: Newer half, last_flaked_sha: Last flaked"
    )
    source = saved("flaky_tests", sha=scope.sha, lane=page.lane, config=page.get("config"), last=span)
    return {
        "lanes": page.choices("lane", commits.stored_lanes(page.db), page.lane, every="all"),
        "spans": page.choices("commits", SPANS, str(span)),
        "flaky": page.table_of("flaky_tests", answer, columns, source, _SHOWN, count=False).drawing("flake_pct"),
    }


def _named(page: Page) -> lookup.Test:
    """Returns the test that the address names. Its `file` may be a path."""
    asked = lookup.Test(*(page.arguments.get(key, "") for key in ("file", "class", "name")))
    for name in (asked, asked._replace(test_file=file_named(asked.test_file))):
        if page.rows(view("tests", **name._asdict())):
            return name
    raise NotFound(f"no test {asked} in the database. Search for a part of its name.")


def _every_lane(page: Page) -> Scope:
    """Returns a scope of every lane. The one in the address only says what `latest` is, and is kept in links."""
    scope = page.choose(scopes.LISTING)
    page.notices += notices.of_names(page.db, scope)
    return scope._replace(lanes=[])


def _over_time(page: Page, scope: Scope, name: lookup.Test) -> Context:
    """Returns a branch's history for a chart, and beside it the PRs and imports. With no branch, the chart has those."""
    span = page.number("commits", 60, most=5_000)
    try:
        answer = history(page.db, scope, [name], last=span, every_commit=True)
    except Unanswerable as refusal:
        page.notices.append(Notice(NoticeKind.NOTE, str(refusal)))
        return {"strips": None, "others": {"total": 0}, "order": []}
    branch, given = answer.summary["branch"], name._asdict() | {"last": span, "around": answer.summary["around"]}
    in_branch, outside = (saved("history_of_a_test", **given, branch=each) for each in (branch, NO_BRANCH))
    others = answer if branch == NO_BRANCH else answer.summary["prs_and_imports"]
    stored = {sha: commits.commit(page.db, sha) for sha in {row["sha"] for row in answer + others}}
    for row in answer + others:
        row["why"] = reason_of(row)
        row["place"] = f"PR {row['pr']}" if row["pr"] else row["kind"]

    def place(sha: str) -> tuple[int, str, str]:
        return stored[sha]["position"] or 0, stored[sha]["committed_at"] or stored[sha]["ingested_at"] or "", sha

    order = sorted({row["sha"] for row in answer}, key=place)
    runs = sorted(stretches(answer), key=lambda row: place(row["first_sha"]), reverse=True)
    others = sorted(others, key=lambda row: place(row["sha"]), reverse=True)
    spans = ("30", "60", "200", "1000") if len(order) >= 30 or page.get("commits") else ()
    columns = "lane, config, status, first_sha: From, last_sha: To, commits, unknown, why: Message, job_id: Job"
    return {
        "branch": None if branch == NO_BRANCH else branch,
        "history_notices": answer.notices,
        "order": order,
        "dates": charts.dates([stored[sha]["committed_at"] for sha in order]),
        "strips": {
            config: charts.strips(list(own), order) for config, own in groupby(answer, lambda row: row["config"])
        },
        "history_source": in_branch.source(page.mount),
        "spans": page.choices("commits", spans, str(span)),
        "stretches": page.table_of("stretches", runs, columns, in_branch, size=15),
        "others": page.table_of(
            "others", others, "sha: Commit, place: Kind, lane, config, status, why: Message", outside, size=15
        ),
    }


def _gap(page: Page, status: Row) -> Row:
    """Returns a gap's row of why_a_test, with what else its panel shows."""
    key = {column: status[column] for column in ("sha", "lane", "config", *lookup.Test._fields)}
    (gap,) = page.rows(view("gaps", "overdue", **key))
    gap["where"] = status["site"] and gap_cells.site(status["site"], status, prefix="site_")
    gap["began"] = status["since_sha"] and commits.commit(page.db, status["since_sha"])
    return status | gap


def _add_statuses(page: Page, table: Table, sha: str) -> None:
    """Adds a column for each lane. Where a test's configs differ, each is named."""
    lanes = commits.lanes_of(page.db, sha)
    table.columns |= {f"on {lane}": lane for lane in lanes}
    for row in table.rows:
        found = page.rows(saved("why_a_test", sha=sha, **row))
        for lane in lanes:
            own = {each["config"]: cells.status(each["status"]) for each in found if each["lane"] == lane}
            if len(set(own.values())) > 1:
                row[f"on {lane}"] = Markup().join(status + cells.small(config) for config, status in own.items())
            else:
                row[f"on {lane}"] = next(iter(own.values()), None)
