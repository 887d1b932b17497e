"""`parity unskip`: its advice from CI, its patches and its trial runs."""

import shlex
import subprocess
import sys
from importlib.util import find_spec

import pytest
from checkouts import ROCM_SKIP, Checkout, store
from driver import FAIL, PASS, SKIP, Id, suite

from parity.demo.artifacts import Case
from parity.demo.world import MI300, MI350

TRIED = """import os, signal, time, unittest
from pathlib import Path

ROCM = os.getenv("PYTORCH_TEST_WITH_ROCM") == "1"


class TestIt(unittest.TestCase):
    @unittest.skipIf(ROCM, "see #4321")
    def test_passes(self):
        self.assertNotIn("GITHUB_TOKEN", os.environ)

    @unittest.skipIf(ROCM, "see #5555")
    def test_also_passes(self): ...

    @unittest.skipIf(ROCM, "see #5555")
    def test_flaky(self):
        first = not Path("ran").exists()
        Path("ran").touch()
        self.assertTrue(first, "the second time")

    @unittest.skipIf(ROCM, "x")
    def test_crashes(self):
        os.kill(os.getpid(), signal.SIGKILL)

    @unittest.skipIf(ROCM, "x")
    def test_ends_quietly(self):
        os._exit(0)

    @unittest.skipIf(ROCM, "x")
    def test_skips_again(self):
        self.skipTest("no GPU")

    @unittest.skipIf(ROCM and os.getenv("HOST") == "other", "on gfx942")
    def test_other_hardware(self): ...

    @unittest.skipIf(ROCM, "x")
    def test_hangs(self):
        time.sleep(1000)
"""
MESSAGES = {"passes": "see #4321", "also_passes": "see #5555", "flaky": "see #5555", "other_hardware": "on gfx942"}
RUN = ("--without-gpu", "--python", sys.executable, "--patch", "unskip.patch")


@pytest.fixture
def checkout(parity):
    parity.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return Checkout(parity.folder / "pytorch")


def tried(parity, checkout, *names):
    sha = checkout.commit({"test/test_a.py": TRIED})
    store(parity, sha, {f"test_a::TestIt::test_{name}": MESSAGES.get(name, "x") for name in names})
    return sha, "--source", checkout.folder


@pytest.mark.slow
def test_only_sites_that_always_pass_go_into_the_patch(parity, checkout):
    parity.env["GITHUB_TOKEN"] = "secret"
    where = tried(parity, checkout, *MESSAGES, "crashes", "ends_quietly", "skips_again")

    done = parity.run("unskip", *where, "--run", 2, *RUN)

    assert parity.by_name("trial_runs", "outcome, passes, runs") == {
        "test_passes": ("passed", 2, 2),
        "test_also_passes": ("passed", 2, 2),
        "test_flaky": ("failed", 1, 2),
        "test_crashes": ("crashed", 0, 2),
        "test_ends_quietly": ("crashed", 0, 2),
        "test_skips_again": ("skipped", 0, 2),
    }
    assert "does not skip its tests on this machine" in done.stderr and "count for none" in done.stderr
    assert not checkout.git("status", "--porcelain", "--ignored")
    checkout.git("apply", parity.folder / "unskip.patch")
    lifted = TRIED.replace('    @unittest.skipIf(ROCM, "see #4321")\n', "").replace(
        '    @unittest.skipIf(ROCM, "see #5555")\n', "", 1
    )
    assert (checkout.folder / "test/test_a.py").read_text() == lifted
    text = (parity.folder / "unskip.patch.md").read_text()
    assert text in done.stdout and not any(claim in text for claim in ("#4321", "#5555", "closes"))
    assert all(part in text for part in ("2/2 runs", "Hardware: ", "ROCm version: none", "test_also_passes"))
    assert parity.json("unskip", where[0]) == []
    assert "1/2 runs" in parity.run("why", "test_flaky", where[0]).stdout


