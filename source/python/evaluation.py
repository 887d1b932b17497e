"""Work out what an expression comes to on a platform, by reading the source. What cannot be told is UNKNOWN."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from parity.source.python import operators
from parity.source.python.flow import reached, runs, unpacked
from parity.source.python.modules import Def, Library
from parity.source.python.names import Names
from parity.source.python.values import (
    ANY_TEXT,
    FALSY,
    TEST,
    TRUTHY,
    UNBOUND,
    UNKNOWN,
    Applied,
    Call,
    Class,
    Code,
    Function,
    Guard,
    Item,
    Items,
    Marked,
    OneOf,
    Opaque,
    Package,
    Scope,
    Truth,
    Value,
    agreed,
    all_true,
    any_true,
    as_value,
    guarded,
    is_test,
    items_of,
    joined,
    negation,
    one_of,
    options,
)

_DEEPEST_CALL = 12
_MOST_STEPS = 200_000  # for one gap
_MOST_ITEMS = 5000  # of a comprehension


class TooHard(Exception):
    """The source takes too long to follow."""


Platform = Mapping[str, bool]  # what known_helpers.txt is told
ROCM = {"_ON_ROCM": True, "_IN_CI": True}
CUDA = {"_ON_ROCM": False, "_IN_CI": True}
ANYWHERE_BUT_ROCM = {"_ON_ROCM": False, "_IN_CI": False}


class Evaluator:
    def __init__(self, library: Library, platform: Platform) -> None:
        self.platform = platform
        self.names = Names(self, library, platform)
        self._values: dict[Code, Value] = {}
        self._decorated: dict[Value, Value] = {}
        self._bodies: dict[tuple[ast.ClassDef, Scope], Scope] = {}
        self._depth = self._steps = 0

    def begin(self) -> None:
        """Starts a new question, so that each gets the same allowance of steps."""
        self._depth = self._steps = 0

    def value(self, value: Value) -> Value:
        if not isinstance(value, Code):
            return value
        if isinstance(value.node, ast.Constant):
            return value.node.value
        if value not in self._values:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise TooHard
            self._values[value] = UNKNOWN  # for an expression that needs itself
            self._values[value] = self._evaluate(value.node, value.scope)
        return self._values[value]

    def truth(self, value: Value) -> Truth:
        match value := self.value(value):
            case OneOf():
                return agreed(map(self.truth, value.options))
            case Items():
                found = any_true(self.hold(item.guards) for item in value.items)
                return found if found or value.all_known else None
            case str():
                return bool(value) if value.strip(ANY_TEXT) or not value else None
            case Opaque():
                return {TRUTHY: True, TEST: True, FALSY: False}.get(value)
            case Call():
                return None
        return bool(value)

    def hold(self, guards: Iterable[Guard]) -> Truth:
        truths = ((self.truth(guard.test) if guard.test else None, guard.wanted) for guard in guards)
        return all_true(truth if wanted else negation(truth) for truth, wanted in truths)

    def equal(self, left: Value, right: Value) -> Truth:
        return operators.equal(self, left, right)

    def text(self, value: Value) -> str:
        return operators.text(self, value)

    def attribute(self, owner: Value, name: str) -> Value:
        return self.names.attribute(owner, name)

    def present(self, value: Value) -> list[Item]:
        """Returns the items that a list may hold on this platform."""
        return [item for item in items_of(self.value(value)).items if self.hold(item.guards) is not False]

    def iterated(self, value: Value) -> Items:
        """Returns what a loop over it sees."""
        source = items_of(self.value(value))
        items = (Item(each.key, each.guards) if source.kind is dict else each for each in self.present(source))
        return Items(tuple(items), source.all_known)

    def body_of(self, node: ast.ClassDef, scope: Scope) -> Scope:
        return self._bodies.setdefault((node, scope), Scope(scope.module, node, scope))

    def call(self, callee: Value, call: Call) -> Value:
        match callee := self.value(callee):
            case OneOf():
                return one_of(self.call(each, call) for each in callee.options)
            case Function() if self._depth < _DEEPEST_CALL:
                self._depth += 1
                try:
                    return self._result(callee, call)
                finally:
                    self._depth -= 1
            case Class():
                # An operator's entry fills in its own fields, so its class's defaults would mislead.
                return replace(call, name=callee.name, of=None if callee.name.endswith("Info") else callee)
            case Call(of=Class()):
                return self.call(self.attribute(callee, "__call__"), call)
            case Opaque(name=name) | Package(stem=name) | Call(name=name):
                return operators.call_builtin(self, replace(call, name=name if isinstance(callee, Opaque) else ""))
        return UNKNOWN

    def decorated(self, decorator: Value) -> Value:
        """Returns what the decorator makes of a test."""
        decorator = self.value(decorator)
        if decorator not in self._decorated:
            self._decorated[decorator] = self.call(decorator, Call("", (TEST,)))
        return self._decorated[decorator]

    def arguments(self, node: ast.Call, scope: Scope) -> Call:
        listed, positional, all_known = self._listed(node.args, scope), 0, True
        for argument in node.args:
            more = self.iterated(Code(argument.value, scope)) if isinstance(argument, ast.Starred) else None
            if not (all_known := more is None or operators.is_exact(self, more)):
                break
            positional += 1 if more is None else len(more.items)
        keywords: dict[str, Value] = {}
        for keyword in node.keywords:
            if keyword.arg:
                keywords[keyword.arg] = Code(keyword.value, scope)
            else:
                more = items_of(self.value(Code(keyword.value, scope)))
                all_known = all_known and operators.is_exact(self, more)
                keywords |= {self.text(item.key): item.value for item in more.items if self.hold(item.guards)}
        known = tuple(item.value for item in listed.items[:positional])
        return Call("", known, keywords, all_known, Code(node, scope), listed=listed)

    def enter(self, function: Function, call: Call) -> Scope:
        takes = function.node.args
        names = [parameter.arg for parameter in (*takes.posonlyargs, *takes.args)]
        named = {*names, *(parameter.arg for parameter in takes.kwonlyargs)}
        positional = call.arguments if function.owner is None else (function.owner, *call.arguments)
        given: dict[str, Value] = {}
        if call.all_known:
            defaults = [
                *zip(reversed(names), reversed(takes.defaults), strict=False),
                *zip((parameter.arg for parameter in takes.kwonlyargs), takes.kw_defaults, strict=True),
            ]
            given = {name: Code(default, function.scope) for name, default in defaults if default}
        given |= {name: value for name, value in call.keywords.items() if name in named}
        given |= zip(names, positional, strict=False)
        if takes.vararg:
            listed = call.listed or Items(tuple(map(Item, call.arguments)), call.all_known)
            items = (*map(Item, positional[: len(positional) - len(call.arguments)]), *listed.items)
            extra = Items(items[len(names) :], listed.all_known)
            given[takes.vararg.arg] = extra if len(positional) >= len(names) else Items(all_known=call.all_known)
        if takes.kwarg:
            rest = (Item(value, key=name) for name, value in call.keywords.items() if name not in named)
            given[takes.kwarg.arg] = Items(tuple(rest), call.all_known, dict)
        return Scope(function.scope.module, function.node, function.scope, given)

    def _result(self, function: Function, call: Call) -> Value:
        scope = self.enter(function, call)
        returns: dict[ast.stmt, Value] = {}
        marks: list[tuple[str | None, bool]] = []
        for statement, sure in reached(self, scope):
            match statement:
                case ast.Return(value=node):
                    returns[statement] = node and self.value(Code(node, scope))
                case ast.Expr(value=ast.Yield() | ast.YieldFrom()):
                    return self._yielded(scope)
                case ast.Assign(targets=[ast.Attribute(attr="__unittest_skip_why__")], value=node):
                    # In `skipIf(reason is not None, reason)`, None stands for no skip.
                    reasons = [each for each in options(self.value(Code(node, scope))) if each is not None]
                    marks.append((self.text(one_of(reasons or [None])), sure))
                case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]) | ast.Expr(value=ast.Call()):
                    marks.append((None, sure))
        result = one_of(self._returned(value, each, scope, len(returns) == 1) for each, value in returns.items())
        if marks and call.arguments and is_test(self.value(call.arguments[0])):
            for reason, sure in marks:
                result = Marked(result, reason, sure)
        return UNKNOWN if result is UNBOUND else result

    def _returned(self, value: Value, statement: ast.stmt, scope: Scope, is_only: bool) -> Value:
        """Returns a list with the conditions on which its `return` is reached, and any other value as it is."""
        if isinstance(value, Items) and value.items:
            match runs(self, statement, scope.module.body(scope.node), scope):
                case [(_, guards)] if self.hold(guards) is (True if is_only else None):
                    return guarded(value, guards)
        return value

    def _yielded(self, scope: Scope) -> Value:
        """Returns what a generator gives."""
        body, parts = scope.module.body(scope.node), []
        values = {each: getattr(each, "value", None) for each in scope.module.index(scope.node).statements}
        yields = [(each, node) for each, node in values.items() if isinstance(node, ast.Yield | ast.YieldFrom)]
        for statement, node in yields:
            if (found := runs(self, statement, body, scope)) is None or node.value is None:
                return UNKNOWN
            for inner, guards in found:
                code = Code(node.value, inner)
                items = Items((Item(code),)) if isinstance(node, ast.Yield) else self.iterated(code)
                parts.append(guarded(items, guards))
        return joined(parts, list if len(yields) == 1 else set)  # several may take turns

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        def inner(part: ast.expr) -> Value:
            return self.value(Code(part, scope))

        match node:
            case ast.Name():
                return self.names.look_up(node, scope)
            case ast.Attribute():
                return self.attribute(inner(node.value), node.attr)
            case ast.Call():
                return self._called(node, scope)
            case ast.Lambda():
                return Function(node, scope)
            case ast.UnaryOp(op=ast.Not()):
                return as_value(negation(self.truth(inner(node.operand))))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.BoolOp():
                return self._decided(node, scope)
            case ast.IfExp():
                guard, truth = Guard(node, Code(node.test, scope)), self.truth(inner(node.test))
                branches = ((node.body, guard), (node.orelse, guard.negated()))
                return one_of(
                    guarded(inner(branch), (when,)) for branch, when in branches if truth in (None, when.wanted)
                )
            case ast.Compare():
                operands = [Code(each, scope) for each in (node.left, *node.comparators)]
                steps = zip(node.ops, operands, operands[1:], strict=False)
                return as_value(all_true(operators.compare(self, *step) for step in steps))
            case ast.BinOp():
                return operators.combine(self, node.op, inner(node.left), inner(node.right))
            case ast.Subscript():
                return operators.element(self, inner(node.value), inner(node.slice))
            case ast.JoinedStr():
                return "".join(self.text(inner(part)) for part in node.values)
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return inner(node.value)
            case ast.Tuple() | ast.List() | ast.Set():
                return self._listed(node.elts, scope, {ast.Tuple: tuple, ast.List: list, ast.Set: set}[type(node)])
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                parts = (Items((Item(Code(b, scope), key=Code(a, scope)),)) if a else inner(b) for a, b in pairs)
                return joined(parts, dict)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehended(node, node.generators, scope)
            case ast.NamedExpr():
                return inner(node.value)
        return UNKNOWN

    def _listed(self, nodes: Sequence[ast.expr], scope: Scope, kind: type = tuple) -> Items:
        items: list[Item] = []
        all_known = True
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = self.iterated(Code(node.value, scope))
                items += spread.items
                all_known &= spread.all_known
            else:
                items.append(Item(Code(node, scope)))
        return Items(tuple(items), all_known, kind)

    def _called(self, node: ast.Call, scope: Scope) -> Value:
        call = self.arguments(node, scope)
        if isinstance(node.func, ast.Attribute):
            owner = self.value(Code(node.func.value, scope))
            if isinstance(owner, str | Items):
                return operators.call_method(self, owner, replace(call, name=node.func.attr))
        result = self.call(Code(node.func, scope), call)
        if len(call.arguments) == len(node.args) == 1 and isinstance(node.args[0], ast.Name | ast.Attribute | ast.Call):
            # skipIfRocm(TestA.test_b) is still that test, with one more decorator.
            target = self.value(call.arguments[0])
            if isinstance(target, Class | Function) and _is_decorated(target, result):
                return replace(target, applied=(Applied(node, scope), *target.applied))
        return result

    def _decided(self, node: ast.BoolOp, scope: Scope) -> Value:
        deciding = isinstance(node.op, ast.Or)
        found: list[Value] = []
        for operand in node.values[:-1]:
            truth = self.truth(Code(operand, scope))
            if truth is deciding:
                return one_of([*found, self.value(Code(operand, scope))])
            if truth is None:
                found.append(TRUTHY if deciding else FALSY)
        return one_of([*found, self.value(Code(node.values[-1], scope))])

    def _comprehended(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, loops: Sequence[ast.comprehension], scope: Scope
    ) -> Items:
        loop, parts = loops[0], []
        source = self.iterated(Code(loop.iter, scope))
        if len(source.items) > _MOST_ITEMS:
            return Items(all_known=False)
        for item in source.items:
            inner = Scope(scope.module, node, scope, dict(unpacked(self, loop.target, item.value)))
            guards = (*item.guards, *(Guard(test, Code(test, inner)) for test in loop.ifs))
            if loops[1:]:
                made = self._comprehended(node, loops[1:], inner)
            else:
                name = node.elt.id if isinstance(node.elt, ast.Name) else ""  # an item that is kept keeps its place
                made = Items((Item(inner.given.get(name, Code(node.elt, inner))),))
            self._steps += 1
            parts.append(guarded(made, guards))
        return joined([*parts, Items(all_known=source.all_known)], list)


def _is_decorated(target: Class | Function, result: Value) -> bool:
    """Returns whether a call that took a test or a class, and gave this result, decorated it and made no other of it."""
    if isinstance(target, Function) and not (isinstance(target.node, Def) and target.node.name.startswith("test")):
        return False
    return all(each == target or isinstance(each, Function | Marked | Call) for each in options(result))
