"""The lines to lift, the files with them lifted, and the patch that makes them so."""

from __future__ import annotations

import difflib
import io
import json
import os
import re
import tokenize
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from importlib.util import decode_source
from itertools import groupby

from parity.queries.connection import Row
from parity.source.checkout import Checkout
from parity.source.patch.conditions import Reads
from parity.source.patch.editing import Unliftable, edited
from parity.source.patch.lifting import Lifter
from parity.source.patch.trials import Record, Suite, Test, Trait
from parity.source.python.modules import Library, Module
from parity.source.pytorch.sites import Site


@dataclass
class Lift:
    """One line to lift, which may hold several sites. `left` says why it stays out of the patch."""

    sites: set[Site] = field(default_factory=set)
    gaps: list[Row] = field(default_factory=list)
    suites: set[Suite] = field(default_factory=set)  # that a trial must run
    records: dict[Test, Record] = field(default_factory=dict)
    left: str | None = None
    failures_share: tuple[Trait, ...] = ()  # and the cases that passed lack
    only_for: frozenset[str] = frozenset()  # the architectures that leave it, unless it goes whole
    behind: set[str] = field(default_factory=set)  # other skips of its tests, which the patch does not lift

    @property
    def site(self) -> Site:
        return min(self.sites, key=lambda site: site.span)

    @property
    def tests(self) -> list[Test]:
        return sorted(set(map(Test.of, self.gaps)))


class Patcher:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._library = checkout, Library(checkout)
        self._lifter = lru_cache(maxsize=1)(self._read)  # a full syntax tree is large
        self._is_exported = cache(self._is_imported_from)
        self._importers = cache(self._files_that_name)

    def reads(self, lift: Lift) -> Reads:
        """Returns what the conditions of its sites read between them. Raises Unliftable."""
        return self._lifter(lift.site.path).reads(lift.sites)

    def lifted(self, lifts: Iterable[Lift]) -> dict[str, bytes]:
        """Returns the new content of each file. Raises Unliftable."""
        by_file = groupby(sorted(lifts, key=lambda lift: str(lift.site)), key=lambda lift: lift.site.path)
        return {path: self._content(path, own) for path, own in by_file}

    def diff(self, files: Mapping[str, bytes]) -> bytes:
        """Returns the patch, for `git apply`."""
        parts = []
        for path, content in sorted(files.items()):
            before, after = (io.BytesIO(each).readlines() for each in (self._checkout.read(path), content))
            a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
            parts.append(b"diff --git %b %b\n" % (a, b))
            for line in difflib.diff_bytes(difflib.unified_diff, before, after, a, b):
                parts.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        return b"".join(parts)

    def _read(self, path: str) -> Lifter:
        return Lifter(self._library, Module(path, decode_source(self._checkout.read(path)), lean=False))

    def _content(self, path: str, lifts: Iterable[Lift]) -> bytes:
        content, lifter = self._checkout.read(path), self._lifter(path)
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        if re.search(rb"\r(?!\n)", content):
            raise Unliftable("its file ends lines with a bare carriage return")
        edits = [edit for lift in lifts for site in lift.sites for edit in lifter.edits(site, lift.only_for)]
        text = edited(
            content.decode(encoding), lifter.module.tree, lifter.parents, edits, partial(self._is_exported, path)
        )
        return text.encode(encoding)

    def _is_imported_from(self, path: str, name: str) -> bool:
        """Returns whether another file may take the name from this one."""
        stem = re.escape(_module_name(path))
        # from a.stem import (x, name), from stem import *, stem.name
        taken = re.compile(rf"\b{stem} import +(?:\([^)]*?\b{name}\b|[^(\n]*?\b{name}\b|\*)|\b{stem}\.{name}\b")
        return any(name in text and taken.search(text) for text in self._importers(path))

    def _files_that_name(self, path: str) -> list[str]:
        name = _module_name(path).encode()
        others = (each for each in self._checkout.paths if each.endswith(".py") and each != path)
        top = path.partition("/")[0]
        is_shared = top in ("torch", path)  # any folder may import torch, or a file at the top
        contents = (self._checkout.read(each) for each in others if is_shared or each.partition("/")[0] == top)
        return [content.decode(errors="replace") for content in contents if name in content]


def _module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _quoted(path: str) -> bytes:
    """Returns the name as git writes one that holds a space or a quote."""
    return os.fsencode(json.dumps(path, ensure_ascii=False) if re.search(r'[\s"\\]', path) else path)
