"""Time and weigh every command, page and Python method on one database. They are found, not listed."""

from __future__ import annotations

import inspect
import re
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import typer

from parity import Warehouse
from parity.commands.app import build_app
from parity.web.routes import PAGES

from .measuring import Cost, Failed, Product
from .synthetic import Suite

Job = tuple[str, Callable[[], Cost]]
_LANE = "mi350"
_OF_ONE_LANE = ("explain", "shards")  # these choose none for themselves where there are several


def measure_all(product: Product, original: Path, suite: Suite, only: re.Pattern[str]) -> int:
    """Prints each cost on stderr as it comes, then all on stdout, worst first. Returns how many jobs failed.

    The product's folder is a copy of `original`, which no job changes.
    """
    folder = product.db.parent
    known = _known(product, suite, folder.with_name("inputs"))
    costs, failures = {}, []
    for name, work in (*_commands(product, known), *_methods(product, known), *_pages(product, known)):
        if only.search(name):
            try:
                costs[name] = work()
                print(f"{name}: {costs[name]}", file=sys.stderr)
            except Failed as error:
                failures.append(f"FAILED {name}: {error}")
            if _files(folder) != _files(original):
                shutil.rmtree(folder)
                shutil.copytree(original, folder)
    if not (costs or failures):
        raise Failed(
            f'nothing is named like "{only.pattern}". Names are such as "gaps", "python diff()" and "page home".'
        )
    print(f"{'seconds':>8}{'CPU':>8}{'MiB':>6}")
    for name, cost in sorted(costs.items(), key=lambda item: item[1], reverse=True):
        print(f"{cost.seconds:8.2f}{cost.cpu_seconds:8.2f}{cost.mib:6.0f}  {name}")
    print(*failures, sep="\n", flush=True)
    return len(failures)


def _files(folder: Path) -> dict[str, int]:
    """Returns when each file last changed. A reader too leaves SQLite's index of the log, and an empty log."""
    files = {path.name: path.stat() for path in folder.iterdir() if not path.name.endswith("-shm")}
    return {name: stat.st_mtime_ns for name, stat in files.items() if stat.st_size}


def _known(product: Product, suite: Suite, inputs: Path) -> dict[str, Any]:
    """Returns a value for each argument that something needs, by its name, and makes the files among them."""
    (a, b), test = (commit.sha for commit in suite.world.commits[-2:]), suite.some_test
    (inputs / "test").mkdir(parents=True)
    (inputs / "test" / f"{test.file}.py").touch()  # benchmarks.blame has a checkout of the real size
    (inputs / "rules.toml").write_text('[[owners]]\nassignee = "a"\nfile = "test_file1*"\n')
    product.output("report", b, "--out", inputs / "report")
    product.output("triage", "export", b, "--out", inputs / "sheet.csv")
    with closing(sqlite3.connect(product.db)) as db:
        sql = "select id from jobs where sha = ? and lane = ? and config = 'default'"
        (job,) = db.execute(sql, (b, _LANE)).fetchone()
    coming = suite.land()
    (inputs / "shard.zip").write_bytes(next(job.on_s3 for job in coming.jobs if job.on_s3))
    return {
        **dict.fromkeys(("a", "before"), a),
        **dict.fromkeys(("b", "after", "commit"), b),
        **dict.fromkeys(("test", "text", "q"), f"{test.file}::{test.cls}::{test.name}"),
        **dict.fromkeys(("old", "old_csv"), str(inputs / "report" / f"all_tests_status_{_LANE}.csv")),
        "first": suite.world.commits[0].sha,
        "lane": _LANE,
        "id": job,
        "one_test": {"file": test.file, "class": test.cls, "name": test.name},
        "sql_or_name": f"select * from gaps where sha = '{b}'",
        "coming": coming.commit.sha,
        "sha": "own",
        "paths": inputs / "shard.zip",
        "source": inputs,
        "sheet": inputs / "sheet.csv",
        "file": inputs / "rules.toml",
        "out": "out",
        "path": "backup.db",
        "url": f"chdb://{product.db.parent / 'chdb'}",
    }


def _variants(known: Mapping[str, Any]) -> dict[str, list[list[str]]]:
    """Returns the words to add, for the commands whose required arguments alone do not show what they cost."""
    return {
        "ingest": [[known["coming"]]],
        "diff": [[known[base], known["b"]] for base in ("a", "first")]
        + [[f"{known['b']}@cuda", f"{known['b']}@{_LANE}"]],
        "report": [[], ["--out", "out"]],
        "gaps": [[], ["--by", "file"], ["--untested"]],
        "shards": [[], ["--count", "10"]],
        "export": [["--lane", _LANE, "--format", kind] for kind in ("junit", "csv")]
        + [[known["b"], "--out", "out", "--format", "parquet"]],  # by default, these two copy every commit
        "push": [[known["b"]]],
        "prune": [["--older-than", "1d", "--yes"]],  # about half of 100 commits
        "triage set": [[known["test"], "--assignee", "a"], ["*", "--assignee", "a", "--yes"]],
        "serve": [],  # it never ends, and the pages measure it
    }


def _commands(product: Product, known: Mapping[str, Any]) -> Iterator[Job]:
    for name, command in _leaves("", typer.main.get_command(build_app())):
        words = [*name.split(), *(("--lane", _LANE) if name in _OF_ONE_LANE else ())]
        formats: list[list[str]] = [[]]
        for each in command.params:
            if "--format" in each.opts:
                formats = [[]] if each.required else [[], ["--format", "json"]]
            elif each.required:
                words += [each.opts[0], known[each.name]] if each.opts[0].startswith("-") else [known[each.name]]
        for more in _variants(known).get(name, [[]]):
            for chosen in [[]] if "--out" in more else formats:
                label = " ".join([name, *more, *chosen])
                for key in ("a", "b", "first", "coming", "test"):
                    label = label.replace(known[key], key.upper())
                yield label, partial(product.cost, *words, *more, *chosen)


def _leaves(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name.strip(), command
    for word, inner in getattr(command, "commands", {}).items():
        yield from _leaves(f"{name} {word}", inner)


def _methods(product: Product, known: Mapping[str, Any]) -> Iterator[Job]:
    for name, method in vars(Warehouse).items():
        if not name.startswith("_"):
            _, *parameters = inspect.signature(method).parameters.values()
            given = [
                known[each.name]
                for each in parameters
                if each.name in ("a", "b") or (each.default is each.empty and each.kind != each.VAR_KEYWORD)
            ]
            named = {"lane": _LANE} if name in _OF_ONE_LANE else {}
            code = f"import parity; parity.connect({str(product.db)!r}, warn=False).{name}(*{given!r}, **{named!r})"
            yield f"python {name}()", partial(product.cost, "-c", code, program=sys.executable)


def _pages(product: Product, known: Mapping[str, Any]) -> Iterator[Job]:
    for name, route in PAGES.items():
        given = {"sha": known["b"]} | {key: known[key] for key in ("lane", "a", "b", "q", "id") if key in route.known}
        if "name" in route.known:  # elsewhere, `file` and `class` are filters
            given |= known["one_test"]
        if "count" in route.known:
            given["count"] = 10
        for ending in ("", ".csv", ".json") if route.download else ("",):
            yield f"page {name}{ending}", partial(product.page, f"/parity/-/{name}{ending}?{urlencode(given)}")
    yield "page verdicts.csv", partial(product.page, f"/parity/verdicts.csv?sha={known['b']}&lane={_LANE}")
