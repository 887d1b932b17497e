"""Tests that only look absent or skipped. The reports are synthetic, unless pytest is run."""

import os
import subprocess
import sys

import pytest
from driver import case, junit, statuses

from parity.core.identity import split_node_id

FAILURE = '<failure message="boom"/>'
SKIPPED = '<skipped message="not here"/>'
NO_TURN = '<skipped message="Previous test failed, skipping test_a.TestIt.test_c"/>'


def report(file="test_a", timestamp=None, **bodies):
    cases = (case(f"test_{name}", body, f"{file}.TestIt") for name, body in bodies.items())
    return junit(*cases, timestamp=timestamp)


def store(parity, lane, *reports, sha="s", status=0, folder=""):
    for number, text in enumerate(reports):
        parity.write(f"{sha}/{lane}/{folder}{number}.xml", text)
    return parity.run("import", f"{sha}/{lane}", "--sha", sha, "--lane", lane, status=status)


def run_pytest(parity, lane, source, *options):
    parity.write("test_real.py", source)
    env = os.environ | {"LANE": lane, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    command = [sys.executable, "-m", "pytest", "-v", f"--junitxml={lane}/report.xml", "test_real.py", *options]
    done = subprocess.run(command, cwd=parity.folder, env=env, capture_output=True, text=True, check=False)
    parity.write(f"{lane}/run.log", done.stdout)


def test_a_skip_after_an_earlier_failure_is_unknown_and_hides_no_other_gap(parity):
    store(parity, "cuda", report(b="", c="", d="", e=""))
    said = store(parity, "mi350", report(b=FAILURE, c=NO_TURN, d=SKIPPED), status=3).stderr
    assert "because an earlier test failed" in said
    assert "1 test is UNKNOWN" in said
    assert statuses(parity) == {"test_b": "FAILED", "test_c": "UNKNOWN", "test_d": "SKIPPED", "test_e": "MISSED"}
    assert parity.by_name("parity", "cause")["test_c"] == "earlier_failure"
    assert parity.by_name("gaps").keys() == {"test_d", "test_e"}
    changes = parity.json("diff", "s@cuda", "s@mi350", "--fail-on", "added", status=3)["changes"]
    assert {row["test_name"]: row["change"] for row in changes}["test_c"] == "unknown"


def test_a_skip_after_an_earlier_failure_is_unknown_on_cuda_too(parity):
    store(parity, "cuda", report(b=FAILURE, c=NO_TURN), status=3)
    store(parity, "mi350", report(b="", c=SKIPPED), status=(0, 3))
    assert parity.by_name("parity", "cuda_status")["test_c"] == "UNKNOWN"


@pytest.mark.parametrize(("other", "status"), [("", "PASSED"), (SKIPPED, "SKIPPED")])
@pytest.mark.parametrize("day", ["01", "03"])
def test_a_try_in_which_the_test_had_its_turn_decides(parity, other, status, day):
    store(parity, "cuda", report(c=""))
    tries = report(timestamp="2026-01-02T00:00:00", c=NO_TURN), report(timestamp=f"2026-01-{day}T00:00:00", c=other)
    store(parity, "mi350", *tries, folder="python-pytest/test_a/")
    assert parity.by_name("parity") == {"test_c": status}


SUBTESTS = """
import os, unittest, pytest
ROCM = os.environ["LANE"] != "cuda"

class TestIt(unittest.TestCase):
    @unittest.skipIf(ROCM, "not here")
    def test_some(self):
        for i in range(3):
            with self.subTest(i=i):
                if i == 2:
                    self.skipTest("one")

    def test_then_skipped(self):
        with self.subTest(i=0):
            pass
        self.skipTest("the rest")

def test_all_on_rocm(subtests):
    for i in range(2):
        with subtests.test(i=i):
            if i or ROCM:
                pytest.skip("no")
"""


@pytest.mark.parametrize("options", [(), ("-p", "xdist.plugin", "-n1")])
def test_a_pass_with_some_subtests_skipped_is_a_pass(parity, options):
    for lane in ("cuda", "mi350"):
        run_pytest(parity, lane, SUBTESTS, *options)
        parity.run("import", lane, "--sha", "s", "--lane", lane)
    passed = {"test_some": "PASSED", "test_all_on_rocm": "PASSED"}
    assert parity.by_name("verdicts", lane="cuda") == passed | {"test_then_skipped": "SKIPPED"}
    assert parity.by_name("gaps").keys() == passed.keys()


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("test_x@big", "test_x"),
        ("test_x[1]@big memory", "test_x[1]"),
        ("test_x[a@b]@big", "test_x[a@b]"),
        ("test_x[a@b]", "test_x[a@b]"),
        ("test_x[[1]@b]", "test_x[[1]@b]"),
        ("mails a@b.org", "mails a@b.org"),
    ],
)
def test_an_xdist_group_is_no_part_of_a_name(parity, written, name):
    store(parity, "cuda", junit(case(written)))
    assert list(parity.by_name("verdicts")) == [name]
    assert split_node_id(f"test_a.py::TestIt::{written}") == ("test_a", "TestIt", name)


