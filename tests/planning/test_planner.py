"""The planner's rules, on cases small enough to work out by hand."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.planning.planner import Suite, Work, procs_of


def planned(count, procs=1, serial="", sort=True, **times):
    shards = Suite("build", "default", [Work(*item) for item in times.items()], procs, list(serial), sort).plan(count)
    return [("".join(unit.test_file for unit in shard.units), shard.seconds) for shard in shards]


def test_longest_first_to_the_least_busy_shard_and_the_first_on_a_tie():
    assert planned(2, a=10, b=30, c=30, d=25) == [("bd", 55), ("ca", 40)]


def test_without_sorting_the_order_given_is_kept():
    assert planned(2, sort=False, a=10, b=30, c=30, d=25) == [("ac", 40), ("bd", 55)]


@pytest.mark.parametrize(("seconds", "units"), [(0, [0]), (600, [600]), (601, [300.5] * 2), (1800, [600] * 3)])
def test_a_file_over_600_seconds_is_cut_evenly(seconds, units):
    [shard] = Suite("build", "default", [Work("a", seconds)], 1, []).plan(1)
    assert [unit.seconds for unit in shard.units] == units


def test_a_shard_takes_its_serial_units_plus_its_busiest_process():
    assert planned(1, procs=2, serial="s", a=30, b=20, c=15, s=7) == [("sabc", 42)]


def test_serial_units_keep_to_the_first_shards_and_the_last_of_those_has_an_allowance():
    # 120 serial of 300 in all: 100 a shard, so two shards are allowed, and the second takes no more once past 20.
    shards = planned(3, serial="stuv", s=30, t=30, u=30, v=30, a=100, b=70, c=10)
    assert shards == [("suvc", 100), ("tb", 100), ("a", 100)]


def test_unknown_times_go_round_robin_from_the_first_shard_in_each_pass():
    assert planned(2, serial="stu", s=None, t=None, u=None, a=None, b=None) == [("sua", 0), ("tb", 0)]
    assert planned(2, x=None, a=5, y=None, z=None) == [("axz", 5), ("y", 0)]


@pytest.mark.parametrize(
    ("build", "config", "runner", "procs"),
    [
        ("linux-rocm-mi350", "default", None, 1),
        ("linux-rocm-mi350", "inductor", None, 1),
        ("linux-rocm-mi350", "distributed", None, 2),
        ("mi300", "default", None, 1),
        ("linux-rocm-mi350", "default", "linux.rocm.gpu.mi350.dpx.1", 1),
        ("linux-rocm6.1", "default", "linux.rocm.gpu.2", 2),
        ("unit-test / inductor-test", "inductor", "linux.rocm.gpu.gfx942.1", 1),
        ("linux-cuda13.0", "default", None, 3),
        ("linux-cuda13.0", "distributed", None, 2),
        ("linux-cuda13.0-sm75", "default", None, 2),
        ("linux-cuda13.0-sm100", "default", None, 3),
        ("linux-cuda13.0", "default", "mt-l-x86aavx2-11-41-l4", 3),
        ("linux-cuda13.0", "default", "lf-l-x86iavx512-45-172-t4-4", 2),
        ("linux-cuda12.1", "default", "linux.4xlarge.nvidia.gpu", 2),
        ("linux-cuda12.1", "default", "linux.g5.4xlarge.nvidia.gpu", 3),
        ("linux-clang", "default", "linux.4xlarge", 3),
        ("cuda-leak", "default", None, 1),
    ],
)
def test_processes_by_runner_and_else_by_build(build, config, runner, procs):
    assert procs_of(build, config, runner) == procs


SECONDS = st.none() | st.floats(0, 5000) | st.sampled_from([0, 600, 1200])
SUITES = st.dictionaries(st.text("abcdef", min_size=1, max_size=3), st.tuples(SECONDS, st.booleans()), max_size=30)


@given(SUITES, st.integers(1, 12), st.integers(1, 4), st.booleans())
def test_every_unit_is_planned_exactly_once(files, count, procs, sort):
    work = [Work(file, seconds) for file, (seconds, _) in files.items()]
    shards = Suite("build", "default", work, procs, [file for file in files if files[file][1]], sort).plan(count)
    units = [unit for shard in shards for unit in shard.units]
    assert len(shards) == count
    assert Counter((unit.test_file, unit.part) for unit in units) == Counter(
        (each.test_file, part + 1) for each in work for part in range(max(math.ceil((each.seconds or 0) / 600), 1))
    )
    assert sum(unit.seconds or 0 for unit in units) == pytest.approx(sum(each.seconds or 0 for each in work))


@given(SUITES, st.integers(1, 3), st.floats(600, 9000))
def test_the_fewest_shards_meet_the_target_and_no_fewer_do(files, procs, target):
    work = [Work(file, seconds) for file, (seconds, _) in files.items()]
    suite = Suite("build", "default", work, procs, [file for file, (_, serial) in files.items() if serial])
    fewest = suite.fewest_shards(target)
    assert suite.slowest(fewest) <= target
    assert all(suite.slowest(count) > target for count in range(1, fewest))
