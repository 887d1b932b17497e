"""The filters and groupings that the pages about gaps and untested tests share."""

from __future__ import annotations

from collections.abc import Sequence

from parity.queries.connection import Row
from parity.questions.gaps import groups, matching
from parity.questions.gaps.filters import Filter
from parity.questions.scope.scopes import Scope
from parity.web.mounts import linked
from parity.web.page import Page
from parity.web.tables import Link, Table


def filter_of(page: Page, names: Sequence[str]) -> Filter:
    """Return the filter that the address gives. It is written back under the filter's own names, which links then use."""
    only = Filter.of({name: page.get(name) for name in names if page.get(name)})
    page.arguments = {key: value for key, value in page.arguments.items() if key not in names} | only.given()
    return only


def pinned_parameters(page: Page, scope: Scope, only: Filter) -> dict[str, str]:
    """Return the parameters of the saved queries about gaps, and pin the commits that the filter names."""
    given = matching.parameters(page.db, scope, scope.lanes[0], only)
    page.pinned |= {key: linked(given[key]) for key in ("since", "new_since") if key in given}
    return given


def groupings(page: Page) -> list[str]:
    return [name.strip() for name in page.get("by").split(",") if name.strip()]


def narrowed(page: Page, **filters: object) -> str:
    """Return the address of this page with one more filter."""
    return page.url(**filters) + f"#{page.name}"


def members(page: Page, group: Row, keys: Sequence[str]) -> str:
    """Return the address of this page with exactly the rows that a group counts."""
    config = group.get("config") or page.get("config") or None
    return narrowed(page, **groups.filter_of(group, keys), config=config, by=None)


def narrowing(page: Page, table: Table, **argument_of: str) -> Table:
    """Makes each of these columns' cells a link to the rows that share its value."""

    def by(column: str, argument: str) -> Link:
        return lambda row: narrowed(page, **{argument: row[column]})

    table.narrows |= argument_of.keys()
    return table.linking(**{column: by(column, argument) for column, argument in argument_of.items()})
