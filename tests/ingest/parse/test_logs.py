"""The log scanner, on synthetic logs in run_test.py's wording."""

import cProfile
import io
import pstats

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.ingest.parse.log import read_log
from parity.ingest.parse.records import Progress

X, NODE = "a/test_a.py::TestIt::test_x", "test/a/test_a.py::TestIt::test_x"
FLAKY = "The following tests failed and then succeeded when run in a new process"


def scan(*lines, encoding="utf-8-sig", end="\n"):
    return read_log(io.BytesIO("".join(f"2026-01-01T00:00:00.1234567Z {line}{end}" for line in lines).encode(encoding)))


def in_block(*lines):
    """While two other files run."""
    started = [f"Running {unit} ... [x]" for unit in ("test_b 1/1", "a/test_a, not (TestA or TestB) 2/3", "test_c 1/1")]
    block = "LOG FILE of a/test_a, not (TestA or TestB) 2/3 (a.log)"
    return [
        *started,
        f"PRINTING {block}",
        *lines,
        f"FINISHED PRINTING {block}",
        "test_b 1/1 was successful",
        "Finished test_c 1/1 ... [x]",
    ]


def found(log):
    return [(incident.kind, incident.test_file, incident.test_name) for incident in log.incidents]


@pytest.mark.parametrize(
    ("lines", "incidents"),
    [
        ([f"{X} SKIPPED [0.1s] (Fatal Python error, SIGABRT is produced)", "Got exit code 0"], []),
        ([f"{X} FAILED [0.1s]", "Got exit code 1", f"{X} PASSED [0.1s]", "Test succeeded in new process"], []),
        ([f"{X} Fatal Python error: Aborted", "Got exit code -6 (SIGIOT)"], [("crash", "test_x")]),
        ([f"{X} ", "Memory access fault by GPU node-2", "Got exit code 1"], [("crash", "test_x")]),
        ([f"{X} a warning", "PASSED [0.1s]", "Got exit code 137"], [("crash", None)]),
        (
            [f"{X} PASSED [0.1s]", "=== 3 passed, 1 xfailed in 2s ===", "Got exit code -11 (SIGSEGV)"],
            [("crash_at_exit", None)],
        ),
        ([f"{X} ", "Command took >30min, returning 124", "Got exit code 124"], [("timeout", "test_x")]),
        (
            ["Command took >30min, returning 124", "Got exit code 124", "No stepcurrent file found."],
            [("timeout", None)],
        ),
        (["Command took >30min, returning 124", f"TIMED OUT: {NODE}"], [("timeout", "test_x")]),
        (["Got exit code 1", "No stepcurrent file found."], [("crash", None)]),
        ([f"FAILED [0.1s] {X} - torch.OutOfMemoryError: HIP out of memory."], [("oom", "test_x")]),
        ([f"{X} FAILED [0.1s]", "E   torch.cuda.OutOfMemoryError: CUDA out of memory."], [("oom", "test_x")]),
        (["torch.OutOfMemoryError: CUDA out of memory, in a benchmark"], []),
        (
            [f"\x1b[31mFAILED CONSISTENTLY: {NODE}\x1b[0m", f"The following tests failed consistently: ['{NODE}']"],
            [("consistent_failure", "test_x")],
        ),
        (
            [f"{FLAKY}{[NODE + '[a]b::c, d]', NODE + '[it' + chr(39) + 's at 0x1f]']}"],
            [("flaky", "test_x[a]b::c, d]"), ("flaky", "test_x[it's at 0x]")],
        ),
        (["Stopping at first consistent failure"], [("stopped", None)]),
        ([f"{X} Got exit code -9 (SIGKILL)"], [("crash", "test_x")]),
        ([f"{X} PASSED [0.1s] [ 50%]Got exit code -9 (SIGKILL)"], [("crash", None)]),
        ([f"{X} ", "Got exit code 1"], [("crash", "test_x")]),
        ([f"{X} a warning", "FAILED [0.1s] [ 50%]", "Got exit code 1"], []),
        (['    print(f"Got exit code {code}")'], []),
        (["Got exit code 1", "FAILED CONSISTENTLY: a/test_a"], [("consistent_failure", None), ("crash", None)]),
    ],
)
@pytest.mark.parametrize("form", [{}, {"encoding": "utf-16", "end": "\r\n"}, {"end": "\r"}])
def test_each_incident_is_tied_to_the_file_of_its_block(lines, incidents, form):
    assert found(scan(*in_block(*lines), **form)) == [(kind, "a.test_a", name) for kind, name in incidents]


