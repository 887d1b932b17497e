"""`parity blame` on a synthetic source tree of PyTorch's size, with 5,000 gaps. Run: python -m benchmarks.blame"""

from __future__ import annotations

import argparse
import random
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from xml.sax.saxutils import quoteattr

from .measuring import Product

GAPS, TEST_FILES, FILES_WITH_GAPS, FILES_WITH_OPS, OTHER_FILES, OPERATORS, HISTORY = (
    5000,
    1400,
    300,
    30,
    18_000,
    1400,
    300,
)
_HELPERS = "torch/testing/_internal"
_OPERATORS, _UTILS = f"{_HELPERS}/common_methods_invocations.py", f"{_HELPERS}/common_utils.py"
_DTYPES = ("float16", "float32", "float64", "complex64")
_HEAD = """# Owner(s): ["module: synthetic"]
import unittest

import torch
from torch.testing._internal.common_device_type import dtypes, instantiate_device_type_tests, ops
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import IS_WINDOWS, TEST_WITH_ROCM, TestCase, helper_1, parametrize, skip_on_rocm


class TestIt(TestCase):
"""
_SKIP_ON_ROCM = """import os
import unittest

TEST_WITH_ROCM = os.getenv("PYTORCH_TEST_WITH_ROCM") == "1"
IS_WINDOWS = os.name == "nt"


def skip_on_rocm(test):
    def wrapper(*args, **kwargs):
        if TEST_WITH_ROCM:
            raise unittest.SkipTest("not on ROCm")
        return test(*args, **kwargs)

    return wrapper
"""
# A decorator, a first statement, the message, and whether the source explains it
_WAYS = (
    ("    @skip_on_rocm\n", "", "not on ROCm", True),
    ('    @unittest.skipIf(IS_WINDOWS or TEST_WITH_ROCM, "too slow")\n', "", "too slow", True),
    ("", '        if TEST_WITH_ROCM:\n            self.skipTest("hangs")\n', "hangs", True),
    ("", "", "Test is disabled because an issue exists disabling it", False),
)


