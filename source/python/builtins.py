"""The few built-in and library functions whose results matter to skips and test names."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import product
from math import prod

from parity.source.python import operators
from parity.source.python.evaluating import Evaluating
from parity.source.python.values import (
    ANY_TEXT,
    CONSTANT,
    PERHAPS,
    UNKNOWN,
    Call,
    Class,
    Function,
    Item,
    Items,
    Marked,
    Opaque,
    Value,
    all_true,
    any_true,
    as_value,
    guarded,
    is_test,
    joined,
    one_of,
    options,
)

_MOST_ITEMS = 2000
_TYPES = {"str": str, "bool": bool, "int": int}
_KINDS = {"tuple": tuple, "list": list, "sorted": set, "set": set, "frozenset": set}
# {}, {0}, {name!r:>8}
_FIELD = re.compile(r"\{[^{}]*\}")


def call(evaluator: Evaluating, call: Call) -> Value:
    """A call that is not understood is kept as it is."""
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
        case "getattr" if rest and isinstance(attribute := operators.literal(evaluator, rest[0]), str):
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
        case Items(), "get":
            return operators.element(evaluator, owner, first, call.argument(1, "default"))
        case str(), "format":
            return _FIELD.sub(ANY_TEXT, owner)
        case str(), "lower" | "upper" | "strip" if not call.arguments:
            return getattr(owner, call.name)()
        case str(), "startswith" if isinstance(first, str) and ANY_TEXT not in first + owner[: len(first)]:
            return owner.startswith(first)
    return UNKNOWN


def _quantified(evaluator: Evaluating, name: str, source: Items) -> Value:
    if not operators.is_exact(evaluator, source):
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
    """The stand-in for a test counts as a function, since a decorator skips a class and a function alike."""
    name = kind.name if isinstance(kind, Opaque) else ""
    if name == "type" and (is_test(value) or isinstance(value, Class)):
        return isinstance(value, Class)
    if name in _TYPES and (isinstance(value, CONSTANT | Items) or _is_callable(value)):
        return isinstance(value, _TYPES[name])
    return UNKNOWN
