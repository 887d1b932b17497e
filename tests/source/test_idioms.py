"""Sites and patches, held to what real pytest, unittest and torch do with each way of skipping."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

import pytest
from checkouts import ROCM, Checkout, every_site, files_in, sites, store

_MARK = re.compile(r"# <-(!?) (.*)")


def marks(files):
    """(site, whether it is left, patterns of tests)"""
    return [
        (f"{path}:{number}", bool(mark[1]), mark[2].split())
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if (mark := _MARK.search(line))
    ]


def is_named(patterns, cls, name):
    return any(fnmatchcase(f"{cls}::{name}" if "::" in each else name, each) for each in patterns)


def run_and_blame(parity, checkout, files, sha):
    """Runs the tests off and on ROCm, and holds each gap to its mark. Returns the first outcomes, and the marks."""
    before = {
        lane: checkout.pytest(parity.folder / f"{lane}.xml", env) for lane, env in (("cuda", {}), ("mi350", ROCM))
    }
    for lane in before:
        parity.run("import", f"{lane}.xml", "--sha", sha, "--lane", lane)
    return before, hold_to_marks(parity, checkout, files, sha)


def hold_to_marks(parity, checkout, files, sha):
    parity.run("blame", sha, "--source", checkout.folder)
    found = {
        row[:3]: row[3]
        for row in parity.rows("select test_file, test_class, test_name, site from gaps where sha = ?", sha)
    }
    marked = marks(files)
    right = {test: next((site for site, _, names in marked if is_named(names, *test[1:])), None) for test in found}
    assert found == right
    assert {site for site, _, _ in marked} == set(found.values()) - {None}
    return marked


def lift_all(parity, checkout, sha):
    """Returns why each site was left, and the outcomes on ROCm afterwards."""
    result = parity.json(
        "unskip", sha, "--source", checkout.folder, "--patch", "all.patch", *every_site(parity, sha, checkout)
    )
    assert not checkout.git("status", "--porcelain")
    assert all(bool(row["also_skipped_at"]) == ("test_twice" in row["text"]) for row in result["sites"])
    checkout.git("apply", parity.folder / "all.patch")
    after = checkout.pytest(parity.folder / "after.xml", ROCM)
    return {row["site"]: row["why_left"] for row in result["sites"] if not row["lifted"]}, after


def still_gaps(before, after):
    return {
        name for (cls, name), skip in before["cuda"].items() if skip is None and after.get((cls, name), "") is not None
    }


@pytest.mark.slow
def test_unittest_and_pytest_idioms(parity):
    files, checkout = files_in("plain_idioms.txt"), Checkout(parity.folder / "pytorch")
    sha = checkout.commit(files)
    on_windows = checkout.pytest(parity.folder / "windows.xml", {"PRETEND_WINDOWS": "1"})
    before, marked = run_and_blame(parity, checkout, files, sha)

    left, after = lift_all(parity, checkout, sha)

    assert set(left) == {site for site, is_left, _ in marked if is_left}, left
    unsited = {"test_alias_made", "test_wrapper_made", "test_cannot_be_told_apart", "test_a_made"}
    kept = {"test_capability", "test_does_more", "test_told_apart", "test_a"}
    assert still_gaps(before, after) == unsited | kept | {"test_twice"}  # whose second skip then fires
    assert checkout.pytest(parity.folder / "cuda.xml", {}) == before["cuda"]
    assert checkout.pytest(parity.folder / "windows.xml", {"PRETEND_WINDOWS": "1"}) == on_windows


@pytest.fixture(scope="module")
def torch_helpers():
    if not (spec := find_spec("torch")):
        pytest.skip("torch is not installed")
    return Path(spec.origin).parent / "testing" / "_internal"


@pytest.mark.slow
def test_torch_idioms_with_and_without_its_helpers_in_the_checkout(parity, torch_helpers):
    files, checkout = files_in("torch_idioms.txt"), Checkout(parity.folder / "pytorch")
    sha = checkout.commit(files)
    before, _ = run_and_blame(parity, checkout, files, sha)
    without_helpers = parity.json(
        "unskip", sha, "--source", checkout.folder, "--patch", "first.patch", *every_site(parity, sha, checkout)
    )
    assert all(row["lifted"] for row in without_helpers["sites"]), without_helpers

    shutil.copytree(
        torch_helpers, checkout.folder / "torch/testing/_internal", ignore=shutil.ignore_patterns("__pycache__")
    )
    sha = checkout.commit({})
    for lane in before:
        parity.run("import", f"{lane}.xml", "--sha", sha, "--lane", lane)
    hold_to_marks(parity, checkout, files, sha)
    left, after = lift_all(parity, checkout, sha)

    assert left == {}
    assert still_gaps(before, after) == set()
    assert checkout.pytest(parity.folder / "cuda.xml", {}) == before["cuda"]


@pytest.mark.slow
def test_every_rocm_skip_of_torchs_own_databases(parity, torch_helpers):
    def skipped(rocm):
        script = Path(__file__).with_name("real_databases.py")
        return json.loads(
            subprocess.check_output([sys.executable, script], env=os.environ | {"PYTORCH_TEST_WITH_ROCM": rocm})
        )

    on_cuda = skipped("0")
    gaps = {test: facts for test, facts in skipped("1").items() if test not in on_cuda}
    classes = defaultdict(dict)
    for test, (parametrizer, template, _, _) in gaps.items():
        classes[test.partition("CUDA::")[0]][template] = parametrizer
    text = "from torch.testing._internal.common_device_type import instantiate_device_type_tests, ops\n"
    text += "from torch.testing._internal.common_modules import modules\nfrom somewhere_else import entries\n"
    for cls, templates in classes.items():
        text += f"class {cls}:\n" + "".join(
            f"    @{by}(entries)\n    def {name}(self, op): ...\n" for name, by in templates.items()
        )
        text += f"instantiate_device_type_tests({cls}, globals())\n"
    checkout = Checkout(parity.folder / "pytorch")
    shutil.copytree(
        torch_helpers, checkout.folder / "torch/testing/_internal", ignore=shutil.ignore_patterns("__pycache__")
    )
    sha = checkout.commit({"test/test_ops.py": text})
    store(parity, sha, {f"test_ops::{test}": facts[3] for test, facts in gaps.items()})

    result = parity.json(
        "unskip", sha, "--source", checkout.folder, "--patch", "all.patch", *every_site(parity, sha, checkout)
    )

    found = dict(parity.rows("select test_class || '::' || test_name, site from gaps"))
    assert len(gaps) > 40 and found == {test: facts[2] for test, facts in gaps.items()}
    assert [row for row in result["sites"] if not row["lifted"]] == []
    checkout.git("apply", "--check", parity.folder / "all.patch")


@pytest.mark.slow
@pytest.mark.usefixtures("torch_helpers")
def test_tables_and_built_lists(parity):
    files, checkout = files_in("built_lists.txt"), Checkout(parity.folder / "pytorch")
    sha = checkout.commit(files)
    before, marked = run_and_blame(parity, checkout, files, sha)

    left, after = lift_all(parity, checkout, sha)

    assert set(left) == {site for site, is_left, _ in marked if is_left}, left
    assert still_gaps(before, after) == {name for _, is_left, names in marked if is_left for name in names}
    assert checkout.pytest(parity.folder / "cuda.xml", {}) == before["cuda"]


@pytest.mark.slow
def test_every_rocm_decorator_of_torch(parity, torch_helpers):
    script = Path(__file__).with_name("real_decorators.py")
    found = json.loads(subprocess.check_output([sys.executable, script], env=os.environ | ROCM))
    silent = {name for name, (_, _, message) in found.items() if message is None}
    assert silent == {"runOnRocm", "skipCUDAIfNotRocm", "skipCUDAIfNoMiopen"} and len(found) > 14
    # These skip on CUDA too, so they make no gap.
    shared = {"skipCUDAIfRocmVersionLessThan", "skipCUDAIfRocmHipBlasltVersionLessThan", "skipCUDAIfNoHipsparseGeneric"}
    lines = [f"from {module} import {name}" for name, (module, _, _) in found.items()]
    lines += ["from torch.testing._internal.common_device_type import instantiate_device_type_tests", "class TestA:"]
    gaps, right = {}, {}
    for name in sorted(found.keys() - silent - shared):
        gaps[f"test_a::TestACUDA::test_{name}_cuda"] = found[name][2]
        right[f"test_{name}_cuda"] = f"test/test_a.py:{len(lines) + 1}"
        lines += [f"    @{found[name][1]}", f"    def test_{name}(self, device): ..."]
    checkout = Checkout(parity.folder / "pytorch")
    (folder := checkout.folder / "torch/testing/_internal").mkdir(parents=True)
    for path in torch_helpers.glob("common_*.py"):
        shutil.copy(path, folder)
    sha = checkout.commit({"test/test_a.py": "\n".join([*lines, "instantiate_device_type_tests(TestA, globals())\n"])})
    store(parity, sha, gaps)

    parity.run("blame", sha, "--source", checkout.folder)

    assert sites(parity, sha) == right
