"""Makes Python take torch.testing._internal from the scratch copy, and the rest of torch from its installation.

A trial copies this file to `sitecustomize.py`, so that the processes that a test starts do the same. It runs under the
user's Python, and so imports nothing of ours.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_PACKAGE = "torch.testing._internal."


class ScratchHelpers:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PACKAGE):
            return None
        *packages, last = name.removeprefix(_PACKAGE).split(".")
        spec = PathFinder.find_spec(name, [str(Path(__file__).with_name("helpers").joinpath(*packages))])
        if spec and spec.origin and spec.submodule_search_locations is not None:  # the build may have added files
            spec.submodule_search_locations += [str(Path(folder, last)) for folder in path or ()]
        return spec if spec and (spec.origin or not PathFinder.find_spec(name, path)) else None


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, ScratchHelpers)
