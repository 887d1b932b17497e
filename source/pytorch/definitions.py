"""From a reported class and test name back to the class and function that define it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from parity.core.identity import bare_class
from parity.source.python import operators
from parity.source.python.evaluation import Evaluator
from parity.source.python.flow import guards_of
from parity.source.python.modules import WHOLE_FILE, Library, Module, last_name
from parity.source.python.values import ANY_TEXT, Call, Class, Code, Function, Guard, Scope, Value, options_of
from parity.source.pytorch.skips import Decoration, Kind, Place, skipped

# TestLinalgCUDA, TestLinalgCPU
_ON_A_DEVICE = re.compile(r"(\w+?)(CUDA|CPU|META|XPU|MPS|HPU|XLA|LAZY)")


class TestClass(NamedTuple):
    """`cls` is None for the functions of a module."""

    cls: Class | None
    device: str | None = None
    guards: tuple[Guard, ...] = ()


class Definition(NamedTuple):
    """`tail` is the rest of the test's name, which its parameters must explain."""

    function: Function
    name: str
    tail: str
    overridden: tuple[Function, ...] = ()
    decorations: tuple[Decoration, ...] = ()
    guards: tuple[Guard, ...] = ()


class Definitions:
    """The classes and tests of one test file, on one platform."""

    def __init__(self, evaluator: Evaluator, library: Library, module: Module) -> None:
        self._evaluator, self._names, self._library = evaluator, evaluator.names, library
        self.scope = self._names.scope_of(module)
        self._mentions = cache(lambda module, name: any(name in line for line in module.lines))
        self._found_calls: dict[tuple[str, Scope], list[tuple[Call, tuple[Guard, ...]]]] = {}
        self._classes: dict[str, list[TestClass]] = {}

    def classes(self, reported: str) -> list[TestClass]:
        if reported not in self._classes:
            self._classes[reported] = list(self._find_classes(reported))
        return self._classes[reported]

    def of(self, owner: TestClass, name: str) -> Iterator[Definition]:
        if owner.cls is None:
            yield from self._members([self.scope], name)
            return
        assigned = tuple(self._assigned_decorators(owner.cls, name))
        for found in self._in_class(owner.cls, name, ()):
            yield found._replace(decorations=(*assigned, *found.decorations))

    def _find_classes(self, reported: str) -> Iterator[TestClass]:
        first, *inner = bare_class(reported).split(".")
        if not first:
            yield TestClass(None)
            return
        value = self._names.bound(first, self.scope)
        for name in inner:
            value = self._names.attribute(value, name)
        found = [TestClass(cls, None, cls.guards) for cls in options_of(Class, value)]
        if not found and (match := _ON_A_DEVICE.fullmatch(first)):
            found = list(self._instantiated(match[1], match[2].lower()))
        yield from found or (TestClass(cls, None, guards) for cls, guards in self._made if cls.name == first)

    def _instantiated(self, generic: str, device: str) -> Iterator[TestClass]:
        evaluator = self._evaluator
        for call, guards in self._calls_of("instantiate_device_type_tests", self.scope):
            for cls in options_of(Class, evaluator.value(call.argument(0, "generic_test_class"))):
                if cls.name == generic:
                    devices = evaluator.value(call.argument(3, "only_for"))
                    listed = [each.guards for each in evaluator.present(devices) if evaluator.equal(each.value, device)]
                    if listed or devices is None or operators.contains(evaluator, devices, device) is not False:
                        yield TestClass(cls, device, (*guards, *cls.guards, *(listed[0] if listed else ())))

    @cached_property
    def _made(self) -> list[tuple[Class, tuple[Guard, ...]]]:
        """Returns copies of classes that the file makes, and puts into its globals by hand."""
        if not self._mentions(self.scope.module, "make_test_cls_with_patches"):
            return []
        results = ((self._evaluator.value(Code(node, self.scope)), guards) for node, guards in self._calls(self.scope))
        return [(cls, guards) for result, guards in results for cls in options_of(Class, result)]

    def _calls_of(self, function: str, scope: Scope) -> list[tuple[Call, tuple[Guard, ...]]]:
        """Returns the arguments of each call of the function, at the top of a module."""
        if (function, scope) not in self._found_calls:
            self._found_calls[function, scope] = [
                (self._evaluator.arguments(node, scope), guards)
                for node, guards in self._calls(scope)
                if self._callee_name(node, scope) == function
            ]
        return self._found_calls[function, scope]

    def _calls(self, scope: Scope) -> Iterator[tuple[ast.Call, tuple[Guard, ...]]]:
        """Yields the calls at the top of a module that may run."""
        self._library.names_read[scope.module.path].add(WHOLE_FILE)
        for statement, branches in scope.module.index(scope.node).statements.items():
            if isinstance(node := getattr(statement, "value", None), ast.Call):
                guards = guards_of(branches, scope)
                if self._evaluator.hold(guards) is not False:
                    yield node, guards

    def _callee_name(self, node: ast.Call, scope: Scope) -> str:
        """Returns its own name, whatever it was imported as."""
        if not node.args or not isinstance(node.func, ast.Name):
            return last_name(node)
        callee = self._evaluator.value(Code(node.func, scope))
        name = getattr(callee.node if isinstance(callee, Function) else callee, "name", "")
        return str(name).rpartition(".")[2] or last_name(node)

    def _in_class(self, cls: Class, name: str, seen: tuple[Class, ...]) -> Iterator[Definition]:
        if cls in seen or cls.suffix not in name:
            return
        before, _, after = name.rpartition(cls.suffix) if cls.suffix else (name, "", "")
        name, lineage = before + after, self._names.lineage(cls)
        yield from self._members([each.scope for each in lineage], name)
        for each in lineage:
            if each is not cls and each.suffix:
                yield from self._in_class(each, name, (*seen, cls))
            for call, guards in self._copies_into(each):
                yield from self._in_copy(call, guards, name, (*seen, cls))

    def _members(self, scopes: list[Scope], name: str) -> Iterator[Definition]:
        ends = [match.start() for match in re.finditer(r"[_\[]|\Z", name)]
        for end in reversed(ends):
            own = (each for each in scopes if not each.parent or name[:end] in each.module.index(each.node).bindings)
            layers = [found for scope in own if (found := options_of(Function, self._names.bound(name[:end], scope)))]
            for function in layers[0] if layers else ():
                overridden = tuple(layer[0] for layer in layers[1:])
                yield Definition(function, name[:end], name[end:], overridden, guards=function.guards)

    def _copies_into(self, cls: Class) -> Iterator[tuple[Call, tuple[Guard, ...]]]:
        for module in dict.fromkeys([self.scope.module, cls.scope.module]):
            if module.path.startswith("torch/") or not self._mentions(module, "copy_tests"):
                continue
            for call, guards in self._calls_of("copy_tests", self._names.scope_of(module)):
                targets = options_of(Class, self._evaluator.value(call.argument(1, "other_cls")))
                if any(target.node is cls.node for target in targets):
                    yield call, guards

    def _in_copy(
        self, call: Call, guards: tuple[Guard, ...], name: str, seen: tuple[Class, ...]
    ) -> Iterator[Definition]:
        """Yields the tests that `copy_tests(template, cls, suffix, test_failures)` made, by adding `_<suffix>`."""
        suffix = self._evaluator.text(call.argument(2, "suffix"))
        suffix = name.rpartition("_")[2] if ANY_TEXT in suffix else suffix
        if name.endswith(f"_{suffix}"):
            copied = name.removesuffix(f"_{suffix}")
            listed = tuple(self._listed_failures(call.argument(3, "test_failures"), copied, suffix))
            for template in options_of(Class, self._evaluator.value(call.argument(0, "my_cls"))):
                for found in self._in_class(template, copied, seen):
                    yield found._replace(decorations=(*listed, *found.decorations), guards=(*guards, *found.guards))

    def _listed_failures(self, failures: Value, name: str, suffix: str) -> Iterator[Decoration]:
        """Yields the entries of `{"test_a": TestFailure(("cuda",), is_skip=True)}`"""
        evaluator = self._evaluator
        for item in reversed(evaluator.present(failures)):
            if isinstance(item.key, Code) and isinstance(item.value, Code) and evaluator.equal(item.key, name):
                if isinstance(entry := evaluator.value(item.value), Call):
                    fits = operators.contains(evaluator, entry.argument(0, "suffixes"), suffix)
                    place = Place(Kind.ENTRY, item.value.scope.module, item.value.node, item.key.node)
                    yield Decoration(place, skipped(), item.guards, entry.argument(1, "is_skip", False), fits)
                if evaluator.hold(item.guards):
                    return

    def _assigned_decorators(self, cls: Class, name: str) -> Iterator[Decoration]:
        """Yields the decorators in `TestA.test_b = skipIfRocm(TestA.test_b)`"""
        self._library.names_read[self.scope.module.path].add(WHOLE_FILE)
        for binding in reversed(self.scope.module.index(self.scope.node).bindings.get(f"{cls.name}.{name}", ())):
            match binding.statement:
                case ast.Assign(value=ast.Call(func=decorator, args=[_])):
                    place = Place(Kind.DECORATOR, self.scope.module, decorator)
                    yield Decoration(place, Code(decorator, self.scope), guards_of(binding.branches, self.scope))
