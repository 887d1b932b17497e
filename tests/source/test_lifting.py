"""Which sites a patch lifts, for which architectures, and what it must leave."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from checkouts import ROCM, Checkout, every_site, store

HEAD = """import sys, unittest, torch
from torch.testing._internal.common_utils import (
    IS_WINDOWS, MI200_ARCH, MI300_ARCH, TEST_WITH_ROCM, isRocmArchAnyOf, runOnRocmArch, skipIfRocm, skipIfRocmArch,
)
from torch.testing._internal.common_utils import getRocmVersion, skipIfRocmVersionLessThan as since

OLD = TEST_WITH_ROCM and getRocmVersion() < (99, 0)


class TestIt(unittest.TestCase):
"""
CUDA_10 = "int(torch.version.cuda[:2]) < 11"
SKIP = 'self.skipTest("m")'


def source(cases):
    """A case is a decorator, or a test's body."""
    return HEAD + "".join(
        f"    {text}\n    def test_{number}(self): ...\n\n"
        if text.startswith("@")
        else f"    def test_{number}(self):\n        " + text.replace("\n", "\n        ") + "\n        pass\n\n"
        for number, text in enumerate(cases)
    )


def prepared(parity, cases, lanes=("mi200",)):
    """`cases` maps each to its message. Returns the checkout, and the arguments that write its patch."""
    checkout = Checkout(parity.folder / "pytorch")
    sha = checkout.commit({"test/test_a.py": source(cases)})
    for lane in lanes:
        store(parity, sha, {f"test_a::TestIt::test_{at}": said for at, said in enumerate(cases.values())}, lane)
    return checkout, ["unskip", sha, "--source", checkout.folder, "--patch", "p.patch"]


def patched(parity, checkout):
    checkout.git("apply", parity.folder / "p.patch")
    return (checkout.folder / "test/test_a.py").read_text()


def test_skips_that_are_there_on_purpose_stay_unless_named(parity):
    cases = {
        '@unittest.skipIf(TEST_WITH_ROCM, "gfx90a needs ROCm 7.2")': ("gfx90a needs ROCm 7.2", None),
        '@unittest.skipIf(torch.version.hip is not None, f"on {torch.version.hip}")': ("on 7.2", None),
        '@unittest.skipIf(TEST_WITH_ROCM, "m")': ("m", "wont_fix"),
        '@unittest.skipIf(OLD, "m")': ("m", "a version"),
        '@unittest.skipIf(TEST_WITH_ROCM and torch.version.hip < "7.2", "m")': ("m", "a version"),
        "@since((7, 2))": ("ROCm version less than (7, 2) required", "a version"),
        "@skipIfRocmArch(MI200_ARCH)": ("skipIfRocm: test skipped on ('gfx90a',)", "an architecture"),
        f"if isRocmArchAnyOf(MI200_ARCH):\n    {SKIP}": ("m", "an architecture"),
        f'if TEST_WITH_ROCM:\n    if "90a" in torch.cuda.get_device_properties(0).gcnArchName:\n        {SKIP}': (
            "m",
            "an architecture",
        ),
    }
    checkout, command = prepared(parity, {text: said for text, (said, _) in cases.items()})
    parity.run("triage", "set", "test_2", "--state", "wont_fix", "--commit", command[1])

    reasons = [row["why_left"] for row in parity.json(*command)["sites"]]

    assert [why and re.search("wont_fix|a version|an architecture", why)[0] for why in reasons] == [
        why for _, why in cases.values()
    ]
    assert all(row["lifted"] for row in parity.json(*command, *every_site(parity, command[1], checkout))["sites"])
    assert [row["text"] for row in parity.json("fixes", command[1]) if row["wont_fix"]] == [list(cases)[2]]


def test_only_the_lanes_architecture_leaves_a_skip(parity):
    both = "skipIfRocm: test skipped on ('gfx90a', 'gfx942')"
    cases = {
        "@skipIfRocmArch(MI200_ARCH + MI300_ARCH)": (both, "@skipIfRocmArch(MI300_ARCH)"),
        '@skipIfRocmArch(arch=("gfx90a", "gfx942"))': (both, '@skipIfRocmArch(arch=("gfx942",))'),
        "@skipIfRocmArch([*MI200_ARCH, *MI300_ARCH])": (
            both.replace("(", "[").replace(")", "]"),
            "@skipIfRocmArch([*MI300_ARCH])",
        ),
        f"if isRocmArchAnyOf(MI300_ARCH + MI200_ARCH):\n    {SKIP}": (
            "m",
            f"if isRocmArchAnyOf(MI300_ARCH):\n    {SKIP}",
        ),
        '@runOnRocmArch(("gfx950",))': (
            "skipIfRocm: test only runs on ('gfx950',)",
            '@runOnRocmArch(("gfx950", "gfx90a"))',
        ),
    }
    checkout, command = prepared(parity, {text: said for text, (said, _) in cases.items()}, ("mi200", "mi300"))

    rows = parity.json(*command, "--lane", "mi200", *every_site(parity, command[1], checkout))["sites"]

    assert [(row["why_left"], row["only_for"]) for row in rows] == [(None, "gfx90a")] * len(cases)
    assert patched(parity, checkout) == source([after for _, after in cases.values()]).replace("MI200_ARCH, ", "")


