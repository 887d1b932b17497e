"""The skips that a decorator, a function's body or a table such as `inductor_skips` can cause, with their messages."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from parity.source.python.dtypes import dtype_name
from parity.source.python.evaluation import Evaluator
from parity.source.python.flow import reached
from parity.source.python.modules import Def, Module, last_line, last_name, path_to
from parity.source.python.names import known_helpers
from parity.source.python.values import (
    ANY_TEXT,
    Call,
    Class,
    Code,
    Function,
    Guard,
    Items,
    Marked,
    OneOf,
    Opaque,
    Scope,
    Truth,
    Value,
    all_true,
    options,
)

_DEEPEST_HELPER = 6
_PYTEST_SKIP, _IMPORT_OR_SKIP = Opaque("pytest.skip"), Opaque("pytest.importorskip")


class Kind(StrEnum):
    DECORATOR = "decorator"
    ENTRY = "entry"
    STATEMENT = "statement"
    GUARD = "guard"


class Place(NamedTuple):
    """A site in a syntax tree. `shown` is what people are pointed to, where that is more than `node`."""

    kind: Kind
    module: Module
    node: ast.stmt | ast.expr
    shown: ast.stmt | ast.expr | None = None

    def __str__(self) -> str:
        return f"{self.module.path}:{(self.shown or self.node).lineno}"


class Skip(NamedTuple):
    message: str
    sure: bool
    place: Place | None = None


class Decoration(NamedTuple):
    """A decorator, or a list of them, that one place puts on a test. `active` may be a function of its arguments."""

    place: Place
    decorators: Value
    guards: tuple[Guard, ...] = ()
    active: Value = True
    fits: Truth = True  # the test's class, name, device and dtype


def decorations_of(target: Function | Class) -> list[Decoration]:
    """Returns the decorations, outermost first."""
    scope = target.scope.parent if isinstance(target, Class) else target.scope
    assert scope
    codes = [Code(each.call.func, each.scope) for each in target.applied]
    codes += [Code(node, scope) for node in getattr(target.node, "decorator_list", ())]
    return [Decoration(Place(Kind.DECORATOR, code.scope.module, code.node), code) for code in codes]


def skipped() -> Code:
    """Returns the decorator that PyTorch gives a test which one of its lists skips."""
    return Code(ast.Name("_listed_skip", lineno=1, col_offset=0), known_helpers())


def decorators_in(evaluator: Evaluator, value: Value) -> list[tuple[Value, Truth]]:
    """Returns one decorator or a list of them, each with whether it is there."""
    if isinstance(value := evaluator.value(value), Items):
        return [(item.value, evaluator.hold(item.guards)) for item in evaluator.present(value)]
    return [(value, True)]


class Skips:
    """Finds the skips of one test on one platform. `instance` is its `self`."""

    def __init__(self, evaluator: Evaluator, instance: Call, arguments: Items) -> None:
        self._evaluator, self._instance, self._arguments = evaluator, instance, arguments
        self._calling: list[ast.AST] = []

    def of_decoration(self, decoration: Decoration) -> Iterator[Skip]:
        evaluator = self._evaluator
        active = evaluator.value(decoration.active)
        if isinstance(active, Function):
            active = evaluator.call(active, Call("", (self._arguments,)))
        applies = all_true([decoration.fits, evaluator.truth(active), evaluator.hold(decoration.guards)])
        for decorator, there in decorators_in(evaluator, decoration.decorators) if applies is not False else ():
            for skip in self._of_test(evaluator.decorated(decorator), Call("", (self._instance,), all_known=False)):
                yield Skip(skip.message, bool(skip.sure and applies and there), decoration.place)

    def of_test_code(self, function: Function, is_method: bool) -> Iterator[Skip]:
        """Yields those in the body of the test, or of a function that sets it up."""
        given = {str(item.key): item.value for item in self._arguments.items}
        return self._of_call(replace(function, owner=self._instance if is_method else None), Call("", (), given, False))

    def _of_call(self, function: Function, call: Call) -> Iterator[Skip]:
        if self._calling.count(function.node) < 3 and len(self._calling) < _DEEPEST_HELPER:
            self._calling.append(function.node)
            try:
                yield from self.of_statements(self._evaluator.enter(function, call))
            finally:
                self._calling.pop()

    def of_statements(self, scope: Scope) -> Iterator[Skip]:
        for statement, sure in reached(self._evaluator, scope):
            for skip in self._of_statement(statement, scope):
                is_own = skip.place and skip.place.node in (statement, getattr(statement, "value", None))
                if is_own and (found := _entries_read(self._evaluator, statement, scope)):
                    skip = skip._replace(place=None if found[1:] else found[0])
                yield skip._replace(sure=skip.sure and sure)

    def _of_test(self, test: Value, call: Call) -> Iterator[Skip]:
        match test:
            case OneOf():
                yield from (skip._replace(sure=False) for each in test.options for skip in self._of_test(each, call))
            case Marked():
                if test.reason is not None:
                    yield Skip(test.reason, test.sure)
                yield from self._of_test(test.test, call)
            case Function():
                for decoration in decorations_of(test):
                    yield from self.of_decoration(decoration)
                if _may_skip(test):
                    yield from self._of_call(test, call)

    def _of_statement(self, statement: ast.stmt, scope: Scope) -> Iterator[Skip]:
        match statement:
            case ast.Raise(exc=ast.expr() as raised) if self._is_skip_test(raised, scope):
                message = self._message(raised, scope) if isinstance(raised, ast.Call) else ""
                yield Skip(message, True, Place(Kind.STATEMENT, scope.module, statement))
            case ast.FunctionDef() if scope.parent and scope.module.may_skip(statement):  # perhaps a callback
                inner = self._of_call(Function(statement, scope), Call("", all_known=False))
                yield from (skip._replace(sure=False) for skip in inner)
            case ast.With(items=items):
                for item in items:
                    yield from self._of_expression(item.context_expr, scope)
            case ast.Expr(value=node) | ast.Assign(value=node) | ast.Return(value=node) | ast.Raise(exc=node) if node:
                yield from self._of_expression(node, scope)

    def _of_expression(self, expression: ast.expr, scope: Scope) -> Iterator[Skip]:
        for node in _calls_in(expression):
            for skip in self._of_call_node(node, scope):
                yield skip._replace(sure=skip.sure and node is expression)

    def _of_call_node(self, node: ast.Call, scope: Scope) -> Iterator[Skip]:
        evaluator, place = self._evaluator, Place(Kind.STATEMENT, scope.module, node)
        callee = evaluator.value(Code(node.func, scope)) if _is_worth_following(node.func, scope) else None
        match node.args:
            case _ if last_name(node) == "skipTest" or callee == _PYTEST_SKIP:
                yield Skip(self._message(node, scope), True, place)
            case [first, *_] if callee == _IMPORT_OR_SKIP:
                yield Skip(f"could not import '{evaluator.text(Code(first, scope))}'{ANY_TEXT}", False, place)
            case [ast.Attribute(value=entry, attr="exit_code")] if last_name(node) == "exit":
                # A rank of a distributed test ends with a code from TEST_SKIPS, and its parent raises the skip.
                known = evaluator.value(Code(entry, scope))
                message = evaluator.text(known.argument(1, "message")) if isinstance(known, Call) else ANY_TEXT
                yield Skip(message, True, place)
            case _ if any(isinstance(each, Function | Marked) for each in options(callee)):
                yield from self._of_test(callee, evaluator.arguments(node, scope))

    def _is_skip_test(self, raised: ast.expr, scope: Scope) -> bool:
        kind = self._evaluator.value(Code(raised.func if isinstance(raised, ast.Call) else raised, scope))
        return isinstance(kind, Opaque) and kind.name.endswith(("SkipTest", "pytest.skip.Exception"))

    def _message(self, node: ast.Call, scope: Scope) -> str:
        call = self._evaluator.arguments(node, scope)
        return self._evaluator.text(call.argument(0, "reason", call.keywords.get("msg", "")))


@lru_cache(1024)  # each of a function's tests asks, on each platform
def _calls_in(expression: ast.expr) -> list[ast.Call]:
    return [node for node in ast.walk(expression) if isinstance(node, ast.Call)]


def _may_skip(function: Function) -> bool:
    """Returns whether it is worth reading. A wrapper may call a test that skips, whatever its own text says."""
    is_inner = isinstance(function.scope.node, Def | ast.Lambda)
    return is_inner or not isinstance(function.node, Def) or function.scope.module.may_skip(function.node)


def _is_worth_following(callee: ast.expr, scope: Scope) -> bool:
    """Returns whether it is a function, or a method of the test or of a module. A tensor's many methods skip nothing."""
    match callee:
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            if owner == "torch" or (owner == "self" and name.startswith(("assertEqual", "assertTrue", "assertRaises"))):
                return False
            return scope.parent is None or owner not in scope.module.index(scope.node).bindings
    return isinstance(callee, ast.Name)


