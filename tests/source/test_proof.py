"""`parity unskip --pr`: what each lane did with the tests that a PR freed."""

from dataclasses import replace

import pytest
from checkouts import Checkout
from driver import FAIL, PASS, SKIP, Id, suite

from parity import connect
from parity.demo.artifacts import Case
from parity.demo.world import MI300

SOURCE = """import unittest
from torch.testing._internal.common_utils import skipIfRocm

@skipIfRocm
class TestIt(unittest.TestCase):
    def test_a1(self): ...
    def test_a2(self): ...
"""
ASK, SITE = ("unskip", "--pr", 7), "test/test_a.py:4"


def outcomes(answer):
    return {(row["lane"], row["test_name"]): row["outcome"] for row in answer["tests"]}


def pull_request(parity, world, rocm):
    world.trunk(suite(), rocm, world.commit(pr=7))
    parity.run("ingest", "--pr", 7, status=(0, 3))


@pytest.fixture
def source(parity, world):
    """The base's checkout, in which one line skips test_a1 and test_a2."""
    checkout = Checkout(parity.folder / "pytorch")
    sha = checkout.commit({"test/test_a.py": SOURCE})
    world.commits[-1:] = [replace(world.commit(), sha=sha)]
    world.trunk(suite(), suite(a1=SKIP, a2=SKIP, b1=SKIP), world.commits[-1])
    return "--source", checkout.folder


@pytest.mark.parametrize(
    ("case", "outcome"),
    [(PASS, "passed"), (FAIL, "failed"), (Case("XFAILED", "x"), "failed"), (SKIP, "skipped"), (None, "not run")],
)
def test_a_site_is_proved_only_if_all_its_tests_passed(parity, world, source, case, outcome):
    pull_request(parity, world, suite(a2=case, b1=SKIP))
    status = 0 if outcome == "passed" else 4
    answer = parity.json(*ASK, *source, status=status)
    assert outcomes(answer) == {("mi350", "test_a1"): "passed", ("mi350", "test_a2"): outcome}
    assert "the 1 site of which" in answer["remarks"][0]
    assert parity.json(*ASK, "--site", SITE, status=status)["tests"] == answer["tests"]
    assert connect(parity.db, warn=False).unskip(pr=7, site=SITE) == answer["tests"]
    assert (
        f"[passed]({answer['tests'][0]['job_url']})" in parity.run(*ASK, "--format", "markdown", status=status).stdout
    )


def test_nothing_freed_and_unknown_names_are_no_pass(parity, world, source):
    pull_request(parity, world, suite(a1=SKIP, a2=SKIP, b1=SKIP))
    assert "freed nothing" in parity.run(*ASK, status=4).stderr
    assert "--source DIR" in parity.run(*ASK, "--site", SITE, status=1).stderr
    assert "is not the site" in parity.run(*ASK, *source, "--site", "test/test_a.py:5", status=1).stderr
    assert set(outcomes(parity.json(*ASK, "--site", SITE, status=4)).values()) == {"skipped"}
    assert "parity ingest --pr 8" in parity.run("unskip", "--pr", 8, status=1).stderr
    parity.run(*ASK, "--patch", "x.patch", status=2)


@pytest.mark.parametrize("is_on_the_base", [True, False])
def test_a_lane_that_had_the_gap_and_did_not_run_is_no_pass(parity, world, is_on_the_base):
    first = world.trunk(suite(), suite(a1=SKIP)).commit
    world.add_build(world.run(first, "rocm-mi300"), MI300, suite(a1=SKIP))
    parity.run("ingest", first.sha)
    if not is_on_the_base:
        world.trunk(suite(), suite(a1=SKIP))
    pull_request(parity, world, suite())
    assert outcomes(parity.json(*ASK, status=4)) == {("mi300", "test_a1"): "not run", ("mi350", "test_a1"): "passed"}
    parity.run(*ASK, "--lane", "mi350")
    parity.run(*ASK, "--lane", "mi300", status=4)


@pytest.mark.parametrize(("case", "status"), [(FAIL, 4), (PASS, 0), (SKIP, 0)])
def test_a_freed_test_that_was_no_gap_must_not_fail(parity, world, case, status):
    no_gap = Id("default", "test_a", "TestIt", "test_rocm_only")
    world.trunk(suite(), suite(a1=SKIP) | {no_gap: SKIP})
    pull_request(parity, world, suite() | {no_gap: case})
    answer = parity.json(*ASK, status=status)
    failed = [(row["test_name"], row["was_gap"]) for row in answer["tests"] if row["outcome"] == "failed"]
    assert failed == ([("test_rocm_only", False)] if status else [])
    assert answer["all_passed"] == (not status) and answer["counts"]["failed"] == len(failed)


def test_thousands_of_cases_fit_a_comment_with_the_worst_first(parity, world):
    many = [Id("default", "test_a", "TestIt", f"test_case_{number}") for number in range(2000)]
    passes, no_gap = suite() | dict.fromkeys(many, PASS), Id("default", "test_a", "TestIt", "test_rocm_only")
    world.trunk(passes, suite() | dict.fromkeys([*many, no_gap], SKIP))
    pull_request(parity, world, passes | {many[999]: FAIL, many[998]: Case(flaky=True), no_gap: FAIL})
    text = parity.run(*ASK, "--format", "markdown", status=4).stdout
    assert len(text.encode()) < 65_536
    assert "1,999 passed, 2 failed" in text and "more tests" in text and "test_rocm_only" in text
    assert text.index("[failed]") < text.index("[passed (flaky)]") < text.index("[passed]")
