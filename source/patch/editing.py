"""Take parts out of a Python file, and leave every other character as it was."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, takewhile, zip_longest
from typing import NamedTuple, TypeAlias

from parity.source.python.modules import first_line, last_line
from parity.source.pytorch.sites import issue_in

Node: TypeAlias = ast.stmt | ast.expr | ast.keyword | ast.alias
_EMPTY_IS_DEFAULT = ("skips", "decorators", "marks")
_ODD_LAYOUT = "it is laid out in a way that cannot be edited safely"
_SPACE = r"(?:\s|\\\r?\n|#[^\n]*+)*+"
_COMMA = re.compile(rf"{_SPACE},")
# ") or (", with any comments and line breaks. The groups end one operand and begin the next.
_OPERATOR = re.compile(rf"((?:{_SPACE}\))*){_SPACE}(?:or|and){_SPACE}()")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?\r?(?:\n|\Z)")


class Unliftable(Exception):
    """Says why a site is left as it is."""


class Drop(NamedTuple):
    """A statement, a decorator, an item of a list, or an operand of `and` or `or`."""

    node: Node


class Keep(NamedTuple):
    """One branch of an `if`, in place of the statement."""

    node: ast.If | ast.IfExp
    branch: bool


class Unwrap(NamedTuple):
    """A call's argument, in place of the call."""

    node: ast.Call


class Rewrite(NamedTuple):
    """Other source, in place of an expression."""

    node: ast.expr
    text: str


Edit: TypeAlias = Drop | Keep | Unwrap | Rewrite


def edited(
    text: str,
    tree: ast.Module,
    parents: Mapping[ast.AST, ast.AST],
    edits: Iterable[Edit],
    is_exported: Callable[[str], bool],
) -> str:
    """Returns the text with the edits made, and without the imports that they leave unused."""
    editor = _Editor(text, tree, parents)
    editor.make(edits)
    editor.make(Drop(alias) for alias, name in editor.unused_imports() if not is_exported(name))
    result = editor.result()
    try:
        compile(result, "", "exec", ast.PyCF_ONLY_AST)
    except SyntaxError:
        raise Unliftable(_ODD_LAYOUT) from None
    return result


def is_elif(node: ast.AST, parent: ast.AST) -> bool:
    return (
        isinstance(parent, ast.If)
        and isinstance(node, ast.If)
        and parent.orelse == [node]
        and node.col_offset == parent.col_offset
    )


