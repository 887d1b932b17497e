"""What `parity unskip --run` runs, what it says of the failures, and what it leaves behind."""

import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import psutil
import pytest
from checkouts import ROCM_SKIP, Checkout, store
from driver import case, junit

from parity.source.patch.trials import traits_of
from parity.source.patch.trying import shared

HEAD = """import os, subprocess, sys, time, pytest
ROCM = os.getenv("PYTORCH_TEST_WITH_ROCM") == "1"
class TestIt:
"""
MIXED = """
    def test_crashes_anyway(self): os._exit(3)
    @pytest.mark.skipif(ROCM, reason="cast")
    @pytest.mark.parametrize("fmt", ["e4m3"] + ["fnuz"] * ROCM)
    def test_cast(self, fmt): assert fmt != "fnuz"
    @pytest.mark.skipif(ROCM, reason="link")
    def test_link(self): assert open("link/data").read() == "x"
    @pytest.mark.skipif(ROCM, reason="x")
    def test_held_by_another(self): assert False
"""
STACKED = """
    def first(self):
        if ROCM:
            pytest.skip("first")
    def second(self):
        if ROCM:
            pytest.skip("second")
    def test_first(self): self.first()
    def test_second(self): self.second()
    def test_both(self):
        self.first(), self.second()
        assert False
"""
RANKS = """
    @pytest.mark.skipif(ROCM, reason="x")
    def test_a(self):
        rank = "import subprocess; print(subprocess.Popen(['sleep', '60'], start_new_session=True).pid, flush=True)"
        subprocess.run([sys.executable, "-c", rank], stdout=open(os.environ["PID_FILE"], "w"))
        time.sleep(60)
"""


@pytest.fixture
def trial(parity):
    """Returns a function that commits the tests, stores the gaps, and returns the command's arguments."""
    parity.write("stub/torch.py", "")  # which loads at once
    (parity.folder / "tmp").mkdir()
    places = {"PYTHONPATH": "stub", "TMPDIR": "tmp", "PID_FILE": "pid"}
    inherited = parity.env.get("PYTHONPATH", "")
    parity.env |= {name: str(parity.folder / path) for name, path in places.items()}
    parity.env["PYTHONPATH"] += f":{inherited}" * bool(inherited)
    parity.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    checkout = Checkout(parity.folder / "pytorch")

    def arguments(tests, gaps):
        (checkout.folder / "test").mkdir()
        (checkout.folder / "test/link").symlink_to("../third_party/set")
        sha = checkout.commit({"test/test_a.py": HEAD + tests, "third_party/set/data": "x"})
        store(parity, sha, {f"test_a::TestIt::test_{name}": message for name, message in gaps.items()})
        return "unskip", sha, "--source", checkout.folder, "--run", 1, "--without-gpu", "--python", sys.executable

    return arguments


def test_a_case_that_only_rocm_makes_keeps_its_site_and_is_named(parity, trial):
    sites = parity.json(*trial(MIXED, {"cast[e4m3]": "cast", "link": "link"}))["sites"]
    assert [(site["lifted"], site["failures_share"]) for site in sites] == [
        (False, [{"kind": "parameter", "value": "fmt=fnuz"}]),
        (True, []),
    ]
    assert dict(parity.rows("select test_name, outcome from trial_runs")) == {
        "test_cast[e4m3]": "passed",
        "test_cast[fnuz]": "failed",
        "test_link": "passed",
    }


