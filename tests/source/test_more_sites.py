"""Sites in tables, in lists that a function builds, and of each ROCm decorator that torch defines."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkouts import ROCM, Checkout, files_in, sites, store
from test_idioms import lift_all, run_and_blame, still_gaps, torch_helpers  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch_helpers")]


def test_tables_and_built_lists(parity):
    files, checkout = files_in("built_lists.txt"), Checkout(parity.folder / "pytorch")
    sha = checkout.commit(files)
    before, marked = run_and_blame(parity, checkout, files, sha)

    left, after = lift_all(parity, checkout, sha)

    assert set(left) == {site for site, is_left, _ in marked if is_left}, left
    assert still_gaps(before, after) == {name for _, is_left, names in marked if is_left for name in names}
    assert checkout.pytest(parity.folder / "cuda.xml", {}) == before["cuda"]


def test_every_rocm_decorator_of_torch(parity, request):
    script = Path(__file__).with_name("real_decorators.py")
    found = json.loads(subprocess.check_output([sys.executable, script], env=os.environ | ROCM))
    silent = {name for name, (_, _, message) in found.items() if message is None}
    assert silent == {"runOnRocm", "skipCUDAIfNotRocm"} and len(found) > 14
    # These skip on CUDA too, so they make no gap.
    shared = {"skipCUDAIfRocmVersionLessThan", "skipCUDAIfRocmHipBlasltVersionLessThan"}
    lines = [f"from {module} import {name}" for name, (module, _, _) in found.items()]
    lines += ["from torch.testing._internal.common_device_type import instantiate_device_type_tests", "class TestA:"]
    gaps, right = {}, {}
    for name in sorted(found.keys() - silent - shared):
        gaps[f"test_a::TestACUDA::test_{name}_cuda"] = found[name][2]
        right[f"test_{name}_cuda"] = f"test/test_a.py:{len(lines) + 1}"
        lines += [f"    @{found[name][1]}", f"    def test_{name}(self, device): ..."]
    checkout = Checkout(parity.folder / "pytorch")
    (folder := checkout.folder / "torch/testing/_internal").mkdir(parents=True)
    for path in request.getfixturevalue("torch_helpers").glob("common_*.py"):
        shutil.copy(path, folder)
    sha = checkout.commit({"test/test_a.py": "\n".join([*lines, "instantiate_device_type_tests(TestA, globals())\n"])})
    store(parity, sha, gaps)

    parity.run("blame", sha, "--source", checkout.folder)

    assert sites(parity, sha) == right
