"""Signatures: one for each cause, whatever varies in it or wraps it. The messages are synthetic, in PyTorch's forms."""

import gzip
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from parity.ingest.judge.signatures import signed

CAUSES = [
    "RuntimeError: {gpu} error: HIPBLAS_STATUS_NOT_SUPPORTED when calling hipblasLtMatmul with m {n} n {n} {dtype}",
    "RuntimeError: {gpu} error: HIPBLAS_STATUS_ALLOC_FAILED when calling hipblasLtMatmul with m {n} n {n} {dtype}",
    "AssertionError: Tensor-likes are not close!\n\nMismatched elements: {n} / {n}",
    "AttributeError: module 'torch' has no attribute 'conv2d'",
    "AttributeError: module 'torch' has no attribute 'conv3d'",
    "ModuleNotFoundError: No module named 'triton'",
    "ModuleNotFoundError: No module named 'amdsmi'",
    "ImportError: /opt/rocm-{n}.{n}/lib/librccl.so.{n}: cannot open shared object file",
    "ImportError: /opt/rocm-{n}.{n}/lib/libMIOpen.so.{n}: cannot open shared object file",
    "OSError: /tmp/torchinductor_ci/{hash}/c{hash}.so: undefined symbol: hipGraphLaunch",
    "torch.OutOfMemoryError: {gpu} out of memory. Tried to allocate {x} GiB. GPU {n} has {n} bytes free",
    "RuntimeError: shape '{shape}' is invalid for input of size {n}",
    "RuntimeError: Memory access fault by GPU node-{n} on address {address} of cuda:{n}",
    "RuntimeError: Expected zero exit code but got -6 for pid: {n}",
    "RuntimeError: Expected zero exit code but got -11 for pid: {n}",
    "RuntimeError: Process {n} terminated or timed out after {x} seconds",
    "RuntimeError: CUDA driver API confirmed a leak in __main__.TestOps.test_{hash}! It was {n} on device {n}.",
    "KeyError: 'buf{n}'",
    "KeyError: 'weight'",
    "CppCompileError: C++ compile error\n\nCommand:\ng++ {hash}.cpp\n\nOutput:\na.cpp:{n}:{n}: error: 'tmp{n}' is void",
    "CppCompileError: C++ compile error\n\nCommand:\ng++ {hash}.cpp\n\nOutput:\na.cpp:{n}:1: fatal error: omp.h: absent",
    "triton.compiler.errors.CompilationError: at {n}:{n}:\ndef f(x):\n    y = g(x)\n    ^\nNameError('g is not defined')",
    "triton.compiler.errors.CompilationError: at {n}:{n}:\ndef f(x):\n    y = g(x)\n    ^\nfp8 is not supported here",
    "torch.distributed.DistBackendError: NCCL error in: /a/U.cpp:{n}, internal error\nx\nLast error:\nno socket found",
    "torch.distributed.DistBackendError: NCCL error in: /a/U.cpp:{n}, internal error\nx\nLast error:\nduplicate GPU",
]
TRAILER = "\n\nTo execute this test, run the following from the base repo dir:\n    python test/test_a.py A.test_b"
SAMPLE = "Caused by sample input at index 3: SampleInput(input=Tensor[size=(5,)])"
CAUSED = "\n\nThe above exception was the direct cause of the following exception:\n\n"


def signature_of(message, detail=None):
    return signed(message, detail)[0]


def traceback(exception, statement="run(x)"):
    return (
        f'Traceback (most recent call last):\n  File "/ci/test/test_a.py", line 7, in test_b\n    {statement}\n'
        f'    ^^^^^^\n  File "/lib/unittest/case.py", line 9, in check\n    raise error\n{exception}'
    )


def process(rank, exception):
    return f"Process {rank} exited with error code 10 and exception:\n{traceback(exception)}{TRAILER}\n\n"


WRAPPERS = [
    lambda inner: inner,
    lambda inner: f"RuntimeError: {process(1, inner)}",
    lambda inner: f"RuntimeError: {process(0, 'RuntimeError: Connection closed by peer')}{process(3, inner)}",
    lambda inner: f"torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\n{inner}",
    lambda inner: f"torch._inductor.exc.InductorError: LoweringException: {inner}\n  target: aten.mm.default",
    lambda inner: f"InductorError: SubprocException: An exception occurred in a subprocess:\n\n{traceback(inner)}",
    lambda inner: f"ProcessRaisedException: \n\n-- Process 1 terminated with the following error:\n{traceback(inner)}",
    lambda inner: f"KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal {traceback(inner)}",
]
REPORTS = [
    lambda text: (text + TRAILER, traceback(text)),
    lambda text: (f'failed on setup with "{text}"', None) if "\n" not in text else (text, None),
    lambda text: (f"Exception: {SAMPLE}", traceback(text) + CAUSED + traceback(f"Exception: {SAMPLE}")),
    lambda text: ("collection failure", "a.py:3: in <module>\n    run(x)\nE   " + text.replace("\n", "\nE   ")),
    lambda text: (None, "[rank2]: " + traceback(text).replace("\n", "\n[rank2]: ")),
]


