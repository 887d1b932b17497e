"""Where a reported test comes from: its class, its function and its arguments."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from parity.source.python.evaluation import Evaluator, Platform
from parity.source.python.flow import guards_of
from parity.source.python.modules import Def, Library, Module, last_line
from parity.source.python.values import Call, Code, Function, Item, Items, Scope, options_of
from parity.source.pytorch.databases import entries
from parity.source.pytorch.definitions import Definition, Definitions, TestClass
from parity.source.pytorch.parameters import Parameters, Reading
from parity.source.pytorch.skips import Decoration, Skip, Skips, decorations_of

_BEFORE_A_MODULE = ("setUpModule", "setup_module")
_BEFORE_A_TEST = ("setUpClass", "setup_class", "setUp", "setup_method")
# A decorator or a body, which can be asked on any platform what it skips
Chance = Callable[[Skips], Iterator[Skip]]


class Origin(NamedTuple):
    owner: TestClass
    definition: Definition
    reading: Reading


class Origins:
    """The origins of one test file's tests, on one platform."""

    def __init__(self, library: Library, module: Module, platform: Platform) -> None:
        self.evaluator = Evaluator(library, platform)
        self.definitions = Definitions(self.evaluator, library, module)
        self.parameters = Parameters(self.evaluator)

    def of(self, test_class: str, test_name: str) -> list[Origin]:
        """Returns those that explain the name with the least guessing. There is more than one where the source cannot tell."""
        found = [
            Origin(owner, definition, reading)
            for owner in self.definitions.classes(test_class)
            for definition in self.definitions.of(owner, test_name)
            for reading in self.parameters.readings(owner, definition)
        ]
        least = min((origin.reading.guessed for origin in found), default=0)
        return [origin for origin in found if origin.reading.guessed == least]

    def skips(self, origin: Origin | None) -> Skips:
        if origin is None:
            return Skips(self.evaluator, Call(""), Items())
        device, arguments = origin.owner.device, origin.reading.arguments
        instance = Call("self", keywords={"device_type": device} if device else {}, of=origin.owner.cls)
        return Skips(self.evaluator, instance, Items(tuple(Item(v, key=k) for k, v in arguments.items()), False, dict))

    def chances(self, origin: Origin | None) -> Iterator[Chance]:
        """Yields all that could skip the test, about in the order in which they are asked. With no test, the file's import."""
        if origin is None:
            yield partial(Skips.of_statements, scope=self.definitions.scope)
            return
        cls, function = origin.owner.cls, origin.definition.function
        lineage = self.evaluator.names.lineage(cls) if cls else []
        functions = _called_in_turn([function, *origin.definition.overridden])
        for decoration in (
            *self._pytest_marks(self.definitions.scope),
            *(each for base in lineage for each in (*decorations_of(base), *self._pytest_marks(base.scope))),
            *origin.definition.decorations,
            *origin.reading.decorations,
            *(each for own in functions for each in decorations_of(own)),
        ):
            yield partial(Skips.of_decoration, decoration=decoration)
        before = [
            *(each for name in _BEFORE_A_MODULE for each in self._functions(name, [self.definitions.scope])),
            *(each for name in _BEFORE_A_TEST for each in self._functions(name, [base.scope for base in lineage])),
        ]
        yield from (partial(Skips.of_decoration, decoration=each) for own in before for each in decorations_of(own))
        for each in (*before, *functions):
            is_method = isinstance(each.scope.node, ast.ClassDef) or bool(cls and each is function)
            yield partial(Skips.of_test_code, function=each, is_method=is_method)

    def _functions(self, name: str, scopes: list[Scope]) -> list[Function]:
        values = (self.evaluator.names.bound(name, scope) for scope in scopes)
        return _called_in_turn([each for value in values for each in options_of(Function, value)])

    def _pytest_marks(self, scope: Scope) -> Iterator[Decoration]:
        for binding in scope.module.index(scope.node).bindings.get("pytestmark", ()):
            if isinstance(binding.statement, ast.Assign):
                marks = Code(binding.statement.value, scope)
                listed = marks if isinstance(marks.node, ast.List | ast.Tuple) else Items((Item(marks),))
                guards = guards_of(binding.branches, scope)
                yield from (each._replace(guards=guards + each.guards) for each in entries(self.evaluator, listed))


def _called_in_turn(functions: list[Function]) -> list[Function]:
    """Returns a method, and those that it overrides for as long as each calls the next."""
    for place, function in enumerate(functions):
        node = function.node
        if not isinstance(node, Def) or f".{node.name}(" not in function.scope.module.text(
            node.lineno, last_line(node)
        ):
            return functions[: place + 1]
    return functions
