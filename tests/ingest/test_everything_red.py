"""Failed files and jobs that name no test, and the machine that ran each job. The logs are synthetic."""

import io
import sqlite3
from contextlib import closing

import pytest
from driver import suite

from parity.demo.world import MI350
from parity.ingest.parse.log import read_log

DONE = (0, 3)
EXIT = "##[error]Process completed with exit code 1."
NO_GPU = "Failed to detect GPUs on the runner"


def log(*lines):
    return "".join(f"2026-10-06T07:38:21.0000000Z {line}\n" for line in lines)


def select(parity, sql):
    with closing(sqlite3.connect(parity.db)) as db:
        return db.execute(sql).fetchall()


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([NO_GPU, EXIT, "No files were found", EXIT], NO_GPU),
        (["mv: cannot stat 'td_results.json'", EXIT, "##[group]Run rocminfo", "##[endgroup]", NO_GPU, EXIT], NO_GPU),
        (
            ["ImportError: no libfoo.so", "Bye", "+ sccache_epilogue", "Cache errors 0", EXIT],
            "ImportError: no libfoo.so",
        ),
        (["Downloading", "##[error]Unable to download artifact(s)"], "Unable to download artifact(s)"),
        (["Earlier", "##[group]Run false", "shell: bash", "##[endgroup]", EXIT], "Process completed with exit code 1."),
    ],
)
def test_a_jobs_last_words(lines, words):
    assert read_log(io.BytesIO(log(*lines).encode())).last_words == {"": words}


def test_a_job_that_died_in_set_up_has_one_row_and_its_loss_quotes_the_log(parity, world):
    run = world.trunk(suite(), suite())
    job = run.job(MI350, "default")
    job.lose_reports()
    job.conclusion, job.log_on_s3 = "failure", log(NO_GPU, EXIT)
    parity.run("ingest", run.commit.sha, status=3)
    assert select(parity, "select job_id, test_file, message from _unnamed_failures") == [(job.id, None, NO_GPU)]
    [(detail, remedy)] = select(parity, "select distinct detail, remedy from losses where cause = 'lost_shard'")
    assert NO_GPU in detail and "later" not in remedy


def test_a_file_that_did_not_load_has_one_row_and_explains_its_job(parity, world):
    run = world.trunk(suite(), suite())
    job = run.job(MI350, "default")
    died = ["SyntaxError: invalid decimal literal", "Got exit code 1", "No stepcurrent file found."]
    job.log_on_s3 += log("Running test_x 1/1 ... [now]", *died, "test_x 1/1 failed!", EXIT)
    job.conclusion = "failure"
    parity.run("ingest", run.commit.sha, status=DONE)
    assert select(parity, "select test_file, message from _unnamed_failures") == [("test_x", died[0])]


def test_a_machine_is_filled_in_and_never_forgotten(parity, world):
    run = world.trunk(suite(), suite())
    job = run.job(MI350, "default")
    job.runner_name = "gpu-node-7"
    parity.run("ingest", run.commit.sha)
    with closing(sqlite3.connect(parity.db)) as db:  # as an upgrade leaves it
        db.executescript("update _jobs set runner_name = null; update _runs set runners_listed = 0")
    for job.runner_name in ("gpu-node-7", None):
        parity.run("ingest", run.commit.sha)
        assert select(parity, "select id, runner_name from jobs where runner_name not null") == [(job.id, "gpu-node-7")]
