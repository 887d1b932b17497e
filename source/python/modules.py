"""Parse Python files, and index the statements that give each name its value."""

from __future__ import annotations

import ast
import gc
import re
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import decode_source
from typing import NamedTuple

from parity.source.checkout import Checkout
from parity.source.python.outlines import BLANKED, UNREADABLE, outline_of

WHOLE_FILE = ""  # in place of a name, for a search that went through all of a file's statements
STAR = "*"
LARGEST_FILE = 4 << 20  # bytes. Its syntax tree takes a hundred times as much memory.
ADDING = ("append", "add", "extend", "update", "insert")
REMOVING = ("remove", "discard", "pop")
_TESTS_KEPT = 8
Def = ast.FunctionDef | ast.AsyncFunctionDef
_CALLED = re.compile(r"\b(\w++)\(")


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pauses the garbage collector, which would go through a growing syntax tree in vain."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Branch(NamedTuple):
    """A block that may not run. `test` is None where no condition decides it, as in a loop or an `except`."""

    statement: ast.stmt
    test: ast.expr | None
    wanted: bool
    block: Sequence[ast.stmt]


class Binding(NamedTuple):
    statement: ast.stmt
    target: ast.AST | None  # the part of the statement that names it
    branches: tuple[Branch, ...]
    changes: bool = False  # the value that the name had, as `append` does

    @property
    def end(self) -> tuple[int, int]:
        last = self.statement.iter if isinstance(self.statement, ast.For) else self.statement
        return last_line(last), last.end_col_offset or 0


@dataclass
class Index:
    """The names of one module, class, function or loop. An attribute is indexed as `self.flag` or `TestA.test_b`."""

    bindings: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    statements: dict[ast.stmt, tuple[Branch, ...]] = field(default_factory=dict)  # calls, assignments and raises

    def add(self, block: Sequence[ast.stmt], branches: tuple[Branch, ...] = ()) -> None:
        for statement in block:
            for name, target, changes in _targets(statement):
                self.bindings[name].append(Binding(statement, target, branches, changes))
            if isinstance(statement, ast.Expr | ast.Assign | ast.Raise):
                self.statements[statement] = branches
            for inner, branch in blocks_of(statement):
                self.add(inner, (*branches, branch) if branch else branches)


class Module:
    @_no_collection()
    def __init__(self, path: str, text: str, lean: bool = True, outline: str | None = None) -> None:
        """A lean module forgets its functions' bodies, which are most of its memory, until one is asked for."""
        self.path = path
        self.lines = text.split("\n")
        self.tree = _parse(outline or text)
        self._indexes: dict[ast.AST, Index] = {}
        self._functions: dict[str, list[Def]] = defaultdict(list)
        self._skipping: dict[str, bool] = {}
        self._called: dict[Def, set[str] | None] = {}  # None for one that itself speaks of skipping
        functions = list(_functions_in(self.tree.body))
        if outline:
            lines = outline.split("\n")
            if outline.count(BLANKED) != sum(lines[each.body[0].lineno - 1].endswith(BLANKED) for each in functions):
                raise SyntaxError("something other than a function's body was blanked")
        for function in functions:
            self._functions[function.name].append(function)
            if lean:
                function.body = []

    def body(self, node: ast.AST) -> list[ast.stmt]:
        if isinstance(node, Def) and not node.body:
            head = "if True:\n" if node.col_offset else ""
            padding = "\n" * (node.lineno - 1 - bool(head))
            parsed = _parse(padding + head + self.text(node.lineno, last_line(node)))
            node.body = next(_functions_in(parsed.body)).body
        return node.body if isinstance(node, Def | ast.ClassDef | ast.Module | ast.For) else []

    def index(self, node: ast.AST) -> Index:
        if node not in self._indexes:
            self._indexes[node] = Index()
            self._indexes[node].add(self.body(node))
        return self._indexes[node]

    def text(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])

    def may_skip(self, function: Def) -> bool:
        """Returns whether its text speaks of skipping, or that of the module's functions that it seems to call."""
        if function not in self._called:
            text = self.text(function.lineno, last_line(function))
            self._called[function] = None if "skip" in text.lower() else set(_CALLED.findall(text)) - {function.name}
        called = self._called[function]
        return called is None or any(map(self._any_may_skip, called))

    def _any_may_skip(self, name: str) -> bool:
        if name not in self._skipping:
            self._skipping[name] = False  # for one that calls itself
            self._skipping[name] = any(map(self.may_skip, self._functions.get(name, ())))
        return self._skipping[name]

    def digest(self, names: Iterable[str]) -> int:
        """Returns a checksum that changes with the source of these names, and not when they only move."""
        parts = []
        for name in sorted(names):
            for binding in self.index(self.tree).bindings.get(name, ()):
                parts += [f"{branch.wanted} {branch.test and ast.dump(branch.test)}" for branch in binding.branches]
                if isinstance(statement := binding.statement, ast.ImportFrom) and binding.target:
                    parts.append(f"{statement.level} {statement.module} {ast.dump(binding.target)}")
                else:
                    parts.append(self.text(first_line(statement), binding.end[0]))
        return zlib.crc32("\n".join(parts).encode(errors="replace"))


