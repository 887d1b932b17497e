"""Read a generated test's name back into its arguments: @parametrize, @ops, @modules, @optims, device and dtype."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from parity.source.python.dtypes import DTYPE, dtype_name, dtype_named
from parity.source.python.evaluation import Evaluator
from parity.source.python.modules import Def
from parity.source.python.operators import element, is_exact
from parity.source.python.values import ANY_TEXT, Call, Class, Code, Function, Guard, Item, Items, Value, fits
from parity.source.pytorch import databases
from parity.source.pytorch.databases import Databases, Subject
from parity.source.pytorch.definitions import Definition, TestClass
from parity.source.pytorch.skips import Decoration, Kind, Place, decorations_of

_MOST_READINGS = 40
# How much of a name was guessed: none, a value, or all of a part
EXACT, VALUE_GUESSED, PART_GUESSED = 0, 1, 3


class Reading(NamedTuple):
    """One way in which a function, or one of its parametrizers, could have made a name."""

    arguments: Mapping[str, Value] = {}
    decorations: tuple[Decoration, ...] = ()
    guards: tuple[Guard, ...] = ()
    guessed: int = EXACT
    entry: Call | None = None  # of an operator or module database
    dtypes: tuple[str, ...] = ()

    def plus(self, other: Reading) -> Reading:
        return Reading(
            {**self.arguments, **other.arguments},
            self.decorations + other.decorations,
            self.guards + other.guards,
            self.guessed + other.guessed,
            self.entry or other.entry,
            self.dtypes or other.dtypes,
        )


class Parameters:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._databases = evaluator, Databases(evaluator)
        self._parts: dict[Call, dict[str, list[Reading]]] = {}
        self._decorators: dict[Function, list[Value]] = {}

    def records(self, function: Function, *names: str) -> list[Call]:
        """Returns the function's decorators of these names, outermost first."""
        if (values := self._decorators.get(function)) is None:
            values = [self._evaluator.value(each.decorators) for each in decorations_of(function)]
            self._decorators[function] = values
        return [value for value in values if isinstance(value, Call) and value.name in names]

    def readings(self, owner: TestClass, definition: Definition) -> Iterator[Reading]:
        function = definition.function
        tail, bracket, pytest_id = definition.tail.partition("[")
        known = Reading(decorations=tuple(self._pytest_marks(function, pytest_id[:-1])) if bracket else ())
        if owner.device and (match := re.fullmatch(rf"(.*)_{owner.device}((?:_{DTYPE})*)", tail, re.DOTALL)):
            tail, dtypes = match[1], tuple(re.findall(DTYPE, match[2]))
            known = known.plus(_on_device(owner.device, dtypes))
        parametrizers = self.records(function, "parametrize", "reparametrize", *databases.PARAMETRIZERS)
        found = list(islice(self._read(parametrizers, tail), _MOST_READINGS))
        if not found and tail and self._has_other_parameters(function, parametrizers):
            found = [Reading(guessed=2 * PART_GUESSED)]
        for reading in map(known.plus, found):
            subject = Subject(owner.cls.name if owner.cls else "", definition.name, owner.device, reading.dtypes)
            listed = self._databases.decorations(reading.entry, self.records(function, "skipOps"), subject)
            yield reading.plus(Reading(decorations=(*listed, *self._conditional(function))))

    def _read(self, parametrizers: Sequence[Call], tail: str) -> Iterator[Reading]:
        """Yields the ways to read the tail. Each parametrizer adds `_<part>` to the name, the outermost first."""
        if not parametrizers or not tail.startswith("_"):
            if not parametrizers and not tail:
                yield Reading()
            return
        ends = [match.start() for match in re.finditer(r"_|\Z", tail)][1:] if parametrizers[1:] else [len(tail)]
        parts = [(reading, end) for end in ends[:50] for reading in self._part(parametrizers[0], tail[1:end])]
        for reading, end in sorted(parts, key=lambda part: part[0].guessed):
            yield from map(reading.plus, self._read(parametrizers[1:], tail[end:]))

    def _part(self, parametrizer: Call, text: str) -> list[Reading]:
        if parametrizer.name in databases.PARAMETRIZERS:
            found = [Reading(arguments, entry=entry) for entry, arguments in self._databases.named(parametrizer, text)]
            return found or [Reading(guessed=PART_GUESSED)]
        if parametrizer not in self._parts:
            self._parts[parametrizer] = defaultdict(list)
            for pattern, reading in self._named_values(parametrizer):
                self._parts[parametrizer][pattern].append(reading)
        parts = self._parts[parametrizer]
        if text in parts:
            return parts[text]
        return [each for pattern in parts if ANY_TEXT in pattern and fits(pattern, text) for each in parts[pattern]]

    def _named_values(self, parametrizer: Call) -> Iterator[tuple[str, Reading]]:
        evaluator = self._evaluator
        names = evaluator.text(parametrizer.argument(0, "arg_str")).replace(",", " ").split() or [ANY_TEXT]
        values = evaluator.iterated(parametrizer.argument(1, "arg_values"))
        is_counted = values.kind is not set and is_exact(evaluator, values)
        for place, item in enumerate(values.items):
            pattern, reading = self._named_value(parametrizer, names, item, str(place) if is_counted else ANY_TEXT)
            guessed = (
                EXACT if ANY_TEXT not in pattern else VALUE_GUESSED if pattern.strip(f"{ANY_TEXT}_") else PART_GUESSED
            )
            yield pattern, reading._replace(guessed=guessed)
        if not values.all_known or any(pattern.startswith(ANY_TEXT) for pattern in self._parts[parametrizer]):
            yield f"{names[0]}{ANY_TEXT}", Reading(guessed=VALUE_GUESSED + 1)
        if not values.all_known:
            yield ANY_TEXT, Reading(guessed=PART_GUESSED)

    def _named_value(self, parametrizer: Call, names: list[str], item: Item, place: str) -> tuple[str, Reading]:
        evaluator = self._evaluator
        value, explicit, decorations = evaluator.value(item.value), None, []
        if isinstance(value, Call) and value.name == "subtest":
            explicit = evaluator.value(value.argument(1, "name"))
            decorations = list(databases.entries(evaluator, value.argument(2, "decorators", Items())))
            value = evaluator.value(value.argument(0, "arg_values"))
        values = [value] if len(names) == 1 else [element(evaluator, value, each) for each in range(len(names))]
        if explicit is not None:
            pattern = evaluator.text(explicit)
        elif (namer := evaluator.value(parametrizer.argument(2, "name_fn"))) is not None:
            pattern = evaluator.text(evaluator.call(namer, Call("", tuple(values))))
        else:
            pattern = "_".join(_default_name(name, each, place) for name, each in zip(names, values, strict=True))
        return pattern, Reading(dict(zip(names, values, strict=True)), tuple(decorations), item.guards)

    def _conditional(self, function: Function) -> Iterator[Decoration]:
        """Yields the decorations of `@decorateIf(decorator, lambda params: ...)`"""
        for record in self.records(function, "decorateIf"):
            assert record.code
            place = Place(Kind.DECORATOR, record.code.scope.module, record.code.node)
            yield Decoration(place, record.argument(0, "decorator"), active=record.argument(1, "predicate_fn"))

    def _pytest_marks(self, function: Function, test_id: str) -> Iterator[Decoration]:
        """Yields the marks of `pytest.param(value, marks=...)`, whose id is some of what stands between the name's brackets."""
        evaluator = self._evaluator
        for record in self.records(function, "pytest_parametrize"):
            for item in evaluator.present(record.argument(1, "argvalues")):
                param = evaluator.value(item.value)
                if isinstance(param, Call) and isinstance(marks := param.keywords.get("marks"), Code):
                    own_id = "-".join(
                        map(evaluator.text, [param.keywords["id"]] if "id" in param.keywords else param.arguments)
                    )
                    is_named = None if ANY_TEXT in own_id else f"-{own_id}-" in f"-{test_id}-"
                    listed = marks if isinstance(evaluator.value(marks), Items) else Items((Item(marks),))
                    yield from (each._replace(fits=is_named) for each in databases.entries(evaluator, listed))

    def _has_other_parameters(self, function: Function, parametrizers: Sequence[Call]) -> bool:
        """Returns whether a decorator that we do not know may have named the test."""
        if not isinstance(function.node, Def) or parametrizers:
            return False
        names = {each.arg for each in ast.walk(function.node.args) if isinstance(each, ast.arg)}
        return bool(function.node.decorator_list and names - {"self", "device", "devices", "dtype", "dtypes"})


def _on_device(device: str, dtypes: tuple[str, ...]) -> Reading:
    arguments: dict[str, Value] = {"device": f"{device}{ANY_TEXT}" if device != "cpu" else device}
    if len(dtypes) == 1:
        arguments["dtype"] = dtype_named(dtypes[0])
    elif dtypes:
        arguments["dtypes"] = Items(tuple(Item(dtype_named(name)) for name in dtypes))
    return Reading(arguments, dtypes=dtypes)


def _default_name(name: str, value: Value, place: str) -> str:
    if isinstance(value, int | float | str):
        return f"{name}_{str(value).replace('.', '_')}"
    if value is None or isinstance(value, Items | Function | Class):
        return f"{name}{place}"
    return dtype_name(value) or ANY_TEXT
