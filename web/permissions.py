"""`parity serve` lets everyone read. Under plain Datasette, our routes obey whatever rules it was given."""

from __future__ import annotations

from typing import TYPE_CHECKING

from parity.web.sites import Site

if TYPE_CHECKING:
    from datasette.app import Datasette
    from datasette.utils.asgi import Request


def _whole(site: Site) -> list[object]:
    """In such a list, the first rule with an opinion decides."""
    return [("view-database", site.name), "view-instance"]


async def may_view(datasette: Datasette, request: Request, site: Site) -> bool:
    visible, _ = await datasette.check_visibility(request.actor, permissions=_whole(site))
    return bool(visible)


async def need(datasette: Datasette, request: Request, action: str, site: Site, name: str) -> None:
    await datasette.ensure_permissions(request.actor, [(action, (site.name, name)), *_whole(site)])


async def need_sql(datasette: Datasette, request: Request, site: Site) -> None:
    await datasette.ensure_permissions(request.actor, _whole(site))
    await datasette.ensure_permissions(request.actor, [("execute-sql", site.name)])
