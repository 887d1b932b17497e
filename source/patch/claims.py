"""What a trial shows, and so what its pull request may claim."""

from __future__ import annotations

import ast
import re
import sqlite3
from collections.abc import Collection, Iterable, Mapping

from parity.queries import catalog
from parity.source.checkout import Checkout
from parity.source.patch.trials import Machine
from parity.source.python.modules import Def, first_line, last_line

_OTHER_TEST_SOURCE = (".cpp", ".cu", ".h", ".json", ".yaml")
_SKIPPING = re.compile(r"skip|fail|decorate|blocklist|disable", re.IGNORECASE)


def lanes_tried(db: sqlite3.Connection, machine: Machine, lanes: Iterable[str]) -> list[str]:
    """Returns those of the lanes that have the machine's hardware."""
    sql = catalog.render(
        "select {{ ran_on('t', ':lane') }} from (select :hardware as hardware, :rocm_version as rocm_version) t"
    )
    return [lane for lane in sorted(set(lanes)) if db.execute(sql, machine._asdict() | {"lane": lane}).fetchone()[0]]


def still_cited(checkout: Checkout, patched: Mapping[str, bytes], urls: Collection[str]) -> set[str]:
    """Returns the issues that a skip, for any platform, may still cite once the patch is applied."""
    found: set[str] = set()
    numbers = {url: url.rstrip("/").rpartition("/")[2].encode() for url in urls}
    for path in filter(_may_hold_skips, checkout.paths if urls else ()):
        content = patched[path] if path in patched else checkout.read(path)
        found.update(url for url, number in numbers.items() if number in content and _cites(content, number))
    return found


def _may_hold_skips(path: str) -> bool:
    if path.startswith("test/") and path.endswith(_OTHER_TEST_SOURCE):
        return True
    return path.endswith(".py") and not path.startswith("third_party/")


def _cites(content: bytes, number: bytes) -> bool:
    """Returns whether a skip may cite the issue. Every mention counts, unless it is shown to be no skip's."""
    lines, mention = content.splitlines(), re.compile(rb"(?:/issues/|/pull/|#|gh-)%b\b" % re.escape(number))
    found = [(at, match.start()) for at, line in enumerate(lines, 1) for match in mention.finditer(line)]
    try:
        statements = [node for node in ast.walk(ast.parse(content if found else b"")) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError, RecursionError):
        return True
    return not all(_is_remark(statements, lines, at, column) for at, column in found)


def _is_remark(statements: list[ast.stmt], lines: list[bytes], at: int, column: int) -> bool:
    """Returns whether the mention is a docstring, or a comment on code that skips nothing."""
    is_comment = lines[at - 1].lstrip().startswith(b"#")
    while at <= len(lines) and lines[at - 1].lstrip()[:1] in (b"", b"#"):
        at += 1
    around = [node for node in statements if first_line(node) <= at <= last_line(node)]
    if not around:
        return True
    node = around[-1]  # the innermost
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return True
    is_comment = is_comment or (at == node.end_lineno and column >= (node.end_col_offset or 0))
    is_plain = isinstance(node, ast.Assign | ast.Expr | ast.Assert | ast.Pass) and at == node.lineno
    if isinstance(node, Def | ast.ClassDef):
        is_plain = at >= node.lineno  # any decorator below the comment may be a skip
    code = b"\n".join(lines[at - 1 : node.lineno if isinstance(node, ast.ClassDef) else node.end_lineno])
    return is_comment and is_plain and not _SKIPPING.search(code.decode(errors="replace"))
