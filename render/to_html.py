"""The HTML writer: one file, with no script and no style sheet, so that it can be mailed."""

from __future__ import annotations

from parity.core.terminal import one_line
from parity.render.document import Document, Link
from parity.render.formats import cell_text
from parity.render.shortening import fitted


def html_of(document: Document, max_bytes: int | None = None) -> str:
    """Returns the document as a page, shortened to at most `max_bytes`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value) if type(value) is str else value,
    )
    environment.tests["link"] = lambda cell: isinstance(cell, Link)
    environment.globals.update(cell_text=cell_text, kind_of=lambda block: type(block).__name__)
    template = environment.get_template("document.html")
    return fitted(document, lambda blocks, _: template.render(title=document.title, blocks=blocks), max_bytes)
