"""`parity import`: files as people have them, verdict rules, logs beside reports, and torchrun."""

import gzip
import io
import tarfile

import pytest
from driver import SKIP, case, junit, suite

from parity.demo.artifacts import zipped

FAILURE, ERROR, SKIPPED = (
    '<failure message="1 != 2">trace</failure>',
    '<error message="boom"/>',
    '<skipped message="no"/>',
)
LAYOUT = "test-reports/python-pytest"
TWO_TESTS = junit(case("test_é", FAILURE, time="1234.567", file="test_a.py"), case("test_b", file="test_a.py"))
READ_AS = {"test_é": ("test_a", "FAILED", 1234.567, "1 != 2"), "test_b": ("test_a", "PASSED", 0.5, None)}


def load(parity, files, *arguments, label="mine", status=0):
    for name, content in files.items():
        parity.write(f"{label}/{name}", content)
    return parity.run("import", label, "--sha", label, "--lane", "gpu", *arguments, status=status)


def changes(parity, status=3):
    return {
        (row["test_file"], row["test_name"]): row["change"]
        for row in parity.json("diff", "before", "mine", status=status)["changes"]
    }


def tarred(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "files",
    [
        {"résultats du jour/report.XML": TWO_TESTS.replace("1234.567", "1.234,567").encode("utf-16")},
        {"report.xml.gz": gzip.compress(TWO_TESTS.encode())},
        {"all.tgz": tarred({"inner.zip": zipped({"a\\report.xml": TWO_TESTS, "__MACOSX/._report.xml": "\0"})})},
        {"all.zip": zipped({"report.xml": TWO_TESTS}), "all/report.xml": TWO_TESTS},
        {"all.zip": zipped({"../../escaped.xml": TWO_TESTS})},
        {
            "report.xml": TWO_TESTS,
            "pom.xml": "<project>&nbsp;",
            "notes.txt": "Run it.",
            ".old/r.xml": "",
            "node_modules/r.xml": "",
            "junit_xml_testdata/r.xml": "",
        },
    ],
    ids=["saved on Windows", "gzipped", "nested", "met twice", "escaping name", "in a source tree"],
)
def test_a_report_reads_the_same_however_it_is_kept(parity, files):
    load(parity, files)
    for view in ("results", "verdicts"):
        assert parity.by_name(view, "test_file, status, seconds, message") == READ_AS
    assert not list(parity.folder.parent.rglob("escaped.xml"))


def test_a_link_to_a_folder_is_not_followed(parity):
    parity.write("elsewhere/report.xml", junit(case("test_other")))
    parity.write("mine/report.xml", TWO_TESTS).with_name("link").symlink_to(parity.folder)
    load(parity, {})
    assert parity.by_name("verdicts").keys() == READ_AS.keys()


@pytest.mark.parametrize(
    "files",
    [
        {"r.xml": ""},
        {"r.xml": "<testsuite><testcase name='a'"},
        {"r.xml": "<testsuite/>"},
        {"r.xml": "<html/>"},
        {"a.zip": "<Error/>"},
        {"job.log": "hello"},
    ],
)
def test_an_import_with_no_verdict_changes_nothing(parity, files):
    (line,) = load(parity, files, status=1).stderr.splitlines()
    assert "no test result in mine" in line
    assert not parity.db.exists()


@pytest.mark.parametrize(
    ("path", "label", "lane"),
    [("absent.xml", "a", "b"), ("r.xml", "a@b", "b"), ("r.xml", "Latest", "b"), ("r.xml", "a", "../b")],
)
def test_bad_arguments(parity, path, label, lane):
    parity.write("r.xml", TWO_TESTS)
    assert len(parity.run("import", path, "--sha", label, "--lane", lane, status=1).stderr.splitlines()) == 1
    assert not parity.db.exists()


