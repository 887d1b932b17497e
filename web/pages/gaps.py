"""The gaps page: filter a lane's gaps, count them in groups, and with `serve --edit`, triage them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

from parity.queries.connection import Row
from parity.questions.gaps import gaps as question
from parity.questions.gaps.filters import NONE, Filter, State
from parity.questions.gaps.gaps import Listing
from parity.questions.notices import Notice, NoticeKind
from parity.questions.scope.scopes import Scope
from parity.triage import store
from parity.web.downloads import Rows
from parity.web.page import Context, Page
from parity.web.pages import filtering, gap_cells, sections, triage_form
from parity.web.tables import Table, saved

FILTERS = (*(field.name for field in fields(Filter) if field.name != "kind"), "class", "owner", "test_file")
_GROUPINGS = "site template operator dtype message reason file assignee state issue since"
_HEADINGS = {"skip_reason": "Reason", "assignee": "Assignee", "masked_message": "Message", "since_sha": "Since"}
_OF_AN_ISSUE = "issue_url: Issue, gaps, since: Since, age_days: Days, rerun_passes: Rerun passes, rerun_failures: Rerun failures, advice"


def gaps(page: Page) -> Context:
    outcome = triage_form.outcome(page)
    scope, only, found = matching(page)
    if warning := store.unloaded(page.db, page.mount.triage_path):
        page.notices.append(Notice(NoticeKind.WARNING, warning))
    by, given = filtering.groupings(page), filtering.pinned_parameters(page, scope, only)
    table = _groups(page, question.gaps(page.db, scope, only, by)) if by else _gaps(page, given, found)
    return sections.controls(page, scope) | {
        "gaps": table,
        "matched": len(found),
        "is_grouped": bool(by),
        "groupings": page.choices("by", _GROUPINGS.split(), page.get("by"), every="none"),
        "filters": list(only.given()),
        "states": list(State),
        "suggestions": {
            name: sorted({gap[column] for gap in found if gap[column]}) + [NONE] * (name != "file")
            for name, column in (("file", "test_file"), ("reason", "skip_reason"), ("assignee", "assignee"))
        },
        "actionable": sum(gap["state"] != State.WONT_FIX for gap in found),
        "unowned": sum(not gap["assignee"] for gap in found),
        "overdue": sum(gap["overdue"] for gap in found),
        "edit": triage_form.form(page, found, outcome) if page.mount.editable else None,
    }


def matching(page: Page, by: Sequence[str] = ()) -> tuple[Scope, Filter, Listing]:
    """Return the scope and the filter that the address gives, and the gaps that they select, or their groups."""
    scope, only = page.scope(), filtering.filter_of(page, FILTERS)
    found = question.gaps(page.db, scope, only, by)
    page.notices += found.notices
    return scope, only, found


def download(page: Page) -> Rows:
    """Return the page's gaps, or its groups."""
    _, _, found = matching(page, filtering.groupings(page))
    return Rows("gap_groups" if found.keys else "gaps", found.columns, found)


def _gaps(page: Page, given: dict[str, str], found: Sequence[Row]) -> Table:
    columns = (
        "test, config, status, skip_reason: Reason, why: Message, assignee: Assignee, progress: State, since: Since"
    )
    table = page.table_of("gaps", found, columns, saved("gaps_of_a_commit", **given), size=50)
    for row in table.rows:
        row |= gap_cells.of_gap(page, row)
    return filtering.narrowing(page, table, config="config", status="status", skip_reason="reason", assignee="assignee")


def _groups(page: Page, groups: Listing) -> Table:
    keys = [key for key in groups.keys if key not in ("sha", "lane")] or ["lane"]
    # A gap with no site is grouped by its message, which then stands in the site's column.
    shown = [key for key in keys if not (key == "masked_message" and "site" in keys)]
    named = ", ".join(f"{key}: {_HEADINGS.get(key, key.removeprefix('test_').capitalize())}" for key in shown)
    columns = _OF_AN_ISSUE if "advice" in groups.columns else f"{named}, gaps, actionable, skipped, missed, untriaged"
    table = page.table_of("gaps", groups, columns, page.own_download(), size=50)
    for row in table.rows:
        row["its_gaps"] = filtering.members(page, row, groups.keys)
        row |= gap_cells.of_group(page, row, keys)
    return table.drawing("gaps").linking(gaps=lambda row: row["its_gaps"])
