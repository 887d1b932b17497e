"""`parity import`: logs beside reports."""

import gzip

import pytest
from driver import case, junit
from importing import FAILURE, LAYOUT, TWO_TESTS, changes, load


def test_a_log_marks_flaky_tests_under_any_backend_and_config(parity):
    spawn = "test/distributed/test_spawn.py::TestIt::test_x"
    files = {
        f"test-distributed-1-1_1/dist-{b}-init-env/distributed.test_spawn/r.xml": junit(case("test_x"))
        for b in ("gloo", "nccl")
    }
    load(
        parity,
        files
        | {
            "12345678.gz": gzip.compress(
                f"The following tests failed and then succeeded when run in a new process['{spawn}']".encode()
            )
        },
    )
    assert parity.rows("select test_file, flaky from verdicts order by 1") == [
        (f"distributed.test_spawn_dist-{b}-init-env", 1) for b in ("gloo", "nccl")
    ]


def test_a_log_alone_gives_verdicts_and_is_incomplete(parity):
    log = "test_a.py::TestIt::test_x Fatal Python error: Aborted\nGot exit code -6 (SIGABRT)\n"
    log += "FAILED CONSISTENTLY: test/test_a.py::TestIt::test_x\n"
    load(parity, {"job.txt": log}, "--fail-on-red", status=4)
    assert parity.by_name("verdicts", "status, message, seconds") == {
        "test_x": ("FAILED", "failed consistently: crashed with SIGABRT (exit code -6)", None)
    }
    assert parity.rows("select count(*) from results") == [(0,)]
    crash = next(row for row in parity.json("incidents", "mine") if row["kind"] == "crash")
    assert "Fatal Python error: Aborted" in crash["lines"]


def test_only_the_logs_flaky_list_makes_a_reported_pass_flaky(parity):
    node = "test/test_a.py::TestIt::test"
    log = f"FAILED CONSISTENTLY: {node}_x\nThe following tests failed and then succeeded['{node}_y']"
    load(parity, {f"{LAYOUT}/test_a/a.xml": junit(case("test_x"), case("test_y")), "42": log})
    assert parity.by_name("verdicts", "flaky") == {"test_x": 0, "test_y": 1}


def test_a_loose_log_invents_no_failure_in_another_config(parity):
    files = {
        f"test-default-1-1_7/{LAYOUT}/test_a/a.xml": junit(case("test_w")),
        f"test-inductor-1-1_8/{LAYOUT}/test_a/a.xml": junit(case("test_x", FAILURE)),
        "job.log": "FAILED CONSISTENTLY: test/test_a.py::TestIt::test_x",
    }
    load(parity, files)
    assert parity.by_name("verdicts", "config") == {"test_w": "default", "test_x": "inductor"}
    load(parity, {"job.log": "FAILED CONSISTENTLY: test/test_a.py::TestIt::test_y"}, status=3)
    assert parity.by_name("verdicts", "config") == {"test_w": "default", "test_x": "inductor", "test_y": "default"}


def test_a_crash_in_a_loose_log_may_be_of_any_config(parity):
    files = {
        f"test-{config}-1-1_/{LAYOUT}/{file}/a.xml": junit(case("test_x"))
        for config in ("default", "inductor")
        for file in ("test_a", "test_b")
    }
    load(parity, files, label="before")
    del files[f"test-inductor-1-1_/{LAYOUT}/test_b/a.xml"]
    load(parity, files | {"job.log": "test_b.py::TestIt::test_x \nGot exit code -11 (SIGSEGV)"}, status=3)
    assert changes(parity) == {("test_b", "test_x"): "unknown"}


def test_a_log_that_shows_no_test_run_gets_a_warning(parity):
    done = load(parity, {"r.xml": TWO_TESTS, "build.log": "Compiling...\n", "usage_log.txt": "{}"})
    assert [line for line in done.stderr.splitlines() if "warning" in line] == [
        "warning: nothing in mine/build.log shows a test run, so it cannot reveal a crash. Is it the right log?"
    ]


@pytest.mark.parametrize(
    ("log", "unknown"),
    [
        ("##[error]Process completed with exit code 1.", "abc"),
        ("Running test_a 1/2 ... [x]\ntest_a 1/2 was successful\n##[error]Process completed with exit code 1.", "ac"),
        ("Running test_a 1/1 ... [x]\ntest_a 1/1 failed!", "c"),
        ("Running test_c 1/1 ... [x]\ntest_c 1/1 was successful", "c"),
        (
            "Executing ['test_c.py']\ntest_c 1/1 was successful\nRunning 0 items in this shard:\nFinished test_c 1/1 ... [x]",
            "",
        ),
        ("=== test session starts ===\ncollected 1 item\ntest_c.py . [100%]\n=== 1 passed in 0.1s ===", "c"),
        ("...  [100%]\n3 passed in 0.1s", "abc"),
        ("..  [100%]\n2 passed in 0.1s", ""),
        ("Traceback (most recent call last):\nImportError: no libhip", "abc"),
    ],
)
def test_what_a_loose_log_leaves_unknown(parity, log, unknown):
    def reports(files, *names):
        return {f"{LAYOUT}/test_{file}/1.xml": junit(*map(case, names)) for file in files}

    load(parity, reports("abc", "test_gone"), label="before")
    load(parity, reports("ab", "test_new") | {"run.log": log}, status=(0, 3))
    found = changes(parity, status=3 if unknown else 0)
    assert {file: found[f"test_{file}", "test_gone"] for file in "abc"} == {
        file: "unknown" if file in unknown else "removed" for file in "abc"
    }
