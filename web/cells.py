"""A value as HTML. As in the terminal, the column's name says what kind of value it is. All text is escaped here."""

from __future__ import annotations

import re
import sqlite3
from functools import cache, lru_cache

from markupsafe import Markup, escape

from parity.core.words import CHANGES, short
from parity.queries.connection import Row
from parity.render.document import cell_text
from parity.render.wording import clipped
from parity.web.mounts import Mount
from parity.web.page import Page, Table

# So that no status is told by its colour alone.
SIGNS = {"PASSED": "✓", "SKIPPED": "»", "XFAILED": "≈", "FAILED": "✕", "ERROR": "!", "MISSED": "∅", "UNKNOWN": "?"}
_PROSE = {"message", "detail", "cause_detail", "remedy", "reason", "title", "lost", "why", "advice", "masked_message"}
_NAMES = {"name", "family", "test_file", "test_class", "label", "example", "command", "lines", "value", "site"}
_FLAGS = {"counted", "complete", "has_log", "is_gap"}
# The CSS class of each column that is neither a number nor one word.
_CLASSES = {
    **dict.fromkeys((*_PROSE, *_NAMES, "evidence", "lanes"), "text"),
    **dict.fromkeys(("skip_reason", "assignee", "progress"), "short"),
}
_EXCERPT = 160


@cache
def status(value: str) -> Markup:
    html = Markup('<span class="status {}"><i aria-hidden="true">{}</i>{}</span>')
    return html.format(value.lower(), SIGNS[value], value)


def change(value: str, text: str) -> Markup:
    return Markup('<span class="change {}">{}</span>').format(value, text)


def words(name: str) -> str:
    """Returns `newly_skipped` as people write it."""
    return name.replace("wont_fix", "won’t fix").replace("_", " ").replace("cuda", "CUDA").replace("gpu", "GPU")


def when(timestamp: str | None) -> str:
    return (timestamp or "")[:16].replace("T", " ")


def length_of_time(seconds: float) -> str:
    if abs(seconds) < 100:
        return f"{seconds:.{3 if 0 < abs(seconds) < 0.1 else 1}f} s"
    return f"{seconds / 60:,.1f} min"


@cache
def prose(text: str) -> Markup:
    """Returns one of our own descriptions, whose backticks mark code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def link(url: str, content: object) -> Markup:
    return Markup(f'<a href="{escape(url)}">{escape(content)}</a>')


def narrow(url: str, content: object) -> Markup:
    """Returns a link that adds a filter. A table has many, so they look like text."""
    return Markup('<a class="narrow" href="{}" title="Show only these">{}</a>').format(url, content)


def outside(url: str | None, content: object, title: str = "") -> Markup:
    """Returns a link that stored text gave. Anything but a web address stays text."""
    if not url or not url.startswith(("https://", "http://")):
        return escape(content)
    label = Markup(' aria-label="{0}" title="{0}"').format(title) if title else ""
    return Markup('<a href="{}"{}>{}</a>').format(url, label, content)


def small(*parts: str | None) -> Markup:
    """Returns a second line in a cell."""
    text = Markup(" ").join(part for part in parts if part)
    return text and Markup("<small>{}</small>").format(text)


def folded(summary: str, text: str) -> Markup:
    return Markup("<details><summary>{}</summary><pre>{}</pre></details>").format(summary, text)


def excerpt(text: str) -> str:
    return clipped(text, _EXCERPT)


@lru_cache(1024)
def commit_link(mount: Mount, sha: str, lane: str | None = None) -> Markup:
    return Markup('<a class="sha" href="{}">{}</a>').format(mount.commit(sha, lane), short(sha))


@cache
def is_linked(column: str) -> bool:
    """Returns whether `linked_cell` might show it. Datasette asks about every cell."""
    parts = column.split("_")
    return "sha" in parts or "status" in parts or column in ("test_name", "job_id", "original_job_id", "change")


def linked_cell(
    mount: Mount, column: str, value: object, row: Row | sqlite3.Row, lane: str | None = None
) -> Markup | None:
    """Returns the cell of a SHA, test, job or status, else None. Datasette's pages use it too, where a column may hold anything."""
    if column.endswith("job_id") and isinstance(value, int):
        return link(mount.page("job", id=value), value)
    if not isinstance(value, str) or not value:
        return None
    parts = column.split("_")
    if "sha" in parts and column != "commit_sha":  # which is that of a line of source, and seldom stored
        return commit_link(mount, value, lane)
    if "status" in parts and value in SIGNS:
        return status(value)
    if column == "change" and value in CHANGES:
        return change(value, value)
    if column == "test_name":
        values = row.values() if isinstance(row, dict) else row
        texts = {key: text for key, text in zip(row.keys(), values, strict=True) if isinstance(text, str)}
        if texts.get(column) == value and "test_file" in texts and "test_class" in texts:
            return link(mount.test(texts, texts.get("sha") or texts.get("sha_b")), value)
    return None


def cell(page: Page, column: str, row: Row) -> Markup:
    """Returns one cell. The column `test` stands for a row's file, class and name together."""
    if column == "test" and "test" not in row:
        place = " › ".join(filter(None, (row["test_file"], row["test_class"])))
        return link(page.test_link(row), row["test_name"]) + small(place)
    if (value := row[column]) is None or isinstance(value, Markup):
        return value or Markup()
    if is_linked(column) and (linked := linked_cell(page.mount, column, value, row, page.lane)):
        return linked
    if column in _FLAGS:
        return Markup("yes" if value else "<b>no</b>")
    if column.endswith("seconds"):
        return escape(length_of_time(value))
    if column.endswith("_at"):
        return escape(when(value))
    if column in ("cause", "kind", "kinds", "field"):
        return escape(words(value))
    if column == "agree_points":
        return escape(f"{value:.3f}")
    if column == "ratio":
        return escape(f"{value:,.1f}×")
    if column == "command":
        return Markup('<code class="command">{}</code>').format(value)
    if column == "lines":
        return folded("Show", value)
    if column in _PROSE and len(value) > _EXCERPT:
        return folded(excerpt(value), value)
    return escape(cell_text(column, value))


def columns(table: Table) -> list[tuple[str, str, str]]:
    """Returns the name, heading and CSS class of each column that has something to show."""
    return [
        (name, heading, _kind(name, table.rows))
        for name, heading in table.columns.items()
        if name == "test" or any(row[name] not in (None, "") for row in table.rows)
    ]


def _kind(column: str, rows: list[Row]) -> str:
    if column == "test":
        return "test"
    if any(isinstance(row[column], int | float) for row in rows):
        return "word" if column in _FLAGS or column.endswith("id") else "number"
    return _CLASSES.get(column, "word")
