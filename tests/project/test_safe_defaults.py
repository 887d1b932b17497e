"""Ordinary use loses nothing that cannot be had again, and hides no tripped gate."""

import gzip
import json
import os
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from driver import case, junit

from parity.ingest.upstream.http import Client


def bring(parity, files, *options, lane="mine", sha="a", body="", status=0):
    paths = [
        parity.write(f"{lane}/{file}.xml", junit(*(case(f"test_{name}", body, file=f"{file}.py") for name in names)))
        for file, names in files.items()
    ]
    return parity.run("import", *paths, "--sha", sha, "--lane", lane, *options, status=status)


@pytest.mark.parametrize("second", [{"test_y": "z"}, {"test_x": "cd"}])
def test_an_import_drops_tests_only_when_asked(parity, second):
    bring(parity, {"test_x": "ab"})
    assert "--replace" in bring(parity, second, status=1).stderr
    assert parity.by_name("results").keys() == {"test_a", "test_b"}
    assert "dropping" in bring(parity, second, "--replace").stderr
    assert len(parity.by_name("results")) == len(*second.values())


def test_an_import_that_brings_everything_again_says_what_it_replaced(parity):
    assert "replaced" not in bring(parity, {"test_x": "ab"}).stderr
    assert "replaced" not in bring(parity, {"test_y": "z"}, "--config", "inductor").stderr
    assert "a@mine (default), which had 2 tests" in bring(parity, {"test_x": "abc"}).stderr
    assert "dropping 1 test of test_x" in bring(parity, {"test_x": "ab"}).stderr


def test_an_old_csv_drops_tests_only_when_asked(parity):
    bring(parity, {"test_x": "ab"}, lane="cuda")
    sheet = parity.write(
        "old.csv", "test_file,test_class,test_name,status_rocm,status_cuda\ntest_y,TestIt,test_a,PASSED,PASSED\n"
    )
    assert "2 tests of test_x" in parity.run("import", sheet, "--sha", "a", "--lane", "cuda2", status=1).stderr
    assert parity.rows("select lane, tests from lanes") == [("cuda", 2)]


def test_lists_add_and_an_entry_can_be_taken_out(parity):
    bring(parity, {"test_x": "a", "test_jit_cuda_fuser": "bc"}, lane="cuda")
    bring(parity, {"test_x": "a"})
    adding = 'excluded_files = ["test_mine"]'
    assert "no headline figure moved" in parity.run("rules", "load", parity.write("r.toml", adding)).stderr
    removing = '[remove]\nexcluded_files = ["test_jit_cuda_fuser"]\naliases = ["mi355"]\nskip_rules = ["disabled"]'
    said = parity.run("rules", "load", parity.write("r.toml", removing)).stderr
    assert "was 0 gaps" in said and "now 2 gaps" in said
    assert parity.run("rules", "show", "--previous").stdout.strip() == adding


def test_stored_lists_keep_their_meaning_through_the_upgrade(parity):
    parity.db.write_bytes(gzip.decompress((Path(__file__).parents[1] / "formats/2/database.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(parity.db)) as db, db:
        own = 'excluded_files = ["test_mine"]\nsubset_lanes = []\n[aliases]\nx = "y"'
        db.execute("update _settings set value = ? where name = 'own_rules'", (own,))
    shown = parity.run("rules", "show").stdout
    for _ in range(2):
        rules = json.loads(parity.rows("select value from _settings where name = 'rules'")[0][0])
        assert (rules["excluded_files"], rules["subset_lanes"]) == (["test_mine"], [])
        parity.run("rules", "load", parity.write("r.toml", shown))


@pytest.mark.parametrize(
    ("command", "status"),
    [
        *((f"diff a b --fail-on newly_skipped --format {form}", 4) for form in ("table", "json", "csv", "markdown")),
        ("export a --format csv --out /dev/stdout", 0),
        ("--help", 0),
        ("diff --no-such-option", 2),
    ],
)
def test_a_closed_pipe_changes_no_exit_status(parity, command, status):
    bring(parity, {"test_x": range(500)})
    bring(parity, {"test_x": range(500)}, sha="b", body="<skipped/>")
    reader, writer = os.pipe()
    os.close(reader)
    with parity.start(*command.split(), stdout=writer, stderr=writer) as process:
        os.close(writer)
        assert process.wait() == status


def test_a_report_keeps_a_file_that_a_person_typed_into(parity):
    for lane in ("cuda", "mine"):
        bring(parity, {"test_x": "a"}, lane=lane)
    for _ in range(2):
        parity.run("report", "a", "--out", "out")
    assert not list(parity.folder.glob("out/*.kept-*"))
    parity.write("out/all_tests_status_mine.csv", "typed")
    assert "is kept as" in parity.run("report", "a", "--out", "out").stderr
    assert [path.read_text() for path in parity.folder.glob("out/*.kept-*")] == ["typed"]


def test_a_redirect_reads_no_netrc(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login made-up password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers.get("Authorization"))
            self.send_response(302 if self.path == "/" else 200)
            self.send_header("Location", "/moved")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Client("storage", "", print).get(f"http://127.0.0.1:{server.server_port}/", lambda reply: None)
        server.shutdown()
    assert sent == [None, None]
