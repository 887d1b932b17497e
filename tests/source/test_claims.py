"""What a trial or another lane is evidence of, and which files `unskip` and `blame` may replace."""

import json
import sys

import pytest
from checkouts import Checkout, sites, store
from driver import case, junit, suite

from parity.demo.artifacts import Case
from parity.demo.world import MI300
from parity.source.checkout import Checkout as Folder
from parity.source.patch.claims import still_cited

SOURCE = """import os, unittest
ROCM = os.getenv("PYTORCH_TEST_WITH_ROCM") == "1"
class TestIt(unittest.TestCase):
    # https://github.com/pytorch/pytorch/issues/4242
    @unittest.skipIf(ROCM, "slow")
    def test_a(self): ...
"""
# A stand-in for torch, which reports synthetic hardware.
TORCH = """from types import SimpleNamespace as N
__version__, version = "2.13.0", N(hip="7.2")
cuda = N(get_device_properties=lambda _: N(name="AMD GPU", gcnArchName={arch}))
"""


@pytest.fixture
def checkout(parity):
    parity.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(parity.folder / "stand-in")}
    made = Checkout(parity.folder / "pytorch")
    made.sha = made.commit({"test/test_a.py": SOURCE, "test/__init__.py": ""})
    store(parity, made.sha, {"test_a::TestIt::test_a": "slow"})
    return made


def unskip(parity, checkout, *more, patch="p", status=0):
    return parity.run("unskip", checkout.sha, "--source", checkout.folder, "--patch", patch, *more, status=status)


def trial(parity, checkout, arch, *more, status=0):
    parity.write("stand-in/torch/__init__.py", TORCH.format(arch=repr(arch)))
    return unskip(parity, checkout, "--run", 1, "--python", sys.executable, *more, status=status)


def offered(parity, checkout):
    return [row["lane"] for row in parity.json("unskip", checkout.sha)]


@pytest.mark.slow
def test_a_trial_speaks_only_for_the_lanes_of_its_hardware(parity, checkout):
    assert "--without-gpu" in trial(parity, checkout, None, status=1).stderr
    assert not (parity.folder / "p").exists() and not parity.rows("select 1 from trial_runs")
    for said in (trial(parity, checkout, None, "--without-gpu"), trial(parity, checkout, "gfx942")):
        assert "4242" not in said.stdout and "closes" not in said.stdout and offered(parity, checkout) == []
    assert "Fixes #4242" in trial(parity, checkout, "gfx950:xnack-").stdout

    store(parity, checkout.sha, {"test_a::TestIt::test_a": "slow"}, lane="mi200")
    text = json.loads(trial(parity, checkout, "gfx90a", "--format", "json").stdout)["pr_text"]
    assert "closes 1 gap against CUDA on mi200. It was not tried on mi350." in text and "Part of #4242" in text
    assert offered(parity, checkout) == ["mi200", "mi350"]


@pytest.mark.parametrize(
    ("source", "stays"),
    [
        ('@skipIf(IS_WINDOWS, "see #4242")\ndef test_a(): ...', True),
        ("# gh-4242\n@onlyCPU\ndef test_a(): ...", True),
        ("def test_a(self):\n    # see #4242\n    if IS_MACOS:\n        return", True),
        ('TABLE = [\n    "a",  # see #4242\n]', True),
        ('REASON = "see #4242"', True),
        ("# see #4242\ndef test_a(): ...", False),
        ('def test_a():\n    """For #4242."""\n    run()  # see #4242', False),
        ('@skip("see #42421")\ndef test_a(): ...', False),
    ],
)
def test_an_issue_stays_open_while_any_skip_cites_it(tmp_path, source, stays):
    (tmp_path / "test_b.py").write_text(source)
    assert bool(still_cited(Folder(tmp_path), {}, ["https://github.com/pytorch/pytorch/issues/4242"])) is stays


def test_a_patch_replaces_only_an_unedited_one_of_ours(parity, checkout):
    unskip(parity, checkout, patch="edited")
    parity.write("edited", (parity.folder / "edited").read_text() + "mine")
    parity.write("pytorch/untracked.py", "mine")
    (parity.folder / "link").symlink_to(checkout.folder / "test/__init__.py")
    for name in ("edited", "link", "pytorch/test/test_a.py", "pytorch/untracked.py"):
        before = (parity.folder / name).read_bytes()
        assert "is not replaced" in unskip(parity, checkout, patch=name, status=1).stderr
        assert (parity.folder / name).read_bytes() == before
    for _ in range(2):
        unskip(parity, checkout, patch="pytorch/again.patch")

    parity.write("p.md", "# [ROCm] Enable 1 test\nmine")
    assert "p.md was edited" in unskip(parity, checkout, "--run", 1, "--python", "false", status=1).stderr
    assert "stays as it is" in unskip(parity, checkout).stderr
    assert (parity.folder / "p.md").read_text().endswith("mine")


def test_a_clone_that_lacks_the_commit_erases_no_site(parity, checkout):
    parity.run("blame", checkout.sha, "--source", checkout.folder)
    other = Checkout(parity.folder / "newer")
    other.commit({"test/test_a.py": "class TestIt: ..."})
    for command in (["blame"], ["unskip", "--patch", "p"]):
        assert "are kept" in parity.run(*command, checkout.sha, "--source", other.folder).stderr
        assert sites(parity, checkout.sha) == {"test_a": "test/test_a.py:5"}


def test_another_lane_is_no_evidence_against_a_skip_that_names_a_version(parity, world):
    said = {"a1": "requires ROCm >= 7", "a2": "broken in ROCm 7.14 through 10.1", "b1": "conversion is off by 0.01"}
    run = world.trunk(suite(), suite(**{name: Case("SKIPPED", message) for name, message in said.items()}))
    world.add_build(run, MI300, suite())
    parity.run("ingest")
    assert [row["test_name"] for row in parity.json("unskip")] == ["test_b1"]


def test_a_known_condition_decides_whether_another_lane_is_evidence(parity, checkout):
    source = """import torch, unittest
from torch.testing._internal.common_utils import TEST_WITH_ROCM
OLD = TEST_WITH_ROCM and int(torch.version.hip.split(".")[0]) < 8
SMALL = TEST_WITH_ROCM and "gfx950" in torch.cuda.get_device_properties(0).gcnArchName
class TestIt(unittest.TestCase):
    @unittest.skipIf(OLD, "wrong")
    def test_version(self): ...
    @unittest.skipIf(SMALL, "hangs")
    def test_architecture(self): ...
    @unittest.skipIf(TEST_WITH_ROCM, "first seen on MI200")
    def test_plain(self): ...
"""
    sha = checkout.commit({"test/test_a.py": source})
    said = {"test_version": "wrong", "test_architecture": "hangs", "test_plain": "first seen on MI200"}
    store(parity, sha, {f"test_a::TestIt::{name}": message for name, message in said.items()})
    passes = junit(*(case(name, classname="test_a.TestIt") for name in said))
    parity.run("import", parity.write("mi300.xml", passes), "--sha", sha, "--lane", "mi300")
    assert [row["test_name"] for row in parity.json("unskip", sha)] == ["test_architecture", "test_version"]
    for _ in range(2):
        parity.run("blame", sha, "--source", checkout.folder)
        assert [row["test_name"] for row in parity.json("unskip", sha)] == ["test_plain"]
