"""An edit in a real browser changes only what the person was shown, and says truly what it did."""

import shutil

import pytest
from browsing import serving
from driver import FAIL, PASS, SKIP, Case, suite

from parity.demo.artifacts import Test as Id

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")]

GAPS = [("default", "test_add"), ("default", "test_add_out"), ("inductor", "test_add")]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--no-proxy-server"],
            ignore_default_args=["--disable-back-forward-cache"],  # people's browsers have it
        )


@pytest.fixture
def parity(parity, world):
    tests = [Id(config, "test_t", "TestIt", name) for config, name in GAPS]
    run = world.trunk(dict.fromkeys(tests, PASS), dict.fromkeys(tests, SKIP))
    parity.run("ingest", run.commit.sha, status=(0, 3))
    return parity


@pytest.fixture
def page(browser, parity):
    with serving(parity, "--edit") as (url, _), browser.new_page(base_url=url) as page:
        yield page


def owners(parity):
    return [row[0] for row in parity.rows("select assignee from gaps order by config, test_name")]


def press(page, button, **typed):
    for name, value in typed.items():
        page.locator(f"#set [name={name}]").fill(value)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


@pytest.mark.parametrize("button", ["Set on all", "Set on selected"])
def test_a_stale_page_names_a_colleagues_values_before_it_replaces_them(page, parity, button):
    page.goto("/parity/-/gaps")
    parity.run("triage", "set", "test_add_out", "--assignee", "ann", "--ticket", "T-1", "--comment", "long analysis")
    page.get_by_label("Select test_add_out").check()
    press(page, button, assignee="bob", ticket="T-2", comments="mine")
    page.screenshot(path=parity.folder / "refusal.png", full_page=True)
    assert "would replace 3 values" in page.get_by_role("alert").inner_text()
    assert page.locator("#meanwhile b").all_inner_texts() == ["ann", "T-1", "long analysis"]
    assert page.locator("#set [name=comments]").input_value() == "mine"
    assert owners(parity) == [None, "ann", None]
    press(page, button)
    assert owners(parity)[1] == "bob"


def test_only_the_rows_shown_change(page, parity):
    parity.run("triage", "set", "test_add", "--config", "inductor", "--assignee", "ann")
    page.goto("/parity/-/gaps?assignee=(none)")
    press(page, "Set on all", assignee="bob")
    assert owners(parity) == ["bob", "bob", "ann"]

    page.goto("/parity/-/test?file=test_t&class=TestIt&name=test_add")
    page.locator("#gap-mi350-default").get_by_role("link", name="Edit").click()
    press(page, "Set on all 1 test", assignee="kim")
    assert owners(parity) == ["kim", "bob", "ann"]

    page.goto("/parity/-/gaps")
    page.get_by_label("Select test_add", exact=True).last.check()
    press(page, "Set on selected", assignee="(none)")
    assert owners(parity) == ["kim", "bob", None]


def test_a_double_click_and_back_after_undo_tell_the_truth(page, parity):
    page.goto("/parity/-/gaps?assignee=(none)")
    page.locator("#set [name=assignee]").fill("bob")
    # The first click's request arrives, and the browser drops its answer for the second's.
    first = page.locator("#set").evaluate("form => [form.action, `${new URLSearchParams(new FormData(form))}`]")
    form_type = {"content-type": "application/x-www-form-urlencoded"}
    page.request.post(first[0], data=f"{first[1]}&apply=all", headers=form_type, max_redirects=0)
    assert owners(parity) == ["bob"] * 3
    press(page, "Set on all")
    assert page.get_by_role("status").inner_text() == "2 tests matched. 2 values changed."

    press(page, "Undo")
    assert owners(parity) == [None] * 3
    page.go_back(wait_until="commit")
    playwright.expect(page.get_by_role("button", name="Set on all 2 tests")).to_be_visible()
    playwright.expect(page.get_by_role("status")).to_have_count(0)


def test_a_restart_keeps_what_was_typed_and_what_was_seen(browser, parity):
    with browser.new_page() as page:
        with serving(parity, "--edit") as (url, _):
            page.goto(f"{url}/parity/-/gaps")
        parity.run("triage", "set", "test_add_out", "--assignee", "ann")
        with serving(parity, "--edit", "--port", url.rpartition(":")[2]):
            press(page, "Set on all", assignee="bob")
            assert "has restarted" in page.get_by_role("alert").inner_text()
            press(page, "Set on all")
            assert "would replace 1 value" in page.get_by_role("alert").inner_text()
            assert owners(parity) == [None, "ann", None]
            press(page, "Set on all")
    assert owners(parity) == ["bob"] * 3


def test_a_signature_is_triaged_from_the_duty_queue(page, parity, world):
    run = world.trunk(suite(), suite(a1=FAIL, a2=FAIL, b1=Case("FAILED", "ValueError: no such device")))
    parity.run("ingest", run.commit.sha, status=(0, 3))
    signature = parity.by_name("failures", "signature")["test_a1"]
    assert page.goto("/parity/-/failures?untriaged=1").ok
    page.get_by_label(f"Select {signature}").check()
    press(page, "Set on selected", ticket="T-1")
    assert page.get_by_role("status").inner_text() == "1 signature matched. 1 value changed."
    assert page.get_by_label(f"Select {signature}").count() == 0

    page.goto(f"/parity/-/failures?signature={signature}")
    parity.run("triage", "set", "--signature", signature, "--ticket", "T-2")
    press(page, "Set on all 1 signature", ticket="T-3")
    page.screenshot(path=parity.folder / "refusal.png", full_page=True)
    assert page.locator("#meanwhile b").all_inner_texts() == ["T-2"]
    press(page, "Undo")
    assert parity.by_name("failures", "ticket") == {"test_a1": "T-1", "test_a2": "T-1", "test_b1": None}