@pytest.mark.parametrize(
    ("damaged", "lost"),
    [
        ({f"{LAYOUT}/test_a/2.xml": "<testsuites><testsuite>"}, {"test_a"}),
        ({f"{LAYOUT}/test_a/2.xml": "<testsuite><testcase time='0'/></testsuite>"}, {"test_a"}),
        (
            {"job.log": "Running test_b 1/1 ... [x]\nRunning test_a 1/1 ... [x]\ntest_b 1/1 was successful\n"},
            {"test_a"},
        ),
        ({"job.log": "test_b 2/2 failed! Received signal: SIGSEGV\n"}, {"test_b"}),
        ({"elsewhere.xml": ""}, {"test_a", "test_b"}),
        ({"more.zip": zipped({"r.xml": TWO_TESTS})[:-30]}, {"test_a", "test_b"}),
        ({"more.tar": tarred({"r.xml": TWO_TESTS.encode()}, "w")[:1024]}, {"test_a", "test_b"}),
    ],
)
def test_damage_makes_only_the_absent_tests_that_it_could_hide_unknown(parity, damaged, lost):
    def reports(*names):
        return {f"{LAYOUT}/{file}/1.xml": junit(*map(case, names)) for file in ("test_a", "test_b")}

    load(parity, reports("test_kept", "test_gone"), label="before")
    assert "incomplete" in load(parity, reports("test_kept") | damaged, status=3).stderr
    assert changes(parity) == {
        (file, "test_gone"): "unknown" if file in lost else "removed" for file in ("test_a", "test_b")
    }


@pytest.mark.parametrize(
    ("ran", "other"), [([case("test_y", classname="tests.test_b.TestIt")], "removed"), ([], "unknown")]
)
def test_a_collection_error_hides_its_own_file_and_every_file_if_pytest_then_gave_up(parity, ran, other):
    cases = [case("test_x", classname=f"tests.{file}.TestIt") for file in ("test_a", "test_b")]
    load(parity, {"r.xml": junit(*cases)}, label="before")
    error = case("tests.test_a", '<error message="collection failure"/>', classname="")
    load(parity, {"r.xml": junit(error, *ran)}, status=3)
    found = changes(parity)
    assert (found["tests.test_a", "test_x"], found["tests.test_b", "test_x"]) == ("unknown", other)


def test_retries_are_ordered_by_time_but_separate_reports_are_separate_jobs(parity):
    def tries(folder, name):
        return {
            f"{folder}/a.xml": junit(case(name, time="2"), timestamp="2026-01-01T01:00:00+00:00"),
            f"{folder}/b.xml": junit(case(name, FAILURE), timestamp="2026-01-01T02:00:00+02:00"),
        }

    load(parity, tries(f"{LAYOUT}/test_a", "test_retried") | tries("matrix", "test_twice"))
    assert parity.by_name("verdicts", "status, flaky, seconds") == {
        "test_retried": ("PASSED", 1, 2.0),
        "test_twice": ("FAILED", 0, 0.5),
    }


def test_shards_configs_and_re_runs_come_from_artifact_names(parity):
    def shard(name, *cases):
        return {name: zipped({f"{LAYOUT}/test_a/r.xml": junit(*cases)})}

    files = shard("test-reports-runattempt2-test-inductor-1-2-linux.rocm.gpu.mi350.dpx.1_100.zip", case("test_1"))
    files |= shard("test-inductor-1-2_99.zip", case("test_1", FAILURE), case("test_old"))
    assert "shard 2/2 is absent" in load(parity, files, status=3).stderr
    load(parity, shard("test-inductor-2-2_.zip", case("test_2")))
    assert parity.by_name("verdicts", "config, flaky, shard") == {
        "test_1": ("inductor", 1, "1/2"),
        "test_2": ("inductor", 0, "2/2"),
    }
    assert "two families" in load(parity, shard("test-inductor-3-3_7.zip", case("test_3")), status=1).stderr


def test_importing_again_replaces_only_the_configs_that_it_brings(parity):
    for config, name in (("default", "test_old"), ("inductor", "test_kept"), ("default", "test_new")):
        load(parity, {"r.xml": junit(case(name, file="distributed/test_a.py"))}, "--config", config, "--replace")
    assert parity.by_name("verdicts", "config") == {"test_new": "distributed", "test_kept": "inductor"}
    assert parity.by_name("results", "config") == {"test_new": "default", "test_kept": "inductor"}


