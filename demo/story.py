"""Two weeks of synthetic commits, with something to show on every page. The last one is red."""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import product

from parity.core.words import FAILED, PASSED, SKIPPED, XFAILED
from parity.demo.artifacts import Case, Test, stamped
from parity.demo.nightlies import two_nightlies
from parity.demo.world import CUDA, MI300, MI350, NAVI31, PREVIEW, Build, Run, World

PR = 1001
_OPERATORS = "abs add addmm cholesky conv2d cumsum fft_rfft gather layer_norm linalg_eig linalg_svd pow softmax topk"
_DTYPES = "float16 float32 float64 bfloat16 complex64 int64"
# config, file, class, templates, typical seconds
_FILES = (
    ("default", "test_ops", "TestCommonCUDA", "compare_cpu out python_ref noncontiguous_samples", 9),
    ("default", "test_linalg", "TestLinalgCUDA", "errors", 14),
    ("default", "test_meta", "TestMetaCUDA", "meta_outplace meta_inplace", 6),
    ("default", "test_transformers", "TestSDPACudaOnlyCUDA", "fake", 25),
    ("default", "test_matmul_cuda", "TestMatmulCudaCUDA", "quick", 12),
    ("default", "functorch.test_ops", "TestOperatorsCUDA", "vjp vmapvjp", 18),
    ("default", "test_sparse_csr", "TestSparseCSRCUDA", "dtypes", 8),
    ("distributed", "distributed.test_c10d_nccl", "ProcessGroupNCCLTest", "operator", 30),
    ("distributed", "distributed.fsdp.test_fsdp_core", "TestParityWithDDP", "grad", 40),
    ("inductor", "inductor.test_torchinductor_opinfo", "TestInductorOpInfoCUDA", "comprehensive", 50),
    ("inductor", "inductor.test_fp8", "TestFP8Types", "numpy_ref", 20),
)
_ROCM = "skipIfRocm: test doesn't currently work on the ROCm stack"
_ROCM_CUDA = "skipCUDAIfRocm: test doesn't currently work on the ROCm stack"
_DISABLED = "Test is disabled because an issue exists disabling it: https://github.com/example/synthetic/issues/1 for platform(s) rocm."
_WRONG_STRIDES = "hipSOLVER returns other strides"
_NOT_CLOSE = "AssertionError: Tensor-likes are not close! Mismatched elements: 3 / 4096 (0.1%)"
_TRUNK = MI350.only(default=3, distributed=1, inductor=1)
_CHAINED = "The above exception was the direct cause of the following exception:"
_BAD_MACHINE = "synthetic-gpu-13"
_ECC = "torch.AcceleratorError: HIP error: uncorrectable ECC error encountered"
# The red day's messages, wrapped as PyTorch wraps them. Each test puts a number of its own in place of {n}.
_IN_A_SAMPLE = """\
Exception: Caused by sample input at index {n}: SampleInput(input=Tensor[size=({n}, 8), device="cuda:0"], args=(), kwargs={{}})"""
_HIPBLAS = "RuntimeError: CUDA error: HIPBLAS_STATUS_NOT_SUPPORTED when calling hipblasLtMatmul with m {n} n 64 k 128"
_IN_A_RANK = """\
RuntimeError: Process 1 exited with error code 10 and exception:
Traceback (most recent call last):
  File "/var/lib/jenkins/pytorch/test/distributed/test_c10d_nccl.py", line {n}, in run_test
    work.wait()
torch.distributed.DistBackendError: NCCL error in: /pytorch/torch/csrc/distributed/c10d/NCCLUtils.cpp:{n}, unhandled system error"""
_IN_THE_COMPILER = """\
torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:
AttributeError: module 'torch._inductor.config' has no attribute 'fuse_topk'

Set TORCHDYNAMO_VERBOSE=1 for the internal stack trace"""
_TOO_SLOW = "AssertionError: the all_gather took {n}.5 ms, over its limit"
_NO_GPU = ["##[endgroup]", "Failed to detect GPUs on the runner", "##[error]Process completed with exit code 1."]

Suite = dict[Test, Case]


