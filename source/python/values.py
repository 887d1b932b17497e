"""What can be known of a Python value without running anything.

A value is a constant or one of the records below. A string may hold ANY_TEXT for a part that is not known.
A truth is True, False, or None for "it depends".
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from parity.source.python.modules import Def, Module

T = TypeVar("T")
Value: TypeAlias = object
Truth: TypeAlias = bool | None
ANY_TEXT = "\0"
CONSTANT = str | bytes | int | float | complex | None
_MOST_OPTIONS = 200


@dataclass(frozen=True, eq=False)
class Scope:
    """A module, class, call or comprehension. `given` holds a call's arguments: a parameter that it lacks is unknown."""

    module: Module
    node: ast.AST
    parent: Scope | None = None
    given: Mapping[str, Value] = field(default_factory=dict)


class Code(NamedTuple):
    """An expression that has not been evaluated yet. It means the same on every platform, so it can be tried on each."""

    node: ast.expr
    scope: Scope


class Guard(NamedTuple):
    """A condition under which something exists. `node` is its `if`. `test` is None where no condition decides it."""

    node: ast.stmt | ast.expr | None
    test: Code | None
    wanted: bool = True

    def negated(self) -> Guard:
        return self._replace(wanted=not self.wanted)


PERHAPS = Guard(None, None)


@dataclass(frozen=True)
class Opaque:
    """Something known by its dotted name alone, such as `torch.float32`."""

    name: str


UNKNOWN = Opaque("")
TRUTHY, FALSY = Opaque("<true>"), Opaque("<false>")
UNBOUND = Opaque("<unbound>")
TEST = Opaque("<test>")  # what a decorator is tried on


@dataclass(frozen=True)
class Package:
    """A module or folder of the checkout, by its path without `.py`."""

    stem: str


class Item(NamedTuple):
    value: Value
    guards: tuple[Guard, ...] = ()
    key: Value = None


@dataclass(frozen=True, eq=False)
class Items:
    """A tuple, list, set or dict. It is `all_known` unless it may hold more."""

    items: tuple[Item, ...] = ()
    all_known: bool = True
    kind: type = tuple


@dataclass(frozen=True)
class OneOf:
    options: tuple[Value, ...]


class Applied(NamedTuple):
    """A decorator that was applied by a call, as in `TestA = skipIfRocm(TestA)`."""

    call: ast.Call
    scope: Scope


@dataclass(frozen=True)
class Function:
    node: Def | ast.Lambda
    scope: Scope  # where it was defined
    owner: Value = None  # its `self`, once it is bound
    applied: tuple[Applied, ...] = ()
    guards: tuple[Guard, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Class:
    """`suffix` ends the names of its tests, where make_test_cls_with_patches made it from the class `node`."""

    name: str
    node: ast.ClassDef
    scope: Scope = field(compare=False)  # of its body
    suffix: str = ""
    applied: tuple[Applied, ...] = ()
    guards: tuple[Guard, ...] = field(default=(), compare=False)


@dataclass(frozen=True, eq=False)
class Call:
    """A call that was not followed, such as `DecorateInfo(...)`, or an instance of the class `of`."""

    name: str
    arguments: tuple[Value, ...] = ()
    keywords: Mapping[str, Value] = field(default_factory=dict)
    all_known: bool = True  # no unknown *args or **kwargs went in
    code: Code | None = None
    of: Class | None = None
    listed: Items | None = None  # all positional arguments, of which `arguments` are the first, up to one in doubt

    def argument(self, place: int | None, name: str, default: Value = None) -> Value:
        if place is not None and place < len(self.arguments):
            return self.arguments[place]
        return self.keywords.get(name, default if self.all_known else UNKNOWN)


@dataclass(frozen=True)
class Marked:
    """A test on which a decorator left a mark: unittest's for a skip, with this `reason`, or (None) any other."""

    test: Value
    reason: str | None
    sure: bool


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, OneOf) else (value,)


