"""Two weeks of synthetic commits, with something to show on every page."""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import product

from parity.core.words import FAILED, PASSED, SKIPPED, XFAILED
from parity.demo.artifacts import Case, Test
from parity.demo.world import CUDA, MI300, MI350, NAVI31, PREVIEW, World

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

Suite = dict[Test, Case]


class _Story:
    def __init__(self) -> None:
        self.world = World(start=datetime.now(UTC).replace(microsecond=0) - timedelta(hours=14 * 22 + 3))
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
        self.rocm |= dict.fromkeys(
            self.pick("test_meta", "outplace_cholesky_cuda_float"), Case(XFAILED, _WRONG_STRIDES)
        )
        self.skip("distributed.fsdp.test_fsdp_core", "gather", "Need at least 4 CUDA devices")

    def pick(self, file: str, word: str) -> list[Test]:
        return [t for t, case in self.cuda.items() if t.file == file and word in t.name and case.status == PASSED]

    def skip(self, file: str, word: str, message: str) -> None:
        self.rocm |= dict.fromkeys(self.pick(file, word), Case(SKIPPED, message, 0.001))

    def enable(self, file: str, word: str) -> None:
        for test in self.pick(file, word):
            self.rocm.pop(test, None)

    def fail(self, file: str, word: str, crashes: bool = False) -> None:
        self.rocm |= {test: Case(FAILED, _NOT_CLOSE, 4, crashes=crashes) for test in self.pick(file, word)}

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

    def land(self, title: str, image: int = 1, lost: bool = False) -> None:
        world = self.world
        commit = world.commit(f"[synthetic] {title}", hours=22)
        run = world.run(commit)
        mi350 = MI350.only(default=3, distributed=1, inductor=1)._replace(image=f"ci/synthetic:{image}")
        world.add_build(run, CUDA, self.cuda)
        world.add_build(run, mi350, self.on_rocm())
        if lost:
            run.job(mi350, "default", 2).cancel()
        if len(world.commits) % 2 == 0:
            suite = self.on_rocm(lambda test: test.file == "test_matmul_cuda")
            suite |= dict.fromkeys(
                self.pick("test_meta", "conv2d"), Case(SKIPPED, "skipIfRocm: test skipped on ('gfx942',)", 0.001)
            )
            world.add_build(world.run(commit, "rocm-mi300", "schedule"), MI300, suite)

    def other_lanes(self) -> None:
        world, commit = self.world, self.world.commits[-1]
        world.add_build(
            world.run(commit, "rocm-preview", "schedule"), PREVIEW, self.on_rocm(lambda test: "linalg" in test.file)
        )
        world.add_build(
            world.run(commit, "rocm-rx7900", "schedule"),
            NAVI31,
            {t: c for t, c in self.on_rocm().items() if t.file == "test_ops" and c.status != FAILED},
        )
        disabled = {test: Case(seconds=2) for test, case in self.rocm.items() if case.message == _DISABLED}
        world.add_build(world.run(commit, "trunk", "schedule"), MI350.only(default=1), disabled, "rerun_disabled_tests")

    def pull_request(self) -> None:
        self.fail("test_meta", "meta_inplace_pow_cuda_float")
        self.add("grouped_mm", _ROCM)
        picked = ("test_ops", "test_meta", "distributed.test_c10d_nccl", "inductor.test_fp8")
        cuda, rocm = (
            {test: case for test, case in suite.items() if test.file in picked} for suite in (self.cuda, self.on_rocm())
        )
        self.world.trunk(cuda, rocm, self.world.commit("[synthetic] Add grouped_mm", pr=PR))


def synthetic_world() -> World:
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
    story.land("Revert lowering cholesky", image=2)
    for test in story.pick("test_sparse_csr", "topk")[:3]:
        del story.cuda[test]
    story.add("swiglu", None)
    story.land("Add swiglu, and drop old sparse tests", image=2)
    story.enable("test_ops", "rms_norm")
    story.slow["test_meta"] = 2.5
    story.land("Enable rms_norm on ROCm", image=2)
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
    return story.world
