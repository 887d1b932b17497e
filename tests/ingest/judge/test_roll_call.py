"""Tests listed, less tests reported."""

import pytest
from driver import FAIL, PASS, Id, case, junit, statuses, suite

from parity.demo import artifacts
from parity.demo.world import MI350

RUN, DONE, FINISHED = "Running test_a {} ... [x]", "test_a {} was successful", "Finished test_a {} ... [x]"
OTHER_FILE = {Id("default", "test_c", "TestIt", "test_c1"): PASS}
FOLDER = "test-reports/python-pytest/test_a"


def launch(label="1/1", tests=None, count=None, arguments=()):
    ids = ", ".join(f"test/test_a.py::TestIt::test_{name}" for name in tests or "")
    said = (
        [f"Running {count or len(tests)} items in this shard" + (f": {ids}" if ids else "")] if tests or count else []
    )
    command = f"Executing {['python', 'test_a.py', *arguments]} ... [x]"
    return [RUN.format(label), command, DONE.format(label), *said, FINISHED.format(label)]


def imported(parity, lines, *reports):
    """The status of test_z, which only CUDA has, and the losses."""
    parity.write(f"cuda/{FOLDER}/0.xml", junit(*(case(f"test_{name}") for name in "abz")))
    parity.run("import", "cuda", "--sha", "s", "--lane", "cuda")
    parity.write("rocm/job.log", "\n".join(lines))
    for place, names in enumerate(reports):
        parity.write(f"rocm/{FOLDER}/{place}.xml", junit(*(case(f"test_{name}") for name in names)))
    parity.run("import", "rocm", "--sha", "s", "--lane", "mi350", status=(0, 3))
    return statuses(parity)["test_z"], " ".join(detail for (detail,) in parity.rows("select detail from losses"))


@pytest.mark.parametrize(
    ("lines", "reports", "why"),
    [
        (launch(tests="ab"), ["ab"], ""),
        (launch(tests="ab"), ["a", "a", "b"], ""),
        (launch(tests=["a", "b", "c[x, y::z]", "é "]), ["a", "ab", ["c[x, y::z]", "é "]], ""),
        (launch(tests="ab"), ["a"], "no report holds 1 of the 2 tests that the log lists, such as TestIt::test_b"),
        (launch(tests="ab"), ["a", "a"], "such as TestIt::test_b"),  # a retry does not stand in for it
        (launch(count=2), ["ab"], ""),
        (launch(count=3), ["ab", "b"], "the log counts 3 tests, and the reports hold 2"),
        (launch(tests="abc", count=4), ["abc"], "the log counts 4 tests"),  # the line was cut
        (launch("1/2", "a") + launch("2/2"), ["a"], ""),  # the second collected nothing
        (launch("1/2") + launch("2/2"), ["a", "b"], ""),
        (launch("1/2") + launch("2/2"), ["a"], "it has no report"),  # with no list at all, each launch needs one
        ([*launch("1/2", "a"), RUN.format("2/2"), "test_a 2/2 failed!"], ["a"], "listed no test and left no report"),
    ],
)
def test_a_file_is_lost_unless_the_sum_comes_out_even(parity, lines, reports, why):
    status, losses = imported(parity, lines, *reports)
    assert status == ("UNKNOWN" if why else "MISSED")
    assert why in losses


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["-vv", "--reruns=2", "-p", "no:xdist"], "MISSED"),
        (["-m", "(serial)"], "UNKNOWN"),
        (["-m", "(quick)"], "UNKNOWN"),
        (["--only-new-tests"], "UNKNOWN"),
    ],
)
def test_after_a_bad_end_only_a_launch_that_selects_everything_proves_a_file(parity, arguments, status):
    lines = [*launch(tests="ab", arguments=arguments), "##[error]Process completed with exit code 1."]
    assert imported(parity, lines, "ab")[0] == status


@pytest.mark.parametrize("narrowed_first", [False, True])
@pytest.mark.parametrize(
    ("others", "reports", "status"),
    [
        (launch(tests="ab"), ["ab"], "MISSED"),
        (launch("1/2", "a") + launch("2/2", "b"), ["a", "b"], "MISSED"),
        (launch("1/2", "a"), ["a"], "UNKNOWN"),
        (launch("1/2", "a") + launch("2/2", "b", arguments=["-k", "b"]), ["a", "b"], "UNKNOWN"),
        (launch(tests="ab", arguments=["-m", "(serial)"]), ["ab"], "UNKNOWN"),
    ],
)
def test_a_narrowed_launch_neither_adds_to_a_proof_nor_undoes_it(parity, others, reports, status, narrowed_first):
    narrowed = launch(tests="a", arguments=["-k", "test_a"])
    lines = narrowed + others if narrowed_first else others + narrowed
    assert imported(parity, [*lines, "##[error]Process completed with exit code 1."], "a", *reports)[0] == status


def test_a_file_that_the_command_excludes_stays_a_gap_beside_a_red_job(parity, world):
    run = world.trunk(suite(), suite(a1=FAIL, b1=None, b2=None) | OTHER_FILE)
    for job in (job for job in run.jobs if "mi350" in job.name and job.log_on_s3):
        job.log_on_s3 += "2026-01-01T00:00:00.0000000Z + python test/run_test.py --exclude test_x test_b --verbose\n"
    parity.run("ingest", run.commit.sha)
    assert parity.by_name("gaps") == {"test_b1": "MISSED", "test_b2": "MISSED"}


def test_of_two_red_shards_only_the_one_that_left_work_undone_is_named(parity, world):
    run = world.trunk(suite(), suite(a1=FAIL))
    jobs = [run.job(MI350, "default", shard) for shard in (1, 2)]
    (cut,) = [job for job in jobs if job.conclusion == "success"]
    cut.conclusion, cut.on_github = "failure", None
    cut.on_s3 = artifacts.zipped({"test-reports/python-pytest/test_b/0.xml": junit()})
    lines = ["x" * 1024, "Running test_b 1/1 ... [x]", "Executing ['python', 'test_b.py', '-m', '(serial)']"]
    lines += ["test_b 1/1 was successful", "Running 0 items in this shard:"]
    cut.log_on_s3 = "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines)
    parity.run("ingest", run.commit.sha, status=3)
    assert parity.rows("select distinct job_id from losses where cause = 'ended_early'") == [(cut.id,)]