class _Editor:
    def __init__(self, text: str, tree: ast.Module, parents: Mapping[ast.AST, ast.AST]) -> None:
        self._text, self._tree, self._parents = text, tree, parents
        self._lines = text.split("\n")
        self._starts = [0, 0, *accumulate(len(line) + 1 for line in self._lines)]  # by line number
        self._gone = bytearray(len(text) + 1)
        self._added: dict[int, str] = {}
        self._dropped: set[ast.AST] = set()

    def make(self, edits: Iterable[Edit]) -> None:
        touched = set()
        for edit in dict.fromkeys(edits):
            if isinstance(edit, Rewrite):
                self._rewrite(edit.node, edit.text)
            elif isinstance(edit, Unwrap):
                self._replace(edit.node, edit.node.args[0])
            elif isinstance(edit, Keep) and isinstance(edit.node, ast.IfExp):
                self._keep_value(edit.node, edit.node.body if edit.branch else edit.node.orelse)
            elif isinstance(edit, Keep) and isinstance(edit.node, ast.If) and (edit.branch or edit.node.orelse):
                self._keep_branch(edit.node, edit.branch)
            else:
                touched.add(self._parents[self._widened(edit.node)])
        for parent in touched:
            self._drop_from(parent)

    def unused_imports(self) -> list[tuple[ast.alias, str]]:
        uses: dict[str, list[ast.Name]] = defaultdict(list)
        for node in self._parents:
            if isinstance(node, ast.Name):
                uses[node.id].append(node)
        found, rewritten = [], set(re.findall(r"\w+", " ".join(self._added.values())))
        for alias, statement in self._parents.items():
            if isinstance(alias, ast.alias) and isinstance(statement, ast.stmt):
                name = alias.asname or alias.name.partition(".")[0]
                if uses[name] and name not in rewritten and all(self._gone[self._start(use)] for use in uses[name]):
                    is_wanted = "F401" in self._lines[statement.lineno - 1] + self._lines[alias.lineno - 1]
                    if not is_wanted and not re.search(rf"""["']{name}["']""", self._text):
                        found.append((alias, name))
        return found

    def result(self) -> str:
        text = "".join(self._text[kept.start() : kept.end()] for kept in re.finditer(b"\0+", self._gone))
        for at, added in sorted(self._added.items(), reverse=True):
            at -= self._gone.count(1, 0, at)
            text = text[:at] + added + text[at:]
        return text

    def _widened(self, node: Node) -> Node:
        """Marks the node as dropped, and whatever has no use without it. Returns the largest."""
        self._dropped.add(node)
        parent = self._parents[node]
        above = self._parents.get(parent)
        match parent:
            case ast.Import() | ast.ImportFrom() if self._dropped.issuperset(parent.names):
                return self._widened(parent)
            case ast.If(orelse=[]) if self._dropped.issuperset(parent.body):
                return self._widened(parent)
            case ast.List() | ast.Tuple() if self._dropped.issuperset(parent.elts):
                if isinstance(above, ast.keyword) and above.arg in _EMPTY_IS_DEFAULT:
                    return self._widened(above)
                if isinstance(above, ast.AugAssign) or (
                    isinstance(above, ast.Call) and getattr(above.func, "attr", "") == "extend"
                ):
                    statement = above if isinstance(above, ast.AugAssign) else self._parents[above]
                    return self._widened(statement) if isinstance(statement, ast.AugAssign | ast.Expr) else node
        return node

    def _drop_from(self, parent: ast.AST) -> None:
        ancestor: ast.AST | None = parent
        while ancestor:
            if ancestor in self._dropped:
                return
            ancestor = self._parents.get(ancestor)
        match parent:
            case ast.BoolOp():
                self._drop_operands(parent)
            case ast.List() | ast.Tuple() | ast.Set():
                self._drop_items(parent, parent.elts)
            case ast.Dict():
                self._drop_items(parent, parent.values, parent.keys)
            case ast.Call():
                parts: list[Node] = [*parent.args, *parent.keywords]
                self._drop_items(parent, sorted(parts, key=self._start))
            case ast.Import() | ast.ImportFrom():
                self._drop_items(parent, parent.names)
            case _:
                for decorator in self._dropped.intersection(getattr(parent, "decorator_list", ())):
                    assert isinstance(decorator, ast.expr)
                    self._delete_lines(decorator.lineno, last_line(decorator))
                for field in ("body", "orelse", "finalbody"):
                    self._drop_statements(parent, getattr(parent, field, []))

    def _drop_statements(self, parent: ast.AST, block: Sequence[ast.stmt]) -> None:
        dropped = [each for each in block if each in self._dropped and not self._gone[self._start(each)]]
        for statement in dropped:
            self._need_own_lines(statement)
            first, last = first_line(statement), last_line(statement)
            if statement is block[0] and isinstance(parent, ast.Module | ast.If) and len(block) == 1:
                self._delete_lines(first, last)
                continue
            # Of the blank lines around it, keep one run.
            before, after = self._blank_lines(first, -1), self._blank_lines(last, 1)
            if statement is block[-1]:
                self._delete_lines(first - before, last)
            else:
                self._delete_lines(first, last + (after if statement is block[0] else min(before, after)))
        is_emptied = dropped and self._dropped.issuperset(block)
        if not is_emptied or isinstance(parent, ast.Module) or is_elif(block[0], parent):
            return
        if isinstance(parent, ast.If) and block is parent.orelse:
            self._delete_lines(self._else_line(parent), block[0].lineno)
        else:
            line = self._lines[block[0].lineno - 1]
            ending = "\r\n" if line.endswith("\r") else "\n"
            self._added[self._starts[block[0].lineno]] = f"{line[: block[0].col_offset]}pass{ending}"

    def _keep_branch(self, node: ast.If, branch: bool) -> None:
        in_a_chain = is_elif(node, self._parents[node])
        kept = node.body if branch else node.orelse
        if branch and node.orelse:
            self._delete_lines(self._else_line(node), last_line(node))
        if not branch:
            self._delete_lines(node.lineno, self._else_line(node) - 1)
        if is_elif(kept[0], node):
            self._delete(self._start(kept[0]), self._start(kept[0]) + (0 if in_a_chain else len("el")))
        elif in_a_chain and branch:
            self._delete(self._start(node), self._text.index(":", self._end(node.test)))
            self._added[self._start(node)] = "else"
        elif not in_a_chain:
            self._need_own_lines(kept[0])
            first, last = (node.lineno, last_line(node.test)) if branch else [self._else_line(node)] * 2
            while not self._lines[last - 1].partition("#")[0].rstrip().endswith(":") and last + 1 < first_line(kept[0]):
                last += 1
            self._delete_lines(first, last + self._blank_lines(last, 1))
            self._dedent(last + 1, kept, kept[0].col_offset - node.col_offset)

    def _dedent(self, first: int, block: Sequence[ast.stmt], width: int) -> None:
        texts = (node for each in block for node in ast.walk(each) if isinstance(node, ast.Constant | ast.JoinedStr))
        in_strings = {
            line
            for node in texts
            if node.lineno < last_line(node)
            and re.search(r"\"\"\"|'''|\\\r?\n", self._text[self._start(node) : self._end(node)])
            for line in range(node.lineno + 1, last_line(node) + 1)
        }
        for line in set(range(first, last_line(block[-1]) + 1)) - in_strings:
            start = self._gone.find(0, self._starts[line])
            text = self._text[start : min(start + width, self._starts[line + 1])]
            self._delete(start, start + len(text) - len(text.lstrip(" \t")))

    def _drop_items(self, parent: Node, items: Sequence[Node], keys: Sequence[Node | None] = ()) -> None:
        kept = [item for item in items if item not in self._dropped]
        for item, key in zip_longest(items, keys):
            if item in kept:
                continue
            first = key or item
            start, end = self._start(first), self._end(item)
            if self._text[:start].rstrip().endswith("(") and item is not items[0]:
                raise Unliftable(_ODD_LAYOUT)
            comma = _COMMA.match(self._text, end)
            end = comma.end() if comma else end
            if self._opens_line(start) and (rest := _REST_OF_LINE.match(self._text, end)):
                self._delete(self._starts[first.lineno - self._own_comment_lines(first.lineno)], rest.end())
            elif comma and not _REST_OF_LINE.match(self._text, end):
                self._delete(start, end + len(self._text[end : end + 9]) - len(self._text[end : end + 9].lstrip(" ")))
            elif comma:
                self._delete(len(self._text[:start].rstrip(" ")), end)
            else:
                self._delete(self._end_before(start, kept), end)
        if isinstance(parent, ast.Set) and not kept:
            self._rewrite(parent, "set()")
        if isinstance(parent, ast.Tuple) and len(kept) == 1:
            comma = _COMMA.match(self._text, self._end(kept[0]))
            if not comma or self._gone[comma.end() - 1]:
                self._added[self._end(kept[0])] = ","

    def _end_before(self, start: int, kept: Sequence[Node]) -> int:
        """Returns where the last item's removal begins: at the comma before it, unless a comment stands between."""
        comma = _COMMA.search(self._text, self._end(kept[-1])) if kept else None
        return comma.end() - 1 if comma and "#" not in self._text[comma.end() : start] else start

    def _drop_operands(self, node: ast.BoolOp) -> None:
        gaps = [_OPERATOR.match(self._text, self._end(operand)) for operand in node.values[:-1]]
        starts = [self._start(node), *(gap.end() for gap in gaps if gap)]
        ends = [*(gap.end(1) for gap in gaps if gap), self._end(node)]
        kept = [place for place, operand in enumerate(node.values) if operand not in self._dropped]
        if not all(gaps) or not kept:
            raise Unliftable(_ODD_LAYOUT)
        for place in set(range(kept[-1])) - set(kept):
            self._delete(starts[place], starts[place + 1])
        self._delete(ends[kept[-1]], ends[-1])
        is_bare = (
            len(kept) == 1
            and node.lineno == last_line(node)
            and isinstance(node.values[kept[0]], ast.Name | ast.Attribute | ast.Call)
        )
        around = self._text[starts[0] - 2 : starts[0]] + self._text[ends[-1]]
        if is_bare and isinstance(self._parents[node], ast.BoolOp | ast.UnaryOp) and around in (" ()", "(()"):
            self._gone[starts[0] - 1] = self._gone[ends[-1]] = 1

    def _keep_value(self, node: ast.IfExp, kept: ast.expr) -> None:
        """Keeps one value of `x if b else y`. `*([a] if b else [])` becomes `a`."""
        parent = self._parents[node]
        if (
            isinstance(parent, ast.Starred)
            and isinstance(kept, ast.List)
            and kept.elts
            and kept.lineno == last_line(kept)
        ):
            self._delete(self._start(parent), self._start(kept) + 1)
            self._delete(len(self._text[: self._end(kept) - 1].rstrip(", ")), self._end(parent))
        else:
            self._replace(node, kept)

    def _rewrite(self, node: ast.expr, text: str) -> None:
        self._delete(self._start(node), self._end(node))
        self._added[self._start(node)] = text

    def _replace(self, outer: ast.expr, part: ast.expr) -> None:
        self._delete(self._start(outer), self._start(part))
        self._delete(self._end(part), self._end(outer))
        if isinstance(part, ast.BoolOp | ast.IfExp | ast.Lambda | ast.NamedExpr):
            self._added |= {self._start(part): "(", self._end(part): ")"}

    def _else_line(self, node: ast.If) -> int:
        lines = range(last_line(node.body[-1]) + 1, node.orelse[0].lineno + 1)
        return next(line for line in lines if self._lines[line - 1].lstrip().startswith(("else", "elif")))

    def _own_comment_lines(self, line: int) -> int:
        """Returns the length of a comment above an entry that cites its issue, which would else seem to be the next entry's."""
        above = list(takewhile(lambda text: text.lstrip().startswith("#"), reversed(self._lines[: line - 1])))
        return len(above) if issue_in("\n".join(above), "") else 0

    def _blank_lines(self, line: int, step: int) -> int:
        count = 0
        while 0 < (line := line + step) < len(self._lines) and not self._lines[line - 1].strip():
            count += 1
        return count

    def _need_own_lines(self, statement: ast.stmt) -> None:
        if not self._opens_line(self._start(statement)) or not _REST_OF_LINE.match(self._text, self._end(statement)):
            raise Unliftable("it shares a line with another statement")

    def _opens_line(self, position: int) -> bool:
        return not self._text[self._text.rfind("\n", 0, position) + 1 : position].strip()

    def _delete_lines(self, first: int, last: int) -> None:
        self._delete(self._starts[first], self._starts[last + 1])

    def _delete(self, start: int, end: int) -> None:
        self._gone[start:end] = b"\1" * len(self._gone[start:end])

    def _start(self, node: Node) -> int:
        return self._position(node.lineno, node.col_offset)

    def _end(self, node: Node) -> int:
        return self._position(last_line(node), node.end_col_offset or 0)

    def _position(self, line: int, column: int) -> int:
        """Returns the place in the text. A syntax tree counts columns in bytes of UTF-8."""
        return self._starts[line] + len(self._lines[line - 1].encode()[:column].decode())
