"""Datasette's own pages for views and queries, made quick, given the names that the commands take, and downloadable."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import urlencode

from datasette import Request, Response
from datasette.app import Datasette
from datasette.utils import tilde_decode

from parity.core.errors import ParityError, Unanswerable
from parity.questions.notices import NoticeKind
from parity.web import cells, downloads, rendering, snapshots, undocumented, view_arguments
from parity.web.downloads import Download
from parity.web.guards import may_view, need, need_sql
from parity.web.mounts import Mount, arguments_of
from parity.web.view_arguments import Arguments, Resolved

_LARGE = frozenset({*view_arguments.OPENS_AT, "test_history", "tests"})
# These keep their rows when a commit is pruned, so an empty one is a true answer.
_OUTLIVE_TESTS = ("commits", "runs", "jobs", "artifacts", "lanes", "configs", "losses", "parity_summary")
_PAGING = ("_next", "_size", "_nocount", "_nosuggest")
_RESOLVED = "parity.resolved"  # a key of the request's scope


async def show(mount: Mount, datasette: Datasette, request: Request, send: snapshots.Send) -> Response | None:
    # Names are looked up only for those who may see them, and none of our queries takes a POST.
    if request.method not in ("GET", "HEAD") or not await may_view(datasette, request, mount):
        return await undocumented.own_page(datasette, request)
    return await snapshots.while_wanted(request.receive, _answer(datasette, mount, request, send))


def template_variables(mount: Mount, columns: Sequence[str] | None, request: Request) -> dict[str, object]:
    """Returns what templates/datasette needs. `renderers` replaces Datasette's link to one page of JSON."""
    arguments = [pair for pair in arguments_of(request) if pair[0] not in _PAGING]
    path = mount.view(name) if (name := request.url_vars.get("table")) else mount.root
    resolved: Resolved = request.scope.get(_RESOLVED, Resolved(arguments))
    ours = view_arguments.views() | view_arguments.saved_queries()
    described = ours[name].describe(columns or ()) if name in ours else {}
    return {
        "parity": mount,
        "parity_header": rendering.header(mount, "sql", resolved.sha, resolved.lane),
        "parity_notices": [*resolved.newer, *resolved.notices],
        "parity_stylesheet": rendering.stylesheet(mount, "shared"),
        "parity_descriptions": {query.name: cells.prose(query.description) for query in ours.values()},
        "parity_columns": {column: cells.prose(text) for column, text in described.items()},
        "parity_opens_at_newest": name in view_arguments.OPENS_AT,
        "parity_count_url": f"{path}?{urlencode([*arguments, ('_nocount', '')])}",
        "renderers": {"json": f"{path}.json?{urlencode([*arguments, ('_stream', 'on')])}"},
        "url_csv": f"{path}.csv?{urlencode(arguments)}",
        "url_csv_hidden_args": arguments,
    }


async def _answer(datasette: Datasette, mount: Mount, request: Request, send: snapshots.Send) -> Response | None:
    name, format = tilde_decode(request.url_vars["table"] or ""), request.url_vars["format"]
    arguments = arguments_of(request)
    if not format and (missing := view_arguments.missing_commits(name, arguments)):
        filled = await snapshots.read(mount.path, lambda db: view_arguments.with_newest(db, arguments, missing))
        if filled:
            return Response.redirect(f"{mount.view(name)}?{urlencode(filled)}")

    resolved = await snapshots.read(mount.path, lambda db: view_arguments.resolve(db, name, arguments))
    request = undocumented.changed(request, resolved.arguments, **{_RESOLVED: resolved})
    why_empty = _why_empty(name, resolved)
    if download := await _download(datasette, mount, name, format, request):
        await downloads.stream(mount.path, download._replace(why_empty=why_empty), send, request.method == "HEAD")
        return None
    if name in view_arguments.views():
        undocumented.need_filters(name, view_arguments.filters(arguments))
        request = undocumented.changed(request, _without_counts(name, format, resolved.arguments))
    if format == "json":
        return await _json(datasette, request, resolved, why_empty)
    return await undocumented.own_page(datasette, request)


