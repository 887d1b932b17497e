"""The main job on reports and logs that PyTorch's own runner writes, on a CPU."""

import subprocess
import sys

import pytest
from driver import Parity
from pytorch_ci.job import Job

from parity.demo.artifacts import zipped
from parity.demo.world import CUDA, MI350

pytestmark = pytest.mark.slow

ONE_PROCESS = """
import unittest, torch
from torch.testing._internal.common_device_type import dtypes, instantiate_device_type_tests
from torch.testing._internal.common_utils import TEST_WITH_ROCM, TestCase, run_tests, skipIfRocm
from jit.test_sub import TestImported

class TestSmall(TestCase):
    @dtypes(torch.float32, torch.int64)
    def test_add(self, device, dtype):
        self.assertEqual(torch.ones(2, dtype=dtype).sum().item(), 2)
    def test_fails_on_rocm(self, device):
        self.assertEqual(torch.ones(2), torch.ones(2) + TEST_WITH_ROCM)
    @skipIfRocm
    def test_decorated(self, device):
        pass
    if not TEST_WITH_ROCM:
        def test_guarded(self, device):
            pass
    @unittest.skip("not today")
    def test_skipped(self, device):
        pass
    @unittest.expectedFailure
    def test_known(self, device):
        self.assertTrue(False)

class TestCutlass(TestCase):
    @classmethod
    def setUpClass(cls):
        if TEST_WITH_ROCM:
            raise unittest.SkipTest("needs CUTLASS")
        super().setUpClass()
    def test_gemm(self):
        pass

instantiate_device_type_tests(TestSmall, globals(), only_for="cpu")
if __name__ == "__main__":
    run_tests()
"""
IMPORTED = """
from torch.testing._internal.common_utils import TestCase

class TestImported(TestCase):
    def test_imported(self):
        pass
"""
CRASHES_ON_ROCM = """
import ctypes
from torch.testing._internal.common_utils import TEST_WITH_ROCM, TestCase, run_tests

class TestCrash(TestCase):
    def test_1_before(self):
        pass
    def test_2_crash(self):
        if TEST_WITH_ROCM:
            ctypes.string_at(0)
    def test_3_after(self):
        pass

if __name__ == "__main__":
    run_tests()
"""
# PyTorch's own conftest.py is not in its wheel. This stand-in takes its two options, and has pytest write the report.
CONFTEST = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--use-main-module", action="store_true")
    parser.addoption("--junit-xml-reruns")

@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.option.xmlpath = config.option.junit_xml_reruns
"""
JOB_FILE = """
import ctypes, os
from torch.testing._internal.common_utils import TEST_WITH_ROCM, TestCase, run_tests, serialTest, skipIfRocm
{}
if __name__ == "__main__":
    run_tests()
"""
JOB_FILES = {
    "test_whole": """
class TestWhole(TestCase):
    @serialTest()
    def test_alone(self):
        pass
    def test_plain(self):
        pass
    @skipIfRocm
    def test_decorated(self):
        pass
    if not TEST_WITH_ROCM:
        def test_guarded(self):
            pass
""",
    # Its serial pass leaves a report, so the file does not look lost.
    "test_exits": """
class TestExits(TestCase):
    @serialTest()
    def test_0_alone(self):
        pass
    def test_1_before(self):
        pass
    def test_2_exit(self):
        if TEST_WITH_ROCM:
            ctypes.CDLL(None)._exit(int(os.environ["EXIT_CODE"]))
    def test_3_after(self):
        pass
    if not TEST_WITH_ROCM:
        def test_4_guarded(self):
            pass
""",
    "test_nothing": """
if not TEST_WITH_ROCM:
    class TestCudaOnly(TestCase):
        def test_cuda_only(self):
            pass
""",
}
TWO_RANKS = """
import os, time, torch, torch.distributed as dist

def test_all_reduce():
    dist.init_process_group("gloo")
    total = torch.ones(1)
    dist.all_reduce(total)
    assert total.item() == 2

def test_rank_1_dies():
    if dist.get_rank() == 1:
        while not os.path.exists("output/junit_report_test_ranks.rank0.xml"):
            time.sleep(0.1)
        time.sleep(1)
        os.abort()
