"""No wording can fool the proof: while a log's lists of tests survive, a test that would have passed is never a gap."""

import random
import re
from typing import NamedTuple

import pytest
from driver import junit
from pytorch_ci.simulation import BACKENDS, LINES, LIST, Line, Report, Simulation, Unit, line

from parity.demo.artifacts import zipped
from parity.demo.world import CUDA, MI350

BLOCKLISTED, MOVED, SPAWN = "test_blocklisted", "inductor/test_moved", "distributed/test_distributed_spawn"
GAPS = "select config, test_file, test_name, status from gaps where sha = ? and lane = ?"
HEADLINE = """
    select config, cuda_total, gaps, skipped_gaps, missed_gaps, unknown, disagree_pct, complete
    from parity_summary where sha = ? and lane = ? order by config
"""


class Job(NamedTuple):
    config: str
    shard: int
    total: int
    green: bool
    log: str
    reports: dict[str, str]


def suite(rocm):
    """Return {(config, shard, total): units}. On ROCm each unit skips one test and lacks another."""

    def unit(file, number=1, of=1, on_rocm=True, **options):
        names = ["serial", "a", "skipped", "b", *([] if rocm else ["absent"])]
        tests = {f"test_{name}_{number}": "skips" if rocm and name == "skipped" else "passes" for name in names}
        return Unit(file, tests if on_rocm or not rocm else {}, number, of, **options)

    backends = BACKENDS if rocm else [*BACKENDS, ("mpi", "env")]
    return {
        ("default", 1, 2): [
            unit("test_nn", serial=True),
            unit("test_ops", 1, 3),
            unit("test_ops", 3, 3),
            unit("dynamo/test_misc"),
            unit("test_nothing", on_rocm=False),
        ],
        ("default", 2, 2): [unit("test_ops", 2, 3), *([] if rocm else [unit(BLOCKLISTED), unit(MOVED)])],
        ("distributed", 1, 1): [
            unit("distributed/test_store", serial=True),
            unit(SPAWN, serial=True, subprocess=True, backends=backends),
            unit("distributed/test_c10d_common", serial=True, subprocess=True),
            unit("distributed/test_c10d_none", on_rocm=False, serial=True, subprocess=True),
        ],
        ("inductor", 1, 1): [unit(MOVED)],
    }


def fates(jobs):
    return {
        (config, test_file, name): fate
        for (config, *_), units in jobs.items()
        for unit in units
        for test_file in unit.test_files
        for name, fate in unit.tests.items()
    }


ON_ROCM = fates(suite(rocm=True))
TRUE_GAPS = {
    (*test, "SKIPPED" if test in ON_ROCM else "MISSED")
    for test in fates(suite(rocm=False))
    if ON_ROCM.get(test) != "passes" and test[:2] != ("default", MOVED.replace("/", "."))
}


def backwards(template):
    return re.sub(r"\{\w+\}|[A-Za-z]+", lambda word: word[0] if "{" in word[0] else word[0][::-1], template)


def changed(kind, template):
    """Return a way to print a line, under which lines of that kind follow the template. None deletes them."""
    templates = LINES | {kind: template}
    return lambda each: templates[each.kind] and templates[each.kind].format(**each.fields)


def as_it_is(each):
    return LINES[each.kind].format(**each.fields)


def with_argument(old, new):
    return lambda each: as_it_is(each).replace(old, new) if each.kind == "executing" else as_it_is(each)


WORDINGS = {
    "nothing changed": as_it_is,
    **{f"{kind} deleted": changed(kind, None) for kind in LINES if kind != LIST},
    **{f"{kind} reworded": changed(kind, backwards(LINES[kind])) for kind in LINES if kind not in (LIST, "planned")},
    "planned reworded": changed("planned", "  - {label}"),
    "markers renamed": with_argument("serial)", "exclusive)"),
    "markers in other brackets": with_argument("'(serial)'", "'[serial]'"),
    "-m renamed": with_argument("'-m'", "'--marked'"),
}