async def _json(datasette: Datasette, request: Request, resolved: Resolved, why_empty: str | None) -> Response:
    """Returns Datasette's JSON, with our notices. Its objects keep only the last of two columns with one name, so we make them."""
    as_objects = request.args.get("_shape") == "objects" and "sql" in request.args
    if as_objects:
        request = undocumented.changed(request, [pair for pair in resolved.arguments if pair[0] != "_shape"])
    response = await undocumented.own_page(datasette, request)
    if response.status != 200 or request.args.get("_nl") or not (as_objects or resolved.notices):
        return response
    answer = json.loads(response.body)
    if why_empty and not (answer.get("rows") if isinstance(answer, dict) else answer):
        raise Unanswerable(why_empty)
    if isinstance(answer, dict) and "rows" in answer:
        rows = downloads.as_objects(answer["columns"], answer["rows"]) if as_objects else answer["rows"]
        response.body = json.dumps(answer | {"rows": rows, "notices": [notice.text for notice in resolved.notices]})
    return response


def _why_empty(name: str, resolved: Resolved) -> str | None:
    """Returns why a commit can have no tests. A program may see no notice, so it gets that as an error."""
    if not name or name in _OUTLIVE_TESTS:
        return None
    return next(
        (each.text for each in resolved.notices if each.kind in (NoticeKind.PRUNED, NoticeKind.NOT_COMPARED)), None
    )


def _without_counts(view: str, format: str | None, arguments: Arguments) -> Arguments:
    """Returns arguments that turn off counts and suggested facets, which visit every row. A blank `_nocount=` asks for the count."""
    unwanted = ["_nosuggest", "_nocount"] if view in _LARGE or not format else ["_nosuggest"]
    return arguments + [(key, "1") for key in unwanted if key not in dict(arguments)]


async def _download(
    datasette: Datasette, mount: Mount, name: str, format: str | None, request: Request
) -> Download | None:
    """Returns the SQL that a download stands for. None leaves the request to Datasette, whose JSON is paged."""
    args = request.args
    if format == "csv" and not name and not args.get("sql"):
        raise ParityError("a CSV needs a query. Give its SQL, or download a view, as in /parity/commits.csv.")
    if not format or not datasette.setting("allow_csv_stream"):
        return None
    canned = await undocumented.canned_query(datasette, mount.name, name, request)
    is_bare_array = args.get("_shape") == "array" and (canned or not name)  # a query has no next page
    if format == "json" and not (args.get("_stream") or is_bare_array):
        return None

    # A parameter that is not given is blank, as on the query's page.
    parameters: dict[str, object] = defaultdict(str, {key: args[key] for key in args})
    if canned:
        await need(datasette, request, "view-query", mount, name)
        sql = canned["sql"]
        if canned.get("write") or ":_" in sql:  # only Datasette may fill in its magic parameters, such as :_actor_id
            return None
    elif name:
        await need(datasette, request, "view-table", mount, name)
        if "_where" in args:
            await need_sql(datasette, request, mount)
        if not (columns := await datasette.get_database(mount.name).table_columns(name)):
            return None
        sql, parameters = _select(name, columns, request)
    elif sql := args.get("sql"):
        await need_sql(datasette, request, mount)
        undocumented.need_select(sql)
    else:
        return None
    whole = _whole_lanes(request) if name == "verdicts" and not canned else None
    return Download(name or args.get("_name") or "query", format, sql, parameters, bool(args.get("_nl")), whole=whole)


def _whole_lanes(request: Request) -> dict[str, str] | None:
    """Returns the sha, and perhaps the lane, if nothing else narrows, orders or cuts the rows."""
    given = [
        (key.removesuffix("__exact"), value)
        for key, value in arguments_of(request)
        if key not in ("_stream", "_dl") and (key, value) != ("_size", "max")
    ]
    return dict(given) if sorted(key for key, _ in given) in (["sha"], ["lane", "sha"]) else None


def _select(view: str, columns: list[str], request: Request) -> tuple[str, dict[str, object]]:
    """Returns the SQL of a view's page, less its limit unless `_size` gives one."""
    args, given = request.args, arguments_of(request)
    view_arguments.need_columns(view, columns, given)
    clauses, parameters = undocumented.where_clauses(view, view_arguments.filters(given))
    clauses += [f"({clause})" for clause in args.getlist("_where")]
    shown = [column for column in args.getlist("_col") or columns if column not in args.getlist("_nocol")]
    sql = f"select {', '.join(map(_quoted, shown))} from {_quoted(view)} where {' and '.join(clauses) or 1}"
    if order := args.get("_sort") or args.get("_sort_desc"):
        sql += f" order by {_quoted(order)} {'asc' if args.get('_sort') else 'desc'}"
    if args.get("_size", "").isdecimal() and not args.get("_stream"):
        sql += " limit :_size offset :_next"
        parameters |= {"_size": args["_size"], "_next": args.get("_next") or 0}
    return sql, parameters


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
