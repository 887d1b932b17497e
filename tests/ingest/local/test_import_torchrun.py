"""`parity import`: the reports and exit codes that torchrun leaves."""

import pytest
from driver import case, junit
from importing import ERROR, FAILURE, SKIPPED, changes, load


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


def test_ranks_in_a_shards_folder_are_not_retries(parity):
    files = ranks("test_a", "", FAILURE, code="1") | ranks("test_hung", code="124")
    load(parity, {f"test-default-1-1_7/{name}": content for name, content in files.items()}, status=3)
    assert parity.by_name("verdicts") == {"test_x": "FAILED", "distributed_run_integrity": "ERROR"}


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


def test_a_merged_report_that_does_not_count_names_no_test(parity):
    merged = junit(case("test_only_merged", "", "tests.unit_tests.test_a.TestIt"))
    load(parity, ranks("test_a", "", "") | {"junit_report_test_a.xml": merged})
    assert parity.rows("select test_name from tests") == [("test_x",)]