def test_an_import_joins_a_stored_commit_and_never_replaces_ci(parity, world):
    sha = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    parity.run("ingest", sha)
    report = parity.write("r.xml", junit(case("test_a1", file="test_a.py"), case("test_a2", SKIPPED, file="test_a.py")))
    assert "holds results from CI" in parity.run("import", report, "--sha", sha[:9], "--lane", "mi350", status=1).stderr
    parity.run("import", report, "--sha", sha[:9], "--lane", "desk")
    parity.run("ingest", sha)
    assert parity.by_name("gaps", lane="desk") == {"test_a2": "SKIPPED"}
    assert parity.by_name("gaps", lane="mi350") == {"test_a1": "SKIPPED"}
    assert parity.rows("select kind from commits") == [("branch",)]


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


def ranks(name, *bodies, code="0", module=None):
    classname = f"tests.unit_tests.{module or name}.TestIt"
    files = {
        f"junit_report_{name}.rank{rank}.xml": junit(case("test_x", body, classname))
        for rank, body in enumerate(bodies)
    }
    return files | {f"status_{name}.rc": f"{code}\n"}


@pytest.mark.parametrize(
    ("files", "status", "verdict", "integrity"),
    [
        (ranks("test_a", "", ""), 0, "PASSED", None),
        (ranks("test_a", "", "", code="5"), 0, "PASSED", None),
        (ranks("test_a", "", SKIPPED), 0, "SKIPPED", None),
        (ranks("test_a", FAILURE, ERROR, code="1"), 0, "ERROR", None),
        (ranks("test_a", FAILURE, code="1"), 3, "FAILED", None),
        (ranks("test_a", ""), 3, "PASSED", "1 of 2 ranks"),
        (ranks("test_a", "", "", code="137"), 3, "PASSED", "exit code 137, timeout"),
        (ranks("test_a", "", "", code="?"), 3, "PASSED", "unreadable"),
        (ranks("test_a", "", "") | {"junit_report_test_a.rank1.xml": "<testsuites><te"}, 3, "PASSED", "1 of 2 ranks"),
        (ranks("test_a", "", "") | {"junit_report_test_a.xml": junit(case("test_x", FAILURE))}, 0, "PASSED", None),
        (ranks("test_a") | {"junit_report_test_a.xml": junit(case("test_x"))}, 0, "PASSED", None),
    ],
)
def test_torchrun(parity, files, status, verdict, integrity):
    load(parity, files, "--ranks", 2, status=status)
    found = parity.by_name("verdicts", "status, message")
    assert found.pop("test_x")[0] == verdict
    assert [(name, row[0], integrity in row[1]) for name, row in found.items()] == [
        ("distributed_run_integrity", "ERROR", True)
    ] * bool(integrity)


def test_a_failure_that_a_retry_put_right_does_not_hide_a_crash(parity):
    retried = junit(case("test_x", FAILURE), case("test_x"))
    load(parity, {"junit_report_test_a.rank0.xml": retried, "status_test_a.rc": "139"}, status=3)
    assert parity.by_name("verdicts") == {"test_x": "PASSED", "distributed_run_integrity": "ERROR"}


@pytest.mark.parametrize("empty", [{"test-inductor-1-1_8.zip": zipped({})}, {"test-inductor-1-1_8/core": ""}])
def test_a_shard_that_holds_nothing_is_lost(parity, empty):
    done = load(parity, {f"test-default-1-1_7/{LAYOUT}/test_a/a.xml": junit(case("test_x")), **empty}, status=3)
    assert "inductor" in done.stderr
    assert "shard 1/1" in done.stderr


def test_only_the_logs_flaky_list_makes_a_reported_pass_flaky(parity):
    node = "test/test_a.py::TestIt::test"
    log = f"FAILED CONSISTENTLY: {node}_x\nThe following tests failed and then succeeded['{node}_y']"
    load(parity, {f"{LAYOUT}/test_a/a.xml": junit(case("test_x"), case("test_y")), "42": log})
    assert parity.by_name("verdicts", "flaky") == {"test_x": 0, "test_y": 1}


def test_ranks_in_a_shards_folder_are_not_retries(parity):
    files = ranks("test_a", "", FAILURE, code="1") | ranks("test_hung", code="124")
    load(parity, {f"test-default-1-1_7/{name}": content for name, content in files.items()}, status=3)
    assert parity.by_name("verdicts") == {"test_x": "FAILED", "distributed_run_integrity": "ERROR"}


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


