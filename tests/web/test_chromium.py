"""The pages in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from browsing import serving
from driver import SKIP, suite

from parity.demo.artifacts import Case
from parity.demo.artifacts import Test as Id
from parity.web.routes import PAGES

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")]

MARKUP = """<img src=x onerror="alert(1)"></title></svg><b id=mine>é</b> & '"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-proxy-server"])
        yield browser
        browser.close()


@contextmanager
def tab(browser, parity, *options, width=1280):
    """Fails on a console error, a dialog, a failed request, or a request to anywhere else."""
    with serving(parity, *options) as (url, _):
        page, faults = browser.new_page(base_url=url, viewport={"width": width, "height": 800}), []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        page.route(
            lambda to: not to.startswith(f"{url}/"), lambda route: (faults.append(route.request.url), route.abort())
        )
        yield page
        page.close()
    assert faults == []


def follow(page, locator):
    with page.expect_navigation():
        locator.first.click()


def enter(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")


def tab_to(page, locator):
    """As someone with no mouse would."""
    target = locator.first.element_handle()
    for _ in range(150):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {locator}")


def test_from_home_to_a_test_and_a_download(browser, demo):
    with tab(browser, demo) as page:
        page.goto("/?lane=mi350")
        follow(page, page.get_by_role("link", name="See all that changed."))
        follow(page, page.get_by_role("link", name="newly skipped"))
        name = page.locator("#cause_tests td.test a").first.inner_text()
        follow(page, page.get_by_role("link", name=name))
        assert page.locator("h1").inner_text() == name
        assert page.get_by_role("heading", name="A gap on mi350").count() == 1

        page.get_by_label("Find a test").fill(
            "test_ops.py::TestCommonCUDA::test_out_layer_norm_cuda_float32 FAILED [4s]"
        )
        enter(page)
        assert "FAILED" in page.locator("tr", has_text="test_out_layer_norm_cuda_float32").inner_text()
        follow(page, page.get_by_role("link", name="test_out_layer_norm_cuda_float32"))
        follow(page, page.locator("a.tile.passed"))
        assert "FAILED" not in page.locator("#why_a_test").inner_text()
        sha = page.locator("#why_a_test h2 .sha").inner_text()

        follow(page, page.get_by_role("link", name="Gaps", exact=True))
        assert page.locator(".lead .sha").inner_text() == sha
        total = int(page.locator("#gaps .count").inner_text())
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert download.value.suggested_filename == "gaps_of_a_commit.csv"
        assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 1 + total
        follow(page, page.locator("#gaps").get_by_role("link", name="SQL"))
        assert page.locator("table.rows-and-columns tbody tr").count() == total


def test_compare_two_lanes_and_then_a_pr(browser, demo):
    with tab(browser, demo) as page:
        page.goto("/parity/-/compare")
        page.get_by_label("Lane before").select_option("mi300")
        follow(page, page.get_by_role("button", name="Diff"))
        assert page.locator(".facts dt").all_inner_texts() == ["Before, on mi300", "After, on mi350"]
        page.get_by_label("Lane before").select_option("")
        page.locator("[name=b]").fill("1001")
        enter(page)
        assert "PR 1001" in page.locator(".facts").inner_text()
        assert "UNKNOWN" in page.locator("#notices").inner_text()


def test_triage_with_the_keyboard_alone(browser, demo):
    def owned():
        return demo.rows("select count(distinct test_name) from triage where field = 'assignee' and value = 'kim'")[0][
            0
        ]

    with tab(browser, demo, "--edit") as page:
        page.goto("/parity/-/gaps")
        tab_to(page, page.get_by_role("link", name="Skip to the content"))
        page.keyboard.press("Enter")
        tab_to(page, page.locator("#filters").get_by_label("Text"))
        page.keyboard.type("CUTLASS")
        enter(page)
        total = int(page.locator("#gaps .count").inner_text())

        tab_to(page, page.locator("#set [name=assignee]"))
        page.keyboard.type("kim")
        tab_to(page, page.locator("#gaps").get_by_role("checkbox"))
        page.keyboard.press("Space")
        enter(page)
        assert page.get_by_role("status").inner_text() == "1 test matched. 1 value changed."
        assert owned() == 1

        tab_to(page, page.locator("#set [name=assignee]"))
        page.keyboard.type("kim")
        page.keyboard.press("Tab")
        page.keyboard.type("blocked")
        tab_to(page, page.get_by_role("button", name=f"Set on all {total} tests"))
        enter(page)
        assert owned() == total > 1
        assert page.locator("#gaps").get_by_role("link", name="blocked").count() == total
        assert (demo.folder / "parity-triage.jsonl").read_text(encoding="utf-8").count('"value": "blocked"') >= total

        tab_to(page, page.get_by_role("button", name="Undo"))
        enter(page)
        assert page.get_by_role("status").inner_text().startswith("Undone")
        assert owned() == 1


def test_every_page_fits_a_phone(browser, demo):
    ((job,),) = demo.rows("select max(id) from jobs where counted")
    needs = {
        "job": f"id={job}",
        "search": "q=fft",
        "test": "file=test_linalg&class=TestLinalgCUDA&name=test_errors_abs_cuda_complex64",
    }
    urls = [f"/parity/-/{name}?{needs.get(name, '')}" for name in PAGES]
    with tab(browser, demo, "--edit", width=360) as page:
        for url in (*urls, "/parity/-/gaps?by=site", "/parity/-/gaps?by=issue", "/parity", "/parity/lanes"):
            page.goto(url)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, url


def test_markup_is_shown_as_text(browser, parity, world):
    odd = Id("default", "test_a", "TestIt", f"test_odd[{MARKUP}]")
    world.trunk(suite() | {odd: Case()}, suite(a1=SKIP) | {odd: Case()})
    rocm = suite(a1=Case("FAILED", MARKUP, traceback=MARKUP)) | {odd: Case("SKIPPED", MARKUP)}
    world.trunk(suite() | {odd: Case()}, rocm, world.commit(MARKUP))
    parity.run("ingest", *(commit.sha for commit in world.commits))
    pages = ("commits", "commit", "compare?cause=newly_skipped", "gaps", "fix-first", "search?q=odd")
    with tab(browser, parity, "--edit") as page:
        for url in ("/parity/gaps", "/parity/verdicts", *(f"/parity/-/{name}" for name in pages), "/"):
            page.goto(url)
            assert MARKUP in page.locator("body").inner_text(), url
            assert page.locator("#mine, img").count() == 0, url
        follow(page, page.get_by_role("link", name="test_odd"))
        assert page.locator("h1").inner_text() == odd.name
        assert page.title() == f"{odd.name} · parity"
        assert page.locator("#mine, img").count() == 0

        page.goto("/parity/-/gaps")
        page.get_by_label("Select test_odd").check()
        page.locator("#set [name=comments]").fill(MARKUP)
        enter(page)
        assert parity.rows("select test_name, value from triage") == [(odd.name, MARKUP)]
        assert page.locator("#mine, img").count() == 0