@pytest.mark.parametrize(
    "prefix", ["", "[2026-01-01T00:00:00.123Z] ", "2026-01-01T00:00:00+02:00\xa0", "\x1b[1m2026-01-01T00:00:00Z "]
)
def test_other_ways_to_stamp_a_line(prefix):
    log = read_log(io.BytesIO(f"{prefix}{FLAKY}{[NODE]}".encode()))
    assert found(log) == [("flaky", "a.test_a", "test_x")]


def test_a_job_that_times_out_names_the_files_that_were_running():
    log = scan(
        "Running test_a 1/1 ... [x]",
        "Running test_b 1/1 ... [x]",
        "test_a 1/1 was successful",
        "##[error]The action 'Test' has timed out after 270 minutes.",
    )
    assert found(log) == [("job_timeout", None, None), ("unfinished", "test_b", None)]


def test_a_crash_outside_any_block_is_laid_to_every_file_that_was_running():
    log = scan(
        "Running test_a 1/1 ... [x]",
        "Running test_b 1/1 ... [x]",
        "Got exit code -9",
        "test_a 1/1 failed!",
        "test_b 1/1 failed!",
    )
    assert found(log) == [("crash", "test_a", None), ("crash", "test_b", None)]


RUN, DONE, FINISHED = "Running test_a 2/3 ... [x]", "test_a 2/3 was successful", "Finished test_a 2/3 ... [x]"
SERIAL, THE_REST = (f"Executing ['python', 'test_a.py', '-m', '{marker}'] ..." for marker in ("serial", "not serial"))
BLOCK = "PRINTING LOG FILE of test_a 2/3 (a.log)"
STOPS = [
    "=== test session starts ===",
    "collected 2 items",
    "!!! stopping after 1 failures !!!",
    "=== 1 failed in 1s ===",
]
COMPLETES = ["=== test session starts ===", "collected 2 items", "=== 2 passed in 1s ==="]


@pytest.mark.parametrize(
    ("lines", "progress"),
    [
        ([RUN, DONE], "SUCCEEDED"),
        ([RUN], "UNFINISHED"),
        (["Name: tests to run (est. time: 1min)", "  Serial tests (1):", "    test_a 2/3"], "UNFINISHED"),
        (["Name: excluded (est. time: 1min)", "    test_a 2/3"], "LEFT_OUT"),
        ([RUN, SERIAL, DONE, FINISHED], "UNFINISHED"),
        ([RUN, DONE, "Running 0 items in this shard:", FINISHED], "UNFINISHED"),
        ([RUN, SERIAL, DONE, FINISHED, RUN, THE_REST, DONE], "UNFINISHED"),
        ([RUN, SERIAL, DONE, FINISHED, RUN, THE_REST, DONE, "Running 0 items in this shard:", FINISHED], "SUCCEEDED"),
        ([RUN, DONE, "Running distributed tests for the gloo backend with env init_method"], "UNFINISHED"),
        ([RUN, BLOCK, *STOPS, "Got exit code 1", *COMPLETES, f"FINISHED {BLOCK}", "test_a 2/3 failed!"], "ENDED"),
        ([RUN, SERIAL.replace("'serial'", "'(serial) and (periodic)'"), DONE, FINISHED], "UNFINISHED"),
        ([RUN, SERIAL.replace("'serial'", "'(not multigpu)'"), DONE, FINISHED], "SUCCEEDED"),
        ([RUN, SERIAL.replace("'serial'", "'(quick)'"), DONE, FINISHED], "NARROWED"),
        ([RUN, SERIAL.replace("'-m', 'serial'", "'--only-some'"), DONE, FINISHED], "NARROWED"),
        ([RUN, THE_REST, DONE, FINISHED], "NARROWED"),
        (["Name: tests to run (est. time: 1min)", "  Parallel tests (1):", "    test_a 2/3", RUN, DONE], "UNFINISHED"),
    ],
)
def test_how_far_a_slice_got(lines, progress):
    log = scan(*lines)
    assert {str(which): state for which, state in log.slices.items()} == {"test_a 2/3": Progress[progress]}
    assert log.ended_badly == (progress in ("UNFINISHED", "ENDED"))


@pytest.mark.parametrize(
    ("lines", "progress"),
    [
        (COMPLETES, [Progress.SUCCEEDED]),
        (STOPS, [Progress.UNFINISHED]),
        ([COMPLETES[0], "collected 9 items / 7 deselected", COMPLETES[2]], [Progress.NARROWED]),
    ],
)
def test_a_slices_own_log_proves_it_only_if_it_ran_every_test(lines, progress):
    assert list(read_log(io.BytesIO("\n".join(lines).encode()), "test_a_2.3_0a1b_.log").slices.values()) == progress


