"""Print, as JSON, each ROCm decorator that torch defines: its module, how it is written, and its skip's message.

The GPU and the ROCm version are pretended. The message is null if the test ran.
"""

import importlib
import json
import re
import types
import unittest
from pathlib import Path

import torch
from torch.testing import _internal

found = []
for path in sorted(Path(_internal.__file__).parent.rglob("*.py")):
    text = path.read_text(encoding="utf-8")
    if names := re.findall(r"^def (\w*(?:rocm|miopen|hip[sb])\w*)\(", text, re.IGNORECASE | re.MULTILINE):
        parts = path.relative_to(Path(_internal.__file__).parent).with_suffix("").parts
        module = importlib.import_module(".".join([_internal.__name__, *parts]))
        found += [(module, name) for name in names if re.match("skip|run|only|requires", name)]

torch.version.hip = "6.0.0"
torch.cuda.get_device_properties = lambda *_: types.SimpleNamespace(gcnArchName="gfx90a")
importlib.import_module(f"{_internal.__name__}.common_utils").TEST_WITH_TORCHINDUCTOR = True
importlib.import_module(f"{_internal.__name__}.common_device_type")._get_torch_hipblaslt_version = lambda: (0, 1)
result = {}
for module, name in found:
    first = getattr(module, name).__code__.co_varnames[0]
    arch = "gfx942" if name.startswith("run") else "gfx90a"
    written = name + {"arch": f"(({arch!r},))", "version": "((99, 0))", "msg": "()"}.get(first, "")
    decorator = eval(written, vars(module))
    members = {"test_a": decorator(lambda self: None), "device_type": "cuda", "no_magma": True}
    members |= {"no_cudnn": False, "cudnn_version": 1}
    outcome = unittest.TestResult()
    type("TestA", (unittest.TestCase,), members)("test_a").run(outcome)
    assert outcome.wasSuccessful(), (name, outcome.errors)
    result[name] = (module.__name__, written, outcome.skipped[0][1] if outcome.skipped else None)
print(json.dumps(result))
