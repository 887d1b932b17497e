"""Our own templates. They have a Jinja environment apart from Datasette's, so that a page is built in one thread."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from datasette import Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from parity.queries.figures import is_firm
from parity.reports import headline
from parity.reports.formats import cell_text
from parity.web import cells
from parity.web.mounts import Mount, address, linked
from parity.words import CUDA, HEADLINE_CONFIGS, VERSION, plural, short

TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"

_NAVIGATION = {
    "commits": "Commits",
    "commit": "Report",
    "compare": "Compare",
    "gaps": "Gaps",
    "fix-first": "Fix first",
    "unskip": "Unskip",
    "absent": "Absent",
    "untested": "Untested",
    "flaky": "Flaky",
    "slow": "Slow",
    "shards": "Shards",
}
_AGAINST_CUDA = ("gaps", "fix-first", "unskip", "absent", "untested")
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
    prose=cells.prose,
    length_of_time=cells.length_of_time,
    agree=headline.agree_text,
    coverage=headline.coverage_text,
    number=lambda value: cell_text("", value),
    percent=lambda value: cell_text("_pct", value),
)


@cache
def stylesheet(mount: Mount, name: str) -> str:
    """Its address changes with its content, so browsers may keep it."""
    return f"{mount.root}/-/static/{name}.css?{zlib.crc32((STATIC / f'{name}.css').read_bytes()):x}"


_environment.globals.update(
    cells=cells,
    range_text=headline.range_text,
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
    """The navigation and the search box. Both keep the commit and lane, as the address names them."""
    kept = {"sha": commit and linked(commit), "lane": lane}
    kept = {key: value for key, value in kept.items() if value}
    links = []
    for page, label in _NAVIGATION.items():
        arguments = {"b" if (page, key) == ("compare", "sha") else key: value for key, value in kept.items()}
        if page in _AGAINST_CUDA and lane == CUDA:
            del arguments["lane"]
        links.append((label, mount.page(page, **arguments), page == section))
    links.append(("SQL", address(mount.root, kept), section == "sql"))
    return Markup(render("_header", mount, {"links": links, "kept": kept}))
