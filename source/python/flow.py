"""Follow a block's statements, through each turn of a loop and past each early `continue` or `return`."""

from __future__ import annotations

import ast
from collections.abc import Generator, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from parity.source.python.modules import Branch, blocks_of, holds_line
from parity.source.python.operators import element
from parity.source.python.values import PERHAPS, UNKNOWN, Code, Evaluating, Guard, Scope, Value, negation

_MOST_RUNS = 500
Guards = tuple[Guard, ...]
Run = tuple[Scope, Guards]


class _Ending(NamedTuple):
    goes_on: bool  # to the statement after the block
    may_leave: bool  # by return, continue or break


def guards_of(branches: Sequence[Branch], scope: Scope) -> Guards:
    return tuple(Guard(each.statement, Code(each.test, scope) if each.test else None, each.wanted) for each in branches)


def unpacked(evaluator: Evaluating, target: ast.expr, value: Value) -> Iterator[tuple[str, Value]]:
    """Yields each name of a loop's or an assignment's target, with its part of the value."""
    if isinstance(target, ast.Name):
        yield target.id, value
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    is_placed = not any(isinstance(part, ast.Starred) for part in parts)
    for place, part in enumerate(parts):
        own = element(evaluator, evaluator.value(value), place) if is_placed else UNKNOWN
        yield from unpacked(evaluator, part.value if isinstance(part, ast.Starred) else part, own)


def reached(evaluator: Evaluating, scope: Scope) -> Iterator[tuple[ast.stmt, bool]]:
    """Yields the statements of a call or a module that may run, each with whether it surely does unless one raises."""
    if isinstance(scope.node, ast.Lambda):
        yield ast.Return(scope.node.body), True
    elif (yield from _walk(evaluator, scope.module.body(scope.node), scope, True)).goes_on:
        yield ast.Return(None), False


def _walk(
    evaluator: Evaluating, block: Sequence[ast.stmt], scope: Scope, sure: bool
) -> Generator[tuple[ast.stmt, bool], None, _Ending]:
    may_leave = False
    for statement in block:
        if not isinstance(statement, ast.If):
            yield statement, sure and not may_leave
        if isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break):
            return _Ending(False, may_leave or not isinstance(statement, ast.Raise))
        taken = evaluator.truth(Code(statement.test, scope)) if isinstance(statement, ast.If) else None
        endings = []
        for inner, branch in blocks_of(statement):
            may_run = True if branch is None else taken if branch.wanted else negation(taken)
            if may_run is not False:
                endings.append((yield from _walk(evaluator, inner, scope, sure and not may_leave and bool(may_run))))
        may_leave = may_leave or any(ending.may_leave for ending in endings)
        has_else = isinstance(statement, ast.If) and (taken or statement.orelse)
        if (has_else or isinstance(statement, ast.With | ast.Try)) and not any(each.goes_on for each in endings):
            return _Ending(False, may_leave)
    return _Ending(True, may_leave)


def runs(evaluator: Evaluating, statement: ast.stmt, block: Sequence[ast.stmt], scope: Scope) -> list[Run] | None:
    """Returns each time that a statement of the block may run, and on what conditions. None if they are too many."""
    found = list(islice(_runs(evaluator, statement, block, scope), _MOST_RUNS))
    return found if len(found) < _MOST_RUNS else None


def _runs(evaluator: Evaluating, wanted: ast.stmt, block: Sequence[ast.stmt], scope: Scope) -> Iterator[Run]:
    for statement, guards in _conditions(block, scope, ()):
        if statement is wanted:
            yield scope, guards
            return
        if isinstance(statement, ast.For) and holds_line(statement.body, wanted.lineno):
            source = evaluator.iterated(Code(statement.iter, scope))
            stopping = (
                [PERHAPS] if any(isinstance(each, ast.Break | ast.Return) for each in ast.walk(statement)) else []
            )
            turns = [(item.value, item.guards) for item in source.items]
            for value, own in turns if source.all_known else [*turns, (UNKNOWN, (PERHAPS,))]:
                turn = Scope(scope.module, statement, scope, dict(unpacked(evaluator, statement.target, value)))
                for inner, more in _runs(evaluator, wanted, statement.body, turn):
                    yield inner, (*guards, *own, *more, *stopping)
            return


def _conditions(
    block: Sequence[ast.stmt], scope: Scope, guards: Guards
) -> Generator[tuple[ast.stmt, Guards], None, list[Guards]]:
    """Yields each statement with the conditions on which it runs. Returns those on which the block is left early."""
    exits: list[Guards] = []
    for statement in block:
        yield statement, guards
        if isinstance(statement, ast.Return | ast.Continue | ast.Break):
            return [*exits, ()]
        before = guards
        for inner, branch in blocks_of(statement):
            own = guards_of([branch], scope) if branch else ()
            left = yield from _conditions(inner, scope, before + own)
            if isinstance(statement, ast.For | ast.While):  # only a `return` leaves more than the loop
                left = [()] if any(isinstance(each, ast.Return) for each in ast.walk(statement)) else []
            exits += [own + each for each in left]
            guards += tuple(_unless(own + each, scope) for each in left)
    return exits


def _unless(guards: Guards, scope: Scope) -> Guard:
    """Returns the guard that holds unless all of these do. Its `if` is the innermost."""
    tests = [each.test.node if each.wanted else ast.UnaryOp(ast.Not(), each.test.node) for each in guards if each.test]
    if not guards or len(tests) < len(guards):
        return PERHAPS
    return Guard(guards[-1].node, Code(ast.BoolOp(ast.And(), tests), scope), False)
