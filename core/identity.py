"""A test's file, class and name, however a report or log spells them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from parity.core.words import DEFAULT, DISTRIBUTED, FOUR_GPU

TEST = ("config", "test_file", "test_class", "test_name")  # the columns that name a test
_RUNNER_FOLDERS = frozenset(("python-pytest", "python-unittest", "cpp-unittest"))
_BACKEND_FOLDERS = ("dist-", "-init-")
# distributed.test_distributed_spawn_dist-nccl-init-env, distributed.test_distributed_spawn_-init-file
_BACKEND_SUFFIX = re.compile(r"_(?:dist-|-init-).*")
# test_op[<function relu at 0x7f3a10c0>]
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# test_x@large, test_x[a@b]@large: xdist's --dist loadgroup adds the group
_GROUPED = re.compile(r"(\w+(?:\[.*\])?)@[^\]]+", re.DOTALL)
# /var/lib/test_a.py, C:\src\test_a.py, ../../site-packages/unittest/case.py
_NOT_RELATIVE = re.compile(r"[/\\]|[A-Za-z]:[/\\]|\.\.[/\\]")
# The module in jit.test_list.TestList or __main__.TestList, as unittest's reports may spell a class
_MODULE = re.compile(r"^(?:_*[a-z]\w*\.)*")


def layout_file(path: Sequence[str]) -> str | None:
    """Returns the test file of a report in PyTorch's layout, else None."""
    if len(path) >= 3 and path[-3].startswith(_BACKEND_FOLDERS):
        return f"{path[-2]}_{path[-3]}"
    return None if _RUNNER_FOLDERS.isdisjoint(path[:-2]) else path[-2]


@lru_cache(4096)
def module_of(test_file: str) -> str:
    """Returns a test file without its backend suffix: what a log calls it."""
    return _BACKEND_SUFFIX.sub("", test_file)


def flat_name(test_file: str) -> str:
    """Returns what a torchrun suite calls a test file in the names of its reports."""
    return test_file.rpartition("unit_tests.")[2].removeprefix("tests.").replace(".", "_")


@lru_cache(4096)  # a log names one file on line after line
def dotted(path: str) -> str:
    """Returns a path as a test file's stored name: `test/inductor/test_foo.py` is `inductor.test_foo`."""
    name = re.sub(r"[/\\]+", ".", path.removesuffix(".py")).lstrip(".")
    return name.removeprefix("test.")


def typed_file(text: str) -> str:
    """Returns the stored name of a file, or a glob of files, that a person gave as a path or as that name."""
    return dotted(text) if "/" in text or text.endswith(".py") else text


def source_path(test_file: str) -> str:
    """Returns a test file's path below `test/`: `inductor.test_foo` is `inductor/test_foo.py`."""
    return f"{test_file.replace('.', '/')}.py"


def file_of(file_attribute: str, classname: str, suites: Sequence[str]) -> str:
    """Returns the test file of a case outside PyTorch's layout."""
    if not _NOT_RELATIVE.match(file_attribute) and (named := dotted(file_attribute)):
        return named
    return class_module(classname) or classname or ".".join(suites)


def class_module(classname: str) -> str:
    parts = classname.split(".")
    return dotted(".".join(parts[: _module_length(parts)]))


@lru_cache(4096)  # each lane, slice and commit repeats them
def class_of(classname: str, test_file: str, in_layout: bool = False) -> str:
    """Returns the stored class. In PyTorch's layout an imported one loses its module, which only one runner writes."""
    module = module_of(test_file)
    for prefix in (f"test.{module}.", f"{module}."):
        if classname.startswith(prefix):
            return classname.removeprefix(prefix)
    if dotted(classname) in (module, module.rpartition(".")[2]) and class_module(classname):
        return ""
    parts = classname.split(".")
    return (in_layout and ".".join(parts[_module_length(parts) :])) or classname


def _module_length(parts: list[str]) -> int:
    """Returns how many parts of a dotted name come before the first capitalised one."""
    return next((place for place, part in enumerate(parts) if part.lstrip("_")[:1].isupper()), len(parts))


def bare_class(reported: str) -> str:
    """Returns a class's name without any module before it."""
    return _MODULE.sub("", reported)


def name_of(name: str) -> str:
    if "@" in name and (grouped := _GROUPED.fullmatch(name)):
        name = grouped[1]
    return _ADDRESS.sub(" at 0x", name)


def key_of(row: Mapping[str, Any]) -> tuple[str, ...]:
    """Returns a row's `TEST` columns. What a failed file or job lacks is empty, so that keys can be sorted."""
    return row["config"] or "", row["test_file"] or "", row["test_class"] or "", row["test_name"] or ""


def node_id(row: Mapping[str, Any]) -> str:
    """Returns a test's name as commands take it: test_ops::TestCommonCUDA::test_out."""
    return "::".join(filter(None, (row["test_file"], row["test_class"], row["test_name"])))


def split_node_id(text: str) -> tuple[str, str | None, str | None]:
    """Returns the file, class and name in pytest's `test/a/b.py::Class::test[x::y]`. A bare file has neither."""
    plain, bracket, parameters = text.partition("[")
    path, *parts = plain.split("::")
    if not parts:
        return dotted(path), None, None
    return dotted(path), ".".join(parts[:-1]), name_of(parts[-1] + bracket + parameters)


def verdict_config(job_config: str, test_file: str) -> str:
    """Returns the config under which a job's file is judged."""
    moves = job_config == FOUR_GPU or (job_config == DEFAULT and test_file.startswith("distributed."))
    return DISTRIBUTED if moves else job_config
