"""Print a document in the format that was asked for, and then its notices."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from parity.core import terminal
from parity.questions.notices import Notice, NoticeKind
from parity.render.document import Document
from parity.render.formats import Format, print_json, write_rows
from parity.render.shortening import and_more
from parity.render.to_html import html_of
from parity.render.to_markdown import markdown_of
from parity.render.to_terminal import text_of

_LOSSES_SHOWN = 12


def print_document(document: Document, format: str = Format.TABLE, max_bytes: int | None = None) -> None:
    """Prints the answer on stdout, and the rest on stderr. `format` may also be "html"; `max_bytes` limits a page."""
    if format in (Format.JSON, Format.CSV):
        for line in document.context:
            terminal.note(line)
    if format == Format.JSON:
        print_json(document.json)
    elif format == Format.CSV:
        write_rows(sys.stdout, document.csv)
    elif format == Format.TABLE:
        print(text_of(document) + (document.draft and f"\n{document.draft}"), end="")
    else:
        print(document.draft or (markdown_of if format == Format.MARKDOWN else html_of)(document, max_bytes), end="")
    for line in document.notes:
        terminal.note(line)
    if document.next_step and format == Format.TABLE:
        terminal.say(document.next_step, "next", "dim")
    print_notices(document.notices)


def print_notices(said: Sequence[Notice]) -> None:
    """Prints them on stderr. Warnings come last, where they stay in sight."""
    hidden = [notice for notice in said if notice.kind == NoticeKind.LOSS][_LOSSES_SHOWN:]
    for notice in sorted(said, key=lambda notice: notice.is_warning):
        if notice not in hidden:
            (terminal.warn if notice.is_warning else terminal.note)(notice.text)
    if hidden:
        terminal.warn(f"{and_more(len(hidden))}. See them all with: parity losses")