def test_no_patch_makes_rocm_evaluate_what_it_never_has(parity):
    cases = [
        f'@unittest.skipIf(TEST_WITH_ROCM or {CUDA_10}, "m")',
        f'@unittest.skipUnless(not TEST_WITH_ROCM and not {CUDA_10}, "m")',
        f'@unittest.skipIf((IS_WINDOWS or TEST_WITH_ROCM) or {CUDA_10}, "m")',
        '@unittest.skipIf(TEST_WITH_ROCM or torch.version.cuda.startswith("10"), "m")',
        f"if TEST_WITH_ROCM:\n    {SKIP}\nelif torch.cuda.nccl.version() < (2,):\n    self.skipTest('old')",
        f"if TEST_WITH_ROCM or IS_WINDOWS:\n    {SKIP}\nelse:\n    old = {CUDA_10}",
        f"if TEST_WITH_ROCM:\n    {SKIP}\nold = {CUDA_10}",
    ]
    checkout, command = prepared(parity, dict.fromkeys(cases, "m"))
    rows = parity.json(*command, *every_site(parity, command[1], checkout))["sites"]
    assert ["ROCm would then evaluate" in (row["why_left"] or "") for row in rows] == [True] * len(cases)


def test_an_if_that_another_platform_needs_stays(parity):
    cases = {
        f"if TEST_WITH_ROCM or IS_WINDOWS:\n    {SKIP}": f"if IS_WINDOWS:\n    {SKIP}",
        f"if IS_WINDOWS:\n    self.skipTest('w')\nelif TEST_WITH_ROCM:\n    {SKIP}": "if IS_WINDOWS:\n    self.skipTest('w')",
    }
    guard = "\nif not ({}):\n    class TestOther(unittest.TestCase):\n        def test_b(self): ...\n"
    checkout = Checkout(parity.folder / "pytorch")
    sha = checkout.commit({"test/test_a.py": source(cases) + guard.format("IS_WINDOWS or TEST_WITH_ROCM")})
    store(
        parity, sha, {"test_a::TestIt::test_0": "m", "test_a::TestIt::test_1": "m", "test_a::TestOther::test_b": None}
    )
    parity.run("unskip", sha, "--source", checkout.folder, "--patch", "p.patch")
    expected = source(cases.values()) + guard.replace("({})", "IS_WINDOWS")
    assert patched(parity, checkout) == expected


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_each_kind_of_patch_runs_under_torchs_own_decorators(parity):
    """The file poses as an mi200 or a Navi, since there is no GPU."""
    checkout = Checkout(parity.folder / "pytorch")
    helper = "torch/testing/_internal/common_utils.py"
    files = {helper: (Path(find_spec("torch").origin).parents[1] / helper).read_bytes(), "test/test_a.py": REAL}
    sha = checkout.commit(files)
    machines = {"cuda": {}, "mi200": ROCM | {"ARCH": "gfx90a"}, "navi31": ROCM | {"ARCH": "gfx1100"}}
    before = {lane: checkout.pytest(parity.folder / f"{lane}.xml", env) for lane, env in machines.items()}
    for lane in machines:
        parity.run("import", f"{lane}.xml", "--sha", sha, "--lane", lane)
    command = ["unskip", sha, "--source", checkout.folder, "--patch", "p.patch"]

    parity.run(*command, "--lane", "mi200", *every_site(parity, command[1], checkout))

    assert "@skipIfRocmArch(NAVI_ARCH)" in patched(parity, checkout)
    after = {lane: checkout.pytest(parity.folder / "after.xml", env) for lane, env in machines.items()}
    assert after["cuda"] == before["cuda"] and not any(before["cuda"].values())
    gaps = {
        lane: {name for (cls, name) in before["cuda"] if after[lane].get((cls, name), "") is not None} for lane in after
    }
    assert gaps["mi200"] == {"test_guards_a_term"}
    assert gaps["navi31"] == {"test_guards_a_term", "test_two_architectures"}


REAL = """import os, types, unittest, torch
from torch.testing._internal.common_utils import (
    IS_WINDOWS, MI200_ARCH, NAVI_ARCH, TEST_WITH_ROCM, TestCase, instantiate_parametrized_tests, parametrize,
    skipIfRocm, skipIfRocmArch, skipIfRocmVersionLessThan, subtest,
)

vars(torch.version).update({"hip": "7.0.0"} if TEST_WITH_ROCM else {"cuda": "12.8"})
vars(torch.cuda).update(get_device_properties=lambda _: types.SimpleNamespace(gcnArchName=os.environ["ARCH"]))


@instantiate_parametrized_tests
class TestIt(TestCase):
    @skipIfRocm
    def test_decorator(self): ...

    @unittest.skipIf(TEST_WITH_ROCM or IS_WINDOWS, "a term")
    def test_term(self): ...

    @unittest.skipIf(TEST_WITH_ROCM or int(torch.version.cuda.split(".")[0]) < 11, "old")
    def test_guards_a_term(self): ...

    @skipIfRocmArch(MI200_ARCH + NAVI_ARCH)
    def test_two_architectures(self): ...

    @skipIfRocmArch(MI200_ARCH)
    def test_one_architecture(self): ...

    @skipIfRocmVersionLessThan((99, 0))
    def test_version(self): ...

    @parametrize("x", [subtest(1, name="one", decorators=[skipIfRocm]), subtest(2, name="two")])
    def test_entry(self, x): ...

    def test_statement(self):
        if TEST_WITH_ROCM:
            self.skipTest("a statement")
        else:
            self.assertTrue(True)

    def test_unwrapped(self): ...

    test_unwrapped = skipIfRocm(test_unwrapped)


if not TEST_WITH_ROCM:
    class TestGuarded(TestCase):
        def test_guard(self): ...
"""
