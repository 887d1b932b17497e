"""`parity report`: its figures, lists and notes."""

import csv
import io
import re
from datetime import timedelta

import pytest
from driver import FAIL, PASS, SKIP, Case, Id, case, junit, suite

from parity.demo.world import CUDA, MI300, MI350, NAVI31

FIGURES = ("agree_pct", "agree_min_pct", "agree_max_pct", "gaps", "unknown", "failed", "flaky")


def stored(parity, run, status=0):
    parity.run("ingest", run.commit.sha, status=status)
    return run.commit.sha


def lanes(parity, *args, status=0):
    return {lane["lane"]: lane for lane in parity.json("report", *args, status=status)["lanes"]}


def summary(parity, *args, status=0):
    """{section: {label: cells}}, from the CSV."""
    rows = list(csv.reader(io.StringIO(parity.run("report", *args, "--format", "csv", status=status).stdout)))
    sections, section = {}, None
    for before, row in zip([[""], *rows], rows, strict=False):
        if not before:
            section = sections[row[0]] = {}
        elif row and section is not None:
            section[row[0]] = row[1:]
    return sections


def test_every_row_of_the_old_summary(parity, world):
    cuda = suite(a3=PASS, a4=SKIP, a5=SKIP, b3=Case("XFAILED"))
    rocm = suite(a1=SKIP, a2=None, a3=FAIL, a4=SKIP, a5=PASS, a6=PASS, b1=Case("ERROR", "boom"), b3=Case("XFAILED"))
    got = summary(parity, stored(parity, world.trunk(cuda, rocm)))
    assert got["TEST DEFAULT"] == {
        "SKIPPED (on rocm, PASSED on cuda)": ["1"],
        "SKIPPED (on rocm)": ["2"],
        "SKIPPED (on cuda)": ["2"],
        "MISSED (on rocm, PASSED on cuda)": ["1"],
        "ROCMONLY (PASSED on ROCM, NOT PASSED on CUDA)": ["2"],
        "CUDA": ["8"],
        "ROCM": ["8"],
        "SKIPPED + MISSED": ["2"],
        "CUDA - (SKIPPED + MISSED)": ["6"],
        "DISAGREE [(SKIPPED+MISSED)/CUDA] %": ["25.00%"],
    }
    overall = {label: cells[0] for label, cells in got["OVERALL"].items() if "TIME" not in label}
    assert overall == {
        "Overall DISAGREE%": "16.67%",
        "Overall AGREE%": "83.33%",
        "TOTAL CUDA": "12",
        "TOTAL ROCM": "12",
        "PASSED(rocm)": "7",
        "PASSED(cuda)": "9",
        "SKIPPED(rocm)": "2",
        "SKIPPED(cuda)": "2",
        "FAILED(rocm)": "1",
        "FAILED(cuda)": "0",
        "ERROR(rocm)": "1",
        "ERROR(cuda)": "0",
        "XFAILED(rocm)": "1",
        "XFAILED(cuda)": "1",
    }


def test_failures_errors_crashes_and_flaky_tests_are_named(parity, world):
    rocm = suite(a1=FAIL, a2=Case("ERROR", "no fixture"), b1=Case(crashes=True), i1=Case(flaky=True))
    run = world.trunk(suite(a1=FAIL), rocm)
    world.add_build(world.run(run.commit, "rocm-mi300", "schedule"), MI300, suite(a1=FAIL))
    sha = stored(parity, run, status=3)
    lane = lanes(parity, sha, status=3)["mi350"]
    columns = ("test_name", "status", "base_status", "shard", "also_failing_in", "in_report")
    assert [tuple(row[key] for key in columns) for row in lane["failures"]] == [
        ("test_a1", "FAILED", "FAILED", "1/2", ["cuda", "mi300"], True),
        ("test_a2", "ERROR", "PASSED", "1/2", [], True),
        ("test_b1", "FAILED", "PASSED", "2/2", [], False),
    ]
    assert lane["failures"][0]["job_url"].endswith(f"/runs/{run.id}/job/{run.job(MI350, 'default').id}")
    assert lane["failures"][0]["base_job_id"] == run.job(CUDA, "default").id
    assert [(row["test_name"], "crash" in row["kinds"]) for row in lane["log_failures"]] == [("test_b1", True)]
    assert [row["test_name"] for row in lane["flaky_tests"]] == ["test_i1"]
    for format in ("table", "markdown", "csv"):
        text = parity.run("report", sha, "--format", format, status=3).stdout
        assert all(
            word in text
            for word in ("test_a2", "no fixture", "test_b1", "crashed with SIG", "test_i1", "AssertionError")
        )
        assert f"hud.pytorch.org/hud/pytorch/pytorch/{sha}" in text