class Library:
    """A checkout's modules. It notes what a search looks at, so that the search need not be repeated."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.problems: dict[str, str] = {}
        self.outlines: dict[str, str] = {}  # of files that are about to be read, where they are already made
        self.names_read: dict[str, set[str]] = defaultdict(set)
        self.paths_sought: dict[str, bool] = {}
        self._modules: dict[str, Module | None] = {}

    def begin_search(self) -> None:
        self.names_read, self.paths_sought = defaultdict(set), {}

    def has(self, path: str) -> bool:
        """Returns whether it is a file of the checkout, or a folder that holds Python files."""
        self.paths_sought[path] = path in self.checkout.paths or path in self.checkout.folders
        return self.paths_sought[path]

    def module(self, path: str) -> Module | None:
        """Returns the parsed file, or None if it is absent or does not parse."""
        if not self.has(path):
            return None
        self.names_read.setdefault(path, set())
        self._modules[path] = self._modules.pop(path) if path in self._modules else self._load(path)
        return self._modules[path]

    def release_tests(self) -> None:
        """Keeps the helpers, which every test file imports, and the few test files that were used last."""
        tests = [path for path in self._modules if not path.startswith("torch/")]
        for path in tests[:-_TESTS_KEPT]:
            del self._modules[path]

    def _load(self, path: str) -> Module | None:
        try:
            content = self.checkout.read(path)
            if len(content) <= LARGEST_FILE:
                text = decode_source(content)
                with suppress(SyntaxError):  # only the file itself can show that it does not parse
                    return Module(path, text, outline=self.outlines.pop(path, None) or outline_of(text))
                return Module(path, text)
            self.problems[path] = f"it is larger than {LARGEST_FILE >> 20} MiB"
        except SyntaxError as error:
            self.problems[path] = f"{error.msg}{f' on line {error.lineno}' if error.lineno else ''}"
        except (OSError, *UNREADABLE) as error:
            self.problems[path] = str(error) or "it is nested too deeply"
        return None


def first_line(node: ast.stmt | ast.expr) -> int:
    decorators = getattr(node, "decorator_list", None)
    return int(decorators[0].lineno if decorators else node.lineno)


def last_line(node: ast.stmt | ast.expr | ast.keyword | ast.alias) -> int:
    return node.end_lineno or node.lineno


def holds_line(block: Sequence[ast.stmt | ast.expr], line: int) -> bool:
    return line <= last_line(block[-1]) and first_line(block[0]) <= line


def last_name(node: ast.AST | None) -> str:
    """Returns `skipIf`, of `unittest.skipIf` or `unittest.skipIf(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def path_to(root: ast.AST, node: ast.AST) -> list[ast.AST]:
    """Returns the nodes from the root down to this one. Empty if it is not there."""
    if root is node:
        return [node]
    return next(([root, *path] for child in ast.iter_child_nodes(root) if (path := path_to(child, node))), [])


def keys_of(node: ast.AST | None) -> tuple[str, list[ast.expr]]:
    """Returns `table` and `[a, b]`, of `table[a][b]`. The name is empty where there is none."""
    if isinstance(node, ast.Subscript):
        name, keys = keys_of(node.value)
        return name, [*keys, node.slice]
    return node.id if isinstance(node, ast.Name) else "", []


def blocks_of(statement: ast.stmt) -> Iterator[tuple[Sequence[ast.stmt], Branch | None]]:
    """Yields the blocks that share the statement's scope, each with its Branch unless it always runs."""
    perhaps: list[list[ast.stmt]] = []
    if isinstance(statement, ast.If):
        for wanted, block in ((True, statement.body), (False, statement.orelse)):
            if block:
                yield block, Branch(statement, statement.test, wanted, block)
    elif isinstance(statement, ast.With | ast.AsyncWith):
        yield statement.body, None
    elif isinstance(statement, ast.Try | ast.TryStar):
        yield statement.body + statement.orelse + statement.finalbody, None
        perhaps = [handler.body for handler in statement.handlers]
    elif isinstance(statement, ast.For | ast.AsyncFor | ast.While):
        perhaps = [statement.body, statement.orelse]
    elif isinstance(statement, ast.Match):
        perhaps = [case.body for case in statement.cases]
    yield from ((block, Branch(statement, None, True, block)) for block in perhaps if block)


@_no_collection()
def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _functions_in(block: Sequence[ast.stmt]) -> Iterator[Def]:
    """Yields functions and methods, but not those inside them."""
    for statement in block:
        if isinstance(statement, Def):
            yield statement
        elif isinstance(statement, ast.ClassDef):
            yield from _functions_in(statement.body)
        else:
            for inner, _ in blocks_of(statement):
                yield from _functions_in(inner)


def _targets(statement: ast.stmt) -> Iterator[tuple[str, ast.AST | None, bool]]:
    """Yields each name that the statement sets or changes."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield statement.name, None, False
        case ast.Import() | ast.ImportFrom():
            yield from ((alias.asname or alias.name.partition(".")[0], alias, False) for alias in statement.names)
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            for target in targets:
                yield from _names_in(target)
        case ast.AnnAssign(target=target, value=ast.expr()) | ast.For(target=target):
            yield from _names_in(target)
        case ast.AugAssign(target=target) if name := keys_of(target)[0]:
            yield name, statement.target, True
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))):
            if method in (*ADDING, *REMOVING) and (name := keys_of(owner)[0]):
                yield name, statement.value, True


def _names_in(target: ast.expr) -> Iterator[tuple[str, ast.AST | None, bool]]:
    match target:
        case ast.Name(id=name):
            yield name, target, False
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            yield f"{owner}.{name}", target, False
        case ast.Subscript() if name := keys_of(target)[0]:
            yield name, target, True
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            for part in parts:
                yield from _names_in(part)
        case ast.Starred(value=inner):
            yield from _names_in(inner)