def job_of(key, steps, wording=as_it_is):
    lines = [text for step in steps if isinstance(step, Line) and (text := wording(step))]
    reports = {
        step.path: junit(*step.cases, timestamp=f"2026-07-30T10:02:40.{place:06}")
        for place, step in enumerate(steps)
        if isinstance(step, Report)
    }
    log = "".join(f"2026-07-30T10:02:40.2154260Z {text}\n" for text in lines)
    return Job(*key, steps[-1].kind != "error", log, reports)


def whole_jobs(jobs, dice, blocklist=()):
    return [job_of(key, Simulation(units, dice, blocklist).steps) for key, units in jobs.items()]


def give_fate(dice, unit, fate):
    unit.tests[dice.choice([name for name, old in unit.tests.items() if old != "skips"])] = fate


def troubled_jobs(dice, wording):
    """Return ROCm's jobs, each of them green, red or killed, with that wording and perhaps with cases dropped."""
    jobs = []
    for key, units in suite(rocm=True).items():
        ending = dice.choice(("green", "green", "red", "killed", "killed"))
        with_tests = [unit for unit in units if unit.tests]
        if dice.random() < 0.5:
            give_fate(dice, dice.choice(with_tests), dice.choice(("flakes", "crashes once", "quits")))
        if ending == "red" or (ending == "killed" and dice.random() < 0.3):
            unit = dice.choice(with_tests)
            if not unit.subprocess and dice.random() < 0.2:
                units[units.index(unit)] = unit._replace(dies_at_import=True)
            else:
                give_fate(dice, unit, dice.choice(("fails", "crashes")))
        run = Simulation(units, dice, [BLOCKLISTED], tangled=dice.random() < 0.3)
        steps = run.steps
        if ending == "killed":
            # Half of the kills come between two launches, where they leave the fewest signs.
            ends = range(run.planned, len(steps))
            quiet = [end for end in ends if getattr(steps[end], "kind", None) in ("running", "backend")]
            steps = [*steps[: dice.choice(dice.choice((ends, quiet)))], line("error", code=137)]
        jobs.append(job_of(key, drop_cases(dice, steps), wording))
    return jobs


def drop_cases(dice, steps):
    reports = [step for step in steps if isinstance(step, Report) and step.cases]
    for report in dice.sample(reports, min(len(reports), dice.choice((0, 0, 1, 3)))):
        report.cases.pop(dice.randrange(len(report.cases)))
        if dice.random() < 0.3:
            steps = [step for step in steps if step is not report]
    return steps


def by_ingest(parity, world, cuda, trials):
    """Store each trial's jobs beside CUDA's. Return the exit status, and each trial's commit and lane."""
    shas = []
    for rocm in trials:
        run = world.run(world.commit())
        shas.append(run.commit.sha)
        for build, jobs in ((CUDA, cuda), (MI350, rocm)):
            for job in jobs:
                shard = world.add_shard(run, build.only(**{job.config: job.total}), job.config, job.shard, [])
                shard.conclusion = "success" if job.green else "failure"
                shard.on_s3 = shard.on_github = zipped(job.reports)
                shard.log_on_s3 = shard.log_on_github = job.log
    return parity.run("ingest", *shas, status=(0, 3)).returncode, [(sha, "mi350") for sha in shas]


def by_import(parity, world, cuda, trials):
    """As `by_ingest`."""
    label, status, sides = world.commit().sha, 0, []
    for number, jobs in enumerate([cuda, *trials]):
        lane = f"trial{number}" if number else "cuda"
        for job_id, job in enumerate(jobs, 100):
            name = f"{label}/{lane}/test-{job.config}-{job.shard}-{job.total}_{job_id}.zip"
            parity.write(name, zipped(job.reports | {"job.log": job.log}))
        done = parity.run("import", f"{label}/{lane}", "--sha", label, "--lane", lane, status=(0, 3))
        status = max(status, done.returncode)
        sides.append((label, lane))
    return status, sides[1:]