def test_an_incomplete_report_says_so_first_with_the_range(parity, world):
    run = world.trunk(suite(), suite(a1=SKIP))
    run.job(MI350, "default", 2).cancel()
    sha = stored(parity, run, status=3)
    for format in ("table", "markdown", "csv"):
        done = parity.run("report", sha, "--format", format, status=3)
        top = "\n".join(done.stdout.splitlines()[:7])
        assert "INCOMPLETE" in top and "shard 2/2" in top and "between 62.50% and 87.50%" in top
        assert "shard 2/2" in done.stderr
    assert lanes(parity, sha, "--config", "inductor")["mi350"]["agree_pct"] == 100
    default = lanes(parity, sha, "--config", "default", status=3)["mi350"]
    assert (default["agree_pct"], default["agree_min_pct"], default["agree_max_pct"]) == (75, 25, 75)


def test_an_unsound_lane_shows_its_range_alone_and_one_without_results_shows_nothing(parity, world):
    run = world.trunk(suite(), suite(a1=SKIP))
    run.job(MI350, "default", 2).cancel()
    world.add_build(run, MI300.only(default=1, distributed=1, inductor=1), suite())
    for config in ("default", "distributed", "inductor"):
        run.job(MI300, config).cancel()
    sha = stored(parity, run, status=3)
    for format in ("table", "markdown", "csv"):
        text = parity.run("report", sha, "--lane", "mi350", "--format", format, status=3).stdout
        assert "62.50% to 87.50%" in text and not re.search(r"(?<!to )(?<!and )87\.50%", text)
        text = parity.run("report", sha, "--lane", "mi300", "--format", format, status=3).stdout
        assert not re.search(r"\d%", text.replace(parity.json("report", sha, status=3)["hud_url"], ""))
    got = lanes(parity, sha, status=3)
    assert (got["mi350"]["sound"], got["mi300"]["agree_pct"], got["mi300"]["actionable_gaps"]) == (False, None, None)


def test_a_move_compares_the_same_configs(parity, world):
    before = stored(parity, world.trunk(suite(), suite(i1=SKIP)))
    after = world.trunk(suite(), suite(i1=SKIP), world.commit(hours=3)).commit.sha
    parity.run("ingest", after, "--config", "inductor")
    assert f"unchanged in 3 hours, since {before[:9]} (inductor)" in parity.run("report", after).stdout
    assert lanes(parity, after)["mi350"]["move"]["seconds"] == 3 * 3600


def test_failures_that_cuda_shares_come_last_and_name_it_once(parity, world):
    sha = stored(parity, world.trunk(suite(a1=FAIL), suite(a1=FAIL, b1=FAIL)))
    for format in ("table", "markdown", "csv"):
        text = parity.run("report", sha, "--format", format).stdout.partition("FAILED TESTS")[2]
        assert text.index("test_b1") < text.index("test_a1") and "also failing in" not in text


