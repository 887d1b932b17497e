"""Runs with no CUDA of their own: their baseline, their history and their versions. The reports are synthetic."""

import pytest
from driver import case, junit

SKIPPED, FAILED = '<skipped message="no"/>', '<failure message="1 != 2"/>'


def load(parity, label, lane, tests, *options, log=None, status=0):
    folder = f"{label}-{lane}"
    parity.write(f"{folder}/r.xml", junit(*(case(name, body, file="test_a.py") for name, body in tests.items())))
    if log:
        parity.write(f"{folder}/job.log", log)
    return parity.run("import", folder, "--sha", label, "--lane", lane, *options, status=status)


def nightly(parity, day, tests, **more):
    options = ("--baseline", "base", "--branch", "rock", "--date", f"2026-03-{day:02}")
    return load(parity, f"n{day}", "gpu", tests, *options, **more)


@pytest.fixture
def base(parity):
    load(parity, "base", "cuda", dict.fromkeys(("test_a", "test_b", "test_c", "test_newer"), ""))


def test_gaps_are_against_the_baseline_and_follow_it(parity, base):
    nightly(parity, 1, {"test_a": SKIPPED, "test_b": FAILED, "test_c": ""})
    assert parity.by_name("gaps", sha="n1") == {"test_a": "SKIPPED"}
    assert parity.by_name("failures", "cuda_status", sha="n1") == {"test_b": "PASSED"}
    assert parity.rows("select cuda_total, gaps, only_baseline from parity_summary") == [(3, 1, 1)]
    for command in ("gaps", "report"):
        done = parity.run(command, "n1")
        assert "Only the baseline has 1 test," in " ".join((done.stdout + done.stderr).split())
    assert "cuda" in parity.run("why", "test_a", "n1").stdout
    parity.run("report", "n1", "--out", "out")
    revision = parity.rows("select revision from revisions where sha = 'n1'")

    load(parity, "base", "cuda", {"test_a": SKIPPED, "test_b": FAILED, "test_c": ""})
    assert parity.by_name("gaps", sha="n1") == {}
    assert parity.by_name("failures", "cuda_status", sha="n1") == {"test_b": "FAILED"}
    assert parity.rows("select revision from revisions where sha = 'n1'") != revision  # so an export copies it again


def test_runs_join_a_history_by_their_dates(parity, base):
    version = "torch==2.13.0+rocm{}\n=== test session starts ===\ntest_a.py . [100%]\n=== 1 passed in 0.1s ===\n".format
    nightly(parity, 9, {"test_a": SKIPPED, "test_b": FAILED, "test_c": SKIPPED}, log=version("7.14.0"))
    nightly(parity, 1, {"test_a": "", "test_b": "", "test_c": ""}, log=version("7.13.0"))
    nightly(parity, 5, {"test_a": SKIPPED, "test_b": FAILED, "test_newer": ""})
    assert parity.by_name("gaps", "since_sha", sha="n9") == {"test_a": "n5", "test_c": "n9"}
    assert parity.by_name("failures", "since_sha", sha="n9") == {"test_b": "n5"}
    done = parity.run("diff", "rock~7d", "rock")
    assert "ROCm changed from 7.13.0 to 7.14.0" in done.stdout + done.stderr
    assert "torch changed" not in done.stdout + done.stderr
    assert "n9 (rock, 2026-03-09 00:00, torch 2.13.0, ROCm 7.14.0" in parity.run("report", "rock").stdout


@pytest.mark.parametrize(
    ("label", "lane", "options", "said"),
    [
        ("new", "gpu", ("--baseline", "absent"), "no commit absent"),
        ("new", "gpu", ("--baseline", "n1"), "no cuda results"),
        ("new", "gpu", ("--branch", "main"), "cannot join"),
        ("n1", "cuda", (), "both its own cuda and the baseline"),
        ("n1", "gpu", ("--branch", "other"), "cannot move"),
    ],
)
def test_a_refused_run_stores_nothing(parity, base, label, lane, options, said):
    nightly(parity, 1, {"test_a": ""})
    before = parity.rows("select * from commits join lanes using (sha)")
    assert said in " ".join(load(parity, label, lane, {"test_a": SKIPPED}, *options, status=1).stderr.split())
    assert parity.rows("select * from commits join lanes using (sha)") == before


def test_a_test_that_the_run_deselected_is_a_gap(parity, base):
    log = (
        "Executing: python test/run_test.py --keep-going -k not test_b\n"
        "Running test_a 1/1 ... [2026-03-01 00:00:00]\n"
        "Executing ['python', '-bb', 'test_a.py', '-k', 'not test_b', '--use-pytest'] ... [2026-03-01 00:00:00]\n"
        "test_a 1/1 was successful, full logs can be found in artifacts with path test/test-reports/test_a_1.1_0_.log\n"
    )
    nightly(parity, 1, {"test_a": "", "test_c": ""}, log=log)
    assert parity.by_name("gaps", "cause", sha="n1") == {"test_b": "deselected"}
    assert parity.rows("select cuda_total, only_baseline from parity_summary") == [(3, 1)]


def test_a_baselines_bad_end_counts_only_for_a_run_whose_tests_it_hides(parity):
    load(parity, "base", "cuda", {"test_a": "", "test_b": FAILED})
    nightly(parity, 1, {"test_a": "", "test_b": ""})
    nightly(parity, 2, {"test_a": "", "test_b": "", "test_c": SKIPPED}, status=3)
    for command in ("gaps", "report"):
        parity.run(command, "n1")
        done = parity.run(command, "n2", status=3)
        assert "1 test is UNKNOWN" in " ".join((done.stdout + done.stderr).split())
    assert parity.rows("select sha, complete from lanes where lane = 'gpu' order by sha") == [("n1", 1), ("n2", 0)]
