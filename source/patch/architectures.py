"""Take some architectures out of a skip, and leave it for the others."""

from __future__ import annotations

import ast
import json
from collections.abc import Callable, Iterable, Iterator

from parity.source.patch.editing import Edit, Rewrite, Unliftable
from parity.source.python.modules import last_name


class Narrower:
    """`listed` gives the architectures that an expression comes to, as one name or a list of them."""

    def __init__(self, listed: Callable[[ast.expr], list[str]], freed: frozenset[str]) -> None:
        self._listed, self._freed = listed, freed

    def edit(self, conditions: Iterable[ast.expr]) -> Edit:
        """Returns the edit of the one list that decides on which architectures the site skips."""
        match [found for condition in conditions for found in self._lists(condition, condition)]:
            case [(node, user)] if last_name(user) == "runOnRocmArch" and self._listed(node):
                own = map(json.dumps, self._listed(node)) if isinstance(node, ast.Tuple) else [f"*{ast.unparse(node)}"]
                return Rewrite(node, _bracketed([*own, *map(json.dumps, sorted(self._freed))], ast.Tuple))
            case [(node, _)] if self._freed <= set(self._named(node)) and (kept := self._kept(node)):
                return Rewrite(node, kept)
        raise Unliftable(
            f"it has no list of its own to take {', '.join(sorted(self._freed))} out of, and other GPUs may need it"
        )

    def _lists(self, node: ast.expr, user: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
        if self._named(node):
            yield node, user
            return
        for part in ast.iter_child_nodes(node):
            inner = part.value if isinstance(part, ast.keyword) else getattr(part, "iter", part)
            if isinstance(inner, ast.expr) and not isinstance(inner, ast.JoinedStr):
                yield from self._lists(inner, node)

    def _named(self, node: ast.expr) -> list[str]:
        """Returns the architectures that it lists. A sum may have a part that cannot be read, which then stays."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._named(node.left) + self._named(node.right)
        return self._listed(node) if isinstance(node, ast.Name | ast.Attribute | ast.Tuple | ast.List | ast.Set) else []

    def _kept(self, node: ast.expr) -> str:
        """Returns the list's source without the freed architectures, or nothing if none is left."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return " + ".join(filter(None, map(self._kept, (node.left, node.right))))
        names = self._listed(node)
        if self._freed.isdisjoint(names) and not isinstance(node, ast.Tuple | ast.List | ast.Set):
            return ast.unparse(node)
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            items = [text for each in node.elts for text in self._kept_items(each)]
            return _bracketed(items, type(node)) if items else ""
        rest = [name for name in names if name not in self._freed]
        return _bracketed(list(map(json.dumps, rest)), ast.Tuple) if rest else ""

    def _kept_items(self, item: ast.expr) -> list[str]:
        names = self._listed(item.value if isinstance(item, ast.Starred) else item)
        if self._freed.isdisjoint(names) and not isinstance(item, ast.Constant):
            return [ast.unparse(item)]
        return [json.dumps(name) for name in names if name not in self._freed] if names else [ast.unparse(item)]


def _bracketed(items: list[str], kind: type) -> str:
    opening, closing = {ast.Tuple: ("(", ")"), ast.List: ("[", "]"), ast.Set: ("{", "}")}[kind]
    comma = "," if kind is ast.Tuple and len(items) == 1 else ""
    return f"{opening}{', '.join(items)}{comma}{closing}"