class _Story:
    def __init__(self) -> None:
        self.world = World(start=datetime.now(UTC).replace(microsecond=0) - timedelta(hours=14 * 22 + 4))
        self.dice = random.Random(1)
        self.cuda: Suite = {}
        for config, file, cls, templates, seconds in _FILES:
            for template, operator, dtype in product(templates.split(), _OPERATORS.split(), _DTYPES.split()):
                status = self.dice.choices((PASSED, SKIPPED, XFAILED), (84, 15, 1))[0]
                took = 0.001 if status == SKIPPED else seconds * self.dice.lognormvariate(0, 0.5)
                name = f"test_{template}_{operator}_cuda_{dtype}"
                self.cuda[Test(config, file, cls, name)] = Case(
                    status, "Only runs on cpu" if status == SKIPPED else "", took
                )
        self.rocm: Suite = {}  # where ROCm differs
        self.absent = set(self.pick("test_sparse_csr", "topk"))
        self.slow = {"test_linalg": 3.2}
        self.skip("test_ops", "linalg_eig", _ROCM_CUDA)
        self.skip("test_linalg", "complex64", _ROCM_CUDA)
        self.skip("test_transformers", "float16", "Efficient attention on ROCM doesn't support custom_mask_type==2")
        self.skip("test_matmul_cuda", "addmm", "ROCm doesn't support CUTLASS")
        self.skip("inductor.test_fp8", "float64", "FP8 is only supported on H100+")
        self.rocm |= self.alike("test_meta", "outplace_cholesky_cuda_float", Case(XFAILED, _WRONG_STRIDES))
        self.skip("distributed.fsdp.test_fsdp_core", "gather", "Need at least 4 CUDA devices")

    def pick(self, file: str, word: str) -> list[Test]:
        return [t for t, case in self.cuda.items() if t.file == file and word in t.name and case.status == PASSED]

    def alike(self, file: str, word: str, case: Case) -> Suite:
        return dict.fromkeys(self.pick(file, word), case)

    def skip(self, file: str, word: str, message: str) -> None:
        self.rocm |= self.alike(file, word, Case(SKIPPED, message, 0.001))

    def enable(self, file: str, word: str) -> None:
        for test in self.pick(file, word):
            self.rocm.pop(test, None)

    def fail(self, file: str, word: str, crashes: bool = False) -> None:
        self.rocm |= self.alike(file, word, Case(FAILED, _NOT_CLOSE, 4, crashes=crashes))

    def add(self, name: str, message: str | None) -> None:
        for dtype in _DTYPES.split():
            test = Test("default", "test_ops", "TestCommonCUDA", f"test_out_{name}_cuda_{dtype}")
            self.cuda[test] = Case(seconds=7)
            self.rocm |= {test: Case(SKIPPED, message, 0.001)} if message else {}

    def on_rocm(self, passing: Callable[[Test], bool] = lambda test: False) -> Suite:
        suite = {
            test: case._replace(seconds=case.seconds * self.slow.get(test.file, 1.1) * self.dice.uniform(0.9, 1.1))
            for test, case in self.cuda.items()
            if test not in self.absent
        }
        suite |= {test: case for test, case in self.rocm.items() if test in suite and not passing(test)}
        for word, odds in (("cumsum_cuda_float32", 0.5), ("softmax_cuda_float64", 0.2)):
            for test in self.pick("distributed.test_c10d_nccl", word):
                suite[test] = suite[test]._replace(flaky=self.dice.random() < odds)
        return suite

    def failing(self, file: str, word: str, message: str, cause: str = "") -> Suite:
        """Returns the failures of one commit. With a `cause`, only the traceback shows what `message` wraps."""
        chain = f"Traceback (most recent call last):\n{cause}\n\n{_CHAINED}\n\nTraceback (most recent call last):\n"
        return {
            test: Case(FAILED, message.format(n=n), 4, traceback=cause and (chain + message).format(n=n))
            for n, test in enumerate(self.pick(file, word), 17)
        }

    def trunk(self, title: str, hours: int, image: int, on_cuda: Suite, on_mi350: Suite) -> Run:
        """Returns a new commit's run, in which these tests differ from the story so far."""
        run = self.world.run(self.world.commit(f"[synthetic] {title}", hours))
        self.world.add_build(run, CUDA, self.cuda | on_cuda)
        self.world.add_build(run, _TRUNK._replace(image=f"ci/synthetic:{image}"), self.on_rocm() | on_mi350)
        for job in run.jobs:
            job.runner_name = f"synthetic-gpu-{job.id % 7:02}" if job.runner == MI350.runner else None
        if any(case.message == _ECC for case in on_mi350.values()):
            run.job(_TRUNK, "default", 3).runner_name = _BAD_MACHINE
        return run

    def scheduled(self, workflow: str, build: Build, suite: Suite, flags: str = "") -> None:
        self.world.add_build(self.world.run(self.world.commits[-1], workflow, "schedule"), build, suite, flags)

    def slow_gather(self) -> Suite:
        return self.failing("distributed.test_c10d_nccl", "gather_cuda_float", _TOO_SLOW)

    def land(self, title: str, image: int = 1, lost: bool = False, once: Suite | None = None) -> None:
        run = self.trunk(title, 22, image, {}, once or {})
        if lost:
            run.job(_TRUNK, "default", 2).cancel()
        if len(self.world.commits) % 2 == 0:
            suite = self.on_rocm(lambda test: test.file == "test_matmul_cuda")
            suite |= self.alike("test_meta", "conv2d", Case(SKIPPED, "skipIfRocm: test skipped on ('gfx942',)", 0.001))
            self.scheduled("rocm-mi300", MI300, suite)

    def other_lanes(self) -> None:
        self.scheduled("rocm-preview", PREVIEW, self.on_rocm(lambda test: "linalg" in test.file))
        subset = {t: case for t, case in self.on_rocm().items() if t.file == "test_ops" and case.status != FAILED}
        self.scheduled("rocm-rx7900", NAVI31, subset)
        disabled = {test: Case(seconds=2) for test, case in self.rocm.items() if case.message == _DISABLED}
        self.scheduled("trunk", MI350.only(default=1), disabled, "rerun_disabled_tests")

    def red_day(self) -> None:
        """A shard is lost too, so `latest` stays on the commit before."""
        shared = self.failing("inductor.test_torchinductor_opinfo", "topk_cuda_float", _IN_THE_COMPILER)
        own = self.failing("test_ops", "addmm_cuda_float", _IN_A_SAMPLE, cause=_HIPBLAS)
        own |= self.failing("test_sparse_csr", "addmm_cuda_float", _HIPBLAS)
        own |= self.failing("distributed.test_c10d_nccl", "add_cuda", _IN_A_RANK)
        own |= self.slow_gather() | self.failing("test_meta", "inplace_abs_cuda_float", _ECC)
        run = self.trunk("Route addmm through hipBLASLt", 1, 2, shared, shared | own)
        dead = run.job(_TRUNK, "default", 2)
        dead.conclusion, dead.minutes = "failure", 2
        dead.lose_reports()
        dead.log_on_s3 = dead.log_on_github = stamped(_NO_GPU, dead.started)

    def pull_request(self) -> None:
        rocm_before, cuda_before = dict(self.rocm), dict(self.cuda)
        self.fail("test_meta", "meta_inplace_pow_cuda_float")
        self.add("grouped_mm", _ROCM)
        picked = ("test_ops", "test_meta", "distributed.test_c10d_nccl", "inductor.test_fp8")
        cuda, rocm = (
            {test: case for test, case in suite.items() if test.file in picked} for suite in (self.cuda, self.on_rocm())
        )
        self.world.trunk(cuda, rocm, self.world.commit("[synthetic] Add grouped_mm", pr=PR))
        self.rocm, self.cuda = rocm_before, cuda_before  # it has not landed


