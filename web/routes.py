"""Our pages, at /parity/-/NAME."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl

from datasette import NotFound, Request, Response
from datasette.app import Datasette

from parity.core.errors import ParityError
from parity.questions.arguments import given_once
from parity.web import downloads, editing, guards, rendering, snapshots, undocumented
from parity.web.downloads import Rows
from parity.web.guards import need_sql
from parity.web.mounts import Mount, arguments_of
from parity.web.page import PAGING, Context, Page
from parity.web.pages import compare, failures, gaps, history, overview, stored, timing, triage_form


class Route(NamedTuple):
    build: Callable[[Page], Context]
    arguments: str  # besides `sha` and `lane`, which the navigation gives to every page
    download: Callable[[Page], Rows] | None = None  # at NAME.csv and NAME.json

    @property
    def known(self) -> list[str]:
        return ["sha", "lane", *self.arguments.split()]


# A name is a route, and so is stable for ever. It is also the name of the page's template.
PAGES = {
    "home": Route(overview.home, "commits"),
    "commits": Route(stored.stored_commits, "branch"),
    "commit": Route(overview.report, ""),
    "jobs": Route(stored.jobs, "config all counted reason"),
    "job": Route(stored.job, "id"),
    "failures": Route(failures.failures_page, f"{failures.ARGUMENTS} {triage_form.DONE}", failures.download),
    "compare": Route(compare.compare, "a b pr lane_a config cause change"),
    "gaps": Route(gaps.gaps, f"config by {triage_form.DONE} {' '.join(gaps.FILTERS)}", gaps.download),
    "fix-first": Route(gaps.fix_first, f"config by {' '.join(gaps.FILTERS)}"),
    "unskip": Route(gaps.unskip, "config file", gaps.unskip_download),
    "absent": Route(gaps.absent, "config"),
    "untested": Route(gaps.untested, f"config by {' '.join(gaps.UNTESTED_FILTERS)}", gaps.untested_download),
    "search": Route(history.search, "q"),
    "test": Route(history.test, "file class name commits"),
    "flaky": Route(history.flaky, "config commits"),
    "slow": Route(timing.slow, "config before"),
    "shards": Route(timing.shards, "config count limit overhead table", timing.shard_plan),
}


async def show(mount: Mount, datasette: Datasette, request: Request) -> Response | None:
    await need_sql(datasette, request, mount)  # a page reads many views, so it is for those who may run any query
    if (name := request.url_vars.get("page", "home")) not in PAGES:
        raise NotFound(name)
    token = undocumented.csrf_token(request) if mount.editable else None
    more: Context = {"csrf_token": token, "sent": [], "refusal": None}
    arguments = given_once(arguments_of(request))
    building = snapshots.read(mount.path, lambda db: _html(Page(mount, name, db, arguments), more))
    if not (html := await snapshots.while_wanted(request.receive, building)):
        return None
    response = rendering.response(html)
    if triage_form.DONE in request.args:  # or Back would show its message after an Undo
        response.headers["cache-control"] = "no-store"
    return response


async def download(mount: Mount, datasette: Datasette, request: Request, send: snapshots.Send) -> None:
    await need_sql(datasette, request, mount)
    name = request.url_vars["page"]
    if name not in PAGES or not (rows_of := PAGES[name].download):
        raise NotFound(name)
    arguments = given_once(arguments_of(request))
    if unknown := _unknown(name, arguments):  # a file has no room for a warning
        raise ParityError(_about_unknown(name, unknown))
    rows = await snapshots.read(mount.path, lambda db: rows_of(Page(mount, name, db, arguments)))
    await downloads.send_rows(rows, request.url_vars["format"], send)


async def edit(mount: Mount, datasette: Datasette, request: Request) -> Response:
    """Takes a form. Its address has the arguments of the page that it was made on, and leads back there."""
    arguments = given_once(arguments_of(request))
    if request.method != "POST":
        return Response.redirect(mount.page("gaps", **arguments))
    form = parse_qsl((await request.post_body()).decode(errors="replace"), keep_blank_values=True)
    token = undocumented.csrf_token(request)
    action = editing.undo if request.url_vars["action"] == "undo" else editing.set_values

    def refusal(db: sqlite3.Connection, error: ParityError) -> str:
        more = {"csrf_token": token, "sent": form, "refusal": str(error)} | triage_form.refused(db, form, error)
        return _html(Page(mount, editing.page_of(form), db, arguments), more)

    try:
        guards.need_own_form(mount, request, dict(form).get("csrftoken", ""), token)
        key = await asyncio.to_thread(editing.once, action, mount, arguments, form)
    except ParityError as error:
        html = await snapshots.read(mount.path, partial(refusal, error=error))
        return rendering.response(html, 403 if isinstance(error, guards.ExpiredForm) else 400)
    back = mount.page(editing.page_of(form), **arguments | {triage_form.DONE: key})
    response = Response.redirect(f"{back}#triage", status=303)
    # Chromium keeps even a no-store page for Back, until a cookie changes.
    response.set_cookie("parity_edit", key, httponly=True, samesite="strict")
    return response


async def stylesheet(request: Request) -> Response:
    if not (path := rendering.STATIC / request.url_vars["file"]).is_file():
        raise NotFound(path.name)
    headers = {"cache-control": "max-age=31536000"}
    return Response(path.read_bytes(), headers=headers, content_type="text/css; charset=utf-8")


def _html(page: Page, more: Context) -> str:
    if not page.db.execute("select 1 from commits limit 1").fetchone():
        return rendering.render("empty", page.mount, {"header": rendering.header(page.mount, page.name)})
    if unknown := _unknown(page.name, page.arguments):  # a mistyped filter must not pass for one that was applied
        page.warn(_about_unknown(page.name, unknown))
        page.arguments = {key: value for key, value in page.arguments.items() if key not in unknown}
    context = PAGES[page.name].build(page)
    header = rendering.header(page.mount, page.name, page.get(page.commit_key), page.kept_lane or page.get("lane"))
    return rendering.render(
        page.name, page.mount, {"page": page, "header": header, "ignored": unknown} | more | context
    )


def _unknown(name: str, arguments: dict[str, str]) -> list[str]:
    return [key for key in arguments if key not in PAGES[name].known and not key.endswith(PAGING)]


def _about_unknown(name: str, unknown: list[str]) -> str:
    known = ", ".join(key for key in PAGES[name].known if key != triage_form.DONE)
    return f"This page has no argument {' or '.join(unknown)}, so that was not applied. It takes: {known}."
