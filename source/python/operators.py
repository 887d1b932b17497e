"""Python's operators, and the few built-in functions that matter to skips, on values that may be partly unknown."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from parity.source.python.dtypes import dtype_name
from parity.source.python.modules import last_name
from parity.source.python.values import (
    ANY_TEXT,
    CONSTANT,
    PERHAPS,
    TEST,
    TRUTHY,
    UNKNOWN,
    Call,
    Class,
    Evaluating,
    Function,
    Item,
    Items,
    Marked,
    OneOf,
    Opaque,
    Truth,
    Value,
    agreed,
    all_true,
    any_true,
    as_value,
    fits,
    guarded,
    is_test,
    items_of,
    joined,
    negation,
    one_of,
    options,
)

_ORDERS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_LONGEST_TEXT = 10_000
# %s, %.2f, %(name)s
_PERCENT = re.compile(r"%(?:\(\w+\))?[-+#\d.]*[a-z]")
_MOST_ITEMS = 2000
_TYPES = {"str": str, "bool": bool, "int": int}
_TOLD_APART = {"str", "tuple"}  # what `type` gives for a table's keys
_KINDS = {"tuple": tuple, "list": list, "sorted": set, "set": set, "frozenset": set}
# {}, {0}, {name!r:>8}
_FIELD = re.compile(r"\{[^{}]*\}")


def is_exact(evaluator: Evaluating, items: Items) -> bool:
    """Returns whether it is known just what the list holds."""
    return items.all_known and all(evaluator.hold(item.guards) is not None for item in items.items)


def literal(evaluator: Evaluating, value: Value) -> object:
    """Returns a constant, or a tuple or list of them, as itself. Anything else is UNKNOWN."""
    value = evaluator.value(value)
    if isinstance(value, Items) and value.kind in (tuple, list) and is_exact(evaluator, value):
        parts = [literal(evaluator, item.value) for item in evaluator.present(value)]
        return UNKNOWN if UNKNOWN in parts else value.kind(parts)
    return value if isinstance(value, CONSTANT) and not (isinstance(value, str) and ANY_TEXT in value) else UNKNOWN


def text(evaluator: Evaluating, value: Value) -> str:
    """Returns what `str` would give."""
    value = evaluator.value(value)
    if isinstance(value, str):
        return value if len(value) < _LONGEST_TEXT else ANY_TEXT
    if name := dtype_name(value):
        return f"torch.{name}"
    return ANY_TEXT if (known := literal(evaluator, value)) is UNKNOWN else str(known)


def equal(evaluator: Evaluating, left: Value, right: Value) -> Truth:
    left, right = evaluator.value(left), evaluator.value(right)
    for one, other in ((left, right), (right, left)):
        if isinstance(one, OneOf):
            return agreed(equal(evaluator, each, other) for each in one.options)
        if other is None and (one in (TEST, TRUTHY) or isinstance(one, str | Items | Function | Class | Marked)):
            return False
        if isinstance(one, Opaque) and isinstance(other, Opaque) and {one.name, other.name} <= _TOLD_APART:
            return one == other
        if (isinstance(one, str) and isinstance(other, Items)) or (isinstance(one, Items) and dtype_name(other)):
            return False
        if dtype_name(one) and (dtype_name(other) or isinstance(other, CONSTANT)):
            return one == other
        if isinstance(one, str) and ANY_TEXT in one and isinstance(other, str) and ANY_TEXT not in other:
            return None if fits(one, other) else False
    known = literal(evaluator, left), literal(evaluator, right)
    return None if UNKNOWN in known else known[0] == known[1]


def contains(evaluator: Evaluating, container: Value, part: Value) -> Truth:
    container, part = evaluator.value(container), evaluator.value(part)
    if isinstance(container, str) and isinstance(part, str) and ANY_TEXT not in part:
        return part in container or (None if ANY_TEXT in container else False)
    members = evaluator.iterated(container)
    found = any_true(
        all_true([equal(evaluator, each.value, part), evaluator.hold(each.guards)]) for each in members.items
    )
    return found if found or members.all_known else None


def compare(evaluator: Evaluating, sign: ast.cmpop, left: Value, right: Value) -> Truth:
    if order := _ORDERS.get(type(sign)):
        try:
            return order(literal(evaluator, left), literal(evaluator, right))
        except TypeError:
            return None
    truth = contains(evaluator, right, left) if isinstance(sign, ast.In | ast.NotIn) else equal(evaluator, left, right)
    return truth if isinstance(sign, ast.In | ast.Eq | ast.Is) else negation(truth)


def combine(evaluator: Evaluating, sign: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(sign, ast.Add) and (isinstance(left, str) or isinstance(right, str)):
        return text(evaluator, left) + text(evaluator, right)
    if isinstance(sign, ast.Mod) and isinstance(left, str):
        return _PERCENT.sub(ANY_TEXT, left).replace("%%", "%")
    if isinstance(sign, ast.Add | ast.BitOr) and (items_of(left).items or items_of(right).items):
        return joined([left, right], items_of(left).kind)
    if isinstance(sign, ast.BitOr | ast.BitAnd) and isinstance(left, bool) and isinstance(right, bool):
        return left | right if isinstance(sign, ast.BitOr) else left & right
    return UNKNOWN


def element(evaluator: Evaluating, container: Value, key: Value, default: Value = UNKNOWN) -> Value:
    """Returns `container[key]`, or `container.get(key, default)`."""
    if isinstance(container, Call) and _makes_a_record(container):
        return evaluator.value(container.argument(key, "", UNKNOWN)) if type(key) is int and key >= 0 else UNKNOWN
    if not isinstance(container, Items):
        return UNKNOWN
    items = evaluator.present(container)
    if container.kind is not dict:
        is_known = type(key) is int and -len(items) <= key < len(items) and is_exact(evaluator, container)
        return evaluator.value(items[key].value) if is_known and isinstance(key, int) else UNKNOWN
    found = []
    for item in reversed(items):
        if (same := equal(evaluator, item.key, key)) is not False:
            found.append(evaluator.value(item.value))
            if same and evaluator.hold(item.guards):
                return one_of(found)
    return one_of([*found, evaluator.value(default) if container.all_known else UNKNOWN])


def call_builtin(evaluator: Evaluating, call: Call) -> Value:
    """Returns the call's result, or the call itself if it is not understood."""
    name = call.name.rpartition(".")[2]
    if name.endswith("Info") or not call.arguments:
        return Items(kind=_KINDS[name]) if call.name in _KINDS and call.all_known else replace(call, name=name)
    first, *rest = call.arguments
    match call.name:
        case "bool":
            return as_value(evaluator.truth(first))
        case "str":
            return evaluator.text(first)
        case "tuple" | "list" | "sorted" | "set" | "frozenset":
            return replace(evaluator.iterated(first), kind=_KINDS[name])
        case "collections.defaultdict" if not rest:
            return Items(all_known=False, kind=dict)
        case "type" if not rest and (kind := _type_of(evaluator.value(first))) in _TOLD_APART:
            return Opaque(kind)
        case "itertools.chain":
            return joined(map(evaluator.iterated, call.arguments))
        case "filter" if rest:
            return guarded(evaluator.iterated(rest[0]), (PERHAPS,))
        case "any" | "all":
            return _quantified(evaluator, name, evaluator.iterated(first))
        case "range":
            return _range([evaluator.value(each) for each in call.arguments])
        case "itertools.product" if call.all_known and not call.keywords:
            return _product([evaluator.iterated(each) for each in call.arguments])
        case "callable":
            value = evaluator.value(first)
            return _is_callable(value) or (False if isinstance(value, CONSTANT) else UNKNOWN)
        case "isinstance" if rest:
            return _is_instance(evaluator.value(first), evaluator.value(rest[0]))
        case "getattr" if rest and isinstance(attribute := literal(evaluator, rest[0]), str):
            return evaluator.attribute(evaluator.value(first), attribute)
    if name == "make_test_cls_with_patches":
        prefix, suffix = (evaluator.text(call.argument(*each)) for each in ((1, "cls_prefix"), (2, "fn_suffix")))
        return one_of(
            replace(cls, name=prefix + cls.name, suffix=cls.suffix + suffix) if isinstance(cls, Class) else UNKNOWN
            for cls in options(evaluator.value(first))
        )
    if len(call.arguments) == 1 and is_test(test := evaluator.value(first)):
        return Marked(test, None, True)
    return replace(call, name=name)