class Varied(dict):
    def __init__(self, rng):
        self.rng = rng

    def __missing__(self, name):
        rng = self.rng
        return {
            "n": rng.randrange(10 ** rng.randint(1, 9)),
            "x": rng.uniform(0, 9) * 10 ** rng.randint(-9, 4),
            "gpu": rng.choice(["CUDA", "HIP"]),
            "dtype": rng.choice(["torch.float32", "torch.bfloat16", "Half", "c10::BFloat16"]),
            "shape": [rng.randint(-1, 99) for _ in range(rng.randint(0, 4))],
            "address": hex(rng.getrandbits(48)),
            "hash": "".join(rng.choices("abcdefghijklmnopqrstuvwxyz234567", k=51)),
        }[name]


def test_neither_masked_parts_nor_wrappers_change_an_id_and_no_two_causes_share_one():
    rng, found = random.Random(1), set()
    for cause in CAUSES:
        plain = signature_of(cause.format_map(Varied(rng)))
        for _ in range(40):
            text = rng.choice(WRAPPERS)(rng.choice(WRAPPERS[:1] + WRAPPERS[3:])(cause.format_map(Varied(rng))))
            report = rng.choice(REPORTS)(text)
            assert signature_of(*report) == plain, report
        found.add(plain.id)
    assert len(found) == len(CAUSES)


@pytest.mark.parametrize(
    "message",
    ["AssertionError", "AssertionError: False is not true", "AssertionError: 3 != 4", "assert 1 == 2", "", None],
)
def test_a_vague_message_is_told_apart_by_the_statement_that_failed(message):
    one, same, other = (
        signature_of(message, traceback(message or "AssertionError", statement))
        for statement in ("check(x.is_pinned(), 1)", "check(x.is_pinned(), 2)", "check(graph.replayed)")
    )
    assert one == same != other


def test_an_exception_that_was_being_handled_is_not_the_cause():
    handling = "\n\nDuring handling of the above exception, another exception occurred:\n\n"
    last = "RuntimeError: no kernel image is available"
    assert signed(None, traceback("KeyError: 3") + handling + traceback(last)) == (signature_of(last), last)


@pytest.mark.parametrize(
    ("message", "text", "pinned"),
    [
        ("RuntimeError: HIP error: invalid device function", "GPU error: invalid device function", "dc26139e98"),
        ("AssertionError: Tensor-likes are not close!", "Tensor-likes are not close!", "b9ba1ed3d8"),
        ("KeyError: 'buf3'", "KeyError: 'buf<n>'", "76ae1ea4dd"),
        ("failed consistently: crashed with SIGSEGV (exit code -11)", "crashed with SIGSEGV", "b9c25724c6"),
        ("failed consistently: timed out (exit code 124)", "timed out", "3dcd80f1b1"),
        (
            "RuntimeError: shape '[2, 3]' is invalid for input of size 7",
            "shape '<shape>' is invalid for input of size <n>",
            "008b3ea869",
        ),
        (
            "OSError: /opt/lib/librccl.so.1: no code for gfx942 at 0x7f00",
            "librccl.so: no code for <device> at <hex>",
            "bdf66ac951",
        ),
        ("RuntimeError: 'addmm' not implemented for 'Half'", "'addmm' not implemented for '<dtype>'", "72c163727c"),
        ("", "no message", "20bb545a5e"),
    ],
)
def test_ids_last_because_triage_files_hold_them(message, text, pinned):
    assert signature_of(message) == (pinned, text)


@pytest.mark.parametrize(
    "piece", ["a", "1", "a.", "a/", "a-", "1, ", " ", "\n", "Error: ", "E \n", 'File "', "Test", "\ud800"]
)
def test_any_text_of_the_greatest_size_has_a_short_signature(piece):
    text = piece * (65536 // len(piece))
    assert 0 < len(signature_of(text, text).text) < 700


def test_an_upgrade_signs_the_failures_that_were_stored(parity):
    parity.db.write_bytes(gzip.decompress((Path(__file__).parents[2] / "formats/2/database.sqlite.gz").read_bytes()))
    parity.run("commits")
    with closing(sqlite3.connect(parity.db)) as db:
        sql = "select message, detail, signature from _outcomes where status in ('FAILED', 'ERROR')"
        rows = db.execute(sql).fetchall()
    assert rows
    assert [row[2] for row in rows] == [signature_of(*row[:2]).id for row in rows]


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("hipblasLtMatmul failed with transpose_mat1 {}", "1", "t"),
        ("Expected one device, but found at least two devices, {}!", "cuda:0 and cpu", "cpu and cuda:1"),
        ("MIOpen Error: {}:/src/convolution.cpp:27: No algorithm", "a3f9c1d27e44", "gpu-host.local"),
        ("No kernel for {} in the library", "gfx942:sramecc+:xnack-", "gfx1100"),
        ("The size of tensor a {} must match", "(3)", "(s77, 4, u0)"),
        ("hipFFT cannot plan for stride {}", "(3, 1)", "()"),
        ("expected size 3==3, stride 1==6 at dim=1{}", "", "; expected size 8==8, stride 2==8 at dim=2"),
    ],
)
def test_spellings_of_a_masked_part_share_an_id(form, one, other):
    assert signature_of(f"RuntimeError: {form.format(one)}") == signature_of(f"RuntimeError: {form.format(other)}")


def test_torchruns_children_are_told_apart_by_how_the_first_ended():
    table = "errors.ChildFailedError: \n=====\na.py FAILED\nRoot Cause:\n[0]:\n  exitcode  : {} (pid: {})\n====="
    one, same, other = (signature_of(table.format(*ended)) for ended in ((-11, 70), (-11, 812), (-6, 70)))
    assert one == same != other