@pytest.mark.slow
def test_a_hang_is_stopped_and_leaves_an_empty_patch(parity, checkout):
    parity.run("unskip", *tried(parity, checkout, "passes"), "--run", 1, *RUN)
    assert (parity.folder / "unskip.patch.md").exists()
    parity.run("unskip", *tried(parity, checkout, "hangs"), "--run", 3, "--timeout", 20, *RUN)
    assert parity.by_name("trial_runs", "outcome, runs")["test_hangs"] == ("timed_out", 1)
    assert (parity.folder / "unskip.patch").read_text() == ""
    assert not (parity.folder / "unskip.patch.md").exists()


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_a_site_among_torchs_helpers_is_lifted_for_the_run(parity, checkout):
    helper = "from .common_utils import skipIfRocm\nclass Base:\n    @skipIfRocm\n    def test_a(self): ...\n"
    test = "from torch.testing._internal.common_nn import Base\nclass TestIt(Base): ...\n"
    files = {"torch/testing/_internal/common_nn.py": helper, "test/test_a.py": test, "torch/__init__.py": "1 / 0"}
    sha = checkout.commit(files)
    store(parity, sha, {"test_a::TestIt::test_a": ROCM_SKIP})
    parity.run("unskip", sha, "--source", checkout.folder, "--run", 1, *RUN)
    assert parity.rows("select site, outcome from trial_runs") == [("torch/testing/_internal/common_nn.py:3", "passed")]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--site", "test/test_a.py:9", "--patch", "p"], 1, "The nearest is test/test_a.py:8"),
        (["--site", "test/test_a.py", "--patch", "p"], 2, "PATH:LINE"),
        (["--file", "test_b", "--patch", "p"], 1, "no gap with a site"),
        (["--patch", "parity.db"], 1, "a parity database"),
        (["--patch", "no/folder/p"], 1, "a folder that exists"),
        (["--run", 1, "--python", "no-such-python", "--patch", "p"], 1, "is not a program"),
        (["--run", 1, "--python", "false", "--patch", "p"], 1, "cannot run tests"),
        ([], 2, "--patch FILE"),
    ],
)
def test_bad_options_write_nothing(parity, checkout, arguments, status, said):
    done = parity.run("unskip", *tried(parity, checkout, "passes"), *arguments, status=status)
    assert said in " ".join(done.stderr.replace("│", "").split())
    assert not (parity.folder / "p").exists()


@pytest.mark.parametrize(
    ("encoding", "newline", "head"), [("utf-8-sig", "\r\n", ""), ("latin-1", "\n", "# coding: latin-1\n")]
)
def test_a_patch_keeps_the_encoding_the_line_ends_and_an_import_that_others_take(
    parity, checkout, encoding, newline, head
):
    before = f"""{head}from torch.testing._internal.common_utils import TEST_WITH_ROCM, skipIfRocm
import unittest
class TestIt:
    @skipIfRocm
    def test_a(self): ...
    @unittest.skipIf(reason="é", condition=TEST_WITH_ROCM or SLOW)
    def test_b(self): ..."""
    after = before.replace("    @skipIfRocm\n", "").replace("TEST_WITH_ROCM or ", "").replace("TEST_WITH_ROCM, ", "")
    path = "test/a folder/test_a.py"
    sha = checkout.commit(
        {path: before.replace("\n", newline).encode(encoding), "test/test_b.py": "from test_a import skipIfRocm"}
    )
    store(parity, sha, {"a folder.test_a::TestIt::test_a": ROCM_SKIP, "a folder.test_a::TestIt::test_b": "é"})
    parity.run("unskip", sha, "--source", checkout.folder, "--patch", "unskip.patch")
    checkout.git("apply", "--whitespace=nowarn", parity.folder / "unskip.patch")
    assert (checkout.folder / path).read_bytes() == after.replace("\n", newline).encode(encoding)


def test_passes_from_before_a_skip_or_from_other_hardware_are_no_advice(parity, world):
    on_gfx950 = Case("SKIPPED", "skipIfRocm: test skipped on ('gfx950',)")
    first = world.trunk(suite(), suite(a1=FAIL, a2=FAIL))
    world.add_build(first, MI300, suite())
    world.add_build(
        world.run(first.commit, "trunk", "schedule"), MI350.only(default=1), suite(), "rerun_disabled_tests"
    )
    skipped = {"a1": SKIP, "a2": SKIP, "b1": on_gfx950, "b2": SKIP}
    world.trunk(suite(), suite(**skipped))
    parity.run("ingest", *(commit.sha for commit in world.commits))
    assert parity.json("unskip") == []

    world.add_build(world.trunk(suite(), suite(**skipped)), MI300, suite(a1=SKIP))
    parity.run("ingest", world.commits[-1].sha)
    assert [(row["test_name"], row["fails_on"]) for row in parity.json("unskip", "--lane", "mi350")] == [
        ("test_b2", None),
        ("test_a2", "mi350 before the skip"),
    ]


def test_a_printed_command_selects_its_test_however_a_runner_spelled_the_class(parity, world):
    classes = ("__main__.TestA", "jit.test_sub.TestB", "TestC.TestInner")
    tests = [Id("default", "test_jit", cls, "test_x") for cls in classes]
    run = world.trunk(suite() | dict.fromkeys(tests, PASS), suite() | dict.fromkeys(tests, SKIP))
    world.add_build(run, MI300, suite() | dict.fromkeys(tests, PASS))
    parity.run("ingest")
    method = "def test_x(self): ..."
    parity.write(
        "test/test_jit.py",
        f"class TestA:\n {method}\nclass TestB:\n {method}\nclass TestC:\n class TestInner:\n  {method}\n",
    )
    selected = [shlex.split(command)[-1] for command in parity.run("unskip", "--commands").stdout.splitlines()]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *selected], cwd=parity.folder, capture_output=True, text=True
    )
    assert "3 passed" in done.stdout
