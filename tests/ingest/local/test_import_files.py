"""`parity import`: files as people have them, whole or damaged."""

import gzip
import io
import sqlite3
import tarfile
from contextlib import closing

import pytest
from driver import case, junit
from importing import LAYOUT, SKIPPED, TWO_TESTS, changes, load

from parity.demo.artifacts import zipped

READ_AS = {"test_é": ("test_a", "FAILED", 1234.567, "1 != 2"), "test_b": ("test_a", "PASSED", 0.5, None)}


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


def test_a_copy_of_a_report_leaves_no_results_behind(parity):
    load(parity, {"all.zip": zipped({"report.xml": TWO_TESTS}), "all/report.xml": TWO_TESTS})
    assert parity.rows(
        "select length(x.low), e.lane from _chunks x left join _executions e on e.id = x.execution_id"
    ) == [(2, "gpu")]


def test_a_refused_import_leaves_every_table_as_it_was(parity):
    def dump():
        with closing(sqlite3.connect(parity.db)) as db:
            return list(db.iterdump())

    load(parity, {"a.xml": TWO_TESTS})
    before = dump()
    parity.write("other.xml", junit(case("test_new", SKIPPED, file="test_other.py")))
    assert "would drop" in parity.run("import", "other.xml", "--sha", "mine", "--lane", "gpu", status=1).stderr
    assert dump() == before


@pytest.mark.parametrize("place", [0, 20, 39])
@pytest.mark.parametrize(("time", "seconds"), [("0,25", 0.25), ("25e-2", 0.25), ("0&#46;25", 0.25), ("", None)])
def test_one_time_written_another_way_in_a_long_report(parity, place, time, seconds):
    times = [time if number == place else "0.5" for number in range(40)]
    cases = "".join(f'<testcase classname="TestIt" name="test_{n}" time="{each}"/>' for n, each in enumerate(times))
    load(parity, {"a.xml": f"<testsuite>{cases}</testsuite>"})
    assert dict(parity.rows("select test_name, seconds from results")) == {
        f"test_{number}": seconds if number == place else 0.5 for number in range(40)
    }
