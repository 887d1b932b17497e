"""Our own templates. They have a Jinja environment apart from Datasette's, so that a page is built in one thread."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from datasette import Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from parity.core.words import CUDA, HEADLINE_CONFIGS, VERSION, plural, short
from parity.questions.figures import is_firm
from parity.questions.gaps.filters import State
from parity.render import wording
from parity.render.document import cell_text
from parity.web import cells
from parity.web.mounts import Mount, address, linked

TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"

# Each tab, with its pages' routes and labels. A tab opens its first page, and shows the others in a second row.
_TABS = {
    "Report": {"commit": "Report"},
    "Failures": {"failures": "Failures"},
    "Diff": {"compare": "Diff"},
    "Gaps": {
        "gaps": "Gaps",
        "fix-first": "Fixes",
        "unskip": "Unskip",
        "absent": "Missed",
        "untested": "Untested",
    },
    "Health": {"flaky": "Flaky", "slow": "Slow", "shards": "Shards"},
    "Data": {"commits": "Commits", "jobs": "Jobs", "sql": "SQL"},
}
# Our pages run no script and load nothing from elsewhere, whatever a test's name or message holds.
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; form-action 'self'; frame-ancestors 'self'"
    ),
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}

_environment = Environment(
    loader=FileSystemLoader(TEMPLATES / "parity"),  # not "pages", which any Datasette would serve as its own
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    short=short,
    linked=linked,
    plural=plural,
    status=cells.status,
    words=cells.words,
    when=cells.when,
    length_of_time=cells.length_of_time,
    agree=wording.agree_text,
    coverage=wording.coverage_text,
    run_facts=wording.run_facts,
    number=lambda value: cell_text("", value),
    percent=lambda value: cell_text("_pct", value),
)


@cache
def stylesheet(mount: Mount, name: str) -> str:
    """Returns a style sheet's address. It changes with the content, so browsers may keep the file."""
    return f"{mount.root}/-/static/{name}.css?{zlib.crc32((STATIC / f'{name}.css').read_bytes()):x}"


_environment.globals.update(
    cells=cells,
    states=list(State),
    range_text=wording.range_text,
    is_firm=is_firm,
    headline_configs=HEADLINE_CONFIGS,
    stylesheet=stylesheet,
    version=VERSION,
)


def render(template: str, mount: Mount, context: Mapping[str, object]) -> str:
    return _environment.get_template(f"{template}.html").render(context, mount=mount)


def response(html: str, status: int = 200) -> Response:
    return Response.html(html, status=status, headers=dict(_HEADERS))


def header(mount: Mount, section: str, commit: str | None = None, lane: str | None = None) -> Markup:
    """Returns the navigation and the search box. Both keep the commit and lane, as the address names them."""
    named = {"sha": commit and linked(commit), "lane": lane}
    kept = {key: value for key, value in named.items() if value}
    tabs = [(tab, _link(mount, next(iter(pages)), kept), section in pages) for tab, pages in _TABS.items()]
    group = next((pages for pages in _TABS.values() if section in pages), {})
    links = [(label, _link(mount, page, kept), page == section) for page, label in group.items()]
    return Markup(render("_header", mount, {"tabs": tabs, "links": links, "kept": kept}))


def _link(mount: Mount, page: str, kept: Mapping[str, str]) -> str:
    """Returns a page's address, with as much of the kept commit and lane as that page can take."""
    if page == "sql":
        return address(mount.root, kept)
    arguments = dict(kept)
    if page == "compare" and "sha" in kept:
        arguments = {"b": arguments.pop("sha"), **arguments}
    if page in _TABS["Gaps"] and kept.get("lane") == CUDA:  # CUDA has no gaps against itself
        del arguments["lane"]
    return mount.page(page, **arguments)
