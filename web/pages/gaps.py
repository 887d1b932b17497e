"""The Gaps tab: a lane's gaps, what to fix first, what to unskip, why tests are absent, and what is untested."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

from parity.core.words import MISSED
from parity.queries.connection import Row
from parity.questions import losses, notices
from parity.questions.gaps import gaps as question
from parity.questions.gaps import unskip as candidates
from parity.questions.gaps import untested as untested_tests
from parity.questions.gaps.filters import NONE, Filter, State, UntestedKind
from parity.questions.gaps.fixes import Fix, fixes
from parity.questions.gaps.gaps import Listing
from parity.questions.gaps.matching import parameters as filter_parameters
from parity.questions.gaps.matching import select
from parity.questions.scope.scopes import Scope
from parity.render.document import csv_of
from parity.triage import store
from parity.web import cells
from parity.web.downloads import Rows
from parity.web.mounts import linked
from parity.web.page import Context, Page, Table, saved, saved_of, view
from parity.web.pages import gap_cells, triage_form

FILTERS = (*(field.name for field in fields(Filter) if field.name != "kind"), "class", "owner", "test_file")
_GROUPINGS = "site template operator dtype message reason file assignee state issue since term"
_HEADINGS = {"skip_reason": "Reason", "assignee": "Assignee", "masked_message": "Message", "since_sha": "Since"}
_OF_AN_ISSUE = "issue_url: Issue, gaps, since: Since, age_days: Days, rerun_passes: Rerun passes, rerun_failures: Rerun failures, advice"
_OF_A_FIX = "agree_points: AGREE points, gpu_minutes: GPU minutes, files, example"
UNTESTED_FILTERS = (*untested_tests.FILTERS, "class")
_SHOWN = 50
# A form must remember what each gap said.
_SAID = f"select config, test_file, test_class, test_name, triaged, {', '.join(triage_form.FIELDS)} from ({{}})"


def gaps(page: Page) -> Context:
    outcome = triage_form.outcome(page)
    scope, only, by = page.scope(), _filter_of(page, FILTERS), _groupings(page)
    given = _pinned_parameters(page, scope, only)
    found = question.gaps(page.db, scope, only, by, page.rows_needed("gaps", _SHOWN))
    tallies = question.tallies_of(page.db, scope, only) if by else found.tallies
    matched = sum(found.totals.values())
    table = _groups(page, found) if by else _gaps(page, given, found)
    table.total = table.total if by else matched
    page.warn(store.unloaded(page.db, page.mount.triage_path))
    return page.controls(scope) | {
        "gaps": table,
        "matched": matched,
        "is_grouped": bool(by),
        "groupings": page.choices("by", _GROUPINGS.split(), page.get("by"), every="none"),
        "filters": list(only.given()),
        "suggestions": {
            name: sorted({each[column] for each in tallies if each[column]}) + ([] if name == "file" else [NONE])
            for name, column in (("file", "test_file"), ("reason", "skip_reason"), ("assignee", "assignee"))
        },
        "actionable": sum(each["gaps"] for each in tallies if each["state"] != State.WONT_FIX),
        "unowned": sum(each["gaps"] for each in tallies if not each["assignee"]),
        "overdue": sum(each["gaps"] for each in tallies if each["overdue"]),
        "edit": triage_form.form(page, select(page.db, scope, only, sql=_SAID), outcome)
        if page.mount.editable
        else None,
    }


def matching(page: Page) -> tuple[Scope, list[Row]]:
    """Returns the scope that the address gives, and the names of the gaps that it selects."""
    scope, sql = page.scope(), "select config, test_file, test_class, test_name from ({})"
    return scope, select(page.db, scope, _filter_of(page, FILTERS), sql=sql)


def download(page: Page) -> Rows:
    """Returns the page's gaps, or its groups."""
    found = question.gaps(page.db, page.scope(), _filter_of(page, FILTERS), _groupings(page))
    page.notices += found.notices
    return "gap_groups" if found.keys else "gaps", csv_of(found, found.columns)


