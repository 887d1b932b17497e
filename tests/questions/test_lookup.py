"""Finding a test by what people type or paste."""

import pytest
from driver import Parity, case, junit
from hypothesis import given, settings
from hypothesis import strategies as st

import parity as api

CONV = ("nn.test_conv", "TestConv", "test_pad")
SPACED = ("nn.test_conv", "TestConv", "test_shape[[1, 2] 'same']")
STORED = [
    CONV,
    SPACED,
    ("nn.test_conv", "TestConv", "test_pad_reflect"),
    ("nn.test_conv", "TestConv", "test_shape"),
    ("nn.test_conv", "TestOther", "test_pad"),
    ("test_conv", "TestConv", "test_pad"),
    ("nn.test_conv_extra", "TestConv", "test_a"),
    ("nn.test_conv", "TestConv", "test_ratio[50%_a/b]"),
    ("c10_test", "HalfTest", "Rounds"),
]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    parity = Parity(tmp_path_factory.mktemp("names"))
    cases = [case(name, classname=owner, file=f"test/{file.replace('.', '/')}.py") for file, owner, name in STORED]
    parity.run("import", parity.write("all.xml", junit(*cases)), "--sha", "one", "--lane", "box")
    return api.connect(parity.db)


def names(rows):
    return [(row["test_file"], row["test_class"], row["test_name"]) for row in rows]


@pytest.mark.parametrize(
    "line",
    [
        "nn.test_conv::TestConv::test_pad",
        "test/nn/test_conv.py::TestConv::test_pad",
        "nn.test_conv.TestConv.test_pad",
        "2026-01-01T00:00:02.0000000Z nn/test_conv.py::TestConv::test_pad FAILED [0.1s] [ 70%]",
        "nn/test_conv.py::TestConv::test_pad <- ../../opt/lib/common.py \x1b[31mFAILED\x1b[0m",
        "FAILED [0.1000s] nn/test_conv.py::TestConv::test_pad - AssertionError: test_shape != at::Tensor",
        "[gw3] [ 12%] FAILED test/nn/test_conv.py::TestConv::test_pad",
        "FAILED CONSISTENTLY: test/nn/test_conv.py::TestConv::test_pad",
        "The following tests failed consistently: ['test/nn/test_conv.py::TestConv::test_pad']",
        '"test/nn/test_conv.py::TestConv::test_pad",',
        "`test/nn/test_conv.py::TestConv::test_pad`",
        "/var/lib/jenkins/workspace/test/nn/test_conv.py::TestConv::test_pad",
        "pytorch/test/nn/test_conv.py::TestConv::test_pad",
        "C:\\src\\pytorch\\test\\nn\\test_conv.py::TestConv::test_pad",
        "    PYTORCH_TEST_WITH_ROCM=1 python test/nn/test_conv.py TestConv.test_pad",
        "python test/nn/test_conv.py -k TestConv.test_pad -v",
        "PYTORCH_TEST_WITH_ROCM=1 python -m pytest 'test/nn/test_conv.py::TestConv::test_pad'",
    ],
)
def test_a_line_names_one_test(warehouse, line):
    assert names(warehouse.why(line)) == [CONV]
    assert names(warehouse.tests(line))[0] == CONV


@pytest.mark.parametrize(
    "line",
    [
        "TestOther::test_pad",
        "TestOther.test_pad",
        "test_pad (__main__.TestOther)",
        "ERROR [0.2s]: test_pad (__main__.TestOther.test_pad)",
        "  test_pad (__main__.TestOther.test_pad) ... ok (0.1s)",
        "test_conv.py::TestOther::test_pad PASSED",  # run from its own folder
    ],
)
def test_the_file_may_be_left_out(warehouse, line):
    assert names(warehouse.why(line)) == [("nn.test_conv", "TestOther", "test_pad")]


def test_parameters_may_hold_spaces_brackets_and_quotes(warehouse):
    assert names(warehouse.why(f"nn/test_conv.py::TestConv::{SPACED[2]} FAILED [0.1s] [100%]")) == [SPACED]
    assert names(warehouse.why("[  FAILED  ] HalfTest.Rounds (0 ms)")) == [("c10_test", "HalfTest", "Rounds")]


def test_a_search_puts_exact_matches_first(warehouse):
    assert [name for *_, name in names(warehouse.tests("test_pad"))] == [*["test_pad"] * 3, "test_pad_reflect"]
    for path in ("test/nn/test_conv.py", "/src/pytorch/test/nn/test_conv.py"):
        assert [file for file, *_ in names(warehouse.tests(path))] == [*["nn.test_conv"] * 6, "nn.test_conv_extra"]
    assert names(warehouse.tests("NN. other PAD")) == [("nn.test_conv", "TestOther", "test_pad")]
    assert len(warehouse.tests("%_a/b")) == 1 and len(warehouse.tests("%")) == 1  # text, not a pattern or a path


def test_a_name_that_fits_none_or_many_is_refused(warehouse):
    with pytest.raises(api.NotFound):
        warehouse.why("nn/test_conv.py::TestConv::test_gone FAILED")
    with pytest.raises(api.ParityError, match="7 tests are named like"):
        warehouse.history("TestConv", max_tests=5)


@settings(max_examples=30)
@given(st.sampled_from(STORED), st.data())
def test_any_part_of_a_name_finds_it(warehouse, test, data):
    whole = "::".join(test)
    start = data.draw(st.integers(0, len(whole) - 1))
    part = whole[start : data.draw(st.integers(start + 1, len(whole)))]
    assert not part.strip() or test in names(warehouse.tests(part))


def test_a_very_long_line_is_searched_in_part(warehouse):
    assert names(warehouse.why("FAILED nn/test_conv.py::TestConv::test_pad - " + "a.b (" * 200_000)) == [CONV]
    for filler in ("a", "A.", "::", "[", " z", "/"):
        assert warehouse.tests("x" + filler * 200_000 + "y") == []