def test_each_rank_is_kept_and_the_console_log_gives_incidents(parity):
    lines = [
        "TIMEOUT: tests/unit_tests/test_a.py exceeded 1800s (kill-after=300s) on attempt 1.",
        "RETRY: tests/unit_tests/test_a.py attempt 2/3 (previous rc=124)",
    ]
    load(
        parity,
        ranks("test_a", "", FAILURE, code="1")
        | {"console.log": "".join(f"+ echo '{line}'\n{line}\n" for line in lines)},
    )
    assert parity.rows("select rank, status from results order by 1") == [(0, "PASSED"), (1, "FAILED")]
    assert parity.rows("select kind, lines from incidents") == list(
        zip(("attempt_timeout", "retry"), lines, strict=True)
    )


@pytest.mark.parametrize("baseline_first", [True, False])
def test_a_file_that_hung_has_unknown_tests_and_no_other_file_does(parity, baseline_first):
    kept = ranks("test_ok", "")
    before = (
        kept
        | ranks("moe_test_a", "", module="moe.test_a")
        | ranks("test_a", "")
        | ranks("x_moe_test_a", "", module="x.moe.test_a")
    )
    steps = [("before", before, 0), ("mine", kept | ranks("moe_test_a", code="124"), 3)]
    for label, files, status in steps if baseline_first else reversed(steps):
        load(parity, files, label=label, status=status)
    found = {
        file.removeprefix("tests.unit_tests."): change
        for (file, name), change in changes(parity).items()
        if name == "test_x"
    }
    assert found == {"moe.test_a": "unknown", "test_a": "removed", "x.moe.test_a": "removed"}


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


def test_a_skip_after_a_rerun_stays_a_skip_and_its_failure_is_listed(parity):
    load(parity, {f"{LAYOUT}/test_a/r.xml": junit(case("test_x", f'<rerun message="wrong sum"/>{SKIPPED}'))})
    assert parity.by_name("verdicts", "status, flaky, message") == {"test_x": ("SKIPPED", 0, "no")}
    assert parity.by_name("incidents", "kind, message") == {
        "test_x": ("failed_then_skipped", "failed, and its rerun was skipped: wrong sum")
    }


def test_shard_folders_need_no_job_id(parity):
    files = {
        f"test-reports-{config}-1-2/{LAYOUT}/test_a/r.xml": junit(case("test_x")) for config in ("default", "slow")
    }
    assert "shard 2/2 is absent" in load(parity, files, status=3).stderr
    assert parity.rows("select config from verdicts order by 1") == [("default",), ("slow",)]


def test_fail_on_red_passes_a_green_run(parity):
    load(parity, {"r.xml": junit(case("test_a"), case("test_b", SKIPPED))}, "--fail-on-red")


def test_every_duration_and_position_survives_storage(parity):
    times = ["0", "0.125", "0.126", "49.998", "49.999", "50", "55.296", "86400.001", "", "nan"] * 150
    load(
        parity,
        {
            f"{LAYOUT}/test_a/r.xml": junit(
                *(case(f"test_{n}", SKIPPED * (n % 7 == 0), f"Test{n % 3}", time) for n, time in enumerate(times))
            )
        },
    )
    right = {
        f"test_{n}": (f"Test{n % 3}", "PASSED" if n % 7 else "SKIPPED", float(time) if time[:1].isdigit() else None)
        for n, time in enumerate(times)
    }
    for view in ("results", "verdicts"):
        assert parity.by_name(view, "test_class, status, seconds") == right


def test_a_file_given_by_name_is_a_report_and_keeps_that_name(parity):
    parity.write("results.junit", junit(case("test_a")))
    parity.write("notes.out", "not XML")
    done = parity.run("import", "results.junit", "notes.out", "--sha", "x", "--lane", "gpu", status=3)
    assert "notes.out is damaged" in done.stderr
    assert parity.rows("select source_file from results") == [("results.junit",)]


@pytest.mark.parametrize("name", ["r.xml", "r.junit"])
def test_a_fixture_is_no_result_even_when_given_by_name(parity, name):
    fixture = parity.write(f"junit_xml_testdata/{name}", junit(case("test_fixture")))
    parity.run("import", fixture, parity.write("real.xml", junit(case("test_a"))), "--sha", "x", "--lane", "gpu")
    assert parity.by_name("verdicts") == {"test_a": "PASSED"}