@pytest.mark.parametrize(("folder", "files"), [("test-reports/python-pytest/test_a", ["test_a"]), ("elsewhere", [])])
def test_pytorchs_runner_names_its_file_by_the_reports_folder(folder, files):
    log = scan(f"Test results will be stored in {folder}/r.xml", *COMPLETES)
    assert ([which.test_file for which in log.slices], log.ended_badly) == (files, False)


GOOGLETEST = [
    "[==========] Running 2 tests from 1 test suite.",
    "[==========] 2 tests from 1 test suite ran. (3 ms total)",
]


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (["Running tests...", "!!! WARNING !!!", "...", "Traceback (most recent call last):", *COMPLETES], None),
        ([".F", *STOPS[2:3], "1 failed, 1 passed in 0.1s"], "stopped (stopping after 1 failures)"),
        ([COMPLETES[0], "collected 3 items", f"a.py .{COMPLETES[0]}", *COMPLETES[1:]], "broke off in a"),
        ([*COMPLETES, "ImportError while loading conftest '/src/conftest.py'."], "ended (pytest could not start)"),
        (["run.sh: line 4:   412 Killed       python a.py"], "ended (Killed python a.py)"),
        (
            [".Fatal Python error: Aborted", "..s [100%]", "2 passed, 1 skipped in 1s"],
            "crashed (Fatal Python error: Aborted)",
        ),
        (["...s [100%]", "2 passed, 1 skipped in 1s"], "stopped (before all its tests had run)"),
        (["Ran 2 tests in 0.1s", "OK (skipped=1)"], None),
        (["Ran 2 tests in 0.1s", "FAILED (fail"], "stopped (the log does not say whether it passed)"),
        (GOOGLETEST, None),
        ([GOOGLETEST[0], *GOOGLETEST], "broke off"),
    ],
)
def test_how_a_ci_job_of_plain_runners_ended(lines, ending):
    log = scan(*lines)
    assert (log.ending, log.ended_badly) == (ending, bool(ending))


def test_the_sessions_of_torchruns_ranks_overlap_and_a_retry_resumes_them():
    ranks = [line for line in COMPLETES for _ in range(8)]
    assert not scan(*ranks).ended_badly
    assert scan(*ranks[:-1]).ended_badly
    assert not scan(*ranks[:-1], "RETRY: tests/test_a.py attempt 2/3 (previous rc=1)", *ranks).ended_badly


def test_the_work_grows_in_step_with_the_number_of_failed_files():
    def steps(files):
        lines = [f"Running test_{n} 1/1 ... [x]" for n in range(files)]
        for n in range(files):
            lines += [
                "Got exit code -9",
                f"FAILED CONSISTENTLY: test_{n}",
                f"test_{n} 1/1 failed! Received signal: SIGBUS",
            ]
        profile = cProfile.Profile()
        profile.runcall(scan, *lines)
        return pstats.Stats(profile).total_calls

    assert steps(2000) < 2.2 * steps(1000)


def test_a_list_longer_than_any_buffer_is_read_whole():
    assert len(scan(f"{FLAKY}{[f'{NODE}_{n}' for n in range(5000)]}").incidents) == 5000


@pytest.mark.parametrize(
    ("line", "toolkit"),
    [
        ("  - Build settings: BLAS_INFO=mkl, CUDA_VERSION=12.1, X=1", "CUDA 12.1"),
        ("+ export ROCM_VERSION=7.1.0", "ROCm 7.1.0"),
        ("| Driver Version: 525.1  CUDA Version: 12.0 |", None),
    ],
)
def test_image_and_toolkit(line, toolkit):
    log = scan('docker pull "${DOCKER_IMAGE}"', "  DOCKER_IMAGE: registry.example/ci:abc", line)
    assert (log.docker_image, log.toolkit) == ("registry.example/ci:abc", toolkit)


PIECES = [
    *in_block(),
    X,
    NODE,
    FLAKY,
    "FAILED CONSISTENTLY: ",
    "Got exit code ",
    "-",
    "124",
    "9" * 30,
    "['",
    "']",
    "\\",
    "\\x00",
    "\\ud800",
    "\0",
    "::",
    "[",
    "\n",
    "\n",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_incidents_that_can_be_stored(pieces):
    for incident in scan("".join(pieces)).incidents:
        assert b"\0" not in "".join(filter(None, incident)).encode()
        assert incident.test_file != ""
