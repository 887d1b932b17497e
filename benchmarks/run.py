"""Measure the installed `parity` on synthetic data. With no name, runs every benchmark."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from parity.core.files import triage_file_of
from parity.demo import artifacts
from parity.demo.artifacts import Case, Test

from .everything import measure_all
from .measuring import Cost, Failed, Product, floor_seconds
from .synthetic import HOURS_APART, Suite

USUAL = 370_000
_REUSING = ("small", "usual", "large", "history")


def day(folder: Path, asked: argparse.Namespace) -> None:
    """Ingest five commits on two lanes."""
    suite = Suite(asked.tests, commits=5)
    runs = [suite.land() for _ in range(5)]
    shas = [run.commit.sha for run in runs]
    print(f"floor: {floor_seconds(job.on_s3 for job in runs[0].jobs if job.on_s3):.2f} s")
    with suite.serve() as fake:
        product = Product(folder / "day.db", fake.environment)
        print(f"first ingest: {product.cost('ingest', shas[0])}, {(first := product.size) / 1e6:.0f} MB")
        later = _typical([product.cost("ingest", sha) for sha in shas[1:]])
        print(f"later ingest: {later}, {(product.size - first) / 4 / suite.results:.2f} bytes a result")
        print(f"the same commit again: {product.cost('ingest', shas[-1])}")


def small(folder: Path, asked: argparse.Namespace) -> None:
    """Every command, page and method, on 3 commits of 2,000 tests on three lanes."""
    _everything(folder / "small", Suite(2000, commits=3, lanes=3, lean=True), 3, 20, asked.only)


def usual(folder: Path, asked: argparse.Namespace) -> None:
    """Every command, page and method, on 5 commits of the usual size, with few failures."""
    _everything(folder / f"usual-{asked.tests}", Suite(asked.tests, commits=5, lean=True), 5, 20, asked.only)


def large(folder: Path, asked: argparse.Namespace) -> None:
    """Every command, page and method, on 100 commits with 50,000 gaps, 20,000 failures and 50,000 triage entries."""
    suite = Suite(asked.tests, asked.commits, lean=True, gaps=50_000 / USUAL)
    _everything(folder / f"large-{asked.tests}", suite, asked.commits, 20_000 * asked.tests // USUAL, asked.only)


def history(folder: Path, asked: argparse.Namespace) -> None:
    """Every command, page and method, on 600 commits of 2,000 tests on three lanes, each with 100 failures of its own."""
    _everything(folder / "history", Suite(2000, commits=600, lanes=3, lean=True), 600, 100, asked.only, lasting=False)


def _everything(
    folder: Path, suite: Suite, commits: int, failures: int, only: re.Pattern[str], lasting: bool = True
) -> None:
    """Every gap gets a triage entry, and there is no latency. `lasting` failures build up, on every fifth commit.

    The suite's dice are seeded, so a kept database's commits are made again as they were, and not ingested again.
    """
    folder.mkdir(exist_ok=True)
    with suite.serve(latency=0) as fake:
        product, sizes, breaking = Product(folder / "parity.db", fake.environment), [], range(0, commits, 5)
        if kept := _times_of_commits(product):
            suite.world.clock = min(kept) - timedelta(hours=HOURS_APART)
        if len(kept) > commits:
            raise Failed(f"{product.db} has {len(kept)} commits. Give --commits {len(kept)}, or another --keep.")
        for count in range(commits):
            if not lasting:
                suite.mend()
                suite.break_more(failures)
            elif count in breaking:
                suite.break_more(failures // len(breaking))
            if count < len(kept):
                suite.land(with_files=False)
            else:
                _ingest_next(product, suite)
                sizes.append(product.size)
        if sizes or not triage_file_of(product.db).exists():
            product.output("triage", "set", "*", "--comment", "seen", "--yes")
        if len(sizes) > 1:
            print(f"a later commit adds {(sizes[-1] - sizes[0]) / (len(sizes) - 1) / suite.results:.2f} bytes a result")
        gaps, red, triage = (
            json.loads(product.output(*words.split(), "--format", "json"))
            for words in ("gaps", "failures", "triage list")
        )
        counts = f"{len(gaps):,} gaps", f"{len(red['failures']):,} failures", f"{len(triage):,} triage entries"
        print(f"{commits} commits, {product.size / 1e6:.0f} MB", *counts, sep="; ", flush=True)
        with tempfile.TemporaryDirectory(prefix="measuring-", dir=folder.parent) as scratch:
            copy = shutil.copytree(folder, Path(scratch, "copy"))
            if failed := measure_all(Product(copy / "parity.db", fake.environment), folder, suite, only):
                raise Failed(f"{failed} could not be measured")


def _times_of_commits(product: Product) -> list[datetime]:
    if not product.db.exists():
        return []
    stored = json.loads(product.output("commits", "--format", "json"))
    return [datetime.fromisoformat(each["committed_at"]) for each in stored if each["ingested_at"]]


def tenfold(folder: Path, asked: argparse.Namespace) -> None:
    """The first ingest of one commit with ten times the shards, then with ten times the tests too."""
    for count in (asked.tests, 10 * asked.tests):
        suite = Suite(count, commits=1, shard_factor=10)
        with suite.serve() as fake:
            product = Product(folder / f"{count}.db", fake.environment)
            print(f"{count:,} tests a lane: {_ingest_next(product, suite)}, {product.size / 1e6:.0f} MB")


def report(folder: Path, _: argparse.Namespace) -> None:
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


def main() -> None:
    benchmarks: dict[str, Callable[[Path, argparse.Namespace], None]] = {
        each.__name__: each for each in (day, small, usual, large, history, tenfold, report)
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(benchmarks)}")
    parser.add_argument(
        "--tests", type=int, default=USUAL, help="in a lane of day, usual, large and tenfold (default: %(default)s)"
    )
    parser.add_argument("--commits", type=int, default=100, help="of `large`, at least 2 (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the commands, pages and methods so named")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="where to leave the databases, or find those of the same --tests and --commits",
    )
    asked = parser.parse_args()
    if unknown := set(asked.names) - benchmarks.keys():
        parser.error(f"there is no benchmark named {min(unknown)}")
    try:
        asked.only = re.compile(asked.only, re.IGNORECASE)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    if asked.commits < 2:
        parser.error("--commits must be at least 2")
    if asked.keep and asked.keep.exists() and not set(asked.names or benchmarks).issubset(_REUSING):
        parser.error(f"{asked.keep} exists, and only these can use the databases left there: {', '.join(_REUSING)}")
    with tempfile.TemporaryDirectory(prefix="parity-benchmark-") as scratch:
        folder = (asked.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in asked.names or benchmarks:
            print(f"\n{name}: {benchmarks[name].__doc__}", flush=True)
            try:
                benchmarks[name](folder, asked)
            except Failed as error:
                raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
