"""Skip lists, read from logs. The reports are synthetic, unless pytest is run."""

import os
import shlex
import subprocess
import sys

import pytest
from browsing import browsing
from driver import case, junit

from parity import connect

NAMES = ("test_snap", "test_snap_cuda_int8", "test_snapshot", "test_other", "test_new")
SOURCE = """
import pytest
class TestConv:
    def test_a(self): pass
    def test_ab(self): pass
class TestRest:
    def test_conv2d(self): pass
    @pytest.mark.parametrize("kind", ["Big", "small"])
    def test_size(self, kind): pass
def test_alone(): pass
"""


def store(parity, sha, lane, names, log=None, files=("test_a",), status=0):
    for file in files:
        report = junit(*(case(name) for name in names))
        parity.write(f"{sha}/{lane}/python-pytest/{file}/{file}-1.xml", report)
    if log:
        parity.write(f"{sha}/{lane}/job.log", log)
    parity.run("import", f"{sha}/{lane}", "--sha", sha, "--lane", lane, status=status)


def log_of(expression, end=""):
    return (
        f"Executing: python test/run_test.py --keep-going --exclude test_b -k {expression} --verbose\n"
        "Running test_a 1/1 ... [2026-01-01 00:00:00]\n"
        f"Executing ['python', '-bb', 'test_a.py', '-k', '{expression}', '-x'] ... [2026-01-01 00:00:00]\n"
        f"test_a 1/1 was successful\nFinished test_a 1/1 ... [2026-01-01 00:00:01]\n{end}"
    )


@pytest.mark.parametrize(
    "options",
    [
        ["-k", "not CONV and not big and not rest.test and not sub.test"],
        ["-k", "not test_a", "-k", "not two.py and not size[s"],
        ["-k", "not SUB"],
        ["-k", "not (testconv and test_a) and not ( one and Rest and size ) and not (sub)"],
        [
            "--deselect",
            "sub/test_two.py::TestConv::test_a",
            "--deselect=test_one.py::test_al",
            "--deselect",
            "TEST_one",
        ],
    ],
)
def test_the_deselected_tests_are_those_that_pytest_leaves_out(parity, options):
    for path in ("test_one.py", "sub/test_two.py"):
        parity.write(path, SOURCE)
    for lane, own in (("cuda", []), ("mi350", options)):
        command = [sys.executable, "-m", "pytest", "-v", f"--junitxml={lane}/report.xml", *own]
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        done = subprocess.run(command, cwd=parity.folder, env=env, capture_output=True, text=True, check=True)
        parity.write(f"{lane}/run.log", f"+ {shlex.join(command)}\n{done.stdout}")
        parity.run("import", lane, "--sha", "s", "--lane", lane)
    tests = "select test_file, test_class, test_name from"
    absent = parity.rows(f"{tests} verdicts where lane = 'cuda' except {tests} verdicts where lane = 'mi350'")
    assert absent
    assert set(parity.rows(f"{tests} gaps where cause = 'deselected'")) == set(absent)
    matched = "_left_out_on_purpose join _names using (block_id, slot)"
    assert set(parity.rows(f"{tests} {matched}")) == set(absent)


@pytest.mark.parametrize(("expression", "proved"), [("not test_snap", True), ("not test_snap or test_x", False)])
def test_only_a_skip_list_proves_its_file_in_a_red_job(parity, expression, proved):
    store(parity, "s", "cuda", NAMES[:4:3], files=("test_a", "test_c"))
    red = log_of(expression, "##[error]Process completed with exit code 1.\n")
    store(parity, "s", "mi350", ["test_other"], red, status=3)
    found = dict(parity.rows("select test_file, cause from parity where test_name = 'test_snap'"))
    assert found == {"test_a": "deselected" if proved else "ended_early", "test_c": "ended_early"}


def test_each_term_is_counted_with_what_it_hides_beyond_its_name(parity):
    idle = [f"test_long_gone_{number}" for number in range(250)]
    terms = [*idle, "test_snap", "(TestIt and test_new)"]
    store(parity, "s", "cuda", NAMES, files=("test_a", "test_b"))
    store(parity, "s", "mi350", ["test_other"], log_of(" and ".join(f"not {term}" for term in terms)))
    assert parity.rows("select distinct cause, term from gaps where test_file = 'test_b'") == [("excluded", None)]
    with connect(parity.db) as warehouse:
        groups = list(warehouse.gaps("s", by=["term"]))
    counts = {group["term"]: (group["gaps"], group["unnamed"]) for group in groups}
    assert counts == {"test_snap": (3, 1), "(TestIt and test_new)": (1, 0)} | dict.fromkeys(idle, (0, 0))
    assert parity.json("gaps", "s", "--by", "term") == groups
    said = parity.run("gaps", "s", "--by", "term")
    assert "hide 4 of 9 gaps" in said.stdout + said.stderr
    with browsing(parity.db) as site:
        page = site.page("gaps?sha=s&lane=mi350&by=term")
        shown = page.column("gaps", "Term", "Gaps", "Not named by it")
        assert shown[:3] == [(group["term"], str(group["gaps"]), str(group["unnamed"])) for group in groups[:3]]
        assert len(site.page(page.link("test_snap")).table("gaps")) == 3
    (gap,) = parity.json("gaps", "s", "--where", "term=(TestIt and test_new)")
    assert gap["message"] == 'deselected by -k "not (TestIt and test_new)"'


def test_a_diff_takes_a_listed_test_for_skipped(parity):
    store(parity, "a", "mi350", ["test_kept", "test_listed", "test_gone"], log_of("not test_freed"))
    store(parity, "b", "mi350", ["test_kept", "test_freed", "test_new"], log_of("not test_listed"))
    changes = {row["test_name"]: (row["change"], row["message_b"]) for row in parity.json("diff", "a", "b")["changes"]}
    assert changes == {
        "test_listed": ("newly_skipped", 'deselected by -k "not test_listed"'),
        "test_freed": ("unskipped", None),
        "test_gone": ("removed", None),
        "test_new": ("added", None),
    }


def test_against_a_baseline_only_what_the_log_leaves_out_is_a_gap(parity):
    store(parity, "base", "cuda", ["test_kept", "test_listed", "test_newer"], files=("test_a", "test_b"))
    parity.write("run/python-pytest/test_a/test_a-1.xml", junit(case("test_kept")))
    parity.write("run/job.log", log_of("not test_listed"))
    parity.run("import", "run", "--sha", "run", "--lane", "mi300", "--baseline", "base")
    assert set(parity.rows("select test_file, test_name, cause from gaps")) == {
        ("test_a", "test_listed", "deselected"),
        *(("test_b", name, "excluded") for name in ("test_kept", "test_listed", "test_newer")),
    }