def _body(lines: int, indent: str) -> str:
    pair = f"{indent}x = helper_1(torch.randn(3, 4, device=device), dim=1)\n{indent}self.assertEqual(x.sum(0), x.t().sum(1))\n"
    return pair * (lines // 2)


class Tree:
    def __init__(self) -> None:
        self.dice = random.Random(1)
        self.gaps: dict[str, dict[str, str]] = defaultdict(dict)  # each message, by file and name
        self.with_sites = 0
        self.files = {f"aten/folder_{n % 400}/file_{n}.cpp": f"// {n}\n" for n in range(OTHER_FILES)}
        self.files[_UTILS] = _SKIP_ON_ROCM + "".join(
            f"\n\ndef helper_{n}(x, dim):\n{_body(14, '    ')}" for n in range(400)
        )
        self.files[_OPERATORS] = "".join(self._operators())
        self.files |= {f"test/test_{n}.py": "".join(self._tests(n)) for n in range(TEST_FILES)}

    def _operators(self) -> Iterator[str]:
        yield "import unittest\n\nimport torch\nfrom .common_utils import TEST_WITH_ROCM\nfrom .core import DecorateInfo, OpInfo\n"
        yield from (f"\n\ndef samples_{n}(op, device):\n{_body(14, '    ')}" for n in range(OPERATORS // 2))
        yield "\n\nop_db = [\n"
        for n in range(OPERATORS):
            yield f'    OpInfo(\n        "op{n}",\n        dtypes=(torch.half, torch.float),\n        out=False,\n        skips=(\n'
            yield from (
                f'            DecorateInfo(unittest.skip("Skipped!"), "TestIt", "test_{each}"),\n' for each in "abcd"
            )
            if n % 7 == 0:
                yield '            DecorateInfo(unittest.skip("Skipped!"), "TestIt", "test_op", active_if=TEST_WITH_ROCM),\n'
            yield "        ),\n    ),\n"
        yield "]\n"

    def _tests(self, number: int) -> Iterator[str]:
        """The files with gaps are the long ones."""
        yield _HEAD
        own = self.gaps[f"test_{number}"] if number < FILES_WITH_GAPS else {}
        for n in range(600 if number < 10 else 100 if number < FILES_WITH_GAPS else 20):
            is_gap = number < FILES_WITH_GAPS and n < 6
            decorator, first, message, has_site = self.dice.choice(_WAYS) if is_gap else _WAYS[-1]
            yield f'{decorator}    @parametrize("n", [1, 2])\n    @dtypes(torch.float32)\n    def test_{n}(self, device, dtype, n):\n'
            yield f"{first}{_body(16, '        ')}\n"
            if is_gap:
                own |= {f"test_{n}_n_{each}_cuda_float32": message for each in (1, 2)}
                self.with_sites += 2 * has_site
        if number < FILES_WITH_OPS:
            yield f"    @ops(op_db)\n    def test_op(self, device, dtype, op):\n{_body(16, '        ')}\n"
            wanted = (GAPS - 12 * FILES_WITH_GAPS + number) // FILES_WITH_OPS
            names = [f"test_op_op{n}_cuda_{dtype}" for n in range(0, OPERATORS, 7) for dtype in _DTYPES]
            own |= dict.fromkeys(self.dice.sample(names, wanted), "Skipped!")
            self.with_sites += wanted
        yield "\ninstantiate_device_type_tests(TestIt, globals())\n"

    def changed(self, paths: list[str], number: int) -> dict[str, str]:
        """Moves every line of these files."""
        self.files |= {path: f"# change {number}\n{self.files[path]}" for path in paths}
        return {path: self.files[path] for path in paths}

    def some_tests(self) -> list[str]:
        return [f"test/test_{n}.py" for n in self.dice.sample(range(FILES_WITH_GAPS), 3)]


def _commit(folder: Path, changes: list[Mapping[str, str]], is_first: bool = False) -> str:
    stream = []
    for number, files in enumerate(changes):
        stream.append(
            "commit refs/heads/main\ncommitter Synthetic <a@example.invalid> 1700000000 +0000\ndata 6\nChange\n"
        )
        stream += ["from refs/heads/main^0\n"] * (number == 0 and not is_first)
        stream += (f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True)
    return subprocess.check_output(["git", "rev-parse", "main"], cwd=folder, text=True).strip()


def _write_reports(folder: Path, tree: Tree) -> None:
    for lane in ("cuda", "mi350"):
        cases = (
            f'<testcase classname="{file}.TestItCUDA" name="{name}">{f"<skipped message={quoteattr(said)}/>" * (lane != "cuda")}</testcase>'
            for file, own in tree.gaps.items()
            for name, said in own.items()
        )
        (folder / f"{lane}.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")


def blame(folder: Path) -> None:
    tree, checkout, product = Tree(), folder / "pytorch", Product(folder / "blame.db", {})
    subprocess.run(["git", "init", "--quiet", checkout], check=True)
    tests = [text for path, text in tree.files.items() if path.startswith("test/")]
    print(
        f"{len(tree.files):,} files; {sum(text.count(chr(10)) for text in tests):,} lines of tests; {HISTORY} commits"
    )
    _write_reports(folder, tree)
    history: list[Mapping[str, str]] = [
        dict(tree.files),
        *(tree.changed(tree.some_tests(), n) for n in range(HISTORY - 1)),
    ]
    steps = {
        "first commit": _commit(checkout, history, is_first=True),
        "a commit that changes 3 test files and common_utils.py": _commit(
            checkout, [tree.changed([*tree.some_tests(), _UTILS], 0)]
        ),
        "a commit that changes the operator database": _commit(checkout, [tree.changed([_OPERATORS], 0)]),
    }
    for name, sha in steps.items():
        for lane in ("cuda", "mi350"):
            product.cost("import", folder / f"{lane}.xml", "--sha", sha, "--lane", lane)
        cost = product.cost("blame", sha, "--source", checkout)
        with closing(sqlite3.connect(product.db)) as db:
            counts = db.execute("select count(*), count(site) from gaps where sha = ?", (sha,)).fetchone()
        if counts != (GAPS, tree.with_sites):
            raise SystemExit(f"{counts[1]} of {counts[0]} gaps got a site, not {tree.with_sites} of {GAPS}")
        print(f"blame, {name}: {cost}; {counts[1]:,} of {GAPS:,} gaps have a site")


if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m benchmarks.blame", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        blame(Path(scratch))
