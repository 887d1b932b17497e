"""Our own templates. They have a Jinja environment apart from Datasette's, so that a page is built in one thread."""

from __future__ import annotations

import zlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from parity import __version__
from parity.reports.formats import cell_text
from parity.web import cells
from parity.web.sites import Site, linked
from parity.words import plural, short

TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"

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
    number=lambda value: cell_text("", value),
    percent=lambda value: cell_text("_pct", value),
)


@cache
def stylesheet(site: Site, name: str) -> str:
    """Its address changes with its content, so browsers may keep it."""
    return f"{site.root}/-/static/{name}.css?{zlib.crc32((STATIC / f'{name}.css').read_bytes()):x}"


_environment.globals.update(cells=cells, stylesheet=stylesheet, version=__version__)


def render(template: str, site: Site, context: dict[str, object]) -> str:
    return _environment.get_template(f"{template}.html").render(context, site=site)


def header(site: Site, section: str) -> Markup:
    return Markup(render("_header", site, {"section": section}))
