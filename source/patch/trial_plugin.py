"""A pytest plugin that runs all but the tests that a trial passes over, and notes each step at once, so that a crash loses nothing.

It runs under the user's Python, and so imports nothing of ours.
"""

from __future__ import annotations

import inspect
import json
import os
import re
from pathlib import Path
from typing import Any

_names: dict[str, tuple[str, str]] = {}  # class and name, by node id


def pytest_collection_modifyitems(items: list[Any]) -> None:
    asked = json.loads(_file("asked.json").read_text("utf-8"))
    known, passed_over = ({tuple(test) for test in asked[key]} for key in ("known", "passed_over"))
    for item in items:
        name = _without_address(item.name)
        # pytest calls a class by the variable that holds it, and unittest by its own name.
        spellings = [
            (".".join(item.nodeid.partition("[")[0].split("::")[1:-1]), name),
            (getattr(getattr(item, "cls", 0), "__name__", ""), name),
        ]
        own = next((each for each in spellings if each in known), None)
        if own or passed_over.isdisjoint(spellings):
            _names[item.nodeid] = own or spellings[0]
            _note(item.nodeid, "collected", _origin(item))
    items[:] = [item for item in items if item.nodeid in _names]


def pytest_runtest_logstart(nodeid: str) -> None:
    _note(nodeid, "started")


def pytest_runtest_logreport(report: Any) -> None:
    if hasattr(report, "wasxfail"):
        _note(report.nodeid, "failed", "it is marked as expected to fail")
    elif report.skipped:
        _note(report.nodeid, "skipped", report.longrepr[-1][:2000] if isinstance(report.longrepr, tuple) else "")
    elif not report.passed:
        crash = getattr(report.longrepr, "reprcrash", None)
        _note(report.nodeid, "failed", (crash.message if crash else str(report.longrepr))[:2000])
    elif report.when == "call":
        _note(report.nodeid, "passed")


def pytest_runtest_logfinish(nodeid: str) -> None:
    _note(nodeid, "finished")


def _origin(item: Any) -> tuple[str, list[str], dict[str, str]]:
    """Returns the name and arguments of the function that the case was made from, and pytest's parameters."""
    code = getattr(inspect.unwrap(getattr(item, "function", len)), "__code__", None)
    given = item.callspec.params if hasattr(item, "callspec") else {}
    parameters = {key: _without_address(str(getattr(value, "__name__", value))) for key, value in given.items()}
    return (code.co_name, list(code.co_varnames[: code.co_argcount]), parameters) if code else ("", [], parameters)


def _without_address(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", " at 0x", text)


def _file(name: str) -> Path:
    return Path(os.environ["PARITY_TRIAL"], name)


def _note(nodeid: str, event: str, detail: object = "") -> None:
    if nodeid in _names:
        with _file("events.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps([*_names[nodeid], event, detail]) + "\n")
