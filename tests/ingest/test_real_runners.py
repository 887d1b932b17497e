"""Real pytest and unittest, ended in every way we can think of: no test that would have passed is a gap."""

import os
import random
import subprocess
import sys

import pytest
from driver import Parity

FILES = ("test_a", "test_b", "test_c")
TESTS = [(file, f"test_{number}") for file in FILES for number in range(3)]
TRUE_GAPS = {(file, "test_cuda_only") for file in FILES}

# Each test passes, unless the environment names it as the place to end the run.
MODULE = """
import unittest
from ending import maybe_end, on_rocm

class TestIt(unittest.TestCase):
    @classmethod
    def setUpClass(cls): maybe_end(__name__, "setUpClass")
    def test_0(self): maybe_end(__name__, "test_0")
    def test_1(self): maybe_end(__name__, "test_1")
    def test_2(self): maybe_end(__name__, "test_2")
    if not on_rocm:
        def test_cuda_only(self): pass

maybe_end(__name__, "import")
"""
ENDING = """
import os, signal, sys

on_rocm = "HOW" in os.environ

def maybe_end(file, place):
    if os.environ.get("WHERE") != f"{file} {place}":
        return
    how = os.environ["HOW"]
    if how.startswith("SIG"):
        os.kill(os.getpid(), getattr(signal, how))
    if how == "exit":
        os._exit(0)
    if how == "pytest.exit":
        sys.modules["pytest"].exit("enough", returncode=0)
    if how == "interrupt":
        raise KeyboardInterrupt
    if how in ("fail", "maxfail", "import error", "set-up error"):
        raise AssertionError("1 != 2")
"""
CONFTEST = """
import os

def is_here(report, how):
    file, _, test = report.nodeid.split("::")
    return os.environ.get("HOW") == how and os.environ["WHERE"] == f"{file[:-3]} {test}"

def pytest_sessionstart(session):
    global current
    current = session

def pytest_runtest_logreport(report):
    if is_here(report, "hook"):
        raise RuntimeError("a plugin broke")
    if is_here(report, "plugin stops"):
        current.shouldstop = "a plugin has seen enough"
"""
ANY_RUNNER = ("SIGSEGV", "SIGKILL", "SIGTERM", "exit", "interrupt", "fail", "maxfail", "import error", "set-up error")
ENDINGS = {
    "pytest": (*ANY_RUNNER, "pytest.exit", "hook", "plugin stops"),
    "xdist": ("SIGKILL", "exit", "interrupt", "maxfail", "hook"),
    "unittest": ANY_RUNNER,
}
QUICK = [("pytest", "exit"), ("pytest", "maxfail"), ("unittest", "SIGKILL"), ("unittest", "maxfail")]
CASES = [
    *((runner, how, 0) for runner, how in QUICK),
    *(
        pytest.param(runner, how, seed, marks=pytest.mark.slow)
        for runner, endings in ENDINGS.items()
        for how in endings
        for seed in range(1, 1 + int(os.environ.get("PARITY_SEEDS", "3")))
    ),
]


class Suite:
    def __init__(self, parity, runner, module=MODULE, **others):
        self.parity, self.runner = parity, runner
        for name, source in (dict.fromkeys(FILES, module) | {"ending": ENDING, "conftest": CONFTEST} | others).items():
            parity.write(f"suite/{name}.py", source)

    def run(self, lane, files=FILES, options=(), log="run.log", **variables):
        """One session, whose output is added to the log. Returns its exit code."""
        out = self.parity.folder / lane
        out.mkdir(exist_ok=True)
        if self.runner == "unittest":
            command = ["xmlrunner", "-o", out, *options, *files]
        else:
            plugins = ["-p", "xdist.plugin", "-n", "2"] * (self.runner == "xdist") + ["-p", "no:cacheprovider"]
            paths = [f"{file}.py" for file in files]
            command = ["pytest", f"--junitxml={out / files[0]}.xml", "--tb=line", *plugins, *options, *paths]
        env = self.parity.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""} | variables
        with (out / log).open("ab") as output:
            return subprocess.run(
                [sys.executable, "-m", *command],
                cwd=out.with_name("suite"),
                env=env,
                stdout=output,
                stderr=output,
                timeout=120,
            ).returncode

    def compare(self, status):
        self.parity.run("import", "cuda", "--sha", "s", "--lane", "cuda")
        return self.parity.run("import", "rocm", "--sha", "s", "--lane", "rocm", status=status)

    def gaps(self):
        return set(self.parity.rows("select test_file, test_name from gaps"))


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    """The reports of a whole run on CUDA. Both runners name its tests alike."""
    suite = Suite(Parity(tmp_path_factory.mktemp("baseline")), "unittest")
    assert suite.run("cuda") == 0
    return suite.parity.folder / "cuda"


