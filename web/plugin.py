"""The Datasette plugin. It loads into every Datasette beside it, so each hook first asks whether the database is ours.

Datasette imports this module while its own views are half imported, so whatever needs them is imported in the hooks.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from datasette import Request
from datasette import hookimpl as _untyped_hookimpl
from datasette.utils import tilde_encode
from jinja2 import Environment
from markupsafe import Markup

from parity.queries import catalog
from parity.web import cells, error_pages, guards, rendering
from parity.web.mounts import Mount, mount_of, mounts

if TYPE_CHECKING:
    import sqlite3

    from datasette.app import Datasette
    from pluggy import HookimplMarker

hookimpl: HookimplMarker = _untyped_hookimpl  # Datasette has no types


@hookimpl
def register_routes(datasette: Datasette) -> list[tuple[str, Callable[..., Any]]]:
    from parity.web import routes, undocumented, views

    found: list[tuple[str, Callable[..., Any]]] = []
    for mount in mounts(datasette):
        database = f"^/(?P<database>{re.escape(tilde_encode(undocumented.route_of(datasette, mount.name)))})"
        found += [
            (rf"{database}/-/(?P<action>triage|undo)$", partial(routes.edit, mount)),
            (rf"{database}/-/(?P<page>[\w-]+)$", partial(routes.show, mount)),
            (rf"{database}/-/(?P<page>[\w-]+)\.(?P<format>csv|json)$", partial(routes.download, mount)),
            (rf"{database}/-/static/(?P<file>\w+\.css)$", routes.stylesheet),
            (rf"{database}(/(?P<table>[^/.]+))?(\.(?P<format>csv|json))?$", partial(views.show, mount)),
        ]
        if mount.alone:
            found.append((r"^/$", partial(routes.show, mount)))
    return found


@hookimpl
def asgi_wrapper(datasette: Datasette) -> Callable[[guards.App], guards.App]:
    return guards.loopback_only if any(mount.editable for mount in mounts(datasette)) else lambda app: app


@hookimpl
def skip_csrf(datasette: Datasette, scope: dict[str, Any]) -> bool:
    """Returns True only for the two routes that call `guards.need_own_form`, which is stricter."""
    return any(mount.editable and scope["path"] in map(mount.page, ("triage", "undo")) for mount in mounts(datasette))


@hookimpl
def canned_queries(datasette: Datasette, database: str) -> dict[str, dict[str, object]]:
    ours = _saved_queries() if mount_of(datasette, database) else {}
    return {name: dict(query) for name, query in ours.items()}  # Datasette writes in them


@hookimpl
def permission_allowed(datasette: Datasette, action: str, resource: Any) -> bool | None:
    """Withholds private tables and views, as Datasette cannot hide a view. SQL can still read them."""
    if action == "view-table" and resource[1].startswith(("_", "sqlite_")) and mount_of(datasette, resource[0]):
        return False
    return None


@hookimpl
def render_cell(row: sqlite3.Row, value: object, column: str, database: str, datasette: Datasette) -> Markup | None:
    if value is None or not cells.is_linked(column) or not (mount := mount_of(datasette, database)):
        return None
    return cells.linked_cell(mount, column, value, row)


@hookimpl
def prepare_jinja2_environment(env: Environment, datasette: Datasette) -> None:
    from parity.web import undocumented

    if mounts(datasette):
        undocumented.add_templates(env, rendering.TEMPLATES / "datasette")


@hookimpl
def extra_template_vars(
    datasette: Datasette, database: str | None, columns: list[str] | None, request: Request | None
) -> dict[str, object]:
    from parity.web import views

    if (mount := mount_of(datasette, database)) and request and "pks" not in request.url_vars:
        return views.template_variables(mount, columns, request)
    return {}


@hookimpl(hookwrapper=True)
def handle_exception(datasette: Datasette, request: Request, exception: Exception) -> Generator[None, Any, None]:
    """Answers with our error page. Datasette's handler would print a traceback with all locals, even for a mistyped address."""
    from parity.web import undocumented

    outcome = yield
    if mount := _mount_asked(datasette, request):
        outcome.force_result([error_pages.response(mount, request, undocumented.as_our_error(exception))])


@cache
def _saved_queries() -> dict[str, dict[str, object]]:
    return {
        query.name: {
            "sql": query.sql,
            "title": query.name.replace("_", " ").capitalize(),
            "description": query.description,
            "description_html": cells.prose(query.description),
            "params": query.parameters,
            "hide_sql": True,
        }
        for query in catalog.saved_queries()
    }


def _mount_asked(datasette: Datasette, request: Request) -> Mount | None:
    first = re.split(r"[/.]", request.path.removeprefix(datasette.setting("base_url")).lstrip("/"))[0]
    return next((mount for mount in mounts(datasette) if mount.alone or mount.root.endswith(f"/{first}")), None)