def synthetic_world() -> tuple[World, dict[str, Run]]:
    """Returns the world, and its two nightlies by label."""
    story = _Story()
    story.land("The first stored commit")
    story.land("Tidy the docs")
    story.enable("test_ops", "linalg_eig_cuda_float")
    story.land("Enable linalg.eig for real types on ROCm")
    story.fail("functorch.test_ops", "vjp_softmax_cuda_float")
    story.land("Fuse the softmax backward")
    story.skip("functorch.test_ops", "vjp_softmax_cuda_float", _DISABLED)
    story.land("Disable the failing softmax tests")
    story.add("rms_norm", _ROCM)
    story.land("Add rms_norm")
    story.land("Rename a helper", lost=True)
    story.enable("test_transformers", "bfloat16")
    story.enable("inductor.test_fp8", "float64")
    story.land("Move to a newer ROCm image", image=2)
    story.fail("inductor.test_torchinductor_opinfo", "cholesky_cuda_float64", crashes=True)
    story.land("Lower cholesky in inductor", image=2)
    story.enable("inductor.test_torchinductor_opinfo", "cholesky")
    story.land("Revert lowering cholesky", image=2, once=story.slow_gather())
    for test in story.pick("test_sparse_csr", "topk")[:3]:
        del story.cuda[test]
    story.add("swiglu", None)
    ecc = story.failing("test_meta", "outplace_add_cuda_float", _ECC)
    story.land("Add swiglu, and drop old sparse tests", image=2, once=ecc)
    story.enable("test_ops", "rms_norm")
    story.slow["test_meta"] = 2.5
    ecc = story.failing("test_meta", "inplace_gather_cuda_float", _ECC)
    story.land("Enable rms_norm on ROCm", image=2, once=ecc | story.slow_gather())
    story.fail("test_ops", "compare_cpu_cumsum_cuda_float16")
    story.land("Vectorise cumsum", image=2)
    story.enable("test_ops", "compare_cpu_cumsum")
    story.enable("distributed.fsdp.test_fsdp_core", "gather_cuda_float")
    story.fail("test_ops", "out_layer_norm_cuda_float")
    story.skip("test_ops", "python_ref_fft_rfft", "Skipped on ROCm")
    story.add("sparse_topk", _ROCM)
    story.land("Rewrite the layer_norm kernel", image=2)
    story.other_lanes()
    story.pull_request()
    story.red_day()
    return story.world, two_nightlies(story.world, story.on_rocm())