@pytest.mark.parametrize(("runner", "how", "seed"), CASES)
def test_however_a_run_ends_no_test_that_would_have_passed_is_a_gap(parity, baseline, runner, how, seed):
    dice, suite = random.Random(f"{runner} {how} {seed}"), Suite(parity, runner)
    (parity.folder / "cuda").symlink_to(baseline)
    file, place = dice.choice(TESTS)
    place = {"import error": "import", "set-up error": "setUpClass"}.get(how, place)
    options = dice.choice([[], ["-v"]] if runner == "unittest" else [[], ["-v"], ["-q"], ["-v", "-s"]])
    options += ["-f" if runner == "unittest" else "-x"] * (how == "maxfail")
    options += [f"--max-worker-restart={dice.randrange(2)}"] * (runner == "xdist")
    script = dice.choice(["one session", "set -e", "keep going", "a log each"])
    for files in [FILES] if script == "one session" else [(each,) for each in FILES]:
        log = f"{files[0]}.log" if script == "a log each" else "run.log"
        if suite.run("rocm", files, options, log, HOW=how, WHERE=f"{file} {place}") and script == "set -e":
            break
    if how in ("fail", "maxfail") and dice.random() < 0.5:  # the last session's log is cut too
        text = (parity.folder / "rocm" / log).read_bytes()
        start = max(text.rfind(b"session starts ="), text.rfind(b"Running tests..."))
        (parity.folder / "rocm" / log).write_bytes(text[: dice.randint(start + 50, len(text))] if start > 0 else text)

    done = suite.compare(status=(0, 1, 3))
    if "-q" in options and place == "test_0" and how in ("SIGKILL", "SIGTERM", "exit"):
        return  # a quiet pytest that dies in its first test has printed nothing at all
    assert done.returncode != 1 or "no test result" in done.stderr
    assert suite.gaps() <= TRUE_GAPS, (options, script, file, place)
    assert (done.returncode == 3) or not parity.rows("select 1 from parity where status = 'UNKNOWN'")


@pytest.mark.parametrize(
    ("runner", "options"), [("pytest", ["-q"]), ("unittest", ["-v"]), pytest.param("xdist", [], marks=pytest.mark.slow)]
)
def test_a_red_run_that_reaches_its_end_keeps_its_gaps(parity, baseline, runner, options):
    suite = Suite(parity, runner)
    (parity.folder / "cuda").symlink_to(baseline)
    assert suite.run("rocm", FILES, options, HOW="fail", WHERE="test_b test_1") == 1
    suite.compare(status=0)
    assert suite.gaps() == TRUE_GAPS


def test_a_crash_costs_only_the_files_that_no_other_session_finished(parity, baseline):
    suite = Suite(parity, "pytest")
    (parity.folder / "cuda").symlink_to(baseline)
    for file in FILES[:2]:
        suite.run("rocm", [file], ["-v"], HOW="SIGSEGV", WHERE="test_b test_1")
    assert "run.log crashed in test_b (Fatal Python error: Segmentation fault)" in suite.compare(status=3).stderr
    assert suite.gaps() == {("test_a", "test_cuda_only")}
    assert set(parity.rows("select test_file, cause from parity where status = 'UNKNOWN'")) == {
        ("test_b", "crash"),
        ("test_c", "ended_early"),
    }
    assert parity.rows("select kind, test_file, test_name from incidents") == [("crash", "test_b", "test_1")]


