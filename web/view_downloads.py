"""The SQL that the address of a view's, saved query's or user's own query's download stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from datasette import Request

from parity.core.errors import ParityError
from parity.web import undocumented
from parity.web.downloads import Download
from parity.web.mounts import Mount
from parity.web.permissions import need, need_sql
from parity.web.view_arguments import is_filter, need_columns

if TYPE_CHECKING:
    from datasette.app import Datasette


class _Blanks(dict[str, object]):
    """A parameter that is not given is '', as on the query's page."""

    def __missing__(self, key: str) -> str:
        return ""


async def asked_for(
    datasette: Datasette, mount: Mount, name: str, format: str | None, request: Request
) -> Download | None:
    """None leaves the request to Datasette, whose other JSON says when there is more."""
    args = request.args
    if format == "csv" and not name and not args.get("sql"):
        raise ParityError("a CSV needs a query. Give its SQL, or download a view, as in /parity/commits.csv.")
    if not format or not datasette.setting("allow_csv_stream"):
        return None
    canned = await undocumented.canned_query(datasette, mount.name, name, request)
    is_bare_array = args.get("_shape") == "array" and (canned or not name)  # a query has no next page
    if format == "json" and not (args.get("_stream") or is_bare_array):
        return None

    parameters: dict[str, object] = _Blanks({key: args[key] for key in args})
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
    return Download(name or args.get("_name") or "query", format, sql, parameters, one_a_line=bool(args.get("_nl")))


def _select(view: str, columns: list[str], request: Request) -> tuple[str, dict[str, object]]:
    """The SQL of a view's page, less its limit unless `_size` gives one."""
    args = request.args
    given = [(key, value) for key in args for value in args.getlist(key)]
    need_columns(view, columns, given)
    clauses, parameters = undocumented.where_clauses(view, [pair for pair in given if is_filter(pair[0])])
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
