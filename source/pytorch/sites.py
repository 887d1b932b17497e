"""A site as people are shown it: its text, the issue that it cites, and its file's owners."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from parity.source.python.modules import Module, last_line
from parity.source.pytorch.skips import Place

_LONGEST_TEXT = 400
# https://github.com/pytorch/pytorch/issues/170001
_ISSUE_URL = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/(?:issues|pull)/\d+")
# see #68429, gh-68429, ROCm/pytorch#3456, but not "#1" or "&#8230;"
_ISSUE_NUMBER = re.compile(r"(?:(?<![\w./-])([\w.-]+/[\w.-]+)#|(?<![\w&])#|\bgh-)(\d{3,9})\b")
# # Owner(s): ["module: nn", "oncall: pt2"]
_OWNERS = re.compile(r"#\s*Owner\(s\):(.*)")


class Site(NamedTuple):
    path: str
    line: int
    kind: str
    text: str
    issue_url: str | None
    owners: str | None
    blob: str
    span: str  # of its node, by which a patch finds it again

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def span_of(node: ast.stmt | ast.expr) -> str:
    return f"{type(node).__name__} {node.lineno}:{node.col_offset}-{node.end_lineno}:{node.end_col_offset}"


def site_at(place: Place, blob: str, repo: str) -> Site:
    module, shown = place.module, place.shown or place.node
    first = shown.lineno
    last = last_line(shown.test) if isinstance(shown, ast.If) else max(last_line(shown), last_line(place.node))
    own = module.lines[first - 1 : last]
    text = " ".join(line.strip() for line in own if not line.lstrip().startswith("#"))
    text = text.replace("( ", "(").replace(", )", ")")
    cited = "\n".join([*own, *_lines_above(module, first)])
    return Site(
        module.path,
        first,
        place.kind,
        text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…",
        issue_in(cited, repo),
        _owners(module),
        blob,
        span_of(place.node),
    )


def issue_in(text: str, repo: str) -> str | None:
    if url := _ISSUE_URL.search(text):
        return url[0]
    number = _ISSUE_NUMBER.search(text)
    return f"https://github.com/{number[1] or repo}/issues/{number[2]}" if number else None


def _lines_above(module: Module, line: int) -> list[str]:
    """Returns the comments just above a line, and above the `if` that it opens."""
    found = []
    for text in reversed(module.lines[max(0, line - 12) : line - 1]):
        if not text.lstrip().startswith(("#", "if ", "elif ")):
            break
        found.append(text)
    return found


def _owners(module: Module) -> str | None:
    match = _OWNERS.search(module.text(1, 30))
    return ", ".join(re.findall(r"""["']([^"']+)["']""", match[1])) or None if match else None
