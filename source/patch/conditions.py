"""What a skip's condition reads on ROCm: nothing more, the GPU's architecture, or a version."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from parity.source.python.evaluation import ROCM, Evaluator
from parity.source.python.modules import Library, Module, last_name
from parity.source.python.names import known_helpers
from parity.source.python.values import ANY_TEXT, Call, Code, Function, Items, Opaque, Scope, Value, items_of
from parity.source.pytorch.skips import Decoration, Kind, Place, Skips

GFX = re.compile(r"gfx[0-9a-f]+")
# PyTorch's ways to ask. They count only where the source behind the name cannot be followed.
_ARCHITECTURE = re.compile(r"gcnArchName|RocmArch|(?:rocm|gfx)_arch|^(?:MI|NAVI)\d*_ARCH$")
_VERSION = re.compile(r"(?:rocm|hip|miopen)[a-z]*_?ver(?:sion|_)", re.IGNORECASE)
# Flags that every GPU shares are made from these too, so they count only in the site's own file.
_DEVICE = ("get_device_name", "get_device_capability")
_OTHERS = "others"  # in a list that cannot be read whole
_HIP = f"{ANY_TEXT}.{ANY_TEXT}"  # torch.version.hip


class Reads(NamedTuple):
    """Of a plain ROCm skip, all are empty."""

    architecture: bool = False
    version: bool = False
    named: frozenset[str] = frozenset()  # the architectures, as far as the source spells them out


def reads(library: Library, module: Module, conditions: Iterable[Code], decorators: Iterable[Code]) -> Reads:
    """Returns what the conditions and the decorators read, through any flag, alias or helper. Messages do not count."""
    tracer = _Tracer(library, module)
    for condition in conditions:
        tracer.truth(condition)
    for decorator in decorators:
        skips = Skips(tracer, Call("", all_known=False), Items(all_known=False))
        list(skips.of_decoration(Decoration(Place(Kind.DECORATOR, module, decorator.node), decorator)))
    return Reads(tracer.architecture or bool(tracer.named), tracer.version, frozenset(tracer.named))


def architectures_in(evaluator: Evaluator, value: Value) -> list[str]:
    """Returns the name of an architecture, or the names in a list that holds architectures and nothing else."""
    listed = evaluator.value(value)
    if isinstance(listed, str):
        return [listed] if GFX.fullmatch(listed) else []
    if not isinstance(listed, Items) or not listed.all_known:
        return []
    names = [evaluator.value(item.value) for item in listed.items]
    found = [name for name in names if isinstance(name, str) and GFX.fullmatch(name)]
    return found if found == names else []


class _Tracer(Evaluator):
    def __init__(self, library: Library, module: Module) -> None:
        super().__init__(library, ROCM)
        self._module, self._untraced = module, Evaluator(library, ROCM)
        self.architecture = self.version = False
        self.named: set[str] = set()

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        if isinstance(node, ast.JoinedStr) and self._untraced.value(Code(node, scope)) != _HIP:
            return self._untraced.value(Code(node, scope))
        if isinstance(node, ast.BoolOp) and self._untraced.truth(Code(node, scope)) is not None:
            return self._untraced.value(Code(node, scope))  # ROCm alone settles it
        value = super()._evaluate(node, scope)
        is_made_here = isinstance(node, ast.Tuple | ast.List | ast.Set | ast.BinOp)
        if is_made_here and any(architectures_in(self._untraced, item.value) for item in items_of(value).items):
            self.named.update(architectures_in(self, value) or [_OTHERS])
        if isinstance(node, ast.Name | ast.Attribute):
            self._note_name(last_name(node), value, scope)
        parts = [self._part(each, scope) for each in _inputs(node)]
        if isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and last_name(node) == "startswith"):
            self.named.update(each for each in parts if isinstance(each, str) and GFX.fullmatch(each))
        is_flag = last_name(node) == "bool" or (isinstance(node, ast.Compare) and None in parts)
        is_passed_on = isinstance(node, ast.Call) and isinstance(self.value(Code(node.func, scope)), Function)
        is_record = isinstance(value, Call) and value.name.endswith("Info")
        self.version |= _HIP in parts and not (is_flag or is_passed_on or is_record)
        return value

    def _part(self, node: ast.expr, scope: Scope) -> Value:
        value = self.value(Code(node, scope))
        return self.call(value, Call("", all_known=False)) if isinstance(node, ast.Lambda) else value

    def _note_name(self, name: str, value: Value, scope: Scope) -> None:
        if isinstance(value, Function) and value.scope is known_helpers():
            name = getattr(value.node, "name", name)
        elif isinstance(value, Opaque):
            name = value.name.rpartition(".")[2] or name
        else:
            return
        self.architecture |= bool(_ARCHITECTURE.search(name)) or (
            name in _DEVICE and scope.module.path == self._module.path
        )
        self.version |= bool(_VERSION.search(name))


def _inputs(node: ast.expr) -> list[ast.expr]:
    """Returns the parts whose value the expression works on, which the evaluator passes over once it cannot tell."""
    match node:
        case ast.Call():
            return [*node.args, *(each.value for each in node.keywords)]
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Attribute() | ast.Subscript() | ast.Starred():
            return [node.value]
        case ast.GeneratorExp() | ast.ListComp():
            return [node.elt]
    return []
