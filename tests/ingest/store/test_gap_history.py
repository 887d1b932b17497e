"""The gap ages, history and ledger of random commits, against brute force."""

import random
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from driver import FAIL, PASS, SKIP, suite

from parity.demo.artifacts import Case
from parity.demo.world import CUDA, MI350
from parity.ingest.database import reading
from parity.questions import ledger
from parity.questions.scope.commits import Side

NAMES = [f"{file}{number}" for file in "abi" for number in range(3, 15)]
SHARDS = {"a": ("default", 1), "b": ("default", 2), "i": ("inductor", 1)}
ODDS = {
    CUDA.family: [PASS] * 7 + [SKIP, FAIL, None],
    MI350.family: [PASS] * 3 + [SKIP] * 3 + [None, None, FAIL, Case("XFAILED", "known")],
}


def statuses(cases, lost, crashed):
    """What the contract makes of one lane's tests, when one file's shard is lost and another's process crashes."""
    found = {}
    for name, case in cases.items():
        doubted = name[0] == crashed or (lost and SHARDS[lost][0] == SHARDS[name[0]][0])
        reported = case and name[0] != lost and (name[0] != crashed or case is FAIL)
        found[name] = case.status if reported else "UNKNOWN" if doubted else "MISSED"
    return found


def random_history(world, dice, hours):
    """{sha: {name: (status, CUDA's status)}}, oldest first, and the jobs whose reports are withheld."""
    now = {family: {name: dice.choice(odds) for name in NAMES} for family, odds in ODDS.items()}
    truth, withheld = {}, []
    for _ in range(7):
        run, sides = world.run(world.commit(hours=dice.choice(hours))), []
        for build in (MI350, CUDA):
            cases = now[build.family]
            cases |= {name: dice.choice(ODDS[build.family]) for name in NAMES if dice.random() < 0.25}
            lost, crashed = dice.choice([None] * 6 + list(SHARDS)), dice.choice([None] * 8 + list(SHARDS))
            crashed = crashed if crashed != lost else None
            world.add_build(run, build, suite(**cases, **{f"{crashed}99": Case(crashes=True)} if crashed else {}))
            sides.append((dict(cases), lost, crashed))
            if lost:
                job = run.job(build, *SHARDS[lost])
                withheld.append((job, job.on_s3, job.log_on_s3))
                job.lose_reports()
                job.lose_log()
        truth[run.commit.sha] = sides
    return truth, withheld


def paired(sides):
    own, cuda = (statuses(*side) for side in sides)
    return {name: (own[name], cuda[name]) for name in NAMES}


def is_gap(pair):
    return pair[0] in ("SKIPPED", "MISSED") and pair[1] == "PASSED"


def may_be_gap(pair):
    return pair[0] in ("SKIPPED", "MISSED", "UNKNOWN") and pair[1] in ("PASSED", "UNKNOWN")


def ages(line):
    """{name: (since_sha, since_at_least, last_passed_sha)} at the last of some (sha, pairs). Forgotten pairs are None."""
    found = {}
    for name in (name for name, pair in line[-1][1].items() if is_gap(pair)):
        at_least = True
        for place, (_, pairs) in reversed(list(enumerate(line))):
            if not pairs or not may_be_gap(pairs[name]):
                at_least = not pairs
                break
            if is_gap(pairs[name]):
                since = place
        passes = [sha for sha, pairs in line[:since] if pairs and pairs[name][0] == "PASSED"]
        found[f"test_{name}"] = (line[since][0], at_least, passes[-1] if passes else None)
    return found


def check_ages(parity, truth, stored, pruned=(), forgotten=(), excluded=""):
    line = [(sha, None if sha in forgotten else paired(sides)) for sha, sides in truth.items() if sha in stored]
    for end, (sha, _) in enumerate(line, 1):
        right = {} if sha in pruned else {name: age for name, age in ages(line[:end]).items() if name[5] != excluded}
        assert parity.by_name("gaps", "since_sha, since_at_least, last_passed_sha", sha=sha) == right


