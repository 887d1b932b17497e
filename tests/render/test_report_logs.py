"""`parity report`: failures that only a log shows, and the ROCm scripts' columns."""

import csv
import io
from itertools import takewhile

import pytest
from browsing import browsing
from driver import FAIL, Case, suite

from parity.demo.world import CUDA, MI350

DONE = (0, 3)  # whether evidence was lost is not the point here
TIMED_OUT = ("Command took >30min, returning 124", "Got exit code 124")


def also_runs(job, name, *lines, ending="failed!"):
    """Begin the job's log with a file that writes no report."""
    said = [f"Running {name} ... [2026-10-06 07:38:21.639003][1.0]", *lines, f"{name} {ending}"]
    said.append(f"Finished {name} ... [2026-10-06 07:38:22.639003][2.0], took 0.02min")
    log = job.log_on_s3.splitlines(keepends=True)
    place = next(number for number, line in enumerate(log) if " Running test_" in line)
    log[place:place] = [f"{log[place].split()[0]} {line}\n" for line in said]
    job.log_on_s3 = job.log_on_github = "".join(log)
    job.conclusion = "failure" if ending == "failed!" else job.conclusion


def ingested(parity, run):
    parity.run("ingest", run.commit.sha, status=DONE)
    return run.commit.sha


def summary(parity, sha):
    """{title: rows}, from the CSV."""
    rows = list(csv.reader(io.StringIO(parity.run("report", sha, "--format", "csv", status=DONE).stdout)))
    return {rows[n + 1][0]: list(takewhile(bool, rows[n + 2 :])) for n, row in enumerate(rows) if not row}


def records(table):
    return [dict(zip(table[0], row, strict=True)) for row in table[1:]]


def test_a_failed_binary_is_in_every_format_and_on_the_page(parity, world):
    run = world.trunk(suite(), suite())
    also_runs(run.job(MI350, "default"), "cpp/test_api 1/1")
    sha = ingested(parity, run)
    for format in ("table", "markdown", "csv"):
        text = parity.run("report", sha, "--format", format, status=DONE).stdout
        assert "cpp.test_api" in text.partition("FAILED TESTS")[2].partition("LOG-BASED")[0]
        assert "No failed tests" not in text and "Failed in logs" in text
    [lane] = parity.json("report", sha, status=DONE)["lanes"]
    assert (lane["failed"], lane["failed_in_logs"], lane["agree_pct"]) == (0, 1, 100)
    assert [(row["test_file"], row["adds_failure"]) for row in lane["log_failures"]] == [("cpp.test_api", True)]
    with browsing(parity.db) as site:
        page = site.page(f"commit?sha={sha}")
    assert page.column("in_logs", "File") == ["cpp.test_api"] and "No stored result is a failure" not in page.text


@pytest.mark.parametrize("on_cuda_too", [False, True])
def test_a_failed_binary_is_in_the_digest(parity, world, on_cuda_too):
    run = world.trunk(suite(), suite())
    for build in (MI350, CUDA)[: 1 + on_cuda_too]:
        also_runs(run.job(build, "default"), "cpp/test_api 1/1")
    ingested(parity, run)
    digest = parity.json("digest", status=DONE)
    assert [(lane["failed"], lane["failed_in_logs"]) for lane in digest["lanes"]] == [(0, 1)]
    assert [failure["test_file"] for failure in digest["failures"]] == ([] if on_cuda_too else ["cpp.test_api"])
    text = parity.run("digest", "--format", "markdown", status=DONE).stdout
    assert "1 in logs" in text
    assert ("1 failure that CUDA has too" if on_cuda_too else "1 failure only on ROCm") in text


def test_the_csv_has_the_scripts_columns_and_counts(parity, world):
    run = world.trunk(suite(), suite(a1=FAIL))
    job = run.job(MI350, "default", 2)
    also_runs(job, "test_nn 2/3", *TIMED_OUT)
    also_runs(run.job(CUDA, "default"), "test_nn 1/2", *TIMED_OUT)
    tables = summary(parity, ingested(parity, run))
    overall, default = dict(tables["OVERALL"]), dict(tables["TEST DEFAULT"])
    assert (overall["FAILED(rocm)"], overall["TOTAL ROCM"], overall["TOTAL CUDA"]) == ("2", "9", "8")
    assert (default["ROCM"], default["FAILED only in logs (rocm)"]) == ("5", "1")
    assert dict(tables["TEST INDUCTOR"])["ROCM"] == "2"
    failed, logged = tables["FAILED TESTS"], tables["LOG-BASED FAILURES (not in XML)"]
    assert ",".join(failed[0]) == (
        "Arch,Test Config,Test File,Test Class,Test Name,Run Time (s),Job-Level Shard (rocm),Test-Level Shard (rocm),"
        "Job-Level Shard (cuda),Test-Level Shard (cuda),Status (rocm),Status (cuda),Also Failing In,Error Message,"
        "Job ID (rocm),Job ID (cuda)"
    )
    assert [",".join(row[2:13]) for row in failed[1:]] == [
        "test_a,TestIt,test_a1,0.25,1/2,1/1,1/2,1/1,FAILED,PASSED,",
        "test_nn,,,,2/2,2/3,1/2,1/2,FAILED,FAILED,cuda",
    ]
    assert ",".join(logged[0]) == (
        "Arch,Platform,Test Config,Test File,Test Class,Test Name,Run Time (s),Job-Level Shard,Test-Level Shard,"
        "Category,Also Failing In,Log File,Job ID,Error Message"
    )
    [row] = records(logged)
    assert (row["Platform"], row["Test-Level Shard"], row["Category"]) == ("rocm", "2/3", "TIMEOUT")
    assert float(row["Run Time (s)"]) == pytest.approx(job.minutes * 60, abs=1)
    assert row["Log File"].endswith(f"/job/{job.id}")


@pytest.mark.parametrize(
    ("changes", "name", "lines", "ending", "failed"),
    [
        ({"a1": FAIL}, "test_a 1/1", (), "failed!", "1"),
        ({"a1": Case(crashes=True)}, "test_a 1/1", (), "failed!", "1"),
        ({}, "test_nn 1/1", TIMED_OUT, "was successful", "0"),
    ],
)
def test_a_named_failure_counts_once_and_a_file_that_recovered_not_at_all(
    parity, world, changes, name, lines, ending, failed
):
    run = world.trunk(suite(), suite(**changes))
    also_runs(run.job(MI350, "default"), name, *lines, ending=ending)
    assert dict(summary(parity, ingested(parity, run))["OVERALL"])["FAILED(rocm)"] == failed


def test_a_jobs_slices_of_one_file_are_folded(parity, world):
    run = world.trunk(suite(), suite())
    for name in ("cpp/test_api 12/14", "cpp/test_api 6/14"):
        also_runs(run.job(MI350, "default"), name)
    [row] = records(summary(parity, ingested(parity, run))["FAILED TESTS"])
    assert row["Test-Level Shard (rocm)"] == "6,12/14"
