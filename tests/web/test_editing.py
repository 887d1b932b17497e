"""`parity serve --edit`."""

import json
import shutil

import pytest
from browsing import Page, browsing

A2, B1 = (
    json.dumps(["default", file, "TestIt", name]) for file, name in (("test_a", "test_a2"), ("test_b", "test_b1"))
)


@pytest.fixture
def editor(parity, lossy):
    shutil.copy(lossy.parity.db, parity.db)
    with browsing(parity.db, editable=True) as site:
        yield site


def submit(site, url, status=200, marker='id="set"', headers=None, **fields):
    action, given = site.page(url).form(marker)
    return Page(site.request("POST", action, status, data=given | fields, headers=headers).text)


def said(parity):
    return sorted(parity.rows("select test_name, config, field, value from triage where value != ''"))


def test_selected_gaps_get_every_field_in_the_database_and_the_file(parity, editor):
    values = {"skip_reason": "Ü <b>", "assignee": "bob", "state": "wont_fix", "ticket": "T-1", "comments": 'a "b"'}
    values["review_by"] = "2030-01-02"
    page = submit(editor, "gaps", apply="selected", test=[A2], **values)
    assert "1 test matched. 6 values changed." in page.text
    assert said(parity) == sorted(("test_a2", "", field, value) for field, value in values.items())
    assert page.column("gaps", "Reason", "Assignee")[0] == ("Ü <b>", "bob")
    assert "3 gaps: 2 actionable" in page.text
    assert "3 gaps in 10 CUDA tests 2 of the gaps actionable" in editor.page("/?lane=mi350").card("mi350").text

    written = (parity.folder / "parity-triage.jsonl").read_text(encoding="utf-8")
    assert {line.get("value") for line in map(json.loads, written.splitlines())} == {None, *values.values()}


def test_it_writes_what_triage_set_writes(parity, editor):
    submit(editor, "gaps?file=test_b&config=default", apply="all", assignee="bob", state="blocked")
    again = "triage set test_b --lane mi350 --config default --assignee bob --state blocked"
    assert "2 tests matched. 0 values changed." in parity.run(*again.split()).stdout


def test_undo_takes_back_one_edit_and_only_the_one_shown(parity, editor):
    submit(editor, "gaps", apply="selected", test=[B1], assignee="ann")
    submit(editor, "gaps", apply="all", assignee="bob")
    action, form = editor.page("gaps").form("Undo")
    assert "Undone: 3 values restored." in editor.request("POST", action, data=form).text
    assert "Undone: 3 values restored." in editor.request("POST", action, data=form).text  # a double click
    assert said(parity) == [("test_b1", "", "assignee", "ann")]
    parity.run("triage", "undo")
    assert "no edit to undo" in editor.request("POST", action, 400, data=form).text
    assert said(parity) == []


def test_a_value_can_be_erased(parity, editor):
    submit(editor, "gaps", apply="all", assignee="bob", comments="later")
    submit(editor, "gaps", apply="all", clear=["comments"])
    assert {row[2] for row in said(parity)} == {"assignee"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"apply": "selected", "assignee": "bob"}, "no gap is selected"),
        ({"apply": "all", "assignee": " "}, "every field is blank"),
        ({"apply": "all", "assignee": "bob", "state": "sleepy"}, "is not a state"),
        ({"apply": "all", "assignee": "bob", "review_by": "soon"}, "soon"),
        ({"apply": "all", "assignee": "bob", "clear": "assignee"}, "both filled in and to be erased"),
        ({"apply": "selected", "assignee": "bob", "test": '["no", "such", "test"]'}, "no longer matches"),
    ],
)
def test_a_bad_form_changes_nothing_and_is_kept(parity, editor, fields, message):
    page = submit(editor, "gaps", 400, **fields)
    assert message in page.section("triage").text
    assert page.form('id="set"')[1]["assignee"] == fields["assignee"]
    assert said(parity) == []


def test_all_that_match_means_those_that_were_shown(parity, editor):
    action, form = editor.page("gaps?assignee=(none)").form('id="set"')
    parity.run("triage", "set", "test_b1", "--lane", "mi350", "--assignee", "ann")
    refused = editor.request("POST", action, 400, data=form | {"apply": "all", "assignee": "bob"})
    assert "other gaps match now" in refused.text
    assert said(parity) == [("test_b1", "", "assignee", "ann")]


def test_a_mistyped_filter_does_not_offer_every_gap(editor):
    assert 'value="all" class="second" disabled' in editor.page("gaps?reasn=Misc").html


def test_a_colleagues_edit_in_the_file_is_noticed_and_not_overwritten(parity, editor):
    entry = {"test_file": "test_b", "test_class": "TestIt", "test_name": "test_b1", "field": "assignee", "value": "ann"}
    parity.write("parity-triage.jsonl", json.dumps(entry))
    assert "1 edit not loaded yet" in editor.page("gaps").notices
    assert "other gaps match now" in submit(editor, "gaps?assignee=(none)", 400, apply="all", assignee="bob").text
    assert said(parity) == [("test_b1", "", "assignee", "ann")]


def test_the_triage_file_can_be_elsewhere(parity, lossy):
    shutil.copy(lossy.parity.db, parity.db)
    with browsing(parity.db, editable=True, triage_file=parity.folder / "team.jsonl") as site:
        submit(site, "gaps", apply="all", assignee="bob")
    assert [path.name for path in parity.folder.glob("*.jsonl")] == ["team.jsonl"]


def test_a_triage_file_that_cannot_be_used_keeps_the_form(parity, editor):
    (parity.folder / ".parity-triage.jsonl.lock").mkdir()
    page = submit(editor, "gaps", 400, apply="all", comments="long analysis")
    assert page.form('id="set"')[1]["comments"] == "long analysis"
    assert said(parity) == []


def test_only_our_own_form_may_edit(parity, editor):
    action, form = editor.page("gaps").form('id="set"')
    form |= {"apply": "all", "assignee": "bob"}
    for options in (
        {"data": form, "headers": {"origin": "http://localhost:9"}},
        {"data": form, "headers": {"origin": "null"}},
        {"data": form, "headers": {"host": "example.test", "origin": "http://example.test"}},
        {"data": form | {"csrftoken": "wrong"}},
        {"data": form | {"csrftoken": "wrong"}, "headers": {"origin": "http://localhost"}},
        {"data": form, "cookies": {}},
        {"data": form | {"csrftoken": ""}, "headers": {"authorization": "Bearer x"}},
    ):
        editor.request("POST", action, 403, **options)
    editor.get(f"{action.partition('#')[0]}?apply=all&assignee=bob")
    editor.get("/parity/gaps.json", 403, headers={"host": "127.0.0.1.example.test"})
    assert said(parity) == []
    editor.request("POST", action, data=form, headers={"origin": "http://localhost"})
    assert len(said(parity)) == 3


def test_without_the_flag_nothing_can_be_written(parity, editor):
    action, form = editor.page("gaps").form('id="set"')
    with browsing(parity.db) as site:
        assert 'method="post"' not in site.page("gaps").html
        for url in (action, "/parity/-/undo"):
            assert (
                "serve --edit" in site.request("POST", url, 403, data=form | {"apply": "all", "assignee": "bob"}).text
            )
    assert said(parity) == []
    assert not list(parity.folder.glob("*.jsonl"))


def test_edit_refuses_any_host_but_loopback(parity):
    error = parity.run("serve", "--edit", "--host", "0.0.0.0", "--port", 0, status=1).stderr
    assert error.startswith("error: --edit has no sign-in")
