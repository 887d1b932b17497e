"""A pytest plugin that runs only a trial's tests, and notes each step at once, so that a crash loses nothing.

It runs under the user's Python, and so imports nothing of ours.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

_places: dict[str, int] = {}  # in the list of wanted tests, by node id


def pytest_collection_modifyitems(items: list[Any]) -> None:
    wanted = {tuple(test): place for place, test in enumerate(json.loads(_file("wanted.json").read_text("utf-8")))}
    for item in items:
        name = re.sub(r" at 0x[0-9a-fA-F]+", " at 0x", item.name)
        # pytest calls a class by the variable that holds it, and unittest by its own name.
        classes = (
            ".".join(item.nodeid.partition("[")[0].split("::")[1:-1]),
            getattr(getattr(item, "cls", 0), "__name__", None),
        )
        for each in classes:
            if (each, name) in wanted:
                _places[item.nodeid] = wanted[each, name]
    items[:] = [item for item in items if item.nodeid in _places]


def pytest_runtest_logstart(nodeid: str) -> None:
    _note(nodeid, "started")


def pytest_runtest_logreport(report: Any) -> None:
    if hasattr(report, "wasxfail"):
        _note(report.nodeid, "failed", "it is marked as expected to fail")
    elif report.skipped:
        _note(report.nodeid, "skipped", report.longrepr[-1] if isinstance(report.longrepr, tuple) else "")
    elif not report.passed:
        crash = getattr(report.longrepr, "reprcrash", None)
        _note(report.nodeid, "failed", crash.message if crash else str(report.longrepr))
    elif report.when == "call":
        _note(report.nodeid, "passed")


def pytest_runtest_logfinish(nodeid: str) -> None:
    _note(nodeid, "finished")


def _file(name: str) -> Path:
    return Path(os.environ["PARITY_TRIAL"], name)


def _note(nodeid: str, event: str, message: str = "") -> None:
    if nodeid in _places:
        with _file("events.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps([_places[nodeid], event, message[:2000]]) + "\n")