def test_lanes_with_no_file_in_common_are_unknown_until_one_is_imported_again(parity):
    store(parity, "mi350", report("test_pad", a=""))
    store(parity, "cuda", report("nn.test_pad", a=""), status=(0, 3))
    assert parity.rows("select status, cuda_status from parity order by 1") == [
        ("PASSED", "UNKNOWN"),
        ("UNKNOWN", "PASSED"),
    ]
    for command in (["report", "s"], ["gaps", "s"], ["diff", "s@cuda", "s@mi350"]):
        assert parity.run(*command, status=3).stderr.count("different rootdirs") == 1
    assert parity.rows("select sound from lanes where lane = 'mi350'") == [(0,)]
    parity.write("again/0.xml", report("test_pad", a="", b=""))
    parity.run("import", "again", "--sha", "s", "--lane", "cuda", "--replace")
    assert statuses(parity) == {"test_b": "MISSED"}


def test_commits_with_no_file_in_common_have_no_removed_test(parity):
    store(parity, "mine", report("nn.test_pad", a=""), sha="old")
    store(parity, "mine", report("test_pad", a=""), sha="new")
    assert parity.rows("select change from commit_diff where sha_a = 'old' and sha_b = 'new'") == [("unknown",)] * 2
    for command in (["diff", "old", "new", "--fail-on", "removed"], ["report", "new", "--against", "old"]):
        assert "different rootdirs" in parity.run(*command, status=3).stderr


def test_pytest_x_with_no_log_makes_no_gap(parity):
    source = "import os\ndef test_a(): assert os.environ['LANE'] == 'cuda'\ndef test_b(): pass\n"
    for lane, status in (("cuda", 0), ("mi350", 3)):
        run_pytest(parity, lane, source, "-x")
        said = parity.run("import", f"{lane}/report.xml", "--sha", "s", "--lane", lane, status=status).stderr
    assert statuses(parity) == {"test_a": "FAILED", "test_b": "UNKNOWN"}
    assert "`pytest -x`" in said


@pytest.mark.parametrize("in_layout", [False, True])
def test_a_last_failure_leaves_the_gaps_of_other_reports(parity, in_layout):
    reports = {
        "cuda": {"test_a": report(a="", b=""), "test_b": report("test_b", c="", d="", e="")},
        "mi350": {"test_a": report(a=FAILURE), "test_b": report("test_b", c=FAILURE, d="")},
    }
    for lane, own in reports.items():
        for file, text in own.items():
            parity.write(f"{lane}/{'python-pytest/' * in_layout}{file}/report.xml", text)
        parity.run("import", lane, "--sha", "s", "--lane", lane, status=0 if lane == "cuda" else 3)
    assert statuses(parity) == {"test_a": "FAILED", "test_b": "UNKNOWN", "test_c": "FAILED", "test_e": "MISSED"}


def test_a_last_failure_costs_nothing_when_no_test_is_absent(parity):
    store(parity, "cuda", report(a="", b=""))
    store(parity, "mi350", report(a=SKIPPED, b=FAILURE))
    assert parity.by_name("gaps") == {"test_a": "SKIPPED"}