def _gaps(page: Page, given: dict[str, str], found: Sequence[Row]) -> Table:
    columns = (
        "test, config, status, skip_reason: Reason, why: Message, assignee: Assignee, progress: State, since: Since"
    )
    table = page.table_of("gaps", found, columns, saved("gaps_of_a_commit", **given), _SHOWN)
    for row in table.rows:
        row |= gap_cells.of_gap(page, row)
    return gap_cells.narrowing(page, table, config="config", status="status", skip_reason="reason", assignee="assignee")


def _groups(page: Page, groups: Listing) -> Table:
    keys = [key for key in groups.keys if key not in ("sha", "lane")] or ["lane"]
    # A gap with no site is grouped by its message, which then stands in the site's column.
    shown = [key for key in keys if not (key == "masked_message" and "site" in keys)]
    named = ", ".join(f"{key}: {_HEADINGS.get(key, key.removeprefix('test_').capitalize())}" for key in shown)
    counts = "unnamed: Not named by it, files, example" if "term" in keys else "actionable, skipped, missed, untriaged"
    columns = _OF_AN_ISSUE if "advice" in groups.columns else f"{named}, gaps, {counts}"
    table = page.table_of("gaps", groups, columns, page.own_download(), size=50)
    for row in table.rows:
        row["its_gaps"] = gap_cells.members(page, row, groups.keys)
        row |= gap_cells.of_group(page, row, keys)
    return table.drawing("gaps").linking(gaps=lambda row: row["its_gaps"])


def fix_first(page: Page) -> Context:
    scope, only, asked = page.scope(), _filter_of(page, FILTERS), page.get("by").lower()
    answer = fixes(page.db, scope, only, asked)
    page.warn(store.unloaded(page.db, page.mount.triage_path))
    by = asked or (Fix.SITE if any(row["grouped_by"] == Fix.SITE for row in answer) else Fix.MESSAGE)

    def its_gaps(group: Row) -> str:
        return page.link("gaps", config=",".join(scope.configs) or None, **only.given() | _filters_of_a_fix(group, by))

    columns = f"label: {by.capitalize()}, tests: Gaps, {_OF_A_FIX}"
    if any(row["wont_fix"] for row in answer):
        columns += ", wont_fix: Won’t fix"
    source = saved("fix_first", **_pinned_parameters(page, scope, only), by=asked)
    table = page.table_of("fix_first", answer, columns, source, 30)
    no_site = cells.small("no site" if by == Fix.SITE else None)
    for row in table.rows:
        row["its_gaps"] = its_gaps(row)
        if row["grouped_by"] == Fix.SITE:
            row["label"] = gap_cells.site(row["label"], row)
        else:
            row["label"] = cells.link(row["its_gaps"], row["label"] or NONE) + no_site
    return page.controls(scope) | {
        "by": by,
        "filters": list(only.given()),
        "groupings": page.choices("by", Fix, by),
        "groups": table.drawing("tests").linking(tests=lambda row: row["its_gaps"]),
    }


def unskip(page: Page) -> Context:
    scope = page.scope()
    answer = candidates.unskip(page.db, scope, page.get("file"))
    columns = "test, is_gap: Gap, why: Skipped because, evidence: Passes on, fails_on, command: Try it"
    table = page.table_of("unskip_candidates", answer, columns, page.own_download())
    for row in table.rows:
        site = row["site"] and cells.outside(row["site_url"], row["site"])
        row["why"] = cells.excerpt(row["message"] or "") + cells.small(site)
    return page.controls(scope) | {"candidates": table}


def unskip_download(page: Page) -> Rows:
    answer = candidates.unskip(page.db, page.scope(), page.get("file"))
    return "unskip_candidates", csv_of(answer, answer.columns)


def _filters_of_a_fix(group: Row, by: str) -> dict[str, str]:
    """Returns the filters of the gaps page that select exactly this group."""
    if group["grouped_by"] != Fix.MESSAGE:
        return {group["grouped_by"]: group["label"] or NONE}
    filters = {"masked_message": group["masked_message"] or NONE} | ({"site": NONE} if by == Fix.SITE else {})
    return filters if group["masked_message"] else filters | {"cause": group["cause"] or NONE}


