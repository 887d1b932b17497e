"""What a name or an attribute stands for: through scopes, imports, base classes and the helpers that we know."""

from __future__ import annotations

import ast
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from parity.source.python.dtypes import ALIASES, dtype_name
from parity.source.python.flow import guards_of, runs, unpacked
from parity.source.python.modules import (
    ADDING,
    REMOVING,
    STAR,
    Binding,
    Def,
    Library,
    Module,
    holds_line,
    keys_of,
    last_name,
)
from parity.source.python.operators import element
from parity.source.python.values import (
    ANY_TEXT,
    PERHAPS,
    TEST,
    UNBOUND,
    UNKNOWN,
    Call,
    Class,
    Code,
    Evaluating,
    Function,
    Guard,
    Item,
    Items,
    OneOf,
    Opaque,
    Package,
    Scope,
    Value,
    guarded,
    items_of,
    joined,
    one_of,
    options_of,
)

HELPERS = "torch.testing._internal"
_HELPERS_FOLDER = HELPERS.replace(".", "/")
_SETTING_UP = ("__init__", "setUp", "setUpClass")
_ANYWHERE = (sys.maxsize, 0)


@cache
def known_helpers() -> Scope:
    path = Path(__file__).with_name("known_helpers.txt")
    module = Module("", path.read_text(encoding="utf-8"), lean=False)
    return Scope(module, module.tree)


@cache
def _folders_above(path: str) -> list[PurePosixPath]:
    return list(PurePosixPath(path).parents)


def _keys_changed(binding: Binding) -> list[ast.expr]:
    """Returns `[a]`, of `table[a][b] = c`, `table[a] += c` or `table[a].add(c)`."""
    match binding.statement, binding.target:
        case _, ast.Call(func=ast.Attribute(value=owner)):
            return keys_of(owner)[1]
        case ast.AugAssign(), target:
            return keys_of(target)[1]
    return keys_of(binding.target)[1][:-1]


