"""Measure the installed `parity` on synthetic data. With no name, runs every benchmark."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from parity.demo import artifacts
from parity.demo.artifacts import Case, Test

from .measuring import Cost, Product, floor_seconds
from .synthetic import HOURS_APART, Suite

USUAL = 370_000


def day(folder: Path, tests: int) -> None:
    """Five commits on two lanes."""
    suite = Suite(tests, commits=5)
    runs = [suite.land() for _ in range(5)]
    shas = [run.commit.sha for run in runs]
    print(f"floor: {floor_seconds(job.on_s3 for job in runs[0].jobs if job.on_s3):.2f} s")
    with suite.serve() as fake:
        product = Product(folder / "day.db", fake.environment)
        print(f"first ingest: {product.cost('ingest', shas[0])}, {(first := product.bytes) / 1e6:.0f} MB")
        later = _typical([product.cost("ingest", sha) for sha in shas[1:]])
        print(f"later ingest: {later}, {(product.bytes - first) / 4 / suite.results:.2f} bytes a result")
        print(f"the same commit again: {product.cost('ingest', shas[-1])}")
    _ask(product, suite)


def hundred(folder: Path, tests: int) -> None:
    """100 commits on two lanes, lean and without latency. Then the older half is pruned."""
    suite = Suite(tests, commits=100, lean=True)
    with suite.serve(latency=0) as fake:
        product = Product(folder / "hundred.db", fake.environment)
        _ingest_next(product, suite)
        first = product.bytes
        for count in (5, 36, 100):
            later = _typical([_ingest_next(product, suite) for _ in range(len(suite.world.commits), count)])
            growth = (product.bytes - first) / (count - 1) / suite.results
            print(f"\n{count} commits: {product.bytes / 1e6:.0f} MB, {growth:.2f} bytes a result\ningest: {later}")
            _ask(product, suite)
        age = datetime.now(UTC) - suite.world.commits[50].when
        pruning = product.cost("prune", "--older-than", f"{round(age.total_seconds() / 3600 + HOURS_APART)}h", "--yes")
        print(f"\nprune: {pruning}, leaving {product.bytes / 1e6:.0f} MB")
        _ask(product, suite)
        print(f"the next ingest: {_ingest_next(product, suite)}")


def red(folder: Path, tests: int, commits: int = 100, failures: int = 20_000) -> None:
    """100 commits, lean and without latency. Every fifth breaks more tests, until 20,000 of the usual suite fail."""
    suite = Suite(tests, commits=commits, lean=True)
    with suite.serve(latency=0) as fake:
        product = Product(folder / "red.db", fake.environment)
        for count in range(commits):
            if count % 5 == 0:
                suite.break_more(failures * tests // USUAL // (commits // 5))
            cost = _ingest_next(product, suite)
    print(f"the last ingest: {cost}, leaving {product.bytes / 1e6:.0f} MB")
    reporting, listing = (product.best(command, suite.world.commits[-1].sha) for command in ("report", "failures"))
    print(
        f"report: {reporting}\nfailures: {listing}, {listing.seconds / reporting.seconds:.2f} times report (at most 2)"
    )


def history(folder: Path, _: int) -> None:
    """600 commits on three lanes, of 2,000 tests, without latency."""
    suite = Suite(2000, commits=600, lanes=3, lean=True)
    with suite.serve(latency=0) as fake:
        product = Product(folder / "history.db", fake.environment)
        for count in (60, 600):
            product.cost("ingest", *[suite.land().commit.sha for _ in range(len(suite.world.commits), count - 3)])
            print(f"\n{count} commits\ningest: {_typical([_ingest_next(product, suite) for _ in range(3)])}")
            _ask(product, suite)


def tenfold(folder: Path, tests: int) -> None:
    """The first ingest of one commit with ten times the shards, then with ten times the tests too."""
    for count in (tests, 10 * tests):
        suite = Suite(count, commits=1, shard_factor=10)
        with suite.serve() as fake:
            product = Product(folder / f"{count}.db", fake.environment)
            print(f"{count:,} tests a lane: {_ingest_next(product, suite)}, {product.bytes / 1e6:.0f} MB")


def report(folder: Path, _: int) -> None:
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


def exports(folder: Path, tests: int) -> None:
    """Write out one commit. Needs pyarrow and chdb."""
    suite = Suite(tests, commits=1)
    sha = suite.land().commit.sha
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


def _ingest_next(product: Product, suite: Suite) -> Cost:
    run = suite.land()
    cost = product.cost("ingest", run.commit.sha)
    for job in run.jobs:  # or a long history would fill the memory
        job.lose_reports()
        job.lose_log()
    return cost


def _typical(costs: list[Cost]) -> Cost:
    seconds, cpu_seconds, mib = zip(*costs, strict=True)
    return Cost(median(seconds), median(cpu_seconds), max(mib))


def _ask(product: Product, suite: Suite) -> None:
    """Time the usual questions about the last two commits."""
    (a, b), test = (commit.sha for commit in suite.world.commits[-2:]), suite.some_test
    commands = {
        "diff": ("diff", a, b),
        "report": ("report", b),
        "digest": ("digest", b),
        "explain": ("explain", a, b, "--lane", "mi350"),
        "gaps": ("gaps", b),
        "history": ("history", f"{test.file}::{test.cls}::{test.name}"),
        "flaky": ("flaky",),
        "failures": ("failures", b),
    }
    pages = {
        "home page": "/",
        "commit page": f"/parity/-/commit?sha={b}",
        "compare page": f"/parity/-/compare?a={a}&b={b}",
        "test page": f"/parity/-/test?file={test.file}&class={test.cls}&name={test.name}",
    }
    for name, arguments in commands.items():
        print(f"{name}: {product.best(*arguments)}")
    with product.pages() as seconds:
        for name, path in pages.items():
            print(f"{name}: {seconds(path):.2f} s", flush=True)


def main() -> None:
    benchmarks: dict[str, Callable[[Path, int], None]] = {
        each.__name__: each for each in (day, hundred, red, history, tenfold, report, exports)
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(benchmarks)}")
    parser.add_argument("--tests", type=int, default=USUAL, help="in a lane (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the databases")
    asked = parser.parse_args()
    if unknown := set(asked.names) - benchmarks.keys():
        parser.error(f"there is no benchmark named {min(unknown)}")
    if asked.keep and asked.keep.exists():
        parser.error(f"{asked.keep} exists, and databases left there would spoil the figures")
    with tempfile.TemporaryDirectory(prefix="parity-benchmark-") as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in asked.names or benchmarks:
            print(f"\n{name}: {benchmarks[name].__doc__}", flush=True)
            benchmarks[name](folder, asked.tests)


if __name__ == "__main__":
    main()