def check_history(parity, truth, stored, pruned, name):
    sql = "select sha, status from test_history where test_name = ? and lane != 'cuda' order by position"
    right = [
        (sha, "UNKNOWN" if sha in pruned else paired(sides)[name][0]) for sha, sides in truth.items() if sha in stored
    ]
    found = parity.rows(sql, f"test_{name}")
    assert found == right or (not found and all(status in ("MISSED", "UNKNOWN") for _, status in right))


RULES = {  # and the lane and the excluded file under each
    "subset_lanes = []": ("mi350", ""),
    'excluded_files = ["test_b"]': ("mi350", "b"),
    '[aliases]\ngfx1250 = "mi450"': ("mi350", ""),
    '[aliases]\nmi350 = "renamed"': ("renamed", ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_ingests_prunes_and_rules_gives_the_same_ages_and_history(parity, world, seed):
    dice = random.Random(seed)
    truth, _ = random_history(world, dice, hours=[1])
    steps = [*truth, *dice.sample(list(truth), 3), *["prune"] * 4, *dice.choices(list(RULES), k=3)]
    dice.shuffle(steps)
    stored, lane, excluded = set(), "mi350", ""
    pruned = {}  # with the lane's name at the time
    for step in [dice.choice(list(truth)), *steps]:
        if step in truth:
            parity.run("ingest", step, status=(0, 3))
            stored.add(step)
        elif step in RULES:
            parity.run("rules", "load", parity.write("rules.toml", step))
            lane, excluded = RULES[step]
        else:
            age = datetime.now(UTC) - dice.choice(world.commits[2:]).when + timedelta(minutes=30)
            parity.run("prune", "--older-than", f"{age // timedelta(minutes=1)}m", "--yes")
        pruned = {sha: pruned.get(sha, lane) for (sha,) in parity.rows("select sha from commits where pruned")}
        check_ages(parity, truth, stored, pruned, {sha for sha in pruned if pruned[sha] != lane}, excluded)
        check_history(parity, truth, stored, pruned, dice.choice(NAMES))
    parity.run("doctor", "--offline", "--all")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_gap_ages_and_ledgers_hold_for_any_order_of_ingestion(parity, world, seed):
    dice = random.Random(seed)
    truth, withheld = random_history(world, dice, hours=(0, 1, 1))
    order = dice.sample(list(truth), len(truth))
    # Commits of one second are ordered by their parents, which are known once all are stored.
    has_ties = len({commit.when for commit in world.commits}) < len(truth)
    for count, sha in enumerate(order, 1):
        parity.run("ingest", sha, status=(0, 3))
        if not has_ties or count == len(order):
            check_ages(parity, truth, order[:count])

    with reading(parity.db) as db:
        for a, b in permutations(truth, 2):
            result = ledger.explain(db, Side(a, "mi350"), Side(b, "mi350"))
            pairs = {-1: paired(truth[b]), 1: paired(truth[a])}  # of the commit without the gap
            before, after = ({name for name, pair in pairs[sign].items() if is_gap(pair)} for sign in (1, -1))
            rows = [(entry, test) for entry in result.entries for test in entry.tests]
            assert (result.before.gaps, result.after.gaps) == (len(before), len(after))
            assert result.before.gaps + sum(entry.count for entry in result.entries) == result.after.gaps
            assert sorted((test["test_name"][5:], test["count"]) for _, test in rows) == sorted(
                [(name, 1) for name in after - before] + [(name, -1) for name in before - after]
            )
            for entry, test in rows:
                assert entry.cause.startswith("evidence") == may_be_gap(pairs[test["count"]][test["test_name"][5:]])
            points = sum(entry.points for entry in result.entries) + result.denominator_points
            assert result.before.agree_pct + points == pytest.approx(result.after.agree_pct)

    for job, reports, log in withheld:
        job.on_s3, job.log_on_s3 = reports, log
    parity.run("ingest", *order, status=(0, 3))
    healed = {sha: [(cases, None, crashed) for cases, _, crashed in sides] for sha, sides in truth.items()}
    check_ages(parity, healed, order)
