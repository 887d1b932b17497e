"""Coverage that is lost without being a gap: tests that a lane expects to fail, and tests that every lane skips."""

from __future__ import annotations

from parity.questions.gaps import untested as question
from parity.questions.gaps.filters import UntestedKind
from parity.questions.gaps.gaps import Listing
from parity.web.downloads import Rows
from parity.web.page import Context, Page
from parity.web.pages import filtering, gap_cells, sections
from parity.web.tables import Table, saved

FILTERS = (*question.FILTERS, "class")
_SHOWN = 50


def untested(page: Page) -> Context:
    scope, only = page.scope(), filtering.filter_of(page, FILTERS)
    # There may be 100,000, so only those up to the rows shown are read.
    found = question.untested(page.db, scope, only, filtering.groupings(page), page.rows_needed("untested", _SHOWN))
    page.notices += found.notices
    table = _groups(page, found) if found.keys else _tests(page, found, question.parameters(scope, only))
    return sections.controls(page, scope) | {
        "outside_headline": [],
        "untested": table,
        "filters": list(only.given()),
        "kinds": page.choices("kind", UntestedKind, only.kind, every="all"),
        "groupings": page.choices("by", ("kind", "config", "file", "class", "message"), page.get("by"), every="none"),
    }


def download(page: Page) -> Rows:
    """Return the page's tests, or its groups."""
    found = question.untested(page.db, page.scope(), filtering.filter_of(page, FILTERS), filtering.groupings(page))
    return Rows("untested", found.columns, found)


def _tests(page: Page, tests: Listing, given: dict[str, str]) -> Table:
    source = saved("untested_tests", **given)
    table = page.table_of("untested", tests, "test, kind, config, message", source, _SHOWN, count=False)
    for row in table.rows:
        row["test"] = gap_cells.test_cell(page, row)
    return filtering.narrowing(page, table, kind="kind", config="config")


def _groups(page: Page, groups: Listing) -> Table:
    keys = [key for key in groups.keys if key not in ("sha", "lane")]
    columns = ", ".join(f"{key}: {key.removeprefix('test_').capitalize()}" for key in (*keys, "tests"))
    table = page.table_of("untested", groups, columns, page.own_download(), _SHOWN)
    return table.drawing("tests").linking(tests=lambda group: filtering.members(page, group, groups.keys))
