"""Refuse an edit that would make ROCm evaluate what a ROCm term or branch has kept from it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from parity.source.patch.editing import Drop, Edit, Keep, Unliftable
from parity.source.python.evaluation import Evaluator
from parity.source.python.modules import Def, Module, keys_of, last_name, path_to
from parity.source.python.names import known_helpers
from parity.source.python.values import Code, Function, Opaque, Package, Truth

_TAKE_ANYTHING = (ast.Is, ast.IsNot, ast.Eq, ast.NotEq)
_TAKE_NONE = ("bool", "str", "repr", "print", "isinstance", "format")


@dataclass
class Exposure:
    """A condition or a value must be unable to fail. A block is what the lift is for, so it must only not be known to fail."""

    rocm: Evaluator
    elsewhere: Evaluator
    parents: Mapping[ast.AST, ast.AST]
    code: Callable[[ast.expr], Code]  # gives an expression its scope

    def check(self, edits: Sequence[Edit]) -> None:
        dropped = {edit.node for edit in edits if isinstance(edit, Drop)}
        for edit in edits:
            for node in self._risks(edit):
                if node not in dropped:
                    raise Unliftable(
                        f"ROCm would then evaluate `{ast.unparse(node)[:100]}` (line {node.lineno}), which it never has"
                    )

    def _risks(self, edit: Edit) -> Iterator[ast.expr]:
        parent = self.parents[edit.node]
        if isinstance(edit, Keep):
            yield from self._in_branch(edit.node, edit.branch)
        elif isinstance(edit, Drop) and isinstance(parent, ast.BoolOp):
            yield from self._after(edit.node, isinstance(parent.op, ast.Or))

    def _after(self, node: ast.AST, was: bool) -> Iterator[ast.expr]:
        """Yields the risks that the node cut off by being `was`."""
        match parent := self.parents[node]:
            case ast.UnaryOp(op=ast.Not()):
                yield from self._after(parent, not was)
            case ast.BoolOp(values=values):
                if isinstance(parent.op, ast.Or) is was and isinstance(node, ast.expr):
                    yield from (each for each in values[values.index(node) + 1 :] if not self._cannot_fail(each))
                yield from self._after(parent, was)
            case ast.If() | ast.IfExp() if node is parent.test:
                yield from self._in_branch(parent, not was)

    def _in_branch(self, node: ast.If | ast.IfExp, branch: bool) -> Iterator[ast.expr]:
        if isinstance(node, ast.IfExp):
            yield from (each for each in [node.body if branch else node.orelse] if not self._cannot_fail(each))
            return
        chain = node
        while not branch and chain.orelse and isinstance(following := chain.orelse[0], ast.If):
            chain = following
            if not self._cannot_fail(chain.test):
                yield chain.test
        kept, other = (node.body, node.orelse) if branch else (node.orelse, node.body)
        if other and ends_the_test(other):
            blocks = (getattr(self.parents[node], field, []) for field in ("body", "orelse"))
            kept = [*kept, *(each for block in blocks if node in block for each in block[block.index(node) + 1 :])]
        for statement in kept:
            yield from self._failing(statement)

    def _cannot_fail(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant():
                return True
            case ast.Name():
                return not self._is_missing(node)
            case ast.Attribute(value=owner):
                module = self.rocm.value(self.code(owner))
                is_module = isinstance(module, Package) or (isinstance(module, Opaque) and bool(module.name))
                return is_module and self._cannot_fail(owner)
            case ast.UnaryOp(op=ast.Not(), operand=part) | ast.Starred(value=part):
                return self._cannot_fail(part)
            case ast.BoolOp(values=parts) | ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
                return all(map(self._cannot_fail, parts))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                is_listed = isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List)
                return (is_listed or isinstance(op, _TAKE_ANYTHING)) and all(map(self._cannot_fail, (left, right)))
            case ast.Call(func=func, args=parts, keywords=[]) if "types" in last_name(node):
                callee = self.rocm.value(self.code(func))  # one of PyTorch's lists of dtypes
                is_known = isinstance(callee, Function) and callee.scope is known_helpers()
                return is_known and all(map(self._cannot_fail, parts))
        return False

    def _failing(self, node: ast.AST) -> Iterator[ast.expr]:
        """Yields the expressions that ROCm may reach, and that work on something which only other platforms have."""
        parts: list[ast.AST] = list(ast.iter_child_nodes(node))
        used: list[ast.expr] = []
        match node:
            case ast.If() | ast.IfExp() if (truth := self._truth(node.test)) is not None:
                taken = node.body if truth else node.orelse
                parts = [node.test, *(taken if isinstance(taken, list) else [taken])]
            case ast.BoolOp(values=values):
                last = next((each for each in values if self._truth(each) is isinstance(node.op, ast.Or)), values[-1])
                parts = [*values[: values.index(last) + 1]]
            case _ if isinstance(node, Def):
                parts = [*node.decorator_list, node.args]
            case ast.Attribute() | ast.Subscript():
                used = [node.value]
            case ast.Compare() if not isinstance(node.ops[0], _TAKE_ANYTHING):
                used = [node.left, *node.comparators]
            case ast.Call() if last_name(node) not in _TAKE_NONE:
                used = [
                    each for each in node.args if isinstance(each, ast.Attribute) or last_name(node) in ("int", "float")
                ]
        names = (self.code(each) for each in used if isinstance(each, ast.Name | ast.Attribute))
        only_elsewhere = (self.rocm.value(each) is None and self.elsewhere.value(each) is not None for each in names)
        if isinstance(node, ast.expr) and any(only_elsewhere):
            yield node
        for part in parts:
            yield from self._failing(part)

    def _is_missing(self, node: ast.Name) -> bool:
        """Returns whether only other platforms bind the name."""
        return self.rocm.value(self.code(node)) == Opaque(node.id) != self.elsewhere.value(self.code(node))

    def _truth(self, node: ast.expr) -> Truth:
        return self.rocm.truth(self.code(node))


def is_looked_up(module: Module, node: ast.expr) -> bool:
    """Returns whether the file may ask for this entry's key with `[]`, which would raise if the entry were gone."""
    path = path_to(module.tree, node) if isinstance(node, ast.Set | ast.List | ast.Tuple) else []
    if not path or not isinstance(path[-2], ast.Assign | ast.Dict):
        return False
    match [each for each in path if isinstance(each, ast.stmt)][-1]:
        case (
            ast.Assign(targets=[target])
            | ast.AugAssign(target=target)
            | ast.AnnAssign(target=target)
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=target)))
        ):
            name, keys = keys_of(target)
            depth = len(keys) + sum(isinstance(each, ast.Dict) for each in path)
            reads = (each for each in ast.walk(module.tree) if isinstance(each, ast.Subscript))
            asked = (keys_of(each) for each in reads if isinstance(each.ctx, ast.Load))
            return any(root == name and len(own) >= depth for root, own in asked)
    return True


def ends_the_test(block: Sequence[ast.stmt]) -> bool:
    """Returns whether the block's last statement skips or raises."""
    last = getattr(block[-1], "value", None)
    return isinstance(block[-1], ast.Raise) or (isinstance(last, ast.Call) and last_name(last) in ("skipTest", "skip"))