def test_actionable_gaps_and_untested_tests_stand_beside_agree(parity, world):
    stored(
        parity, world.trunk(suite(b1=SKIP), suite(a1=SKIP, a2=SKIP, b1=SKIP, b2=Case("XFAILED"), i1=Case("XFAILED")))
    )
    parity.run("triage", "set", "*test_a1", "--state", "wont_fix")
    report = parity.json("report")
    assert [report["lanes"][0][key] for key in ("agree_pct", "gaps", "actionable_gaps", "xfailed")] == [75, 2, 1, 2]
    assert parity.rows("select count(*) from untested") == [(report["skipped_everywhere"] + 2,)] == [(3,)]
    text = parity.run("report").stdout
    assert re.search(r"mi350 +75.00% +2 +1 ", text) and "1 test skipped on every lane" in text and "2 on mi350" in text


def test_passes_are_not_set_against_those_that_cuda_lost(parity, world):
    run = world.trunk(suite(), suite(a1=SKIP))
    run.job(CUDA, "default", 2).cancel()
    lane = lanes(parity, stored(parity, run, status=3), status=3)["mi350"]
    assert lane["passed_pct_of_base"] == pytest.approx(100 * 5 / 6)


def test_the_headline_is_that_of_the_lanes_view(demo):
    for (sha,) in demo.rows("select distinct sha from lanes where gaps is not null"):
        right = demo.rows(f"select lane, {', '.join(FIGURES)} from lanes where sha = ? and lane != 'cuda'", sha)
        got = lanes(demo, sha, status=(0, 3))
        for lane, *figures in right:
            assert [got[lane][name] or 0 for name in FIGURES] == pytest.approx([each or 0 for each in figures])


def test_any_baseline_is_counted_as_cuda_is(parity, world):
    """Two commits with one CUDA result: the figures from the tests must be the stored ones."""
    slow = {Id("slow", "test_s", "TestIt", name): PASS for name in ("test_s1", "test_s2")}
    excluded = {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): PASS}
    cuda = suite(a3=SKIP) | slow | {Id("slow", "test_s", "TestIt", "test_s3"): SKIP} | excluded
    for _ in range(2):
        run = world.run(world.commit())
        world.add_build(run, CUDA.only(default=2, distributed=1, inductor=2, slow=1), cuda)
        rocm = suite(a1=SKIP, a2=None, a4=PASS, i3=PASS) | dict.fromkeys(slow, SKIP)
        world.add_build(run, MI350.only(default=2, distributed=1, inductor=1, slow=1), rocm)
        world.add_build(run, NAVI31, suite(a1=SKIP, b1=None, b2=None, a4=PASS))
        run.job(CUDA, "inductor").cancel()
        run.job(MI350, "distributed").cancel()
        stored(parity, run, status=3)
    first, second = (commit.sha for commit in world.commits)
    own, other = lanes(parity, second, status=3), lanes(parity, second, "--against", f"{first}@cuda", status=3)
    untriaged = {"actionable_gaps": None}  # triage speaks only of gaps against the commit's own CUDA
    assert other["mi350"]["configs"] == [config | untriaged for config in own["mi350"]["configs"]]
    assert other["navi31"]["configs"][0] == own["navi31"]["configs"][0] | untriaged | {"excluded": 0}
    assert (own["navi31"]["base_total"], own["navi31"]["agree_pct"]) == (2, 50)
    apart = own["mi350"]["configs"][-1]
    assert (apart["config"], apart["base_total"], apart["disagree_pct"]) == ("slow", 2, 100)
    assert (own["mi350"]["gaps"], own["mi350"]["excluded"]) == (2, 1)