def test_a_test_behind_two_sites_is_tried(parity, trial):
    first, second = parity.json(*trial(STACKED, {"first": "first", "second": "second"}))["sites"]
    assert first["lifted"] and "test_both failed" in second["why_left"]


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, None])
def test_no_rank_and_no_copy_is_left(parity, trial, ending):
    arguments = map(str, [*trial(RANKS, {"a": "x"}), "--timeout", 50 if ending else 6])
    pid = parity.folder / "pid"
    with subprocess.Popen(
        [sys.executable, "-c", "from parity.cli import main; main()", *arguments],
        cwd=parity.folder,
        env=parity.env,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (pid.exists() and pid.read_text()):
            time.sleep(0.05)
        if ending:
            process.send_signal(ending)
    assert process.returncode == (128 + ending if ending else 0)
    assert not psutil.pid_exists(int(pid.read_text()))
    assert not list((parity.folder / "tmp").glob("parity-unskip-*"))


@pytest.mark.parametrize(
    ("failed", "passed", "expected"),
    [
        ("abs_cuda_float16 add_cuda_float16", "abs_cuda_float32", ["dtype float16"]),
        ("nn_relu_cuda_int8 nn_relu_cuda_bool", "abs_cuda_int8", ["operator nn_relu"]),
        ("abs_cuda_int8", "abs_cuda_bool add_cuda_int8", ["dtype int8", "operator abs"]),
        ("abs_has_bias_True_cuda add_has_bias_True_cuda", "abs_has_bias_False_cuda", ["parameter has_bias=True"]),
        ("abs_cuda_int8 add_cuda_bool", "abs_cuda_bool", []),
        ("abs_cuda_int8", "", []),
    ],
)
def test_what_failures_share(failed, passed, expected):
    sides = (
        [traits_of(f"test_out_{case}", "test_out", ["self", "op", "has_bias"], {}) for case in side.split()]
        for side in (failed, passed)
    )
    assert [" ".join(trait) for trait in shared(*sides)] == expected


@pytest.mark.parametrize("option", ["--python", "--timeout"])
def test_a_trials_options_need_a_trial(parity, option):
    assert "--run" in parity.run("unskip", option, 600, status=2).stderr


def test_a_file_with_no_gap_is_tried_if_the_site_skips_there(parity, trial):
    checkout = Checkout(parity.folder / "shared")
    test = "from base import Base\nclass TestIt(Base):\n    works = {}\n"
    base = HEAD.replace("TestIt", "Base") + '    @pytest.mark.skipif(ROCM, reason="x")\n'
    sha = checkout.commit(
        {
            "test/base.py": base + "    def test_it(self): assert self.works\n",
            "test/test_a.py": test.format(True),
            "test/test_b.py": test.format(False),
        }
    )
    skip = '<skipped message="x"/>'
    for lane, first in (("cuda", ""), ("mi350", skip)):
        cases = case("test_it", first, classname="test_a.TestIt"), case("test_it", skip, classname="test_b.TestIt")
        parity.run("import", parity.write(f"{lane}.xml", junit(*cases)), "--sha", sha, "--lane", lane)
    parity.run("unskip", sha, "--source", checkout.folder, "--run", 1, "--without-gpu", "--python", sys.executable)
    assert dict(parity.rows("select test_file, outcome from trial_runs")) == {"test_a": "passed", "test_b": "failed"}


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_torchs_own_dtypes_and_parameters_are_named(parity):
    source = """import torch
from torch.testing._internal.common_device_type import dtypes, instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, parametrize, skipIfRocm
class TestIt(TestCase):
    @skipIfRocm
    @parametrize("has_bias", [True, False])
    @dtypes(torch.float16, torch.float32)
    def test_a(self, device, dtype, has_bias):
        assert not (has_bias and dtype == torch.float16)
instantiate_device_type_tests(TestIt, globals())
"""
    checkout = Checkout(parity.folder / "pytorch")
    sha = checkout.commit({"test/test_a.py": source})
    store(parity, sha, {"test_a::TestItCPU::test_a_has_bias_False_cpu_float32": ROCM_SKIP})
    parity.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    done = parity.run(
        "unskip", sha, "--source", checkout.folder, "--run", 1, "--without-gpu", "--python", sys.executable
    )
    assert "only cases with dtype float16 and parameter has_bias=True failed" in done.stderr