"""


def run_files(parity, lane, runner):
    (parity.folder / lane).mkdir()
    env = parity.env | {"PYTORCH_TEST_WITH_ROCM": str(int(lane == "rocm")), "PYTEST_ADDOPTS": ""}
    for file in ("test_small", "test_crash"):
        with (parity.folder / lane / f"{file}.log").open("wb") as log:
            command = [
                sys.executable,
                f"{file}.py",
                f"--save-xml=../{lane}/test-reports/python-unittest",
                "-v",
                *runner,
            ]
            subprocess.run(command, cwd=parity.folder / "test", env=env, stdout=log, stderr=log, timeout=900)


@pytest.mark.parametrize(
    ("on_cuda", "on_rocm"),
    [([], ["--use-pytest"]), (["--use-pytest"], [])],
    ids=["rocm under pytest", "rocm under unittest"],
)
def test_report_gaps_and_diff_with_and_without_rocm(parity, on_cuda, on_rocm):
    sources = {"test_small": ONE_PROCESS, "test_crash": CRASHES_ON_ROCM, "jit/test_sub": IMPORTED, "conftest": CONFTEST}
    for name, source in sources.items():
        parity.write(f"test/{name}.py", source)
    run_files(parity, "cuda", on_cuda)
    run_files(parity, "rocm", on_rocm)
    parity.run("import", "cuda", "--sha", "local", "--lane", "cuda")
    assert "test_crash" in parity.run("import", "rocm", "--sha", "local", "--lane", "rocm", status=3).stderr

    assert parity.by_name("verdicts", "test_class, status", lane="rocm", test_file="test_small").items() >= {
        ("test_add_cpu_float32", ("TestSmallCPU", "PASSED")),
        ("test_known_cpu", ("TestSmallCPU", "XFAILED")),
        ("test_imported", ("TestImported", "PASSED")),
    }
    assert "Tensor-likes are not close" in parity.by_name("verdicts", "message", lane="rocm")["test_fails_on_rocm_cpu"]
    gaps = {gap["test_name"]: gap["message"] for gap in parity.json("gaps", "local", status=3)}
    assert gaps == {
        "test_decorated_cpu": "skipIfRocm: test doesn't currently work on the ROCm stack",
        "test_gemm": "needs CUTLASS",
        "test_guarded_cpu": None,
    }
    changes = parity.json("diff", "local@cuda", "local@rocm", status=3)["changes"]
    assert {row["test_name"]: row["change"] for row in changes} == {
        "test_fails_on_rocm_cpu": "regressed",
        "test_decorated_cpu": "newly_skipped",
        "test_guarded_cpu": "removed",
        "test_gemm": "newly_skipped" if on_rocm else "removed",  # unittest writes no case for a skipped class's tests
    } | dict.fromkeys(("test_1_before", "test_2_crash", "test_3_after"), "unknown")
    # Of 12 tests, 3 are gaps and 3 more may be.
    assert parity.rows("select cuda_total, gaps, unknown, failed from lanes where lane = 'rocm'") == [(12, 3, 3, 1)]
    report = parity.run("report", "local", "--format", "markdown", status=3).stdout
    assert all(text in report for text in ("50.00", "75.00", "test_fails_on_rocm_cpu", "test_crash"))


def run_job(folder, **env):
    scratch = Parity(folder)
    for name, source in JOB_FILES.items():
        scratch.write(f"test/{name}.py", JOB_FILE.format(source))
    return Job(folder, scratch.env | env, serial=["test_nothing"], parallel=["test_whole", "test_exits"])


@pytest.fixture(scope="module")
def cuda_job(tmp_path_factory):
    return run_job(tmp_path_factory.mktemp("cuda"), PYTORCH_TEST_WITH_ROCM="0")


@pytest.fixture(scope="module", params=["0", "3"], ids="exit code {}".format)
def rocm_job(request, tmp_path_factory):
    job = run_job(tmp_path_factory.mktemp("rocm"), PYTORCH_TEST_WITH_ROCM="1", EXIT_CODE=request.param)
    assert bool(job.failed) == (request.param != "0"), job.log
    return job


@pytest.mark.parametrize("command", ["ingest", "import"])
def test_a_job_where_a_process_exits_from_c_and_a_file_collects_nothing(parity, world, cuda_job, rocm_job, command):
    run = world.run(world.commit())
    sha = run.commit.sha
    for lane, build, job in (("cuda", CUDA, cuda_job), ("mi350", MI350, rocm_job)):
        if command == "import":
            for name, content in (job.reports | {"job.log": job.log}).items():
                parity.write(f"{lane}/{name}", content)
            parity.run("import", lane, "--sha", sha, "--lane", lane, status=0 if lane == "cuda" else 3)
        else:
            shard = world.add_shard(run, build.only(default=1), "default", 1, [])
            shard.conclusion = "failure" if job.failed else "success"
            shard.on_s3 = shard.on_github = zipped(job.reports)
            shard.log_on_s3 = shard.log_on_github = job.log
    if command == "ingest":
        assert "test_exits" in parity.run("ingest", sha, "--config", "default", status=3).stderr

    gaps = parity.json("gaps", sha, status=3)
    assert {gap["test_name"]: gap["status"] for gap in gaps} == {
        "test_decorated": "SKIPPED",
        "test_guarded": "MISSED",
        "test_cuda_only": "MISSED",
    }
    # After a failure, run_test.py resumes the file. It takes exit code 0 for the end of it.
    lost = ["test_1_before", "test_4_guarded"] + ([] if rocm_job.failed else ["test_2_exit", "test_3_after"])
    changes = parity.json("diff", f"{sha}@cuda", f"{sha}@mi350", status=3)["changes"]
    assert {row["test_name"]: row["change"] for row in changes} == {
        "test_decorated": "newly_skipped",
        "test_guarded": "removed",
        "test_cuda_only": "removed",
        "test_2_exit": "regressed",
    } | dict.fromkeys(lost, "unknown")
    summary = parity.rows("select cuda_total, gaps, unknown, failed from parity_summary where config = 'default'")
    assert summary == [(10, 3, len(lost), len(rocm_job.failed))]
    report = parity.run("report", sha, "--format", "markdown", status=3).stdout
    for text in ("70.00", f"{70 - 10 * len(lost)}.00", "test_exits"):
        assert text in report


def test_torchrun_with_a_rank_that_dies(parity):
    parity.write("tests/unit_tests/test_ranks.py", TWO_RANKS)
    each = f'"{sys.executable}" -m pytest tests/unit_tests/test_ranks.py --junitxml=output/junit_report_test_ranks.rank$RANK.xml'
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--no-python",
    ]
    done = subprocess.run(
        [*torchrun, "sh", "-c", each], cwd=parity.folder, env=parity.env | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=600
    )
    parity.write("output/status_test_ranks.rc", f"{done.returncode}\n")
    parity.run("import", "output", "--sha", "local", "--lane", "cpu", "--ranks", 2, status=3)
    assert parity.by_name("verdicts", test_file="tests.unit_tests.test_ranks") == {
        "test_all_reduce": "PASSED",
        "test_rank_1_dies": "PASSED",
        "distributed_run_integrity": "ERROR",
    }
