"""A move compares like with like."""

from driver import SKIP, suite

from parity.demo.world import MI350
from parity.ingest.database import reading
from parity.questions import moves


def move_of(parity, run, **options):
    with reading(parity.db) as db:
        return moves.move(db, run.commit.sha, "mi350", **options)


def test_a_move_is_from_the_newest_sound_commit_a_week_older(parity, world):
    own = (suite(), suite(a1=SKIP, a2=SKIP), suite(), suite(), suite(a1=SKIP))
    runs = [
        world.trunk(suite(), each, world.commit(hours=hours))
        for each, hours in zip(own, (1, 24, 24, 96, 72), strict=True)
    ]
    runs[2].job(MI350, "default").cancel()
    parity.run("ingest", *(run.commit.sha for run in runs), status=3)

    move = move_of(parity, runs[4])
    assert (move.before["sha"], move.points, move.exact) == (runs[1].commit.sha, 12.5, True)
    assert str(move) == f"up 12.50 points in 8 days, since {runs[1].commit.sha[:9]}"
    young = move_of(parity, runs[1])
    assert (young.before["sha"], young.points, young.period) == (runs[0].commit.sha, -25, "24 hours")
    assert move_of(parity, runs[0]) is move_of(parity, runs[2]) is None
    assert str(move_of(parity, runs[2], configs=["inductor"])).endswith("(inductor)")  # which lost nothing


def test_ingesting_fewer_configs_moves_nothing(parity, world):
    full, inductor, default, again = (world.trunk(suite(), suite(i1=SKIP, d1=SKIP)) for _ in range(4))
    parity.run("ingest", inductor.commit.sha, "--config", "inductor")
    parity.run("ingest", default.commit.sha, "--config", "default")
    parity.run("ingest", again.commit.sha)
    assert move_of(parity, again) is None  # no earlier commit has all of its configs
    parity.run("ingest", full.commit.sha)
    for run, configs in (
        (inductor, ["inductor"]),
        (default, ["default"]),
        (again, ["default", "distributed", "inductor"]),
    ):
        move = move_of(parity, run)
        assert (move.before["sha"], move.configs, move.points) == (full.commit.sha, configs, 0)
        ledger = parity.json("explain", full.commit.sha, run.commit.sha)
        assert (ledger["configs"], ledger["entries"]) == (configs, [])
        assert ledger["opening_agree_pct"] == ledger["closing_agree_pct"]


def test_a_pr_that_ran_part_of_the_suite_has_no_move(parity, world):
    base = world.trunk(suite(), suite(a1=SKIP))
    world.trunk(suite(a1=None, b1=None), suite(a1=None, b1=None), world.commit(pr=7))
    parity.run("ingest", "--pr", 7)
    text = parity.run("explain", base.commit.sha, "pr/7").stdout
    assert "AGREE is" not in text and "+" not in text
