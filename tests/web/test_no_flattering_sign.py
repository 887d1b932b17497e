"""Where evidence is missing, no command, page, digest or index looks better than what is known."""

import re

import pytest
from browsing import Page, browsing
from driver import FAIL, PASS, SKIP, case, junit, suite

import parity as package
from parity.demo.artifacts import Case
from parity.demo.artifacts import Test as Id
from parity.demo.world import CUDA, MI350

GREEN, RED = "color:#17693a", "color:#b3261e"


def many(file, count, outcome=PASS):
    return {Id("default", file, "TestIt", f"test_{number}"): outcome for number in range(count)}


def page(parity, url):
    with browsing(parity.db) as site:
        return site.page(url)


def index(parity):
    parity.run("sync", "--since", "5d", "--reports", "out", status=(0, 3))
    return Page((parity.folder / "out/index.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("opened", "closed", "direction", "words", "colours"),
    [
        (6, 1, "unclear", "unclear (-0.60 to +0.10 points)", []),
        (0, 10, "up", "up 0.90 to 1.60 points", [GREEN]),
        (10, 0, "down", "down 0.40 to 1.10 points", [RED]),
    ],
)
def test_a_move_has_a_direction_only_when_lost_tests_cannot_account_for_it(
    parity, world, opened, closed, direction, words, colours
):
    cuda = suite() | many("test_crash", 8) | many("test_opens", 974) | many("test_closes", 10)
    before = cuda | many("test_crash", 6, SKIP) | many("test_closes", 10, SKIP)
    segfault = {Id("default", "test_crash", "TestIt", "test_7"): Case(crashes=True)}
    after = before | segfault | many("test_opens", opened, SKIP) | many("test_closes", closed)
    shas = [world.trunk(cuda, own).commit.sha for own in (before, after)]
    parity.run("ingest", *shas, status=3)

    for command in (("report",), ("digest",), ("explain", *shas)):
        assert words in parity.run(*command, status=3).stdout.replace("\\", "")
    move = parity.json("digest", status=3)["lanes"][0]["move"]
    assert move["direction"] == direction
    with package.connect(parity.db) as warehouse, pytest.warns(UserWarning, match="incomplete"):
        assert warehouse.report()[0]["move"] == move
    html = parity.run("digest", "--format", "html", status=3).stdout
    assert [colour for colour in (GREEN, RED) if f'{colour}">{words}' in html] == colours
    card = page(parity, "home").card("mi350")
    assert words in card.text and f'class="move {direction}"' in card.html
    first, last = re.search(r'<polyline points="\S+,(\S+) \S+,(\S+) "', html).groups()
    assert (float(last) < float(first)) == (direction == "up")  # the trend rises only then
    first, last = re.search(r'<line x1="\S+" y1="(\S+)%" x2="\S+" y2="(\S+)%"/>', page(parity, "home").html).groups()
    assert (float(last) < float(first)) == (direction == "up")


@pytest.mark.parametrize(("name", "sound"), [("big.xml", False), ("python-pytest/test_big/1.xml", True)])
def test_ten_known_tests_of_a_thousand_give_only_a_range(parity, name, sound):
    files = [f"test_big{'' if sound else number % 10}.py" for number in range(990)]
    big = junit(*(case(f"test_{number}", file=file) for number, file in enumerate(files)))
    for lane, text in (("cuda", big), ("mi350", big[: len(big) // 2])):
        parity.write(f"{lane}/{name}", text)
        parity.write(f"{lane}/small.xml", junit(*(case(f"test_{number}", file="test_s.py") for number in range(10))))
        parity.run("import", lane, "--sha", "cut", "--lane", lane, status=(0, 3))

    assert parity.rows("select unknown, sound from lanes where lane = 'mi350'") == [(990, sound)]
    assert parity.json("report", status=3)["lanes"][0]["sound"] is sound
    for command in ("commits", "report", "digest"):
        text = parity.run(command, status=(0, 3)).stdout
        assert "1.00% to 100.00%" in text and "100.00% (" not in text
    assert "1.00% to 100.00% agree" in page(parity, "home").card("mi350").text


@pytest.mark.parametrize(("conclusion", "state"), [("failure", "failed"), (None, "has not finished")])
def test_a_lane_without_its_build_is_named_everywhere(parity, world, conclusion, state):
    world.trunk(suite(), suite())
    run = world.run(world.commit())
    world.add_build(run, CUDA, suite())
    world.add_job(run, f"{MI350.family} / build", conclusion)
    sha, words = run.commit.sha, f"mi350 build {state}"

    assert words in index(parity).text
    assert words in parity.run("commits").stdout
    assert parity.json("commits")[0]["unbuilt"] == {"mi350": f"build {state}"}
    assert page(parity, "commits").column("history", "Evidence") == [words, "complete"]
    report = page(parity, f"commit?sha={sha}")
    assert f"Build {state}" in report.card("mi350").text and "did not run on" not in report.html
    assert f"Build {state} on {sha[:9]}" in page(parity, f"home?sha={sha}").card("mi350").text
    text = parity.run("report", sha).stdout
    assert f"{MI350.family} {state}" in " ".join(text.split()) and "did not run on" not in text
    assert state in parity.run("report", sha, "--lane", "mi350", status=1).stderr

    world.rerun(run, run.jobs[-1])
    world.add_build(run, MI350, suite())
    parity.run("ingest", sha)
    assert parity.json("commits")[0]["unbuilt"] == {}


@pytest.mark.parametrize("in_shard_2", [PASS, FAIL], ids=["one red shard", "two red shards"])
def test_only_the_shard_that_hid_tests_is_blamed(parity, world, in_shard_2):
    cases = {test: outcome for number in range(16) for test, outcome in many(f"test_f{number:02}", 94).items()}
    run, eight = world.run(world.commit()), MI350._replace(shards=MI350.shards | {"default": 8})
    cases |= {test: outcome for test, outcome in suite().items() if test.config != "default"}
    world.add_build(run, CUDA, cases)
    ran = {test: outcome for test, outcome in cases.items() if test.file != "test_f11"}
    world.add_build(run, eight, ran | many("test_f01", 1, in_shard_2))
    early = run.job(eight, "default", 4)
    early.conclusion = "failure"
    early.log_on_s3 += "2026-01-01T00:00:00.0000000Z Running test_f11 1/1 ... [synthetic]\n"  # its last words
    parity.run("ingest", run.commit.sha, status=3)

    report = page(parity, f"commit?sha={run.commit.sha}")
    assert report.column("used", "Lane", "Config", "Shards")[0] == ("mi350", "default", "7 of 8")
    assert str(early.id) in report.link("7 of 8") and "94 tests are UNKNOWN" in report.notices
    assert "shard 2/8" not in report.notices


def test_a_red_shard_that_ran_everything_is_whole(parity, world):
    sha = world.trunk(suite(), suite(a1=FAIL)).commit.sha
    parity.run("ingest", sha)
    assert page(parity, f"commit?sha={sha}").column("used", "Shards")[0] == "2 of 2"


def test_a_lane_with_no_results_closes_no_gap(parity, world):
    before, after = world.trunk(suite(), suite(a1=SKIP, b1=SKIP)), world.trunk(suite(a1=None, b1=SKIP), suite())
    for job in after.jobs:
        if job.name.startswith(f"{MI350.family} / test"):
            job.cancel()
    parity.run("ingest", before.commit.sha, after.commit.sha, status=3)
    digest = parity.json("digest", after.commit.sha, status=3)
    assert (digest["closed_groups"], digest["lanes"][0]["closed"]) == ([], None)
    assert "Largest group" not in parity.run("digest", after.commit.sha, status=3).stdout


@pytest.mark.parametrize("built", [False, True])
def test_what_cuda_lacks_is_not_put_down_to_the_lane(parity, world, built):
    world.trunk(suite(), suite())
    run = world.run(world.commit())
    world.add_build(run, MI350, suite())
    if built:
        world.add_build(run, CUDA.only(distributed=1, inductor=1), suite())
    else:
        world.add_job(run, f"{CUDA.family} / build", "failure")

    text = index(parity).text
    assert "mi350 no results" not in text
    assert ("to 100.00% · incomplete" if built else "mi350 ran, not compared · incomplete, cuda build failed") in text
    rows = page(parity, f"commit?sha={run.commit.sha}").column("configs", "Lane", "Config", "Complete")
    assert rows[0] == ("mi350", "default", "no") and rows[2] == ("mi350", "inductor", "yes" if built else "no")


def test_a_figure_of_one_config_says_so(parity, world):
    cases = suite() | many("distributed.test_one_gpu", 1)  # which a `default` job runs
    whole, part = (world.trunk(cases, cases).commit.sha for _ in range(2))
    parity.run("ingest", whole)
    assert "Covers" not in page(parity, "home").card("mi350").text
    parity.run("ingest", part, "--config", "default")
    assert "Covers default only" in page(parity, "home").card("mi350").text
    assert page(parity, "commits").column("history", "mi350") == ["100.00% (default only)", "100.00%"]
    assert "100.00% (default only)" in parity.run("commits").stdout
