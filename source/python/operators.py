"""Python's operators, on values that may be partly unknown."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from parity.source.python.dtypes import dtype_name
from parity.source.python.evaluating import Evaluating
from parity.source.python.values import (
    ANY_TEXT,
    CONSTANT,
    TEST,
    TRUTHY,
    UNKNOWN,
    Call,
    Class,
    Function,
    Items,
    Marked,
    OneOf,
    Truth,
    Value,
    agreed,
    all_true,
    any_true,
    fits,
    items_of,
    joined,
    negation,
    one_of,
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
    if isinstance(container, Call):  # such as a NamedTuple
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
