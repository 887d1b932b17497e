"""All that we use of Datasette beyond its documented interfaces. tests/web/test_undocumented.py holds each to its job."""

from __future__ import annotations

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from datasette import Request, Response
from datasette.app import Datasette, DatasetteClient
from datasette.database import Database, QueryInterrupted
from datasette.filters import Filters
from datasette.utils import InvalidSql, validate_sql_select
from datasette.utils.asgi import BadRequest
from datasette.views.base import DatasetteError
from datasette.views.database import DatabaseView
from datasette.views.table import TableView
from jinja2 import Environment

from parity.core.errors import NotFound, ParityError
from parity.queries.connection import connect_read_only

_Result = TypeVar("_Result")


class _Interruptible(Database):  # type: ignore[misc]
    """Datasette's own cannot open a path with `?`, `#` or `%`, and lets a query run on after its reader has left."""

    def connect(self, write: bool = False) -> sqlite3.Connection:
        return connect_read_only(Path(self.path))

    async def execute_fn(self, fn: Callable[[sqlite3.Connection], _Result]) -> _Result:
        running: list[sqlite3.Connection] = []
        lock = threading.Lock()  # so that the connection's next query is never the one interrupted

        def tracked(db: sqlite3.Connection) -> _Result:
            running.append(db)
            try:
                return fn(db)
            finally:
                with lock:
                    running.clear()

        try:
            result: _Result = await super().execute_fn(tracked)
        except asyncio.CancelledError:
            with lock:
                for db in running:
                    db.interrupt()
            raise
        return result


def serving_only(path: Path, name: str, settings: dict[str, object]) -> Datasette:
    """Returns a Datasette with one database, under a name of our choice."""
    datasette = Datasette(settings=settings)
    datasette.remove_database("_memory")
    datasette.add_database(_Interruptible(datasette, str(path)), name=name)
    return datasette


def renew_client(datasette: Datasette) -> None:
    """Replaces `datasette.client`, which found its routes before any database was added."""
    datasette.client = DatasetteClient(datasette)


def route_of(datasette: Datasette, name: str) -> str:
    """Returns the first part of a database's addresses."""
    return str(datasette.get_database(name).route)


def add_templates(environment: Environment, folder: Path) -> None:
    """Adds a folder behind the user's templates and other plugins', and ahead of Datasette's own."""
    environment.loader.loaders[0].searchpath.insert(-1, str(folder))  # type: ignore[union-attr]


def csrf_token(request: Request) -> str:
    """Returns what `csrftoken()` gives in Datasette's templates. Asking for it sets the cookie that goes with it."""
    return str(request.scope["csrftoken"]())


def changed(request: Request, arguments: Sequence[tuple[str, str]], **scope: object) -> Request:
    return Request(request.scope | scope | {"query_string": urlencode(arguments).encode()}, request.receive)


async def canned_query(datasette: Datasette, database: str, name: str, request: Request) -> dict[str, Any] | None:
    """Returns our query of that name, or one that the user's metadata or another plugin defines."""
    found: dict[str, Any] | None = await datasette.get_canned_query(database, name, request.actor)
    return found


async def own_page(datasette: Datasette, request: Request) -> Response:
    """Returns what Datasette itself answers for a database, table, view or query."""
    view = (TableView if request.url_vars["table"] else DatabaseView).as_view(datasette)
    try:
        return await view(request, None)
    except (ValueError, LookupError, AssertionError) as error:  # as for _next=x
        raise ParityError(f"Datasette cannot use an argument of this address: {error}. Correct or remove it.") from None


def as_our_error(error: Exception) -> Exception:
    """Returns our error for Datasette's refusal of a request, which it may count as its own fault. Any other is left as it is."""
    if isinstance(error, BadRequest):
        return ParityError(f"{error}. Correct it, and try again.")
    if not isinstance(error, DatasetteError):
        return error
    if isinstance(error.__context__, QueryInterrupted):
        return ParityError(
            "the query took too long. Filter it by commit, or download it as CSV, which has no time limit."
        )
    return (NotFound if error.status == 404 else ParityError)(f"{error.message}. Correct it, and try again.")


def need_select(sql: str) -> None:
    """Makes the check that Datasette makes before it runs a user's SQL."""
    try:
        validate_sql_select(sql)
    except InvalidSql as error:
        raise ParityError(f"{error}. Correct it, and try again.") from None


def need_filters(view: str, filters: Sequence[tuple[str, str]]) -> None:
    """Refuses a filter that Datasette does not know. It would pass over it, and so show too many rows."""
    known = {lookup for lookup, _, _ in Filters([]).lookups()}
    for key, _ in filters:
        if (lookup := key.partition("__")[2]) and lookup not in known:
            raise ParityError(f"{key} is not a filter of {view}. After __, write one of: {', '.join(sorted(known))}.")


def where_clauses(view: str, filters: Sequence[tuple[str, str]]) -> tuple[list[str], dict[str, object]]:
    """Returns the SQL and parameters of filters such as `test_file__startswith=inductor`."""
    need_filters(view, filters)
    try:
        clauses, parameters = Filters(sorted(filters)).build_where_clauses(view)
    except ValueError as error:
        raise ParityError(f"a filter's list is not valid JSON: {error}. Write it as a,b,c.") from None
    return clauses, parameters
