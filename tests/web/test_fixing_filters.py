"""The questions about closing gaps take the same filters in a command, a page and Python."""

import csv
import html
import io
import re

import pytest
from browsing import browsing

from parity import ParityError, connect


def test_the_fixes_page_ranks_only_the_gaps_that_match(site, demo):
    groups = demo.json("fixes", "--lane", "mi350", "--by", "FILE", "--assignee", "linalg-team")
    assert 0 < len(groups) < len(demo.json("fixes", "--lane", "mi350", "--by", "file"))
    page = site.page("fix-first?lane=mi350&by=file&assignee=linalg-team")
    assert page.column("fix_first", "File", "Gaps") == [(group["label"], str(group["tests"])) for group in groups]
    assert connect(demo.db).fixes(lane="mi350", by="FILE", assignee="linalg-team") == groups


def test_the_unskip_page_downloads_the_commands_of_the_files_asked_for(site, demo):
    tests = demo.json("unskip", "--lane", "mi350", "--file", "test_linalg")
    assert 0 < len(tests) < len(demo.json("unskip", "--lane", "mi350"))
    page = site.get("/parity/-/unskip?lane=mi350&file=test_linalg").text
    download = site.get(html.unescape(re.search(r'href="([^"]+)"[^>]*>CSV<', page)[1])).text
    assert [row["command"] for row in csv.DictReader(io.StringIO(download))] == [test["command"] for test in tests]


def test_unskip_refuses_what_it_cannot_apply(demo):
    assert "--commands" in demo.run("unskip", "--commands", "--format", "json", status=2).stderr
    with pytest.raises(ParityError, match="takes one value"):
        connect(demo.db).unskip(file=["test_ops", "test_linalg"])


def test_a_ranking_says_when_the_triage_file_is_ahead(demo):
    before = demo.db.read_bytes()
    demo.run("triage", "set", "test_linalg", "--assignee", "solver-team")
    demo.db.write_bytes(before)
    for asked in ("gaps", "fixes"):
        assert "triage sync" in demo.run(asked, "--assignee", "solver-team").stderr
    assert any("triage sync" in notice.text for notice in connect(demo.db, warn=False).blame().notices)
    with browsing(demo.db) as site:
        assert "triage sync" in site.get("/parity/-/fix-first").text