@pytest.mark.slow
@pytest.mark.parametrize(("again", "gaps", "status"), [([], TRUE_GAPS, 0), (["-k", "test_1"], set(), 3)])
def test_a_session_is_resumed_only_by_one_that_runs_all_of_it(parity, baseline, again, gaps, status):
    suite = Suite(parity, "pytest")
    (parity.folder / "cuda").symlink_to(baseline)
    suite.run("rocm", HOW="SIGKILL", WHERE="test_c test_1")
    suite.run("rocm", options=again, HOW="nothing", WHERE="")
    suite.compare(status)
    assert suite.gaps() == gaps


STAND_INS = """
import unittest
from ending import on_rocm

def setUpModule():
    if on_rocm and __name__ == "test_b":
        raise unittest.SkipTest("needs cuDNN")

if on_rocm and __name__ == "test_c":
    raise unittest.SkipTest("it's CUTLASS only")

class TestSkipped(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        if on_rocm:
            raise unittest.SkipTest("not on ROCm")
    def test_in_class(self): pass

class TestSubtests(unittest.TestCase):
    def test_skips_then_fails(self):
        for i in range(3):
            with self.subTest("a (message)", i=i):
                if on_rocm and i != 1:
                    self.skipTest("not this one")
                self.assertFalse(on_rocm)
    @unittest.skip("so that no report ends with a failure")
    def test_z(self): pass
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_stand_ins_are_no_tests_and_give_their_reason_to_the_gaps(parity, runner):
    suite = Suite(parity, runner, STAND_INS)
    suite.run("cuda")
    if runner == "unittest":  # only discovery survives a skip on import
        command = [sys.executable, "-m", "xmlrunner", "discover", "-o", "../rocm"]
        subprocess.run(command, cwd=parity.folder / "suite", env=parity.env | {"HOW": ""}, capture_output=True)
    else:
        suite.run("rocm", HOW="")
    suite.compare(status=0)
    assert sorted(parity.rows("select test_file, test_name, message from gaps")) == [
        ("test_a", "test_in_class", "not on ROCm"),
        ("test_b", "test_in_class", "needs cuDNN"),
        ("test_b", "test_skips_then_fails", "needs cuDNN"),
        ("test_c", "test_in_class", "it's CUTLASS only"),
        ("test_c", "test_skips_then_fails", "it's CUTLASS only"),
    ]
    others = parity.rows("select test_name, status from parity where not is_gap and cuda_status = 'PASSED'")
    assert others == [("test_skips_then_fails", "FAILED")]
    assert parity.rows("select distinct status, cause from gaps where test_file = 'test_c'") == [
        ("MISSED", "file_skipped")
    ]
    assert parity.rows("select count(*) from results where lane = 'rocm' and test_file = 'test_c'") == [(1,)]
    assert (
        "its whole file was skipped: it's CUTLASS only"
        in parity.run("why", "test_c::TestSkipped::test_in_class", "s").stdout
    )


def test_a_class_that_fails_to_set_up_is_lost_evidence_and_still_red(parity, baseline):
    suite = Suite(parity, "unittest")
    (parity.folder / "cuda").symlink_to(baseline)
    suite.run("rocm", HOW="set-up error", WHERE="test_b setUpClass")
    (parity.folder / "rocm/run.log").unlink()
    assert "setUpClass (test_b.TestIt) failed" in suite.compare(status=3).stderr
    assert suite.gaps() == TRUE_GAPS - {("test_b", "test_cuda_only")}
    assert not parity.rows("select 1 from verdicts where test_name like 'setUp%'")
    parity.run("import", "rocm", "--sha", "s", "--lane", "rocm", "--fail-on-red", status=4)
