"""`parity reconcile`: from the ROCm scripts' AGREE % to ours."""

import csv
import io

import pytest
from driver import FAIL, PASS, SKIP, Case, Id, case, junit, suite

from parity import connect
from parity.demo.world import CUDA, MI300, MI350, NAVI31

HEADER = "test_file,test_class,test_name,test_config,status_rocm,status_cuda\n"


def old_csv(parity, *more, name="old.csv", **changes):
    """The scripts' rows for `suite()`. `a1="SKIPPED,PASSED"` changes one, and None drops it."""
    rows = {test: changes.get(test.name[5:], "PASSED,PASSED") for test in suite()}
    lines = [f"{t.file},{t.cls},{t.name},{t.config},{statuses}" for t, statuses in rows.items() if statuses]
    return parity.write(name, HEADER + "\n".join([*lines, *more]))


def adjustments(parity, *args, status=0):
    """{cause: (gaps, total, test names)}, having checked that they leave no remainder."""
    got = parity.json("reconcile", *args, status=status)
    for key in ("gaps", "cuda_total"):
        assert got["theirs"][key] + sum(step[key] for step in got["adjustments"]) == got["ours"][key]
    assert got["theirs"]["agree_pct"] + sum(step["points"] for step in got["adjustments"]) == pytest.approx(
        parity.rows("select agree_pct from lanes where sha = ? and lane = ?", got["sha"], got["lane"])[0][0]
    )
    return {
        step["cause"]: (step["gaps"], step["cuda_total"], [test["test_name"] for test in step["tests"]])
        for step in got["adjustments"]
    }


def test_each_cause_is_listed_with_its_tests(parity, world):
    moved = {Id("default", "distributed.test_d", "TestIt", "test_d3"): PASS}
    named = {Id("default", "test_a", "TestIt", f"test_f[<function f at 0x7f00>-{n}]"): PASS for n in (1, 2)}
    excluded = {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): PASS}
    cuda = suite(a3=PASS) | moved | named | excluded
    run = world.trunk(cuda, suite(a1=SKIP, a3=PASS, b1=Case(crashes=True), d3=PASS) | named)
    run.job(MI350, "inductor").cancel()
    sha = run.commit.sha
    parity.run("ingest", sha, status=3)
    old = old_csv(
        parity,
        "distributed.test_d,TestIt,test_d3,default,MISSED,PASSED",
        "distributed.test_d,TestIt,test_d3,distributed,PASSED,MISSED",
        "test_a,TestIt,test_f[<function f ,default,PASSED,PASSED",
        "test_a,TestIt,test_a3,default,MISSED,PASSED",
        "test_a,TestIt,test_gone,default,SKIPPED,PASSED",
        "test_jit_cuda_fuser,TestIt,test_x,default,MISSED,PASSED",
        "test_s,TestIt,test_s1,slow,SKIPPED,PASSED",
        "test_s,TestIt,test_s2,slow,SKIPPED,SKIPPED",
        **dict.fromkeys(("b1", "i1", "i2"), "MISSED,PASSED"),
    )
    assert adjustments(parity, old, sha, status=3) == {
        "slow_apart": (-1, -1, ["test_s1"]),
        "excluded": (-1, -1, ["test_x"]),
        "lost_evidence": (-2, 0, ["test_i1", "test_i2"]),
        "log_failures": (-1, 0, ["test_b1"]),
        "moved_config": (-1, 0, ["test_d3"]),
        "names": (0, 1, ["test_f[<function f at 0x>-1]"]),
        "not_in_csv": (-1, 0, ["test_a3"]),
        "only_in_csv": (-1, -1, ["test_gone"]),
        "different_status": (1, 0, ["test_a1"]),
    }
    for format in ("table", "markdown"):
        text = parity.run("reconcile", old, sha, "--format", format, status=3).stdout
        assert text.index("42.86%") < text.index("moved_config") < text.rindex("91.67%") < text.index("test_d3")
    listed = csv.DictReader(io.StringIO(parity.run("reconcile", old, sha, "--format", "csv", status=3).stdout))
    assert sum(int(row["gaps"]) for row in listed) == -7
    answer = connect(parity.db, warn=False).reconcile(old, sha)
    assert answer.summary | {"adjustments": answer} == parity.json("reconcile", old, sha, status=3)
    assert not answer.complete


