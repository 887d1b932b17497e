"""PyTorch's test-times.json and test-class-times.json: {build: {config: {file: seconds, or {class: seconds}}}}."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from parity.core.errors import ParityError
from parity.core.files import replacing_text
from parity.planning.planner import Suite, procs_of, selected

FILE_TIMES, CLASS_TIMES = "test-times.json", "test-class-times.json"
_LONGEST = 30 * 24 * 3600


class _NotTimes(Exception):
    """The file has the wrong shape. The message says where."""


def write(path: Path, times: Mapping[str, Any]) -> None:
    """Replaces the file in one step, since a test job may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_text(path) as file:
        file.write(json.dumps(times, indent=2, sort_keys=True) + "\n")


def suite_in(path: Path, build: str, config: str, selections: Sequence[str], class_path: Path | None) -> Suite:
    """Returns every file of a build and config, or those selected."""

    def class_times() -> dict[str, Any]:
        if not (chosen := class_path or path.with_name(CLASS_TIMES)).exists():
            raise ParityError(f"selecting classes needs their times, and {chosen} does not exist. Give --class-times.")
        return _read(chosen, build, config, by_class=True)

    work = selected(selections, _read(path, build, config, by_class=False), class_times)
    return Suite(build, config, work, procs_of(build, config))


def _read(path: Path, build: str, config: str, by_class: bool) -> dict[str, Any]:
    """Returns a build and config's times, by file. As in PyTorch, a file's null is a time that is not known."""
    try:
        files = _section(path, build, config)
        if not by_class:
            return {file: None if value is None else _seconds(file, value) for file, value in files.items()}
        return {
            file: {name: _seconds(f"{file}::{name}", value) for name, value in _object(file, classes).items()}
            for file, classes in files.items()
        }
    except _NotTimes as why:
        name, shape = (CLASS_TIMES, "{class: seconds}") if by_class else (FILE_TIMES, "seconds")
        raise ParityError(
            f"{path} is not test times: {why}. Give PyTorch's {name}, or one from parity test-times: "
            f"{{build: {{config: {{file: {shape}}}}}}}."
        ) from None


def _section(path: Path, build: str, config: str) -> dict[str, Any]:
    try:
        builds = _object("its top level", json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise _NotTimes(f"it is not JSON ({error})") from None
    for name, configs in builds.items():
        for key, files in _object(name, configs).items():
            _object(f"{name}: {key}", files)
    if not builds:
        raise _NotTimes("it is empty")
    if build not in builds:
        problem = f"has no build {build}" if build else "needs a build"
        raise ParityError(f"{path} {problem}. Give --build one of: {', '.join(sorted(builds))}.")
    if not builds[build].get(config):
        choices = ", ".join(sorted(name for name, files in builds[build].items() if name and files)) or "(none)"
        raise ParityError(f"{path} has no times for config {config} of {build}. Give --config one of: {choices}.")
    return dict(builds[build][config])


def _object(where: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _NotTimes(f"{where[:100]} holds {_shown(value)}, not an object")
    return value


def _seconds(where: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LONGEST:
        raise _NotTimes(f"{where[:100]} holds {_shown(value)}, not a number of seconds up to 30 days")
    return float(value)


def _shown(value: object) -> str:
    return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else json.dumps(value)[:40]