class Names:
    def __init__(self, evaluator: Evaluating, library: Library, facts: Mapping[str, bool]) -> None:
        self._evaluator, self._library, self._facts = evaluator, library, facts
        self._scopes: dict[Module, Scope] = {}
        self._globals: dict[tuple[Module, str], Value] = {}
        self._given: dict[tuple[ast.AST, Scope], Value] = {}
        self._lineages: dict[Class, list[Class]] = {}

    def scope_of(self, module: Module) -> Scope:
        return self._scopes.setdefault(module, Scope(module, module.tree))

    def look_up(self, node: ast.Name, scope: Scope) -> Value:
        place, current = (node.lineno, node.col_offset), scope
        while True:
            # A class's names are not seen from its methods.
            visible = place is not _ANYWHERE or not isinstance(current.node, ast.ClassDef)
            if visible and (value := self.bound(node.id, current, place)) is not UNBOUND:
                return value
            if current.parent is None:
                return ANY_TEXT if node.id == "__name__" else Opaque(node.id)
            if isinstance(current.node, Def | ast.Lambda):  # it runs later, when every statement around it has
                place = _ANYWHERE
            current = current.parent

    def bound(self, name: str, scope: Scope, place: tuple[int, int] = _ANYWHERE) -> Value:
        """Returns what the statements of one scope, up to a place, leave in a name."""
        if scope.parent:
            return self._assigned(name, scope, place)
        if scope is not known_helpers():
            self._library.names_read[scope.module.path] |= {name, STAR}
        if place is not _ANYWHERE:
            return self._global(name, scope, place)
        if (key := (scope.module, name)) not in self._globals:
            self._globals[key] = UNBOUND  # for modules that import each other
            self._globals[key] = self._global(name, scope, place)
        return self._globals[key]

    def attribute(self, owner: Value, name: str) -> Value:
        match owner:
            case OneOf():
                return one_of(self.attribute(each, name) for each in owner.options)
            case Opaque() if owner is TEST:
                return ANY_TEXT if name == "__name__" else UNKNOWN
            case Opaque() if owner.name.partition(".")[0].isidentifier() and not dtype_name(owner):
                return self._external(f"{owner.name}.{name}")
            case Package():
                return self._member(owner, name)
            case Class():
                return owner.name if name == "__name__" else self._of_class(owner, name, None)
            case Call() if name in owner.keywords:
                return self._evaluator.value(owner.keywords[name])
            case Call(of=Class() as cls):
                return self._of_class(cls, name, owner)
        return UNKNOWN

    def lineage(self, cls: Class) -> list[Class]:
        """Returns the class and those of its bases that can be read, in the order in which Python searches them."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls]
            bases = [self._evaluator.value(Code(node, cls.scope.parent or cls.scope)) for node in cls.node.bases]
            found = [each for value in bases for base in options_of(Class, value) for each in self.lineage(base)]
            self._lineages[cls] = [cls, *reversed(dict.fromkeys(reversed(found)))]
        return [cls, *self._lineages[cls][1:]]

    def _of_class(self, cls: Class, name: str, instance: Call | None) -> Value:
        found: list[Value] = []
        for each in self.lineage(cls) if instance else ():
            for setter in _SETTING_UP:
                function = self.bound(setter, each.scope)
                if isinstance(function, Function) and instance:
                    given = instance if setter == "__init__" else Call("", all_known=False)
                    scope = self._evaluator.enter(replace(function, owner=replace(instance, of=None)), given)
                    found += [self.bound(f"{owner}.{name}", scope) for owner in ("self", "cls")]
        members = (self.bound(name, each.scope) for each in self.lineage(cls))
        member = next((each for each in members if each is not UNBOUND), UNBOUND)
        if isinstance(member, Function) and isinstance(member.node, Def):
            kinds = set(map(last_name, member.node.decorator_list))
            if "classmethod" in kinds or (instance and "staticmethod" not in kinds):
                member = replace(member, owner=instance or cls)
            if "property" in kinds:
                member = self._evaluator.call(member, Call(name))
        value = one_of([*found, member])
        return UNKNOWN if value is UNBOUND else value

    def _global(self, name: str, scope: Scope, place: tuple[int, int]) -> Value:
        if scope is known_helpers():
            return self._facts.get(name, self._assigned(name, scope, _ANYWHERE))
        if not scope.module.path.startswith(_HELPERS_FOLDER):
            return self._assigned(name, scope, place)
        # Our flags and tables stand above PyTorch's. Our functions only fill in for those that cannot be read.
        ours = known_helpers().module.index(known_helpers().node).bindings.get(name)
        if ours and isinstance(ours[0].statement, ast.Assign) and name in scope.module.index(scope.node).bindings:
            return self.bound(name, known_helpers())
        own = self._assigned(name, scope, place)
        return self.bound(name, known_helpers()) if ours and isinstance(own, Class) else own

    def _external(self, dotted: str) -> Value:
        if dotted.startswith(HELPERS):
            if self._is_module(stem := dotted.replace(".", "/")):
                return Package(stem)
            known = self.bound(dotted.rpartition(".")[2], known_helpers())
        else:
            first, *rest = dotted.replace("unittest.case.", "unittest.").split(".")
            known = self.bound(f"_{first}", known_helpers())
            for name in rest:
                known = self.bound(name, known.scope) if isinstance(known, Class) else UNBOUND
        return Opaque(ALIASES.get(dotted, dotted)) if known is UNBOUND or isinstance(known, Class) else known

    def _is_module(self, stem: str) -> bool:
        return self._library.has(f"{stem}.py") or self._library.has(stem)

    def _member(self, package: Package, name: str) -> Value:
        if self._is_module(inner := str(PurePosixPath(package.stem, name))):
            return Package(inner)
        module = self._library.module(f"{package.stem}.py") or self._library.module(f"{package.stem}/__init__.py")
        value = self.bound(name, self.scope_of(module)) if module else UNBOUND
        return self._external(f"{package.stem.replace('/', '.')}.{name}") if value is UNBOUND else value

    def _imported(self, dotted: str, level: int, importer: Module) -> Value:
        """Returns what an import gives. Tests put their own folder, and those above it, on Python's path."""
        parts, folders = list(filter(None, dotted.split("."))), _folders_above(importer.path)
        if level:
            value: Value = Package(str(folders[level - 1])) if level <= len(folders) else UNKNOWN
        else:
            first = parts.pop(0)
            is_external = first in ("torch", "pytest") or first in sys.stdlib_module_names - {"test"}
            stems = [] if is_external else [str(folder / first) for folder in (*folders, PurePosixPath("test"))]
            wanted = (stem for stem in stems if self._is_module("/".join([stem, *parts])))
            value = next(map(Package, wanted), Opaque(first))
        for part in parts:
            value = self.attribute(value, part)
        return value

    def _assigned(self, name: str, scope: Scope, place: tuple[int, int]) -> Value:
        index = scope.module.index(scope.node)
        steps = []  # from the last assignment that surely ran
        for binding in reversed(index.bindings.get(name, ())):
            if binding.end <= place:
                branches = [branch for branch in binding.branches if not holds_line(branch.block, place[0])]
                guards = guards_of(branches, scope)
                steps.append((binding, guards, self._evaluator.hold(guards)))
                if steps[-1][2] and not binding.changes:
                    value: Value = UNBOUND
                    break
        else:
            value = self._initial(name, scope, index.bindings.get(STAR, ()))
        for binding, guards, ran in reversed(steps):
            otherwise = tuple(guard.negated() for guard in guards if self._evaluator.hold([guard]) is ran)[:1]
            if binding.changes:
                built = self._built(value, name, binding, scope, guards) if ran is None else None
                value = built or self._changed(value, binding, scope, guards, otherwise, ran, _keys_changed(binding))
            elif ran:
                value = guarded(self._given_by(binding, scope), guards)
            elif ran is None:
                value = one_of([guarded(self._given_by(binding, scope), guards), guarded(value, otherwise)])
            else:
                value = guarded(value, otherwise)
        return value

    def _initial(self, name: str, scope: Scope, stars: Sequence[Binding]) -> Value:
        if name in scope.given:
            return self._evaluator.value(scope.given[name])
        if isinstance(scope.node, ast.For) and name in scope.module.index(scope.node).bindings:
            return UNKNOWN  # an earlier turn may have set it
        if isinstance(scope.node, Def | ast.Lambda):
            takes = scope.node.args
            parameters = (*takes.posonlyargs, *takes.args, *takes.kwonlyargs, takes.vararg, takes.kwarg)
            if any(parameter and parameter.arg == name for parameter in parameters):
                return UNKNOWN
        for star in reversed(stars):
            assert isinstance(star.statement, ast.ImportFrom)
            source = self._imported(star.statement.module or "", star.statement.level, scope.module)
            value = self.attribute(source, name)
            if not (isinstance(value, Opaque) and value.name.endswith(f".{name}")):
                return guarded(value, guards_of(star.branches, scope))
        return UNBOUND

    def _given_by(self, binding: Binding, scope: Scope) -> Value:
        if (key := (binding.target or binding.statement, scope)) not in self._given:
            self._given[key] = self._value_of(binding, scope)
        return self._given[key]

    def _value_of(self, binding: Binding, scope: Scope) -> Value:
        evaluate, target = self._evaluator.value, binding.target
        match binding.statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() as node:
                return Function(node, scope)
            case ast.ClassDef() as node:
                return Class(node.name, node, self._evaluator.body_of(node, scope))
            case ast.Import() if isinstance(target, ast.alias):
                return self._imported(target.name if target.asname else target.name.partition(".")[0], 0, scope.module)
            case ast.ImportFrom(module=source, level=level) if isinstance(target, ast.alias):
                return self.attribute(self._imported(source or "", level, scope.module), target.name)
            case ast.Assign(targets=targets, value=node) if target in targets:
                return evaluate(Code(node, scope))
            case ast.Assign(targets=[ast.Tuple(elts=parts)], value=ast.Tuple(elts=nodes)) if len(parts) == len(nodes):
                return evaluate(Code(nodes[parts.index(target)], scope)) if target in parts else UNKNOWN
            case ast.Assign(targets=[ast.Tuple() as names], value=node) if isinstance(target, ast.Name):
                return dict(unpacked(self._evaluator, names, Code(node, scope)))[target.id]
            case ast.AnnAssign(value=ast.expr() as node):
                return evaluate(Code(node, scope))
            case ast.For(iter=node) if binding.statement.target is target:
                looped = self._evaluator.iterated(evaluate(Code(node, scope)))
                values = [evaluate(item.value) for item in looped.items]
                return one_of(values if looped.all_known and values else [*values, UNKNOWN])
            case ast.Delete():
                return UNBOUND
        return UNKNOWN

    def _built(
        self, value: Value, name: str, binding: Binding, scope: Scope, guards: tuple[Guard, ...]
    ) -> Items | None:
        """Returns a list after a loop has added to it in each turn, or None if this is no such statement."""
        place = next((place for place, guard in enumerate(guards) if isinstance(guard.node, ast.For)), None)
        if place is None or not isinstance(value, Items) or _keys_changed(binding):
            return None
        loop = guards[place].node
        assert isinstance(loop, ast.For)
        changes = scope.module.index(loop).bindings.get(name, ())
        if not all(each.changes and last_name(each.target) not in REMOVING for each in changes):
            return None
        if (found := runs(self._evaluator, binding.statement, [loop], scope)) is None:
            return None
        empty = Items(kind=value.kind)
        added = (self._changed(empty, binding, turn, guards[:place] + own, (), True, []) for turn, own in found)
        # Several statements take turns, so their items' order is not known.
        return joined([value, *added], set if changes[1:] and value.kind is list else value.kind)

    def _changed(
        self,
        value: Value,
        binding: Binding,
        scope: Scope,
        guards: tuple[Guard, ...],
        otherwise: tuple[Guard, ...],
        ran: bool | None,
        keys: Sequence[ast.expr],
    ) -> Value:
        """Returns the value after `+=`, `append`, `remove`, `[key] =` and the like, of what it holds under `keys`."""
        evaluate, target = self._evaluator.value, binding.target
        if keys:
            if ran is False or not (isinstance(value, Items) and value.kind is dict):
                return value
            first = Code(keys[0], scope)
            inner = self._changed(
                element(self._evaluator, value, first), binding, scope, guards, otherwise, ran, keys[1:]
            )
            return replace(value, items=(*value.items, Item(inner, key=first)))
        if not options_of(Items, value) and value is not UNKNOWN:
            return value if ran is False or not isinstance(binding.statement, ast.AugAssign) else UNKNOWN
        before = items_of(value)
        if value is UNKNOWN and isinstance(binding.statement, ast.Assign) and keys_of(target)[1][1:]:
            before = replace(before, kind=dict)  # which a defaultdict made
        added: Value = UNKNOWN
        match binding.statement, target:
            case ast.AugAssign(op=ast.Add() | ast.BitOr(), value=node), _:
                added = evaluate(Code(node, scope))
            case ast.Assign(value=node), ast.Subscript(slice=key):
                added = Items((Item(Code(node, scope), key=Code(key, scope)),))
            case _, ast.Call(func=ast.Attribute(attr="extend" | "update"), args=[node]):
                added = evaluate(Code(node, scope))
            case _, ast.Call(func=ast.Attribute(attr=method), args=[*_, node]) if method in ADDING:
                added = Items((Item(Code(node, scope)),))
            case _, ast.Call(func=ast.Attribute(attr="remove" | "discard"), args=[node]):
                gone, kept = evaluate(Code(node, scope)), []
                for item in before.items:
                    same = self._evaluator.equal(evaluate(item.value), gone)
                    if not (same and ran):
                        more = () if same is False else otherwise or (PERHAPS,)
                        kept.append(item._replace(guards=(*item.guards, *more)))
                return replace(before, items=tuple(kept))
            case _ if ran is not False:
                before = items_of(guarded(before, (PERHAPS,)))
        return value if ran is False else joined([before, guarded(added, guards)], before.kind)
