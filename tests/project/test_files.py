"""Text is read however it was saved, and an output is all or nothing and never takes the place of the only copy."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.core import files
from parity.core.errors import ParityError, ProtectedFile
from parity.ingest.database import writing
from parity.queries.database import transaction

TEXTS = ["test_name;assignee\ntest_a;équipe\n", "a,b\n“quoted” – dash,größe\n", "x\n", "name,comment\ntest_µ,±1 ulp\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", TEXTS)
def test_text_reads_the_same_however_it_was_saved(text, encoding):
    assert files.decode(text.encode(encoding), "sheet.csv") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", [*TEXTS, "\x1b[1m=== test session", "abcé", "a 😀", ""])
def test_a_stream_is_read_by_its_first_bytes(text, encoding):
    data = text.encode(encoding)
    assert data.decode(files.encoding_of(data)) == text


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")))
def test_utf_8_is_never_taken_for_something_else(text):
    assert files.decode(text.encode(), "sheet.csv") == text


@pytest.mark.parametrize(
    "name",
    ["parity.db", "parity.db-wal", "parity.db-shm", "parity-triage.jsonl", "soft", "hard", "sub/../parity.db", "team"],
)
def test_no_output_replaces_the_database_or_the_triage_file(demo, name):
    demo.run("triage", "set", "*", "--assignee", "a-team", "--triage-file", "team")
    (demo.folder / "sub").mkdir()
    (demo.folder / "soft").symlink_to(demo.db)
    (demo.folder / "hard").hardlink_to(demo.db)
    before = demo.db.read_bytes()
    with pytest.raises(ProtectedFile), files.replacing_text(demo.folder / name) as file:
        file.write("a,b")
    assert demo.db.read_bytes() == before


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("old")
    with pytest.raises(ParityError, match=r"sheet\.csv: No space"), files.replacing_text(path) as file:
        file.write("half")
        raise OSError(28, "No space left on device")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("sheet.csv", "old")]


def test_a_write_goes_through_a_link_and_keeps_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with files.replacing_text(link) as file:
        file.write("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_the_draft_of_a_killed_process_goes_at_the_next_write(tmp_path):
    code = "import os, pathlib, parity.core.files as f\nwith f.replacing_text(pathlib.Path('a.csv')): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    with files.replacing_text(tmp_path / "b.csv"):
        pass
    assert [each.name for each in tmp_path.iterdir()] == ["b.csv"]


def test_a_lock_keeps_others_out_and_leaves_no_file(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def add(_):
        with files.locked(tmp_path / "lock"):
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(300)))
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("counter", "300")]


def test_asking_whether_a_file_is_ours_keeps_this_processs_locks(demo):
    code = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('begin immediate')"
    with writing(demo.db) as db, transaction(db):
        for suffix in ("", "-shm"):
            with pytest.raises(ProtectedFile):
                files.need_replaceable(Path(f"{demo.db}{suffix}"))
        assert b"locked" in subprocess.run([sys.executable, "-c", code, demo.db], capture_output=True).stderr
