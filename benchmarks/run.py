"""Measure the installed `parity` on synthetic data: python -m benchmarks.run [day|tenfold|history|report|exports]..."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from parity.demo import artifacts
from parity.demo.artifacts import Case, Test

from .measuring import Cost, Product
from .synthetic import Suite

USUAL = 370_000


def day(folder: Path) -> None:
    """Two lanes of the usual size: four commits of one day, then the first of the next."""
    suite = Suite(USUAL)
    shas = [suite.land(number // 4).commit.sha for number in range(5)]
    with suite.serve() as fake:
        product = Product(folder / "day.db", fake.environment)
        costs, sizes = [], []
        for sha in shas:
            costs.append(product.cost("ingest", sha))
            sizes.append(product.bytes)
        again = product.cost("ingest", shas[-1])
    results = 2 * len(suite.tests)
    print(f"first ingest: {costs[0]}, {sizes[0] / 1e6:.0f} MB")
    later = Cost(median(cost.seconds for cost in costs[1:4]), max(cost.mib for cost in costs[1:4]))
    print(f"later ingest: {later}, {(sizes[3] - sizes[0]) / 3 / results:.1f} bytes a result")
    print(f"after the files are sliced anew: {costs[4]}, {(sizes[4] - sizes[3]) / results:.1f} bytes a result")
    print(f"the same commit again: {again}")
    for name, seconds in _questions(product, shas[-2], shas[-1], suite.tests[0]).items():
        print(f"{name}: {seconds:.2f} s")


def tenfold(folder: Path) -> None:
    """The first ingest of one commit with ten times the shards, then with ten times the tests too."""
    for tests in (USUAL, 10 * USUAL):
        suite = Suite(tests, shard_factor=10)
        suite.size = tests // 10  # so that every shard has slices
        sha = suite.land(0).commit.sha
        with suite.serve() as fake:
            product = Product(folder / f"{tests}.db", fake.environment)
            print(f"{tests:,} tests a lane: {product.cost('ingest', sha)}, {product.bytes / 1e6:.0f} MB")


def history(folder: Path) -> None:
    """600 commits on three lanes, of 2,000 tests, without latency."""
    suite = Suite(2000, lanes=3, days=11)
    measured = {}
    with suite.serve(latency=0) as fake:
        product = Product(folder / "history.db", fake.environment)
        for count in (60, 600):
            shas = [suite.land(number // 60).commit.sha for number in range(len(suite.world.commits), count)]
            product.cost("ingest", *shas[:-3])
            ingest = min(product.cost("ingest", sha).seconds for sha in shas[-3:])
            measured[count] = {"ingest": ingest} | _questions(product, shas[-2], shas[-1], suite.tests[0])
    for name in measured[60]:
        print(f"{name}: {measured[60][name]:.2f} s at 60 commits, {measured[600][name]:.2f} s at 600")


def report(folder: Path) -> None:
    """Import a single report."""
    nowhere = dict.fromkeys(("GITHUB_API_URL", "PARITY_ARTIFACTS_URL", "PARITY_LOGS_URL"), "http://127.0.0.1:9")
    for count in (45_000, 450_000):
        cases = {Test("default", "test_ops", "TestCUDA", f"test_out_op{n}_cuda_float32"): Case() for n in range(count)}
        (xml,) = artifacts.reports(artifacts.slices(cases, count), datetime.now(UTC), 0).values()
        (folder / "report.xml").write_text(xml)
        cost = Product(folder / f"{count}.db", nowhere).cost(
            "import", folder / "report.xml", "--sha", "x", "--lane", "gpu"
        )
        print(f"{count:,} tests, {len(xml) / 1e6:.0f} MB: {cost}")


def exports(folder: Path) -> None:
    """Write out one commit of the usual size. Needs pyarrow and chdb."""
    suite = Suite(USUAL)
    sha = suite.land(0).commit.sha
    parquet = ("export", "--format", "parquet", "--out", folder / "parquet")
    commands: dict[str, tuple[object, ...]] = {
        "report --out": ("report", sha, "--out", folder / "report"),
        "junit, one lane": ("export", sha, "--lane", "mi350", "--format", "junit"),
        "csv, one lane": ("export", sha, "--lane", "mi350", "--format", "csv"),
        "parquet": parquet,
        "parquet, with nothing new": parquet,
        "push to chdb": ("push", f"chdb://{folder / 'chdb'}"),
    }
    with suite.serve(latency=0) as fake:
        product = Product(folder / "exports.db", fake.environment)
        product.cost("ingest", sha)
        for name, arguments in commands.items():
            print(f"{name}: {product.cost(*arguments)}")


def _questions(product: Product, a: str, b: str, test: Test) -> dict[str, float]:
    commands = {
        "diff": ("diff", a, b),
        "report": ("report", b),
        "explain": ("explain", a, b, "--lane", "mi350"),
        "gaps": ("gaps", b),
        "history": ("history", f"{test.file}::{test.cls}::{test.name}"),
    }
    pages = {
        "home page": "/",
        "commit page": f"/parity/-/commit?sha={b}",
        "compare page": f"/parity/-/compare?a={a}&b={b}",
        "test page": f"/parity/-/test?file={test.file}&class={test.cls}&name={test.name}",
    }
    times = {name: product.seconds(*arguments) for name, arguments in commands.items()}
    with product.pages() as seconds:
        return times | {name: seconds(path) for name, path in pages.items()}


if __name__ == "__main__":
    BENCHMARKS: dict[str, Callable[[Path], None]] = {
        each.__name__: each for each in (day, tenfold, history, report, exports)
    }
    for asked in sys.argv[1:] or BENCHMARKS:
        if asked not in BENCHMARKS:
            raise SystemExit(__doc__)
        print(f"\n{asked}: {BENCHMARKS[asked].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="parity-benchmark-") as scratch:
            BENCHMARKS[asked](Path(scratch))
