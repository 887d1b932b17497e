"""The triage file is loaded, merged and written, and never loses an edit."""

import json
import shutil
import subprocess

import pytest
from triaging import FILE, colleague, first_commit, said


@pytest.fixture(autouse=True)
def sha(ingested):
    return ingested(first_commit)[0]


def test_two_people_merge_the_file_in_git_conflicts_and_all(parity):
    one, two = colleague(parity, "one"), colleague(parity, "two")
    one.run("triage", "set", "test_a1", "--assignee", "base")
    base = parity.write("base", (one.folder / FILE).read_bytes())
    shutil.copy(base, two.folder / FILE)
    assert "1 edit not loaded yet" in two.run("gaps").stderr
    one.run("triage", "set", "test_a", "--assignee", "one")
    two.run("triage", "set", "test_a1", "--assignee", "two", "--comment", "é\u2028")
    subprocess.run(["git", "merge-file", "--diff3", one.folder / FILE, base, two.folder / FILE], check=False)
    assert "<<<<<<<" in (one.folder / FILE).read_text()

    one.run("triage", "sync")
    shutil.copy(one.folder / FILE, two.folder / FILE)
    two.run("triage", "sync")
    assert said(one) == said(two) == {"test_a1": "two", "test_a2": "one"}
    assert (one.folder / FILE).read_bytes() == (two.folder / FILE).read_bytes()
    assert "not loaded" not in one.run("gaps").stderr
    header, *entries = map(json.loads, (one.folder / FILE).read_text().splitlines())
    assert header == {"format": "parity-triage", "version": 3}
    assert [(entry["test_name"], entry["field"], entry.get("replaced")) for entry in entries] == [
        ("test_a1", "assignee", ["base", "one"]),
        ("test_a1", "comments", None),
        ("test_a2", "assignee", None),
    ]


def test_version_1_loads_into_a_new_database_and_can_be_edited_by_hand(parity, world):
    sha = first_commit(world)
    parity.db.unlink()
    path = parity.write(
        "team/notes.jsonl",
        '\ufeff{"format": "parity-triage", "version": 1}\r\n'
        '{"test_file": "test_a", "test_class": "TestIt", "test_name": "test_a1", "field": "assignee", "config": "", '
        '"value": "from a fast clock", "updated_at": "2999-01-01T00:00:00.000000Z", "replaced": ["old"]}\r\n'
        '{"test_file": "test_a", "test_class": "TestIt", "test_name": "test_a2", "field": "assignee", "value": "typed"}',
    )
    parity.env["PARITY_TRIAGE_FILE"] = str(path)
    assert "Loaded 2 edits" in parity.run("triage", "sync").stdout
    parity.run("ingest", sha)
    assert said(parity) == {"test_a1": "from a fast clock", "test_a2": "typed"}

    path.write_text(path.read_text().replace("typed", "retyped"))
    parity.run("triage", "set", "test_a1", "--assignee", "later")
    assert said(parity) == {"test_a1": "later", "test_a2": "retyped"}
    whole = path.read_bytes()
    path.unlink()
    parity.run("triage", "sync")
    assert path.read_bytes() == whole


def test_a_file_that_cannot_be_read_is_never_overwritten(parity):
    entry = {"test_file": "a", "test_class": "", "test_name": "b", "field": "assignee", "value": "x"}
    for line, cause in (
        ('{"format": "parity-triage", "version": 4}', "Upgrade parity"),
        ('{"test_file": "a", "te', "line 1"),
        (json.dumps(entry | {"field": "owner"}), "is not a field"),
        (json.dumps(entry | {"updated_at": "yesterday"}), "yesterday"),
        (json.dumps(entry | {"field": "state"}), "is not a state"),
        (json.dumps(entry | {"value": "\ud800"}), "line 1"),
        (json.dumps(entry | {"colour": "red"}), "colour"),
        (json.dumps(entry | {"value": 7}), "Expected `str`"),
    ):
        path = parity.write(FILE, line)
        assert cause in parity.run("triage", "set", "test_a1", "--assignee", "x", status=1).stderr
        assert (path.read_text(), said(parity)) == (line, {})
    assert "Expected `str`" in parity.run("gaps").stderr


@pytest.mark.slow
def test_commands_at_the_same_time_lose_nothing(parity):
    other = colleague(parity, "other")
    other.env["PARITY_TRIAGE_FILE"] = str(parity.folder / FILE)
    edits = [(name, option) for name in ("test_a1", "test_a2", "test_i1") for option in ("--assignee", "--comment")]
    running = [(parity, other)[n % 2].start("triage", "set", *edit, "x") for n, edit in enumerate(edits)]
    errors = [process.communicate()[1] for process in running]
    assert [process.returncode for process in running] == [0] * 6, errors
    assert len((parity.folder / FILE).read_text().splitlines()) == 7


def test_an_older_file_is_left_alone_until_an_edit_writes_the_newest_version(parity):
    entry = {"test_file": "test_a", "test_class": "TestIt", "test_name": "test_a1", "field": "assignee", "value": "x"}
    lines = ({"format": "parity-triage", "version": 1}, entry | {"updated_at": "2026-01-01T00:00:00Z"})
    path = parity.write(FILE, original := "".join(f"{json.dumps(line)}\r\n" for line in lines).encode())
    parity.run("triage", "sync")
    assert (said(parity), path.read_bytes()) == ({"test_a1": "x"}, original)
    parity.run("triage", "set", "test_a1", "--comment", "y")
    assert json.loads(path.read_text().splitlines()[0])["version"] == 3


def test_spaces_round_names_in_the_file_are_trimmed(parity):
    entry = {"test_file": " test_a", "test_class": "TestIt\xa0", "test_name": " test_a1 ", "config": " default "}
    parity.write(FILE, json.dumps(entry | {"field": "assignee ", "value": " x "}))
    parity.run("triage", "sync")
    assert said(parity) == {"test_a1": "x"}
    assert "is up to date" in parity.run("triage", "sync").stdout


def test_sync_names_a_test_that_no_commit_has(parity):
    entry = {"test_file": "test_a", "test_class": "TestIt", "test_name": "test_A1", "field": "assignee", "value": "x"}
    parity.write(FILE, json.dumps(entry))
    assert "such as test_a::TestIt::test_A1" in parity.run("triage", "sync").stderr