@pytest.fixture(params=[by_ingest, by_import], ids=["ingest", "import"])
def store(request):
    return request.param


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def test_while_the_lists_survive_no_test_that_would_have_passed_is_a_gap(parity, world, store, seed):
    dice = random.Random(seed)
    names = dice.sample(list(WORDINGS), len(WORDINGS) if seed else 12)
    trials = [troubled_jobs(dice, WORDINGS[name]) for name in names]
    _, sides = store(parity, world, whole_jobs(suite(rocm=False), dice), trials)

    false_gaps, kept = {}, set()
    for name, jobs, side in zip(names, trials, sides, strict=True):
        gaps = set(parity.rows(GAPS, *side))
        kept |= gaps
        if gaps - TRUE_GAPS:
            false_gaps[name] = sorted(gaps - TRUE_GAPS)
            for job in jobs:
                parity.write(f"false gaps/{name}/{job.config}-{job.shard}.log", job.log)
    assert not false_gaps, f"Their logs are in {parity.folder / 'false gaps'}"
    # Calling everything UNKNOWN would be no proof either.
    assert {status for *_, status in kept} == {"SKIPPED", "MISSED"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ("nothing changed", "markers renamed") else pytest.mark.slow)
        for name in WORDINGS
        if name.startswith(
            ("nothing", "plan", "running", "backend", "exec", "success", "finished", "error", "mark", "-m")
        )
    ],
)
def test_a_job_killed_between_any_two_launches_makes_no_gap(parity, world, store, name):
    dice, key = random.Random(0), ("default", 1, 1)
    units = [
        Unit(SPAWN, {"test_a": "passes"}, serial=True, subprocess=True, backends=BACKENDS),
        *(Unit("test_ops", dict.fromkeys((f"test_serial_{n}", f"test_{n}"), "passes"), n, 2) for n in (1, 2)),
    ]
    steps = Simulation(units, dice).steps
    ends = [end for end, step in enumerate(steps) if getattr(step, "kind", None) in ("running", "backend")]
    trials = [[job_of(key, [*steps[:end], line("error", code=137)], WORDINGS[name])] for end in ends]
    trials = [jobs for jobs in trials if jobs[0].reports]
    _, sides = store(parity, world, [job_of(key, steps)], trials)
    for (job,), side in zip(trials, sides, strict=True):
        assert not parity.rows(GAPS, *side), job.log
        assert parity.rows("select 1 from parity where sha = ? and lane = ? and status = 'UNKNOWN'", *side), job.log


def test_a_retry_does_not_make_up_for_a_test_that_was_lost(parity, world, store):
    """Two launches list two tests, and two reports hold two results, but both are of one test."""
    dice, key = random.Random(0), ("default", 1, 1)
    cuda, rocm = (
        whole_jobs({key: [Unit("test_ops", {"test_serial": lost, "test_last": retried})]}, dice)
        for lost, retried in (("passes", "passes"), ("quits", "flakes"))
    )
    status, (side,) = store(parity, world, cuda, [rocm])
    assert parity.by_name("parity", sha=side[0], lane=side[1]) == {"test_serial": "UNKNOWN", "test_last": "PASSED"}
    assert status == 3


def test_a_red_job_that_ran_everything_gives_the_answer_of_a_green_one(parity, world, store):
    dice, reds = random.Random(0), {}
    for key, units in suite(rocm=True).items():
        # A failure under one backend keeps the others from running.
        for place in (place for place, unit in enumerate(units) if unit.tests and not unit.backends):
            jobs = suite(rocm=True)
            give_fate(dice, dice.choice([unit for unit in jobs[key] if unit.tests]), "flakes")
            give_fate(dice, jobs[key][place], "fails")
            reds[units[place].label] = whole_jobs(jobs, dice, [BLOCKLISTED])
    trials = [whole_jobs(suite(rocm=True), dice, [BLOCKLISTED]), *reds.values()]
    status, (green, *red_sides) = store(parity, world, whole_jobs(suite(rocm=False), dice), trials)

    def answer(side):
        exits = [
            parity.run(command, side[0], "--lane", side[1], status=(0, 3)).returncode for command in ("gaps", "report")
        ]
        return {"gaps": set(parity.rows(GAPS, *side)), "headline": parity.rows(HEADLINE, *side), "exits": exits}

    expected = answer(green)
    assert (expected["gaps"], expected["exits"]) == (TRUE_GAPS, [0, 0])
    for label, side in zip(reds, red_sides, strict=True):
        assert parity.rows("select 1 from parity where sha = ? and lane = ? and status = 'FAILED'", *side), label
        assert answer(side) == expected, label
    assert status == 0