def call_method(evaluator: Evaluating, owner: str | Items, call: Call) -> Value:
    first = evaluator.value(call.argument(0, "", UNKNOWN))
    match owner, call.name:
        case Items(), "union":
            return joined([owner, *map(evaluator.iterated, call.arguments)], set)
        case Items(), "copy":
            return owner
        case Items() as table, "items" if table.kind is dict:
            return _pairs(evaluator, table)
        case Items(), "get":
            return element(evaluator, owner, first, call.argument(1, "default"))
        case str(), "format":
            return _FIELD.sub(ANY_TEXT, owner)
        case str(), "lower" | "upper" | "strip" if not call.arguments:
            return getattr(owner, call.name)()
        case str(), "startswith" if isinstance(first, str) and ANY_TEXT not in first + owner[: len(first)]:
            return owner.startswith(first)
    return UNKNOWN


def _makes_a_record(call: Call) -> bool:
    """Returns whether it may make a NamedTuple, whose items are its arguments. Those of `text.split(":")` are not."""
    return bool(call.of or (call.code and last_name(call.code.node).lstrip("_")[:1].isupper()))


def _pairs(evaluator: Evaluating, table: Items) -> Items:
    """Returns each key with its value, but for a value that a later one surely replaced."""
    pairs: list[Item] = []
    later: dict[object, Truth] = {}
    for item in reversed(evaluator.present(table)):
        key = repr(known) if (known := literal(evaluator, item.key)) is not UNKNOWN else object()
        if not later.get(key):
            guards = (*item.guards, PERHAPS) if key in later else item.guards
            pairs.append(Item(Items((Item(item.key), Item(item.value))), guards))
            later[key] = evaluator.hold(item.guards)
    return Items(tuple(reversed(pairs)), table.all_known, set)