def absent(page: Page) -> Context:
    scope = page.scope()
    page.notices += notices.of_scope(page.db, scope)
    config = ",".join(scope.configs) or None
    missed = page.table(saved_of(scope, "missed_by_file"), "test_file: File, cause: Why, tests", "missed")
    lost = [
        loss
        for expected in (True, False)
        for loss in losses.losses_of(page.db, scope.side, scope.configs, with_cuda=True, expected=expected)
        if expected or loss["tests"]  # what was left out on purpose matters only if it hides a test
    ]
    columns = "test, config, status, cuda_status: On CUDA, cause_detail: Why"
    unknown = page.table(saved_of(scope, "unknown_tests"), columns, "unknown", count=False)
    summaries = page.rows(view("parity_summary", sha=scope.sha, lane=page.lane, config=config))
    unknown.total = sum(summary["unknown"] for summary in summaries)
    columns = "lane, config, detail: What, tests, remedy, job_id: Job"
    return page.controls(scope) | {
        "missed": missed.drawing("tests").linking(
            tests=lambda row: page.link("gaps", config=config, status=MISSED, file=row["test_file"], cause=row["cause"])
        ),
        "lost": page.table_of("lost", lost, columns, view("losses", sha=scope.sha, config=config)),
        "unknown": unknown,
        "others": page.mount.view("parity", sha=scope.sha, lane=page.lane, status=MISSED, is_gap=0),
    }


def untested(page: Page) -> Context:
    """Returns coverage that is lost without being a gap: tests that a lane expects to fail, and tests that every lane skips."""
    scope, only = page.scope(), _filter_of(page, UNTESTED_FILTERS)
    # There may be 100,000, so only those up to the rows shown are read.
    found = untested_tests.untested(
        page.db, scope, only, _groupings(page), stop_at=page.rows_needed("untested", _SHOWN)
    )
    return page.controls(scope) | {
        "outside_headline": [],
        "untested": _untested_groups(page, found) if found.keys else _untested_tests(page, scope, only, found),
        "filters": list(only.given()),
        "kinds": page.choices("kind", UntestedKind, only.kind, every="all"),
        "groupings": page.choices("by", ("kind", "config", "file", "class", "message"), page.get("by"), every="none"),
    }


def untested_download(page: Page) -> Rows:
    """Returns the page's tests, or its groups."""
    found = untested_tests.untested(page.db, page.scope(), _filter_of(page, UNTESTED_FILTERS), _groupings(page))
    return "untested", csv_of(found, found.columns)


def _untested_tests(page: Page, scope: Scope, only: Filter, tests: Listing) -> Table:
    source = saved("untested_tests", **untested_tests.parameters(scope, only))
    table = page.table_of("untested", tests, "test, kind, config, message", source, _SHOWN, count=False)
    for row in table.rows:
        row["test"] = gap_cells.test_cell(page, row)
    return gap_cells.narrowing(page, table, kind="kind", config="config")


def _untested_groups(page: Page, groups: Listing) -> Table:
    keys = [key for key in groups.keys if key not in ("sha", "lane")]
    columns = ", ".join(f"{key}: {key.removeprefix('test_').capitalize()}" for key in (*keys, "tests"))
    table = page.table_of("untested", groups, columns, page.own_download(), _SHOWN)
    return table.drawing("tests").linking(tests=lambda group: gap_cells.members(page, group, groups.keys))


def _filter_of(page: Page, names: Sequence[str]) -> Filter:
    """Returns the filter that the address gives. It is written back under the filter's own names, which links then use."""
    only = Filter.of({name: page.get(name) for name in names if page.get(name)})
    page.arguments = {key: value for key, value in page.arguments.items() if key not in names} | only.given()
    return only


def _pinned_parameters(page: Page, scope: Scope, only: Filter) -> dict[str, str]:
    """Returns the parameters of the saved queries about gaps, and pin the commits that the filter names."""
    given = filter_parameters(page.db, scope, scope.lanes[0], only)
    page.pinned |= {key: linked(given[key]) for key in ("since", "new_since") if key in given}
    return given


def _groupings(page: Page) -> list[str]:
    return [name.strip() for name in page.get("by").split(",") if name.strip()]
