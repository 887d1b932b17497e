"""Decide how to lift a site for ROCm, so that nothing changes on any other platform."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from parity.source.patch.architectures import Narrower
from parity.source.patch.conditions import Reads, architectures_in, reads
from parity.source.patch.editing import Drop, Edit, Keep, Unliftable, Unwrap, is_elif
from parity.source.patch.exposure import Exposure, ends_the_test, is_looked_up
from parity.source.python.evaluation import ANYWHERE_BUT_ROCM, ROCM, Evaluator, TooHard
from parity.source.python.flow import reached
from parity.source.python.modules import Def, Library, Module, first_line, holds_line, last_line, last_name
from parity.source.python.values import TEST, UNKNOWN, Call, Code, Function, Items, OneOf, Scope, Truth, Value
from parity.source.pytorch.absences import RUNNER
from parity.source.pytorch.sites import Site, span_of
from parity.source.pytorch.skips import Decoration, Kind, Place, Skips, decorations_of, decorators_in

_SHARED = "its condition is not about ROCm alone, and has no ROCm term to take out"
_TOO_HARD = "its source is too hard to follow"
# Where each record takes its decorator, and its condition
_RECORDS = {
    "DecorateInfo": ((0, "decorators"), (None, "active_if")),
    "decorateIf": ((0, "decorator"), (1, "predicate_fn")),
    "decorate": ((None, "decorator"), (None, "active_if")),
}


class Lifter:
    """Lifts the sites of one file. To give edits, it must have been parsed in full."""

    def __init__(self, library: Library, module: Module) -> None:
        self.module, self._library = module, library
        self._around: dict[ast.AST, ast.AST] = {}  # the parents of what has been looked at
        self._rocm, self._elsewhere = Evaluator(library, ROCM), Evaluator(library, ANYWHERE_BUT_ROCM)
        self._scopes: dict[ast.AST, Scope] = {module.tree: Scope(module, module.tree)}

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Returns the parent of every node. Only an edit needs so many."""
        self._around |= {child: node for node in ast.walk(self.module.tree) for child in ast.iter_child_nodes(node)}
        return self._around

    def reads(self, sites: Iterable[Site]) -> Reads:
        """Returns what decides, on ROCm, whether the sites skip."""
        conditions, decorators = [], []
        for site in sites:
            node = self._node_of(site)
            conditions += self._conditions(node)
            if isinstance(node, ast.expr) and site.kind in (Kind.DECORATOR, Kind.ENTRY):
                decorators.append(node)
        try:
            return reads(self._library, self.module, map(self._code, conditions), map(self._code, decorators))
        except (TooHard, RecursionError):
            raise Unliftable(_TOO_HARD) from None

    def edits(self, site: Site, only_for: frozenset[str] = frozenset()) -> list[Edit]:
        """Returns the edits that lift the site for these architectures, or for all of ROCm."""
        node = self._node_of(site)
        self._rocm.begin()
        self._elsewhere.begin()
        try:
            if only_for:
                own = [node] if isinstance(node, ast.expr) and site.kind != Kind.GUARD else []
                narrower = Narrower(lambda part: architectures_in(self._rocm, self._code(part)), only_for)
                return [narrower.edit([*own, *self._conditions(node)])]
            if site.kind == Kind.GUARD:
                edits = self._guard(node)
            elif site.kind == Kind.STATEMENT or isinstance(node, ast.stmt):
                edits = self._statement(node)
            else:
                edits = self._decorator(node)
            Exposure(self._rocm, self._elsewhere, self.parents, self._code).check(edits)
        except (TooHard, RecursionError):
            raise Unliftable(_TOO_HARD) from None
        return edits

    def _conditions(self, node: ast.stmt | ast.expr) -> list[ast.expr]:
        """Returns the tests that lead to the site, but for those of earlier skips in its chain of `elif`."""
        own = [node.test] if isinstance(node, ast.If | ast.IfExp) else []
        return own + [
            around.test
            for around, branch in self._branches(node)
            if branch or isinstance(around, ast.IfExp) or not ends_the_test(around.body)
        ]

    def _node_of(self, site: Site) -> ast.stmt | ast.expr:
        line = int(site.span.split()[1].partition(":")[0])
        nodes = self._holding(line, self.module.tree)
        return next(node for node in nodes if isinstance(node, ast.stmt | ast.expr) and span_of(node) == site.span)

    def _holding(self, line: int, node: ast.AST) -> Iterator[ast.AST]:
        """Yields the nodes that hold the line, outermost first, and notes the parents of their children."""
        yield node
        if isinstance(node, Def) and line >= node.lineno:  # and so not in a decorator
            self.module.body(node)
        if isinstance(node, ast.Module | ast.List):  # which may hold thousands
            parts: Sequence[ast.stmt | ast.expr] = node.elts if isinstance(node, ast.List) else node.body
            first, end = bisect_left(parts, line, key=last_line), bisect_right(parts, line, key=first_line)
            children: Sequence[ast.AST] = parts[first:end]
        else:
            children = list(ast.iter_child_nodes(node))
        self._around |= dict.fromkeys(children, node)
        for child in children:
            if not isinstance(child, ast.stmt | ast.expr) or holds_line([child], line):
                yield from self._holding(line, child)

    def _decorator(self, node: ast.expr) -> list[Edit]:
        if is_looked_up(self.module, node):
            raise Unliftable("the file looks its key up with `[]`, which may raise without it")
        is_blocklisted = isinstance(node, ast.Constant) and self.module.path == RUNNER
        if is_blocklisted or self._is_for_rocm_alone(node) or self._only_skips_rocm(node):
            return [self._removal(node)]
        for condition in (*getattr(node, "args", ()), *(each.value for each in getattr(node, "keywords", ()))):
            condition = condition.body if isinstance(condition, ast.Lambda) else condition
            on_rocm = self._truth(self._rocm, condition)
            goal = last_name(node).endswith("Unless") if on_rocm is None else not on_rocm
            if terms := list(self._terms(condition, goal)):
                return terms
        return self._terms_around(node)

    def _statement(self, node: ast.stmt | ast.expr) -> list[Edit]:
        """Returns the edits of the `if` around a skip. The block that ends in the skip is of no use without it."""
        statement = node if isinstance(node, ast.stmt) else self.parents[node]
        parent = self.parents[statement]
        parts = (statement, getattr(statement, "value", None), getattr(statement, "exc", None))
        if not (isinstance(statement, ast.stmt) and isinstance(parent, ast.If) and node in parts):
            raise Unliftable("no `if` of its own decides it")
        skipping = statement in parent.body
        if self._is_for_rocm_alone(statement):
            return [Keep(parent, not skipping)]
        return list(self._terms(parent.test, not skipping)) or self._terms_around(parent)

    def _guard(self, node: ast.stmt | ast.expr) -> list[Edit]:
        if not isinstance(node, ast.If | ast.IfExp):
            raise Unliftable("it lists what ROCm supports, which is no skip to remove")
        elsewhere = self._truth(self._elsewhere, node.test)
        if elsewhere is not None:
            if isinstance(node, ast.If) and node.orelse and len(node.orelse if elsewhere else node.body) > 1:
                raise Unliftable("ROCm has a branch of its own there, which does more than leave tests out")
            return [Keep(node, elsewhere)]
        if terms := list(self._terms(node.test, not self._truth(self._rocm, node.test))):
            return terms
        raise Unliftable(_SHARED)

    def _removal(self, node: ast.expr) -> Edit:
        parent = self.parents[node]
        above = self.parents.get(parent)
        match parent:
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
                return Drop(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node in parent.decorator_list:
                return Drop(node)
            case ast.keyword(arg="marks") | ast.Assign(targets=[ast.Subscript() | ast.Name(id="pytestmark")]):
                return Drop(parent)
            case ast.Call(func=ast.Attribute(attr="append" | "add" | "insert")) if isinstance(above, ast.Expr):
                return Drop(above)
            case ast.Call(args=[wrapped]) if parent.func is node:
                if isinstance(above, ast.Assign) and list(map(ast.unparse, above.targets)) == [ast.unparse(wrapped)]:
                    return Drop(above)
                return Unwrap(parent)
        raise Unliftable("it has a name, under which other code may use it")

    def _only_skips_rocm(self, node: ast.expr) -> bool:
        """Returns whether the decorator does nothing at all elsewhere, and nothing but skip on ROCm."""
        code: Value = self._code(node)
        if isinstance(node, ast.Call) and (
            where := _RECORDS.get(getattr(self._rocm.value(code), "name", "")) or _RECORDS.get(last_name(node))
        ):
            record = self._elsewhere.arguments(node, self._scope_of(node))
            code, active = record.argument(*where[0]), self._elsewhere.value(record.argument(*where[1], True))
            active = self._elsewhere.call(active, Call("", all_known=False)) if isinstance(active, Function) else active
            place, skips = Place(Kind.ENTRY, self.module, node), Skips(self._rocm, Call(""), Items(all_known=False))
            if not all(
                list(skips.of_decoration(Decoration(place, each))) for each, _ in decorators_in(self._rocm, code)
            ):
                raise Unliftable("it holds other decorators beside the skip")
            if self._elsewhere.truth(active) is False:
                return True
        return all(self._is_inert(self._elsewhere.decorated(each)) for each, _ in decorators_in(self._elsewhere, code))

    def _is_inert(self, test: Value) -> bool:
        """Returns whether it is the test itself, or a wrapper that only calls it."""
        evaluator = self._elsewhere
        if isinstance(test, OneOf):
            return all(map(self._is_inert, test.options))
        if not isinstance(test, Function):
            return test is TEST
        scope, calls = evaluator.enter(test, Call("", all_known=False)), 0
        for statement, _ in reached(evaluator, scope):
            match statement:
                case (
                    ast.Pass()
                    | ast.Expr(value=ast.Constant())
                    | ast.Return(value=None)
                    | ast.Assign(targets=[ast.Name()])
                ):
                    continue
                case ast.Return(value=ast.Call() as call) | ast.Expr(value=ast.Call() as call):
                    is_passed_on = all(isinstance(each, ast.Name | ast.Starred) for each in call.args)
                    if is_passed_on and self._is_inert(evaluator.value(Code(call.func, scope))):
                        calls += 1
                        continue
            return False
        return calls > 0 and all(self._is_inert(evaluator.decorated(each.decorators)) for each in decorations_of(test))

    def _is_for_rocm_alone(self, node: ast.AST) -> bool:
        return any(self._truth(self._elsewhere, around.test) is (not branch) for around, branch in self._branches(node))

    def _branches(self, node: ast.AST) -> Iterator[tuple[ast.If | ast.IfExp, bool]]:
        """Yields each `if` around the node, innermost first, with the branch that holds it."""
        while parent := self._around.get(node):
            if isinstance(parent, ast.If | ast.IfExp) and node is not parent.test:
                yield parent, node is parent.body or (isinstance(parent, ast.If) and node in parent.body)
            node = parent

    def _terms_around(self, node: ast.stmt | ast.expr) -> list[Edit]:
        """Returns the ROCm terms of an `if` that holds nothing but this site."""
        inner: ast.AST = node
        while isinstance(parent := self.parents[inner], ast.expr | ast.Expr | ast.Assign | ast.AugAssign | ast.If):
            if len(getattr(parent, "elts", getattr(parent, "values", ()))) > 1:
                break
            if isinstance(parent, ast.If | ast.IfExp):
                branch = inner is parent.body or parent.body == [inner]
                if isinstance(parent, ast.If) and (parent.orelse or not branch or is_elif(inner, parent)):
                    break
                if terms := list(self._terms(parent.test, not branch)):
                    return terms
            inner = parent
        raise Unliftable(_SHARED)

    def _terms(self, condition: ast.expr, goal: bool) -> Iterator[Edit]:
        """Yields the operands that keep the condition from `goal` on ROCm, and make no difference elsewhere."""
        if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
            yield from self._terms(condition.operand, not goal)
        elif isinstance(condition, ast.BoolOp):
            needs_all = isinstance(condition.op, ast.And) is goal
            idle = [each for each in condition.values if needs_all and self._truth(self._elsewhere, each) is goal]
            for operand in condition.values if len(idle) < len(condition.values) else ():
                if operand not in idle:
                    yield from self._terms(operand, goal)
                elif self._truth(self._rocm, operand) is not goal:
                    yield Drop(operand)

    def _truth(self, evaluator: Evaluator, node: ast.expr) -> Truth:
        return evaluator.truth(self._code(node))

    def _code(self, node: ast.expr) -> Code:
        return Code(node, self._scope_of(node))

    def _scope_of(self, node: ast.AST) -> Scope:
        """Returns the scope with every argument unknown, since an edit holds for every test that passes through it."""
        parent = self._around.get(node) or self.parents[node]
        is_loop = isinstance(parent, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp)
        is_inside = isinstance(parent, Def | ast.ClassDef | ast.Module) and node in parent.body
        if not (is_loop or is_inside or isinstance(parent, ast.Lambda)):
            return self._scope_of(parent)
        if parent not in self._scopes:
            targets = (each for loop in getattr(parent, "generators", ()) for each in ast.walk(loop.target))
            given = {each.id: UNKNOWN for each in targets if isinstance(each, ast.Name)}
            self._scopes[parent] = Scope(self.module, parent, self._scope_of(parent), given)
        return self._scopes[parent]
