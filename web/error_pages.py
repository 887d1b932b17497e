"""The page for a request that has no answer. It keeps what was asked in a form, so that a slip is quick to correct."""

from __future__ import annotations

import sqlite3
import traceback
from urllib.parse import urlencode

import datasette
from datasette import Request, Response

from parity.core.errors import NotFound, ParityError, Unanswerable
from parity.web import rendering
from parity.web.mounts import Mount, arguments_of


def response(mount: Mount, request: Request, error: Exception) -> Response:
    status, message = _explained(request, error)
    if request.path.endswith(".json"):
        return Response.json({"ok": False, "error": message, "status": status}, status=status)
    is_download = request.path.endswith(".csv")
    if isinstance(error, Unanswerable) and not is_download:
        status = 200  # the address is right, and the cause is its answer
    asked = [(key, value) for key, value in arguments_of(request) if value]
    shown = [(key, value) for key, value in asked if key != "sql"]
    action = request.path.removesuffix(".csv")
    context = {
        "message": message,
        "status": status,
        "action": action if action.startswith(mount.root) or action == mount.base_url else None,
        "sql": request.args.get("sql", "") if action == mount.root else None,
        "asked": shown,
        "without": {name: f"{action}?{urlencode([pair for pair in asked if pair[0] != name])}" for name, _ in shown},
        "header": rendering.header(mount, request.url_vars.get("page", ""), *map(request.args.get, ("sha", "lane"))),
    }
    return rendering.response(rendering.render("error", mount, context), status)


def _explained(request: Request, error: Exception) -> tuple[int, str]:
    """Returns the status and message. Only a fault of our own prints a traceback, and never its variables."""
    match error:
        case NotFound() | Unanswerable():
            return 404, str(error)
        case ParityError():
            return 400, str(error)
        case datasette.NotFound():
            return 404, f"There is nothing at {request.path}. Check the address, or start from the home page."
        case OSError():
            name = error.filename or "A file"
            return 500, f"{name} cannot be used: {error.strerror}. Check its permissions, then try again."
        case sqlite3.Error():
            return 500, f"The database failed: {error}. Check the file and its permissions, then reload."
    traceback.print_exception(error)
    return 500, f"This page failed: {error!r}. The server's output says where."
