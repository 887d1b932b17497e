"""PyTorch's databases of operators, modules and optimizers, and the skips that their entries list."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from parity.source.python.dtypes import dtype_named
from parity.source.python.evaluation import Evaluator
from parity.source.python.modules import last_name
from parity.source.python.names import HELPERS
from parity.source.python.operators import contains
from parity.source.python.values import Call, Class, Code, Item, Opaque, Truth, Value, all_true, items_of, options
from parity.source.pytorch.skips import Decoration, Kind, Place, entries_of, entry_at, skipped

_SKIPPED_OP = ("op_name", "variant_name", "device_type", "dtypes", "xfail")
_FOREACH = [f"foreach_{kind}_op_db" for kind in ("unary", "binary", "pointwise", "reduce", "other")]
# Each parametrizer's argument, and where to look when its own list cannot be followed
PARAMETRIZERS = {
    "ops": ("op", "common_methods_invocations", ["op_db", "python_ref_db", *_FOREACH]),
    "modules": ("module_info", "common_modules", ["module_db"]),
    "optims": ("optim_info", "common_optimizers", ["optim_db"]),
}
_VARIANTS = {"variant_test_name", "torch_opinfo_variant_name", None}  # None is **kwargs
# nn_LSTM_train_mode
_MODE = re.compile(r"(.*?)(?:_(train|eval)_mode)?", re.DOTALL)


class Subject(NamedTuple):
    """A generated test, as a DecorateInfo names it."""

    class_name: str
    test_name: str
    device: str | None
    dtypes: tuple[str, ...]


def entries(evaluator: Evaluator, decorators: Value) -> Iterator[Decoration]:
    """Yields each of a list of plain decorators as a site. The last is applied last, so it is asked first."""
    for item in reversed(evaluator.present(decorators)):
        if isinstance(item.value, Code):
            yield Decoration(Place(Kind.ENTRY, item.value.scope.module, item.value.node), item.value, item.guards)


class Databases:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._indexes: dict[Value, dict[str, list[Item]]] = {}  # by the text that each puts into a test's name

    def named(self, parametrizer: Call, text: str) -> Iterator[tuple[Call, Mapping[str, Value]]]:
        """Yields the entries that put this text into a test's name, with the arguments that they give the test."""
        argument, module, lists = PARAMETRIZERS[parametrizer.name]
        match = _MODE.fullmatch(text) if parametrizer.name == "modules" else None
        text, mode = match.groups() if match else (text, None)
        own = self._evaluator.value(parametrizer.argument(0, "op_list"))
        found = self._entries(own, text)
        if not found and not items_of(own).all_known:
            names = self._evaluator.names
            helpers = names.attribute(Opaque(HELPERS), module)
            found = [entry for name in lists for entry in self._entries(names.attribute(helpers, name), text)]
        for entry in found:
            name, variant = self._name_of(entry)
            known = Call(argument, keywords={"name": name, "variant_test_name": variant, "formatted_name": text})
            yield entry, {argument: known} | ({"training": mode == "train"} if mode else {})

    def decorations(self, entry: Call | None, skip_lists: Sequence[Call], subject: Subject) -> Iterator[Decoration]:
        """Yields the decorations in the order in which they would skip the test."""
        if entry is None:
            return
        for record in skip_lists:
            yield from self._skipped_ops(record, self._name_of(entry), subject)
        for field in ("skips", "decorators"):
            for listed in entries(self._evaluator, entry.keywords.get(field)):
                for value in options(self._evaluator.value(listed.decorators)):
                    if not (isinstance(value, Call) and value.name == "DecorateInfo" and value.code):
                        yield listed
                        break
                    in_class = self._allows(value.argument(1, "cls_name"), subject.class_name)
                    is_named = self._allows(value.argument(2, "test_name"), subject.test_name)
                    fits = all_true([in_class, is_named, self._fits(value, subject)])
                    if fits is not False:
                        place = Place(Kind.ENTRY, value.code.scope.module, value.code.node)
                        active = value.argument(None, "active_if", True)
                        yield Decoration(place, value.argument(0, "decorators"), listed.guards, active, fits)

    def _skipped_ops(self, record: Call, name: tuple[str, str], subject: Subject) -> Iterator[Decoration]:
        """Yields the entries of `@skipOps(..., {skip("abs"), decorate("det", decorator=skipIfRocm)})`"""
        evaluator = self._evaluator
        for listed in entries(evaluator, record.arguments[-1] if record.arguments else None):
            assert isinstance(listed.decorators, Code)
            node = listed.decorators.node
            if isinstance(node, ast.Call) and last_name(node) in ("skip", "decorate"):
                call = evaluator.arguments(node, listed.decorators.scope)
                named = (call.argument(0, "op_name"), call.argument(1, "variant_name", ""))
                fits = all_true([*map(evaluator.equal, named, name), self._fits(call, subject)])
                if fits is not False:
                    yield listed._replace(decorators=call.argument(None, "decorator", skipped()), fits=fits)
            elif isinstance(node, ast.Tuple) and len(node.elts) == len(_SKIPPED_OP):
                yield from self._skipped_row(listed, name, subject)

    def _skipped_row(self, listed: Decoration, name: tuple[str, str], subject: Subject) -> Iterator[Decoration]:
        """Yields the entry behind `("abs", "", "cuda", dtypes, False)`, which a function may have made of a table."""
        evaluator = self._evaluator
        values = [item.value for item in evaluator.present(listed.decorators)]
        if len(values) != len(_SKIPPED_OP) or evaluator.equal(values[0], name[0]) is False:
            return
        row = dict(zip(_SKIPPED_OP, values, strict=True))
        named = map(evaluator.equal, values, name)
        fits = all_true([*named, self._fits(Call("", keywords=row), subject), evaluator.equal(row["xfail"], False)])
        if fits is False:
            return
        if entry_at(evaluator, listed.decorators):
            yield listed._replace(decorators=skipped(), fits=fits)
        elif len(subject.dtypes) == 1:
            found = entries_of(evaluator, row["dtypes"], dtype_named(subject.dtypes[0]))
            for entry in filter(None, found):
                yield Decoration(entry, skipped(), listed.guards, fits=None if found[1:] else fits)

    def _fits(self, listed: Call, subject: Subject) -> Truth:
        dtypes = self._evaluator.value(listed.argument(None, "dtypes"))
        dtype = dtype_named(subject.dtypes[0]) if len(subject.dtypes) == 1 else None
        has_dtype = dtypes is None or contains(self._evaluator, dtypes, dtype)
        return all_true([self._allows(listed.argument(None, "device_type"), subject.device), has_dtype])

    def _allows(self, wanted: Value, actual: str | None) -> Truth:
        return self._evaluator.value(wanted) is None or self._evaluator.equal(wanted, actual)

    def _entries(self, database: Value, text: str) -> list[Call]:
        evaluator = self._evaluator
        if database not in self._indexes:
            self._indexes[database] = defaultdict(list)
            for item in items_of(database).items:
                plain = isinstance(item.value, Code) and _plain_name(item.value.node)
                for name in [plain] if plain else map(self._name_of, self._records(item)):
                    self._indexes[database][_in_a_test_name(name)].append(item)
        items = (item for item in self._indexes[database].get(text, ()) if evaluator.hold(item.guards) is not False)
        records = dict.fromkeys(entry for item in items for entry in self._records(item))
        return [entry for entry in records if _in_a_test_name(self._name_of(entry)) == text]

    def _records(self, item: Item) -> list[Call]:
        values = options(self._evaluator.value(item.value))
        return [each for each in values if isinstance(each, Call) and each.name.endswith("Info")]

    def _name_of(self, entry: Call) -> tuple[str, str]:
        """Returns its name and variant."""
        text = self._evaluator.text
        if entry.name in ("ModuleInfo", "OptimizerInfo"):
            cls = self._evaluator.value(entry.argument(0, "module_cls"))
            name = cls.name.removeprefix("torch.").replace(".modules", "") if isinstance(cls, Opaque | Class) else ""
            return name.rpartition(".")[2] if entry.name == "OptimizerInfo" else name, ""
        prefix = "_foreach_" if entry.name == "ForeachFuncInfo" else ""
        variant = entry.keywords.get("variant_test_name", entry.keywords.get("torch_opinfo_variant_name", ""))
        return prefix + text(entry.argument(0, "name")), text(variant)


@lru_cache(4096)  # every test file asks
def _plain_name(entry: ast.expr) -> tuple[str, str] | None:
    """Returns an operator's name without evaluating its entry. That serves for nearly all of over a thousand."""
    match entry:
        case ast.Call(func=ast.Name(id=kind), args=[ast.Constant(value=str(name)), *_], keywords=keywords):
            has_variant = any(each.arg in _VARIANTS for each in keywords)
            if kind.endswith("Info") and kind != "ForeachFuncInfo" and not has_variant:
                return name, ""
    return None


def _in_a_test_name(name: tuple[str, str]) -> str:
    return "_".join(filter(None, name)).replace(".", "_")
