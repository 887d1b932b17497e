"""Who may read, and who may edit.

`parity serve` lets everyone read. Under plain Datasette, our routes obey whatever rules it was given.
There is no sign-in, so an edit must come from one of our own pages, in a browser on this machine.
"""

from __future__ import annotations

import ipaddress
import secrets
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from datasette import Forbidden, Request, Response

from parity.core.errors import ParityError
from parity.web.mounts import Mount
from parity.web.snapshots import Receive, Send

if TYPE_CHECKING:
    from datasette.app import Datasette

App = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


class ExpiredForm(ParityError):
    """One of our own pages sent a token that no longer holds."""


def loopback_only(app: App) -> App:
    """Returns the app, refusing any other `Host`: another web site can point its own name at 127.0.0.1, and so pass for us."""

    async def guarded(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_loopback(dict(scope["headers"]).get(b"host", b"").decode("latin-1")):
            refusal = "With --edit, parity answers only at localhost or a loopback address, such as 127.0.0.1.\n"
            await Response.text(refusal, status=403).asgi_send(send)
        else:
            await app(scope, receive, send)

    return guarded


def need_own_form(mount: Mount, request: Request, sent_token: str, token: str) -> None:
    """Refuses an edit from elsewhere. Datasette's check passes a request that has no cookie, and drops a form that it refuses."""
    if not mount.editable:
        raise Forbidden("This server is read-only. To edit triage, start it with: parity serve --edit")
    own = f"{request.scheme}://{request.host}"
    if request.headers.get("origin", own) != own:
        raise Forbidden("That edit came from another web site, so nothing was changed.")
    if not secrets.compare_digest(sent_token.encode(), token.encode()):
        if "origin" in request.headers:  # and so is ours: no other site can have its own values offered
            raise ExpiredForm(
                "the server has restarted since this page was shown, or its cookie is gone. "
                "What you typed is kept: press the same button again."
            )
        raise Forbidden("That form is out of date, so nothing was changed. Reload its page, and allow cookies.")


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _of_the_database(mount: Mount) -> list[object]:
    """Returns the permissions to see the database. In such a list, the first rule with an opinion decides."""
    return [("view-database", mount.name), "view-instance"]


async def may_view(datasette: Datasette, request: Request, mount: Mount) -> bool:
    visible, _ = await datasette.check_visibility(request.actor, permissions=_of_the_database(mount))
    return bool(visible)


async def need(datasette: Datasette, request: Request, action: str, mount: Mount, name: str) -> None:
    await datasette.ensure_permissions(request.actor, [(action, (mount.name, name)), *_of_the_database(mount)])


async def need_sql(datasette: Datasette, request: Request, mount: Mount) -> None:
    await datasette.ensure_permissions(request.actor, _of_the_database(mount))
    await datasette.ensure_permissions(request.actor, [("execute-sql", mount.name)])