def options_of(kind: type[T], value: Value) -> list[T]:
    """Returns those of the things that the value may be that are of this kind."""
    return [each for each in options(value) if isinstance(each, kind)]


def one_of(values: Iterable[Value]) -> Value:
    """Returns a value that may be any of these. Alternative lists merge into one list, whose items may each be absent."""
    distinct: list[Value] = []
    for value in values:
        distinct += [each for each in options(value) if each is not UNBOUND and each not in distinct]
        if len(distinct) > _MOST_OPTIONS:
            return UNKNOWN
    if len(distinct) < 2:
        return distinct[0] if distinct else UNBOUND
    lists = [each for each in distinct if isinstance(each, Items)]
    if len(lists) < len(distinct):
        return OneOf(tuple(distinct))
    items = (item if item.guards else item._replace(guards=(PERHAPS,)) for each in lists for item in each.items)
    return Items(tuple(items), all(each.all_known for each in lists), lists[0].kind)


def guarded(value: Value, guards: tuple[Guard, ...]) -> Value:
    """Returns a class, a test or a list's items with the conditions under which they exist."""
    if not guards:
        return value
    if isinstance(value, Items):
        return replace(value, items=tuple(item._replace(guards=(*guards, *item.guards)) for item in value.items))
    if isinstance(value, Class | Function):
        return replace(value, guards=(*guards, *value.guards))
    return value


def items_of(value: Value) -> Items:
    if isinstance(value, Items):
        return value
    lists = [guarded(each, (PERHAPS,)) for each in options(value)]
    return Items(tuple(item for each in lists if isinstance(each, Items) for item in each.items), all_known=False)


def joined(parts: Iterable[Value], kind: type = tuple) -> Items:
    lists = list(map(items_of, parts))
    return Items(tuple(item for each in lists for item in each.items), all(each.all_known for each in lists), kind)


def is_test(value: Value) -> bool:
    """Returns whether it is the stand-in for a test, however it has been marked or wrapped."""
    is_wrapper = isinstance(value, Function) and isinstance(value.node, Def) and isinstance(value.scope.node, Def)
    return value is TEST or isinstance(value, Marked) or is_wrapper


def negation(truth: Truth) -> Truth:
    return None if truth is None else not truth


def all_true(truths: Iterable[Truth]) -> Truth:
    result: Truth = True
    for truth in truths:
        if truth is False:
            return False
        result = result and truth
    return result


def any_true(truths: Iterable[Truth]) -> Truth:
    return negation(all_true(map(negation, truths)))


def agreed(truths: Iterable[Truth]) -> Truth:
    distinct = set(truths)
    return distinct.pop() if len(distinct) == 1 else None


def as_value(truth: Truth) -> Value:
    return UNKNOWN if truth is None else truth


def fits(pattern: str, text: str) -> bool:
    """Returns whether the text could be what the pattern stands for."""
    if ANY_TEXT not in pattern:
        return pattern == text
    head, *middle, tail = pattern.split(ANY_TEXT)
    position = len(head)
    for part in middle:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text.startswith(head) and text.endswith(tail) and position <= len(text) - len(tail)


class Evaluating(Protocol):
    """What names, operators and built-in functions need of the evaluator, whose own parts they are."""

    def value(self, value: Value) -> Value: ...

    def truth(self, value: Value) -> Truth: ...

    def hold(self, guards: Iterable[Guard]) -> Truth: ...

    def text(self, value: Value) -> str: ...

    def equal(self, left: Value, right: Value) -> Truth: ...

    def present(self, value: Value) -> list[Item]: ...

    def iterated(self, value: Value) -> Items: ...

    def attribute(self, owner: Value, name: str) -> Value: ...

    def call(self, callee: Value, call: Call) -> Value: ...

    def enter(self, function: Function, call: Call) -> Scope: ...

    def body_of(self, node: ast.ClassDef, scope: Scope) -> Scope: ...