def _type_of(value: Value) -> str:
    return (value.kind if isinstance(value, Items) else type(value)).__name__


def _quantified(evaluator: Evaluating, name: str, source: Items) -> Value:
    if not is_exact(evaluator, source):
        return UNKNOWN
    return as_value((any_true if name == "any" else all_true)(evaluator.truth(item.value) for item in source.items))


def _range(bounds: list[Value]) -> Value:
    numbers = [each for each in bounds if isinstance(each, int) and abs(each) < _MOST_ITEMS]
    is_plain = len(numbers) == len(bounds) <= 3 and numbers[2:] != [0]
    return Items(tuple(map(Item, range(*numbers))), kind=range) if is_plain else UNKNOWN


def _product(lists: list[Items]) -> Value:
    if prod(len(each.items) for each in lists) > _MOST_ITEMS:
        return UNKNOWN
    rows = (
        Item(Items(tuple(Item(item.value) for item in row)), tuple(guard for item in row for guard in item.guards))
        for row in product(*(each.items for each in lists))
    )
    return Items(tuple(rows), all(each.all_known for each in lists), list)


def _is_callable(value: Value) -> bool:
    return is_test(value) or isinstance(value, Function | Class)


def _is_instance(value: Value, kind: Value) -> Value:
    """Returns what `isinstance` gives. The stand-in for a test is a function, since a decorator skips a class alike."""
    name = kind.name if isinstance(kind, Opaque) else ""
    if name == "type" and (is_test(value) or isinstance(value, Class)):
        return isinstance(value, Class)
    if name in _TYPES and (isinstance(value, CONSTANT | Items) or _is_callable(value)):
        return isinstance(value, _TYPES[name])
    return UNKNOWN