def test_against_labels_both_sides_by_sha(parity, world):
    before = stored(parity, world.trunk(suite(), suite(b1=SKIP)))
    after = stored(parity, world.trunk(suite(), suite(a1=SKIP, a2=None, b1=SKIP, i1=FAIL)))
    got = summary(parity, after, "--against", before)
    assert got["TEST DEFAULT"][f"SKIPPED (on {after[:8]}, PASSED on {before[:8]})"] == ["1"]
    assert got["OVERALL"]["Overall AGREE%"] == ["75.00%"]
    assert not any("cuda" in label.lower() or "rocm" in label.lower() for rows in got.values() for label in rows)
    assert lanes(parity, after, "--against", before)["mi350"]["failures"][0]["base_status"] == "PASSED"
    assert lanes(parity, after, "--lane", "cuda", "--against", "@mi350")["cuda"]["base_total"] == 7
    assert "itself" in parity.run("report", after, "--against", after, status=1).stderr


def test_a_four_gpu_run_on_one_side_is_no_gap_against_another_commit(parity, world):
    run = world.trunk(suite(), suite(d1=SKIP))
    four = {Id("distributed_4gpu", "distributed.test_d", "TestIt", name): PASS for name in ("test_d1", "test_d9")}
    world.add_build(world.run(run.commit, "periodic-rocm-mi350", "schedule"), MI350.only(distributed_4gpu=1), four)
    before, after = stored(parity, run), stored(parity, world.trunk(suite(), suite(d1=SKIP)))
    assert "distributed_4gpu ran here" in parity.run("report", before).stdout
    assert "distributed_4gpu did not run" in parity.run("report", after).stdout
    lane = lanes(parity, after, "--against", before)["mi350"]
    assert (lane["gaps"], lane["unknown"]) == (0, 2)


def test_the_change_over_a_week_passes_over_unsound_commits(parity, world):
    world.clock -= timedelta(days=12)
    week = stored(parity, world.trunk(suite(), suite(a1=SKIP, a2=SKIP)))
    lossy = world.trunk(suite(), suite())
    lossy.job(MI350, "default").cancel()
    stored(parity, lossy, status=3)
    stored(parity, world.trunk(suite(), suite(), world.commit(hours=48)))
    sha = stored(parity, world.trunk(suite(), suite(a1=SKIP), world.commit(hours=6 * 24)))
    assert lanes(parity)["mi350"]["move"]["since_sha"] == week
    assert f"up 12.50 points in 8 days, since {week[:9]}" in parity.run("report", sha).stdout


def test_a_lane_that_did_not_run_is_pointed_to_its_newest_sound_commit(parity, world):
    run = world.trunk(suite(), suite())
    world.add_build(world.run(run.commit, "rocm-mi300", "schedule"), MI300, suite())
    older, newer = stored(parity, run), stored(parity, world.trunk(suite(), suite()))
    pointer = f"parity report {older[:9]} --lane mi300"
    assert pointer in parity.run("report", newer).stdout
    assert pointer in parity.run("report", newer, "--lane", "gfx942", status=1).stderr
    assert pointer in parity.run("report", newer, "--lane", "mi300", "--lane", "mi350", status=3).stderr
    assert parity.json("report", "--lane", "mi300")["sha"] == older


def test_what_the_figures_leave_out_is_named(parity, world):
    run = world.run(world.commit())
    slow = {Id("slow", "test_s", "TestIt", "test_s1"): FAIL}
    world.add_build(run, CUDA, suite() | {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): PASS})
    for build in (MI350, MI350._replace(family="linux-noble-rocm-py3.12-mi350")):
        world.add_build(run, build.only(default=2, distributed=1, inductor=1, slow=1), suite(i1=None) | slow)
    run.job(MI350, "inductor").lose_log()
    report = parity.json("report", stored(parity, run))
    notes = "\n".join(report["notes"])
    assert "not compared, as cuda has no results for it: slow" in notes
    assert "1 MISSED test could not be checked against a log" in notes
    assert "1 test in excluded files and classes" in notes
    assert "was chosen over linux-noble-rocm-py3.12-mi350" in notes
    assert [row["test_name"] for row in report["lanes"][0]["failures"]] == ["test_s1"]
    sources = {(row["lane"], row["family"], row["runs"][0]["run_id"]) for row in report["lanes"][0]["sources"]}
    assert sources == {("mi350", MI350.family, run.id), ("cuda", CUDA.family, run.id)}


