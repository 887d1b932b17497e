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


def write(path: Path, times: Mapping[str, Any]) -> None:
    """In one step, since a test job may be reading the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_text(path) as file:
        file.write(json.dumps(times, indent=2, sort_keys=True) + "\n")


def suite_in(
    path: Path, build: str | None, config: str, selections: Sequence[str] = (), class_path: Path | None = None
) -> Suite:
    """Every file of a build and config, or those selected."""
    build = build or ""
    work = selected(
        selections,
        _file_times(path, build, config),
        lambda: _class_times(class_path or path.with_name(CLASS_TIMES), build, config),
    )
    return Suite(build, config, work, procs_of(build, config))


def _file_times(path: Path, build: str, config: str) -> dict[str, float | None]:
    """As in PyTorch, null is a time that is not known."""
    files = _section(path, build, config, FILE_TIMES)
    return {file: None if value is None else _seconds(path, file, value, FILE_TIMES) for file, value in files.items()}


def _class_times(path: Path, build: str, config: str) -> dict[str, dict[str, float]]:
    if not path.exists():
        raise ParityError(f"selecting classes needs their times, and {path} does not exist. Give --class-times.")
    return {
        file: {
            name: _seconds(path, f"{file}::{name}", value, CLASS_TIMES)
            for name, value in _object(path, classes, file, CLASS_TIMES).items()
        }
        for file, classes in _section(path, build, config, CLASS_TIMES).items()
    }


def _section(path: Path, build: str, config: str, kind: str) -> dict[str, Any]:
    try:
        loaded = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise _not_times(path, f"it is not JSON ({error})", kind) from None
    builds = _object(path, loaded, "its top level", kind)
    for name, configs in builds.items():
        for key, files in _object(path, configs, name, kind).items():
            _object(path, files, f"{name}: {key}", kind)
    if not builds:
        raise _not_times(path, "it is empty", kind)
    if build not in builds:
        problem = f"has no build {build}" if build else "needs a build"
        raise ParityError(f"{path} {problem}. Give --build one of: {', '.join(sorted(builds))}.")
    if not builds[build].get(config):
        choices = ", ".join(sorted(name for name, files in builds[build].items() if name and files)) or "(none)"
        raise ParityError(f"{path} has no times for config {config} of {build}. Give --config one of: {choices}.")
    return dict(builds[build][config])


def _object(path: Path, value: object, where: str, kind: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _not_times(path, f"{where[:100]} holds {_shown(value)}, not an object", kind)
    return value


def _seconds(path: Path, where: str, value: object, kind: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LONGEST:
        raise _not_times(path, f"{where[:100]} holds {_shown(value)}, not a number of seconds up to 30 days", kind)
    return float(value)


def _shown(value: object) -> str:
    return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else json.dumps(value)[:40]


def _not_times(path: Path, why: str, kind: str) -> ParityError:
    shape = "{class: seconds}" if kind == CLASS_TIMES else "seconds"
    return ParityError(
        f"{path} is not test times: {why}. Give PyTorch's {kind}, or one from parity test-times: "
        f"{{build: {{config: {{file: {shape}}}}}}}."
    )