def test_retries_and_backends(parity):
    """The scripts let a skip hide a failure, and tell only gloo and nccl apart."""
    tests = "python-pytest/test_a/test_a-{}.xml".format
    parity.write(f"rocm/{tests(1)}", junit(case("test_1", "<failure/>"), timestamp="2026-01-01T00:00:00"))
    parity.write(f"rocm/{tests(2)}", junit(case("test_1", "<skipped/>"), timestamp="2026-01-01T00:01:00"))
    parity.write(f"cuda/{tests(1)}", junit(case("test_1")))
    for lane in ("rocm", "cuda"):
        for folder in ("python-pytest", "dist-mpi-init-env"):
            parity.write(f"{lane}/{folder}/test_b/b.xml", junit(case("test_2")))
        parity.run("import", lane, "--sha", "mine", "--lane", lane)
    parity.write(
        "old.csv", f"{HEADER}test_a,TestIt,test_1,default,SKIPPED,PASSED\ntest_b,TestIt,test_2,default,PASSED,PASSED"
    )
    assert adjustments(parity, "old.csv", "mine") == {"names": (0, 1, ["test_2"]), "retries": (-1, 0, ["test_1"])}


def test_configs_that_only_one_tool_compared(parity, world):
    sha = world.trunk(suite(), suite(d1=SKIP)).commit.sha
    parity.run("ingest", sha, "--config", "default", "--config", "distributed")
    assert adjustments(parity, old_csv(parity, d1=None, d2=None), sha) == {
        "config_not_compared": (0, -2, ["test_i1", "test_i2"]),
        "config_not_in_csv": (1, 2, ["test_d1", "test_d2"]),
    }


@pytest.mark.parametrize("options", [(), ("--legacy-headers",)])
def test_our_own_csv_needs_no_adjustment(parity, world, options):
    sha = world.trunk(suite(a2=FAIL), suite(a1=SKIP, a2=SKIP, b1=None)).commit.sha
    parity.run("ingest", sha)
    parity.run("report", sha, "--out", "out", *options)
    assert adjustments(parity, "out/all_tests_status_mi350.csv", sha) == {}
    got = parity.json("reconcile", "out/all_tests_status_mi350.csv", sha)
    assert (got["theirs"]["agree_pct"], got["theirs_by_older_definition"]["agree_pct"]) == (75, 62.5)
    other = world.trunk(suite(), suite()).commit.sha
    parity.run("ingest", other)
    assert "is of this commit" in parity.run("reconcile", "out/all_tests_status_mi350.csv", other).stderr


def test_the_lane_comes_from_the_name_and_a_subset_counts_what_it_ran(parity, world):
    run = world.run(world.commit())
    for build, cases in ((CUDA, suite()), (MI300, suite()), (NAVI31, suite(a1=SKIP, b1=None, b2=None))):
        world.add_build(run, build, cases)
    sha = run.commit.sha
    parity.run("ingest", sha)
    changes = dict.fromkeys(("d1", "d2", "i1", "i2")) | dict.fromkeys(("b1", "b2"), "MISSED,PASSED")
    old = old_csv(parity, name="20261001_all_tests_status_rx7900.csv", a1="SKIPPED,PASSED", **changes)
    got = parity.json("reconcile", old, sha)
    assert (got["lane"], got["theirs"]["agree_pct"], got["adjustments"]) == ("navi31", 50, [])
    assert "Give --lane" in parity.run("reconcile", old_csv(parity), sha, status=1).stderr
    assert adjustments(parity, "old.csv", sha, "--lane", "mi300") == {}


def test_a_csv_without_cuda_is_refused(parity, world):
    sha = world.trunk(suite(), suite()).commit.sha
    parity.run("ingest", sha)
    parity.write("one.csv", f"{HEADER}test_a,TestIt,test_a1,default,PASSED,")
    parity.write("base.csv", old_csv(parity).read_text().replace("rocm", "1234abcd").replace("cuda", "5678abcd"))
    for name in ("one.csv", "base.csv"):
        assert "no CUDA results" in parity.run("reconcile", name, sha, status=1).stderr
    assert "does not exist" in parity.run("reconcile", "none.csv", sha, status=1).stderr
