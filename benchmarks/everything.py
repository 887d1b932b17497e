"""Time and weigh every command, page and Python method on one database. They are found, not listed."""

from __future__ import annotations

import inspect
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


def measure_all(product: Product, suite: Suite, only: str) -> int:
    """Prints the costs, worst first, and returns how many jobs failed. The database must be alone in its folder."""
    folder = product.db.parent
    saved = shutil.copytree(folder, folder.with_name(f"{folder.name}-saved"))
    known = _known(product, suite, folder.with_name(f"{folder.name}-inputs"))

    def restore() -> None:
        shutil.rmtree(folder)
        shutil.copytree(saved, folder)

    costs, failures = {}, []
    for name, work in (*_commands(product, known), *_methods(product, known), *_pages(product, known)):
        if only in name:
            restore()  # since a command may change it
            try:
                costs[name] = work()
            except Failed as error:
                failures.append(f"FAILED {name}: {error}")
    restore()
    shutil.rmtree(saved)
    print(f"{'seconds':>8}{'CPU':>8}{'MiB':>6}")
    for name, cost in sorted(costs.items(), key=lambda item: item[1], reverse=True):
        print(f"{cost.seconds:8.2f}{cost.cpu_seconds:8.2f}{cost.mib:6.0f}  {name}")
    print(*failures, sep="\n", flush=True)
    return len(failures)


def _known(product: Product, suite: Suite, inputs: Path) -> dict[str, Any]:
    """Returns a value for each argument that something needs, by its name, and makes the files among them."""
    (a, b), test = (commit.sha for commit in suite.world.commits[-2:]), suite.some_test
    (inputs / "test").mkdir(parents=True)
    (inputs / "test" / f"{test.file}.py").touch()  # benchmarks.blame has a checkout of the real size
    (inputs / "rules.toml").write_bytes(product.output("rules", "show"))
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
        "diff": [[known["a"], known["b"]], [f"{known['b']}@cuda", f"{known['b']}@{_LANE}"]],
        "report": [[], ["--out", "out"]],
        "gaps": [[], ["--by", "file"], ["--untested"]],
        "shards": [[], ["--count", "10"]],
        "export": [["--lane", _LANE, "--format", kind] for kind in ("junit", "csv")]
        + [["--out", "out", "--format", "parquet"]],
        "prune": [["--older-than", "1d", "--yes"]],  # about half of 100 commits
        "triage set": [[known["test"], "--assignee", "a"], ["*", "--assignee", "a", "--yes"]],
        "serve": [],  # it never ends, and the pages measure it
    }


def _commands(product: Product, known: Mapping[str, Any]) -> Iterator[Job]:
    for name, command in _leaves("", typer.main.get_command(build_app())):
        words = name.split()
        formats: list[list[str]] = [[]]
        for each in command.params:
            if "--format" in each.opts:
                formats = [[]] if each.required else [[], ["--format", "json"]]
            elif each.required:
                words += [each.opts[0], known[each.name]] if each.opts[0].startswith("-") else [known[each.name]]
        for more in _variants(known).get(name, [[]]):
            for chosen in [[]] if "--out" in more else formats:
                label = " ".join([name, *more, *chosen])
                for key in ("a", "b", "coming", "test"):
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
            code = f"import parity; parity.connect({str(product.db)!r}, warn=False).{name}(*{given!r})"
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