def _entries_read(evaluator: Evaluator, statement: ast.stmt, scope: Scope) -> list[Place | None]:
    """Returns what `entries_of` gives for the `if ... in table` around a statement. Empty if it reads no entry."""
    branches = scope.module.index(scope.node).statements.get(statement, ())
    for test in (branch.test for branch in branches if branch.wanted):
        is_and = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
        for term in getattr(test, "values", ()) if is_and else [test]:
            match term:
                case ast.Compare(left=part, ops=[ast.In()], comparators=[table]):
                    if any(found := entries_of(evaluator, Code(table, scope), Code(part, scope))):
                        return found
    return []


def entries_of(evaluator: Evaluator, table: Value, part: Value) -> list[Place | None]:
    """Returns each entry that may put `part` in the table. None stands for one that every platform has, or is unknown."""
    members = evaluator.iterated(table)
    found = [(item, same) for item in members.items if (same := evaluator.equal(item.value, part)) is not False]
    is_whole = members.all_known or any(same and evaluator.hold(item.guards) for item, same in found)
    entries = [entry_at(evaluator, item.value) for item, _ in found]
    return list(dict.fromkeys(entries if is_whole else [*entries, None]))


def entry_at(evaluator: Evaluator, member: Value) -> Place | None:
    """Returns the entry that lists a member, if a condition decides that it is there. An operator's dtypes are one."""
    if not isinstance(member, Code) or isinstance(member.scope.node, Def):
        return None
    module = member.scope.module
    for binding in chain.from_iterable(module.index(member.scope.node).bindings.values()):
        if binding.statement.lineno <= member.node.lineno <= last_line(binding.statement) and (
            path := path_to(binding.statement, member.node)
        ):
            if not (binding.branches or any(isinstance(each, ast.IfExp) for each in path)):
                return None
            match path[-3:] if dtype_name(evaluator.value(member)) else None:
                case [ast.Assign(targets=[ast.Subscript()]) as setter, ast.expr() as dtypes, _]:
                    return Place(Kind.ENTRY, module, dtypes, setter)
                case [ast.Dict(keys=keys, values=values), ast.expr() as dtypes, _] if dtypes in values:
                    return Place(Kind.ENTRY, module, dtypes, keys[values.index(dtypes)])
            return Place(Kind.ENTRY, module, member.node)
    return None
