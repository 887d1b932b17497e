"""The Datasette plugin. It loads into every Datasette beside it, so each hook first asks whether the database is ours.

Datasette imports this module while its own views are half imported, so `routes` and `views` are imported late.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, overload

from datasette import hookimpl as _untyped_hookimpl
from datasette.utils import tilde_encode
from datasette.utils.asgi import Request
from jinja2 import Environment
from markupsafe import Markup

from parity.queries import catalog
from parity.web import cells, rendering
from parity.web.sites import site_of, sites

if TYPE_CHECKING:
    import sqlite3

    from datasette.app import Datasette

_Hook = TypeVar("_Hook")


class _Marker(Protocol):
    """Datasette has no types."""

    @overload
    def __call__(self, hook: _Hook, /) -> _Hook: ...
    @overload
    def __call__(self, *, hookwrapper: bool) -> Callable[[_Hook], _Hook]: ...


hookimpl: _Marker = _untyped_hookimpl


@hookimpl
def register_routes(datasette: Datasette) -> list[tuple[str, Callable[..., Any]]]:
    from parity.web import routes, views

    found: list[tuple[str, Callable[..., Any]]] = []
    for site in sites(datasette):
        database = f"^/(?P<database>{re.escape(tilde_encode(datasette.databases[site.name].route))})"
        found += [
            (rf"{database}/-/(?P<page>[\w-]+)$", routes.handler(site)),
            (rf"{database}/-/shards\.(?P<format>csv|json)$", routes.plan_handler(site)),
            (rf"{database}/-/static/(?P<file>\w+\.css)$", routes.stylesheet),
            (rf"{database}(/(?P<table>[^/.]+))?(\.(?P<format>csv|json))?$", views.handler(site)),
        ]
        if site.alone:
            found.append((r"^/$", routes.handler(site)))
    return found


@hookimpl
def canned_queries(datasette: Datasette, database: str) -> dict[str, dict[str, object]]:
    return {
        query.name: {
            "sql": query.sql,
            "title": query.name.replace("_", " ").capitalize(),
            "description": query.description,
            "description_html": cells.prose(query.description),
            "params": query.parameters,
            "hide_sql": True,
        }
        for query in (catalog.saved_queries() if site_of(datasette, database) else [])
    }


@hookimpl
def permission_allowed(datasette: Datasette, action: str, resource: Any) -> bool | None:
    """Datasette can hide a table but not a view, so private ones are withheld. SQL can still read them."""
    if action == "view-table" and resource[1].startswith(("_", "sqlite_")) and site_of(datasette, resource[0]):
        return False
    return None


@hookimpl
def render_cell(row: sqlite3.Row, value: object, column: str, database: str, datasette: Datasette) -> Markup | None:
    if value is None or not cells.is_linked(column) or not (site := site_of(datasette, database)):
        return None
    return cells.linked_cell(site, column, value, row)


@hookimpl
def prepare_jinja2_environment(env: Environment, datasette: Datasette) -> None:
    if sites(datasette):
        # Behind the user's templates and other plugins', and ahead of Datasette's own.
        env.loader.loaders[0].searchpath.insert(-1, str(rendering.TEMPLATES / "datasette"))  # type: ignore[union-attr]


@hookimpl
def extra_template_vars(
    datasette: Datasette, database: str | None, table: str | None, request: Request | None
) -> dict[str, object]:
    from parity.web import views

    site = site_of(datasette, database)
    return views.template_variables(site, table, request) if site and request and "pks" not in request.url_vars else {}


@hookimpl(hookwrapper=True)
def handle_exception(datasette: Datasette, request: Request, exception: Exception) -> Generator[None, Any, None]:
    """Datasette runs every handler, and its own prints a traceback with all locals, even for a mistyped address."""
    from parity.web import routes

    outcome = yield
    first = re.split(r"[/.]", request.path.removeprefix(datasette.setting("base_url")).lstrip("/"))[0]
    if site := next((site for site in sites(datasette) if site.alone or site.root.endswith(f"/{first}")), None):
        outcome.force_result([routes.failure(site, request, exception)])
