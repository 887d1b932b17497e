"""The entry of a file's own table, such as `inductor_skips`, that makes a skip fire."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from parity.source.python.dtypes import dtype_name
from parity.source.python.evaluation import Evaluator
from parity.source.python.modules import Binding, Def, Module, keys_of, last_line
from parity.source.python.values import Code, Scope, Value


class Entry(NamedTuple):
    """`shown` is its key, or the statement that sets it."""

    module: Module
    node: ast.expr
    shown: ast.stmt | ast.expr | None = None


def entries_read(evaluator: Evaluator, statement: ast.stmt, scope: Scope) -> list[Entry | None]:
    """Returns what `entries_of` gives for the `if ... in table` around a statement. Empty if it reads no entry."""
    own = (each for each in scope.module.index(scope.node).statements if each.statement is statement)
    for test in (branch.test for each in own for branch in each.branches if branch.wanted):
        is_and = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
        for term in getattr(test, "values", ()) if is_and else [test]:
            match term:
                case ast.Compare(left=part, ops=[ast.In()], comparators=[table]):
                    if any(found := entries_of(evaluator, Code(table, scope), Code(part, scope))):
                        return found
    return []


def entries_of(evaluator: Evaluator, table: Value, part: Value) -> list[Entry | None]:
    """Returns each entry that may put `part` in the table. None stands for one that every platform has, or is unknown."""
    members = evaluator.iterated(table)
    found = [(item, same) for item in members.items if (same := evaluator.equal(item.value, part)) is not False]
    is_whole = members.all_known or any(same and evaluator.hold(item.guards) for item, same in found)
    entries = [entry_at(evaluator, item.value) for item, _ in found]
    return list(dict.fromkeys(entries if is_whole else [*entries, None]))


def entry_at(evaluator: Evaluator, member: Value) -> Entry | None:
    """Returns the entry that lists a member, if a condition decides that it is there. An operator's dtypes are one."""
    if not isinstance(member, Code) or isinstance(member.scope.node, Def):
        return None
    module = member.scope.module
    for binding in _writes(member.scope):
        if binding.statement.lineno <= member.node.lineno <= last_line(binding.statement) and (
            path := _path(binding.statement, member.node)
        ):
            if not (binding.branches or any(isinstance(each, ast.IfExp) for each in path)):
                return None
            match path[-3:] if dtype_name(evaluator.value(member)) else None:
                case [ast.Assign(targets=[ast.Subscript()]) as setter, ast.expr() as dtypes, _]:
                    return Entry(module, dtypes, setter)
                case [ast.Dict(keys=keys, values=values), ast.expr() as dtypes, _] if dtypes in values:
                    return Entry(module, dtypes, keys[values.index(dtypes)])
            return Entry(module, member.node)
    return None


def is_looked_up(module: Module, node: ast.expr) -> bool:
    """Returns whether the file may ask for this entry's key with `[]`, which would raise if the entry were gone."""
    path = _path(module.tree, node) if isinstance(node, ast.Set | ast.List | ast.Tuple) else []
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


def _writes(scope: Scope) -> Iterator[Binding]:
    return (each for bindings in scope.module.index(scope.node).bindings.values() for each in bindings)


def _path(root: ast.AST, node: ast.AST) -> list[ast.AST]:
    """Returns the nodes from the root down to this one. Empty if it is not there."""
    if root is node:
        return [node]
    return next(([root, *path] for child in ast.iter_child_nodes(root) if (path := _path(child, node))), [])
