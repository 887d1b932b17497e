"""The Markdown and HTML writers. Text from reports stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

from parity.core.terminal import one_line
from parity.render.document import (
    Alert,
    Block,
    Cell,
    Cut,
    Document,
    Item,
    Items,
    Link,
    Message,
    Name,
    Paragraph,
    Section,
    Table,
    Tone,
    cell_text,
    fitted,
)
from parity.render.wording import clipped

# Tables' lines, by the row's id and the length of messages. To fit a page, each is written many times.
_Lines = dict[tuple[int, int | None], str]
_SUMMARY = 120
_LONGEST_CELL = 1000  # of a page that has to be cut
# *a*, [a](b), a|b, _a_ and a leading "# ", but not the underscore in test_a
_MARKUP = re.compile(r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
# The place after the sign in @someone and #123, which GitHub would turn into a notification
_MENTION = re.compile(r"(?<=[@#])(?=\w)")


def markdown_of(document: Document, max_bytes: int | None = None) -> str:
    """Returns the document as Markdown. If it has to be cut to `max_bytes`, it says so."""

    written: _Lines = {}

    def page(blocks: list[Block], cut: Cut) -> str:
        title = document.title and f"## {markdown_text(document.title)}"
        note = "" if document.is_brief else _cut_note(cut)
        return "\n\n".join(filter(None, (title, note, *_blocks(blocks, "###", cut.characters, written)))) + "\n"

    return fitted(document, page, max_bytes)


@lru_cache(1024)  # most of a table's cells repeat
def markdown_text(text: str) -> str:
    """Returns one line that renders as the text itself."""
    text = _MARKUP.sub(r"\\\g<0>", one_line(text)).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MENTION.sub("<!-- -->", text)


def _code(text: str) -> str:
    """Returns the text as code, which is easy to copy, unless it could break out of that."""
    return f"`{one_line(text)}`" if text.strip() and not set(text) & set("`|<") else markdown_text(text)


def _link(markdown: str, url: str | None) -> str:
    return f"[{markdown}]({quote(url, safe=':/#%?&=+,@*')})" if url else markdown


def _cut_note(cut: Cut) -> str:
    if cut.characters is None:
        return ""
    how = f"over {cut.characters:,} characters lost their middle" if cut.characters else "were cut to their first line"
    lists = "" if cut.rows is None else f", and lists stop after {cut.rows:,} rows"
    return f"> [!NOTE]\n> Cut to fit GitHub's size limit: messages {how}{lists}. `--format json` has everything."


def _blocks(blocks: Iterable[Block], level: str, length: int | None, written: _Lines) -> Iterator[str]:
    for block in blocks:
        match block:
            case Section(is_folded=True):
                yield f"<details><summary>{markdown_text(block.title)}</summary>"
                yield from (*_blocks(block.blocks, level, length, written), "</details>")
            case Section():
                yield f"{level} {markdown_text(block.title)}"
                yield from _blocks(block.blocks, f"{level}#", length, written)
            case Paragraph(text, tone, link, code):
                parts = (markdown_text(text.strip()), link and _link(markdown_text(link.text), link.url), _code(code))
                line = " ".join(filter(None, parts))
                yield f"**{line}**" if tone == Tone.STRONG else line
            case Alert():
                lines = ("[!WARNING]", f"**{markdown_text(block.title)}**", *(_bullet(i, length) for i in block.items))
                yield "\n".join(f"> {line}" for line in lines)
            case Items():
                yield "\n".join(_bullet(item, length) for item in block.items)
            case Table():
                yield _table(block, length, written)


def _bullet(item: Item, length: int | None) -> str:
    title = _link((_code if item.is_code else markdown_text)(_kept(item.title, length)), item.url)
    badge = f"**{markdown_text(item.badge)}** " if item.badge else ""
    return "<br>".join((f"- {badge}{title}", *map(markdown_text, filter(None, item.details))))


def _table(table: Table, length: int | None, written: _Lines) -> str:
    lines = [_line(map(markdown_text, table.columns)), _line("---:" if right else "---" for right in table.numeric)]
    for row in table.rows:
        if (key := (id(row), length)) not in written:
            written[key] = _line(_cell(column, cell, length) for column, cell in zip(table.columns, row, strict=True))
        lines.append(written[key])
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(column: str, cell: Cell, length: int | None) -> str:
    if isinstance(cell, Link):
        return _link(markdown_text(cell.text), cell.url)
    if isinstance(cell, Message):
        return _message(cell, length)
    if isinstance(cell, Name):
        return _code(_kept(cell.text, length))
    return markdown_text(_kept(cell_text(column, cell), length))


def _kept(text: str, length: int | None) -> str:
    return text if length is None else clipped(text, _LONGEST_CELL)


def _message(message: Message, length: int | None) -> str:
    summary, text = markdown_text(clipped(message.summary, _SUMMARY)), message.text.strip()
    if length == 0 or (text == message.summary and len(text) <= _SUMMARY):
        return summary
    if length and len(text) > length:  # the end of a traceback says the most
        text = f"{text[: length // 4]}\n[... cut ...]\n{text[-3 * length // 4 :]}"
    # Markdown is still read inside these tags, since a table cell is no HTML block.
    body = "<br>".join(map(markdown_text, text.splitlines()))
    return f"<details><summary>{summary}</summary><pre>{body}</pre></details>"


def html_of(document: Document, max_bytes: int | None = None) -> str:
    """Returns the document as one page of at most `max_bytes`, with no script or style sheet, so that it can be mailed."""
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
