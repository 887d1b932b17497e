from itertools import product

import pytest

from parity.ingest import rules
from parity.ingest.judge.gap_labels import Labeller

RULES = rules.rules_of(rules.read_tables())
LABELLER = Labeller(RULES)
ROCM = "skipIfRocm: test doesn't currently work on the ROCm stack"
CUDA_IF_ROCM = "skipCUDAIfRocm: test doesn't currently work on the ROCm stack"
GFX = "skipIfRocm: test skipped on ('gfx90a', 'gfx942')"
DISABLED = (
    "Test is disabled because an issue exists disabling it: https://github.com/o/r/issues/12 for platform(s) rocm."
)


def test_there_are_72_categories_and_each_rule_has_its_own_id():
    assert len({rule.reason for rule in RULES.skip_rules}) == 72
    assert len({rule.id for rule in RULES.skip_rules}) == len(RULES.skip_rules)


def test_every_entry_of_every_rule_decides_some_gap():
    unreachable = []
    for rule in RULES.skip_rules:
        given = rule.conditions
        choices = (
            given.get("file", ["test_other"]),
            given.get("class", ["TestOther"]),
            given.get("words", ["other"]),
            given.get("message", given.get("exactly", ["another message"])),
        )
        winning = set()
        for entries in product(*choices):
            file, test_class, words, message = entries
            test_class = test_class.replace("*", "").replace("[bB][fF]", "BF")
            label = LABELLER.label(
                file.replace("*", "x"), test_class, f"test_{words}_cuda", message.replace("*", " x ")
            )
            winning |= set(entries) if label.rule == rule.id else set()
        unreachable += [(rule.id, entry) for each in choices for entry in each if entry not in winning]
    assert unreachable == []


@pytest.mark.parametrize(
    ("file", "name", "message", "reason"),
    [
        ("test_nn", "test_conv2d_backward_parametrized", GFX, "PT2.0 - Convolution"),
        ("inductor.test_torchinductor", "test_conv2d_forward", GFX, "Misc"),
        ("inductor.test_strict_numerics", "test_add", "requires CUDA and Triton on sm_89 or sm_90", "PT2.0 - Inductor"),
        ("distributed.tensor.test_common_rules", "test_x", "Need at least 4 CUDA devices", "Greater than 4 GPU"),
        ("distributed.tensor.test_common_rules", "test_x", "Need at least 4 accelerator devices", "Greater than 4 GPU"),
        ("distributed.tensor.test_common_rules", "test_x", None, "Collectives"),
        ("distributed._shard.test_x", "test_x", "Test skipped at subprocess level", "Sharded Tensor"),
        ("distributed.test_other", "test_x", "anything", "Misc"),
        ("test_transformers", "test_x_bfloat16", "no _fill_mem_eff_dropout_mask_ here", "bfloat16_SDPA_ME"),
        ("test_transformers", "test_x_float16", "no _fill_mem_eff_dropout_mask_ here", "SDPA_ME"),
        ("test_meta", "test_meta_linalg_ldl_solve_cuda", CUDA_IF_ROCM, "Expected to work"),
        ("test_ops", "test_out_linalg_ldl_solve_cuda", CUDA_IF_ROCM, "hipSolver/Magma"),
        ("test_ops", "test_fake_crossref_backward_amp_add_cuda", CUDA_IF_ROCM, "fake_crossref"),
        ("test_ops", "test_out_lu_cuda", CUDA_IF_ROCM, "Linalg"),
        ("test_ops", "test_out_fft_rfft_cuda", "Skipped on ROCm", "fft"),
        ("test_ops", "test_out___rpow___cuda", "Skipped!", "pow"),
        ("test_nn", "test_linear_tf32", DISABLED, "Disabled by an issue"),
        ("distributed.fsdp.test_fsdp_core", "test_x", DISABLED, "Disabled by an issue"),
        ("test_other", "test_x", "fp8 IS ONLY supported on H100+, SM 8.9", "FP8"),
        ("test_other", "test_x", "Not supported in Python 3.13", "Python version"),
        ("test_other", "test_x", ROCM, "Misc"),
        # Whole words only: relu is not lu, nor layer_norm a matrix norm.
        ("test_ops", "test_out_relu_cuda", CUDA_IF_ROCM, "Misc"),
        ("test_ops", "test_out_sqrt_cuda", CUDA_IF_ROCM, "Misc"),
        ("test_ops", "test_out_layer_norm_cuda", CUDA_IF_ROCM, "Misc"),
        ("test_ops", "test_out_cross_entropy_cuda", CUDA_IF_ROCM, "Misc"),
        ("test_other", "test_x", "Need at least 40 CUDA devices", None),
        ("test_other", "test_x", "Skipped! For now", None),
        ("inductor.test_other", "test_x", None, None),
        # A test that did not run has no message, not an empty one.
        ("test_sparse", "test_x", "", "hipSparse"),
        ("test_sparse", "test_x", None, None),
    ],
)
def test_reasons(file, name, message, reason):
    assert LABELLER.label(file, "TestIt", name, message).reason == reason


def test_a_disabled_skip_keeps_its_issue_when_masked():
    label = LABELLER.label("test_x", "TestIt", "test_y", DISABLED)
    assert label.issue_url == "https://github.com/o/r/issues/12"
    assert label.mask == DISABLED


@pytest.mark.parametrize(
    ("message", "mask"),
    [
        ("needs 4 GPUs at 0x7f3a, see https://example.com/a", "needs … GPUs at …, see …"),
        ("needs ROCm 7.1, see #170001", "needs ROCm …, see #170001"),
        ("flaky\nhttps://github.com/o/r/issues/12", "flaky https://github.com/o/r/issues/12"),
    ],
)
def test_masks(message, mask):
    assert LABELLER.label("test_x", "TestIt", "test_y", message).mask == mask


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("test_out_warning_abs_cuda_float32", ("out_warning", "abs", "float32")),
        (
            "test_comprehensive_nn_functional_conv2d_cuda_bfloat16",
            ("comprehensive", "nn_functional_conv2d", "bfloat16"),
        ),
        ("test_python_ref__refs_add_cuda_float8_e4m3fn", ("python_ref", "_refs_add", "float8_e4m3fn")),
        ("test_out_abs_cuda", ("out", "abs", None)),
        ("test_to_cuda_float16_int8", ("to", None, "float16_int8")),
        ("test_grad_scaling_works", ("grad_scaling_works", None, None)),  # no device, so not generated
        ("test_plain[1-2]", ("plain", None, None)),
    ],
)
def test_generated_names_are_split(name, parts):
    assert LABELLER.label("test_ops", "TestIt", name, None)[-3:] == parts
