"""A synthetic suite with three traits of the real one.

Reports hold captured output, which differs on every run, and long tracebacks. Big files are sliced differently from
day to day. The network has latency.
"""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from parity.demo.artifacts import Case, Test
from parity.demo.server import Fake, Reply, Request
from parity.demo.world import CUDA, MI300, MI350, Build, Run, World
from parity.words import FAILED, PASSED, SKIPPED

LATENCY = 0.03  # seconds, on every request
_SHARES = {"default": 0.85, "distributed": 0.015, "inductor": 0.135}
_DTYPES = ("float16", "float32", "float64", "bfloat16", "int32", "int64", "bool", "complex64")
_TESTS_PER_CLASS = 2000
_WITH_OUTPUT = 0.1  # of the passing tests


class Suite:
    def __init__(self, tests: int, lanes: int = 2, shard_factor: int = 1, days: float = 2) -> None:
        self.dice = random.Random(0)
        self.world = World(start=datetime.now(UTC).replace(microsecond=0) - timedelta(days=days))
        self.size = tests
        self.builds: Sequence[Build] = [
            build.only(default=default * shard_factor, distributed=distributed, inductor=2 * shard_factor)
            if tests > 5000
            else build
            for build, default, distributed in ((CUDA, 14, 10), (MI350, 8, 3), (MI300, 8, 3))[:lanes]
        ]
        self.tests = [test for config, share in _SHARES.items() for test in _tests(config, round(tests * share))]
        self.skipped = set(self.dice.sample(self.tests, len(self.tests) // 4))
        self.gaps = set(self.dice.sample(self.tests, len(self.tests) // 100))

    def land(self, day: int, hours: float = 0.4) -> Run:
        """A commit that adds, skips, unskips and breaks a few tests."""
        dice, world = self.dice, self.world
        few = max(1, self.size // 40_000)
        self.tests += [test._replace(name=f"{test.name}_{len(world.commits)}") for test in dice.sample(self.tests, few)]
        self.gaps -= set(dice.sample(sorted(self.gaps), few))
        self.gaps |= set(dice.sample(self.tests, few))
        world.slice_size = max(100, self.size // 60) * (10 + day % 7) // 10
        run = world.run(world.commit(hours=hours))
        for build in self.builds:
            cases = {test: self._case(test, build is not self.builds[0]) for test in self.tests}
            for test in dice.sample(self.tests, few):
                frames = "".join(f'  File "torch/m{dice.getrandbits(32)}.py", line 1, in f\n' for _ in range(400))
                cases[test] = Case(FAILED, "AssertionError: not close", traceback=frames, flaky=False)
            cases[dice.choice(self.tests)] = Case(flaky=True)
            world.add_build(run, build, cases)
        return run

    def _case(self, test: Test, on_rocm: bool) -> Case:
        if test in self.skipped or (on_rocm and test in self.gaps):
            return Case(SKIPPED, "Only runs on cpu" if test in self.skipped else "Skipped on ROCm", 0.001)
        chatty = self.dice.random() < _WITH_OUTPUT
        output = f"frames [('total', 1)] stats {self.dice.getrandbits(64):x}\n" * 6 if chatty else ""
        return Case(PASSED, seconds=self.dice.lognormvariate(-4, 2), output=output)

    def serve(self, latency: float = LATENCY) -> Fake:
        def delayed(_: Request, reply: Reply) -> Reply:
            time.sleep(latency)
            return reply

        fake = Fake(self.world)
        fake.meddle = delayed
        return fake


def _tests(config: str, count: int) -> list[Test]:
    """A few files hold most of them."""
    files = min(1000, max(3, count // 300))
    weights = [1 / (rank + 1) for rank in range(files)]
    scale = count / sum(weights)
    folder = "" if config == "default" else f"{config}."
    return [
        Test(
            config,
            f"{folder}test_file{rank}",
            f"Test{n // _TESTS_PER_CLASS}CUDA",
            f"test_out_op{n // 8}_cuda_{_DTYPES[n % 8]}",
        )
        for rank, weight in enumerate(weights)
        for n in range(max(1, round(weight * scale)))
    ]
