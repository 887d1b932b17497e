"""The triage file through real git merges, and what `triage set` says that it replaces."""

import json
import shutil
import subprocess

import pytest
from driver import PASS, SKIP, Id, Parity, suite

from parity.core.errors import ParityError
from parity.ingest.database import writing
from parity.questions.scope import lookup
from parity.triage import store
from parity.triage.entries import Edit, stamp

FILE = "parity-triage.jsonl"
ALSO_INDUCTOR = Id("inductor", "test_a", "TestIt", "test_a1")


def two_gaps(world):
    world.trunk(suite() | {ALSO_INDUCTOR: PASS}, suite(a1=SKIP, a2=SKIP) | {ALSO_INDUCTOR: SKIP})


@pytest.fixture(autouse=True)
def _stored(ingested):
    ingested(two_gaps)


def git(who, *args, check=True):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false")
    subprocess.run(["git", *identity, *map(str, args)], cwd=who.folder, check=check, capture_output=True)


def owners(who):
    return who.by_name("gaps", "assignee", config="default")


def assign(who, test, owner, *options):
    return who.run("triage", "set", test, "--assignee", owner, *options)


def by_hand(who, old, new):
    path = who.folder / FILE
    path.write_text(path.read_text().replace(f'"value": "{old}"', f'"value": "{new}"', 1))


def to_version_2(who):
    path = who.folder / FILE
    _, *lines = map(json.loads, path.read_text().splitlines())
    old = [{key: value for key, value in line.items() if key not in ("id", "seen")} for line in lines]
    path.write_text("".join(f"{json.dumps(line)}\n" for line in ({"format": "parity-triage", "version": 2}, *old)))


@pytest.fixture(params=["union", "merge", "diff3"])
def team(parity, request):
    """`team()` gives two clones in which every gap is owned by "mm"."""

    def clones(version=3):
        one, two = Parity(parity.folder / "one"), Parity(parity.folder / "two")
        one.folder.mkdir(exist_ok=True)
        shutil.copy(parity.db, one.db)
        assign(one, "*", "mm")
        if version == 2:
            to_version_2(one)
        one.write(".gitattributes", f"{FILE} merge=union\n" if request.param == "union" else "")
        git(one, "init", "-b", "main")
        git(one, "config", "merge.conflictStyle", "diff3" if request.param == "diff3" else "merge")
        git(one, "add", FILE, ".gitattributes")
        git(one, "commit", "-m", "Start")
        git(one, "clone", ".", two.folder)
        shutil.copy(one.db, two.db)
        return one, two

    return clones


def merge(one, two):
    """Merges in the first clone, and brings the result to the second. Returns what each sync warned of."""
    for who in (one, two):
        git(who, "commit", "-am", "Edit")
    git(one, "pull", "--no-rebase", "--no-edit", two.folder, "main", check=False)
    first = one.run("triage", "sync").stderr
    git(one, "commit", "--allow-empty", "-am", "Merge")
    git(two, "pull", "--ff-only", one.folder, "main")
    second = two.run("triage", "sync").stderr
    assert (one.folder / FILE).read_bytes() == (two.folder / FILE).read_bytes()
    assert one.json("triage", "list") == two.json("triage", "list")
    assert one.run("triage", "sync").stderr == ""
    return first, second


@pytest.mark.parametrize(("version", "owner", "synced"), [(3, "aa", 0), (3, "zz", 1), (2, "aa", 0), (2, "aa", 1)])
def test_a_hand_edit_survives_a_merge(team, version, owner, synced):
    one, two = team(version)
    by_hand(two, "mm", owner)
    if synced:
        two.run("triage", "sync")
    assign(one, "test_a2", "next-line")
    assert merge(one, two) == ("", "")
    assert owners(one) == {"test_a1": owner, "test_a2": "next-line"}


@pytest.mark.parametrize("how", ["set", "hand", "both by hand", "one config", "back again"])
def test_values_that_meet_are_named_to_both_people_and_kept(team, how):
    one, two = team()
    lost = "mm" if how == "back again" else "theirs"
    if "hand" in how:
        by_hand(two, "mm", lost)
    else:
        if how == "back again":
            assign(two, "test_a1", "draft")
        assign(two, "test_a1", lost, *["--config", "inductor"] * (how == "one config"))
    if how == "both by hand":
        by_hand(one, "mm", "winner")
    else:
        assign(one, "test_a1", "winner")
    for warned in merge(one, two):
        assert warned.count("conflict") == 1 and "test_a1" in warned and f'kept "winner" over "{lost}"' in warned
    assert two.rows("select value, rivals from triage where rivals not null") == [("winner", f'["{lost}"]')]
    assign(two, "test_a1", "agreed")
    assert two.rows("select * from triage where rivals not null") == []


def test_a_new_database_knows_a_hand_edit_from_the_line_that_it_replaced(parity):
    fresh = Parity(parity.folder / "fresh")
    shutil.copy(parity.db, parity.write("fresh/parity.db", b""))
    assign(parity, "*", "mm")
    before = (parity.folder / FILE).read_text()
    by_hand(parity, "mm", "aa")
    fresh.write(FILE, (parity.folder / FILE).read_text() + before)
    assert fresh.run("triage", "sync").stderr == ""
    assert owners(fresh) == {"test_a1": "aa", "test_a2": "mm"}


def test_a_hand_edit_can_be_changed_back_by_hand(parity):
    assign(parity, "test_a1", "mm")
    for old, new in (("mm", "aa"), ("aa", "mm"), ("mm", ""), ("", "mm")):
        by_hand(parity, old, new)
        assert parity.run("triage", "sync").stderr == ""
        assert owners(parity)["test_a1"] == (new or None)


@pytest.mark.parametrize("command", ["sync", "undo", "set test_a1 --ticket T"])
def test_a_byte_that_is_not_utf8_names_its_line_and_changes_nothing(parity, command):
    assign(parity, "test_a1", "José 张伟")
    assign(parity, "test_a2", "Rene")
    path, before = parity.folder / FILE, parity.rows("select * from triage")
    path.write_bytes(broken := path.read_bytes().replace(b"Rene", b"Ren\xe9"))
    assert "line 3, is not UTF-8" in parity.run("triage", *command.split(), status=1).stderr
    assert (path.read_bytes(), parity.rows("select * from triage")) == (broken, before)


def test_a_file_saved_during_an_edit_is_not_overwritten(parity):
    assign(parity, "test_a1", "mm")
    with (
        pytest.raises(ParityError, match="another program"),
        writing(parity.db) as db,
        store.merged(db, parity.folder / FILE) as both,
    ):
        both.entries.apply(Edit(lookup.Test("test_a", "TestIt", "test_a2"), "assignee", "", "late"), stamp())
        by_hand(parity, "mm", "saved")
    parity.run("triage", "sync")
    assert owners(parity) == {"test_a1": "saved", "test_a2": None}


@pytest.mark.parametrize("edit", ["--assignee mine", "--clear assignee", "--assignee mine --dry-run"])
def test_set_names_each_value_that_it_replaces(parity, edit):
    other = Parity(parity.folder / "other")
    shutil.copy(parity.db, parity.write("other/parity.db", b""))
    assert "eplace" not in assign(parity, "test_a2", "known").stdout
    assign(
        other, "test_a1", "unseen", "--config", "inductor", "--comment", "stays", "--triage-file", parity.folder / FILE
    )
    said = parity.run("triage", "set", "*", *edit.split()).stdout
    assert 'assignee "known" of test_a::TestIt::test_a2' in said
    assert 'assignee "unseen" of test_a::TestIt::test_a1 in inductor' in said
    assert "stays" not in said