def test_one_imported_lane_is_counted_without_a_comparison(parity):
    parity.write("r.xml", junit(case("test_1"), case("test_2", "<skipped/>"), case("test_3", "<error message='x'/>")))
    parity.run("import", "r.xml", "--sha", "mine", "--lane", "mi350")
    counts = summary(parity, "mine")["TEST DEFAULT"]
    assert [counts[f"{status} (rocm)"] for status in ("PASSED", "SKIPPED", "FAILED", "ERROR")] == [
        ["1"],
        ["1"],
        ["0"],
        ["1"],
    ]
    text = parity.run("report", "mine").stdout
    assert "Nothing is compared" in text and "AGREE" not in text and "HUD" not in text
    assert "default" in parity.run("report", "mine", "--config", "slow", status=1).stderr


def test_messages_and_names_stay_text(parity):
    message = "&lt;img src=x&gt; | **bold** [a](b) @someone &#10;# heading \u202e"
    parity.write("r.xml", junit(case("test_`a|<b>`", f'<failure message="{message}">x &lt;/pre&gt;</failure>')))
    parity.run("import", "r.xml", "--sha", "mine", "--lane", "mi350")
    text = parity.run("report", "mine", "--format", "markdown").stdout
    assert not any(
        markup in text for markup in ("<img", "**bold", "[a](b)", "@someone", "\n# heading", "<b>", "\u202e")
    )
    header, _, row = text.partition("FAILED TESTS (1)")[2].strip().splitlines()[:3]
    assert row.replace("\\|", "").count("|") == header.count("|") and row.count("</pre>") == 1
    assert "\u202e" not in parity.run("report", "mine").stdout


@pytest.mark.parametrize(
    ("tests", "length", "said"),
    [(60, 40_000, "lost their middle"), (15_000, 100, "lists stop")],
)
@pytest.mark.slow
def test_markdown_fits_a_step_summary_and_says_what_it_cut(parity, tests, length, said):
    failure = f'<failure message="boom">{"é" * length}\nthe end</failure>'
    parity.write("r.xml", junit(*(case(f"test_{number}", failure) for number in range(tests))))
    parity.run("import", "r.xml", "--sha", "mine", "--lane", "mi350")
    text = parity.run("report", "mine", "--format", "markdown").stdout
    assert 400_000 < len(text.encode()) < 1 << 20
    assert said in text and f"FAILED TESTS ({tests:,})" in text
    assert text.count("the end") == (tests if tests < 100 else 0)
    assert len(lanes(parity, "mine")["mi350"]["failures"]) == tests
    assert f"{tests - 20:,} more tests" in parity.run("report", "mine").stdout


def test_a_pruned_commit_keeps_its_summary_and_has_no_csvs(parity, world):
    world.clock -= timedelta(days=30)
    old = stored(parity, world.trunk(suite(), suite(a1=SKIP, a2=FAIL)))
    stored(parity, world.trunk(suite(), suite(), world.commit(hours=0)))  # the week's one that is kept
    parity.run("prune", "--older-than", "10d", "--yes")
    lane = lanes(parity, old)["mi350"]
    assert (lane["agree_pct"], lane["failed"], lane["seconds"]) == (87.5, 1, None)
    assert "No failed tests" not in parity.run("report", old).stdout
    assert "pruned" in parity.run("report", old, "--out", "out", status=1).stderr


def test_a_terminal_gets_what_needs_attention_and_the_files_get_the_scripts_tables(parity, world):
    stored(parity, world.trunk(suite(), suite(a1=FAIL)))
    text = parity.run("report", "--out", "out").stdout
    assert text.index("HEADLINE") < text.index("test_a1") and "OVERALL" not in text
    assert all("OVERALL" in (parity.folder / "out" / name).read_text() for name in ("summary.md", "summary.csv"))
