"""The roll call: the tests that a log lists, less those that the reports hold, must come to nothing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from parity.core.identity import module_of, split_node_id
from parity.core.kinds import Kind
from parity.core.words import plural
from parity.ingest.parse.launches import Launch
from parity.ingest.parse.records import Incident

Name = str  # a test's innermost class and its name: TestA::test_x

# run_test.py launches these as it does test files, but they neither list their tests nor write a report.
_WRITES_NO_REPORT = ("cpp.", "doctests")


class Reported(NamedTuple):
    """One job's reports of one file. Each backend of a distributed file is a file of its own."""

    test_file: str
    sizes: Sequence[int]  # each report's results
    names: Callable[[], set[Name]]  # asked only when the counts differ


def short_names(test_class: str, names: Iterable[str]) -> list[Name]:
    """Returns the names as reports and logs share them: the innermost of nested classes, and no spaces at the end."""
    innermost = test_class.rpartition(".")[2]
    return [f"{innermost}::{name}".rstrip() for name in names]


def _name_of_id(listed: str) -> Name:
    _, test_class, name = split_node_id(f"::{listed}")
    return short_names(test_class or "", [name or ""])[0]


def call_roll(launches: Sequence[Launch], reported: Iterable[Reported]) -> Iterator[Incident]:
    """Yields an incident for each file with a launch that is not accounted for."""
    by_module: dict[str, list[Reported]] = defaultdict(list)
    for each in reported:
        by_module[module_of(each.test_file)].append(each)
    by_file: dict[str, list[Launch]] = defaultdict(list)
    for launch in launches:
        if not launch.which.test_file.startswith(_WRITES_NO_REPORT):
            by_file[launch.which.test_file].append(launch)
    log_lists = not all(launch.is_silent for launch in launches)
    for file, own in by_file.items():
        reports = by_module.get(file) or _under_another_root(file, by_module, by_file)
        if shortfall := _shortfall(own, reports, log_lists):
            for name in sorted({module_of(each.test_file) for each in reports}) or [file]:
                yield Incident(Kind.MISSING_REPORT, shortfall, name)


def _under_another_root(file: str, by_module: dict[str, list[Reported]], launched: Iterable[str]) -> list[Reported]:
    """Returns the reports that name the file from another folder: a log's paths depend on where its tests began."""
    others = by_module.keys() - set(launched)
    alike = (name for name in others if f".{file}".endswith(f".{name}") or name.endswith(f".{file}"))
    return [each for name in sorted(alike) for each in by_module[name]]


def _shortfall(launches: list[Launch], reports: list[Reported], log_lists: bool) -> str | None:
    sizes = [size for each in reports for size in each.sizes]
    with_tests = [launch for launch in launches if launch.lists or launch.count]
    # Where nothing is listed, a launch that went wrong may have had tests, and must show some.
    in_doubt = [each for each in launches if not (each.lists or each.count or _ended_well(each))]
    unchecked = [launch for launch in launches if launch.succeeded and not log_lists]
    filled = sum(map(bool, sizes))
    if filled < len(in_doubt) or len(sizes) < len(in_doubt) + len(unchecked):
        return "the log shows that it ran, but it has no report"
    expected = sum(max(launch.listed, launch.count or 0) for launch in with_tests)
    ran_once = all(launch.succeeded for launch in with_tests)  # or a retry's result might stand in for a lost one
    if not with_tests or (ran_once and not in_doubt and filled == len(with_tests) and sum(sizes) == expected):
        return None
    return _shortfall_by_name(with_tests, reports, bool(in_doubt))


def _ended_well(launch: Launch) -> bool:
    """Returns whether it succeeded, or ended without a word as some handlers do. That loses and proves nothing."""
    return launch.succeeded or (launch.ended and not (launch.printed or launch.failed))


def _shortfall_by_name(launches: list[Launch], reports: list[Reported], needs_more: bool) -> str | None:
    """Returns what the reports lack. `needs_more`: another launch listed nothing, so they must hold some other test."""
    held = [each.names() for each in reports]
    per_backend = any(launch.of_a_backend for launch in launches) or any(
        each.test_file != module_of(each.test_file) for each in reports
    )
    have = Counter(name for names in held for name in names) if per_backend else Counter(set[Name]().union(*held))
    listed = Counter[Name]()
    unnamed: dict[object, int] = {}
    for place, launch in enumerate(launches):
        ids = set[str]().union(*(own.ids() for own in launch.lists))
        spelled_otherwise = ids - have.keys()
        names = (ids - spelled_otherwise).union(map(_name_of_id, spelled_otherwise))
        # A slice that is launched twice has the same tests, unless it is for another backend.
        listed.update(names if per_backend else names - listed.keys())
        unnamed[place if per_backend else (launch.which, launch.selection)] = max(0, (launch.count or 0) - len(ids))
    if not listed.items() <= have.items() and (missing := listed - have):
        example = min(missing).removeprefix("::")
        return f"no report holds {missing.total():,} of the {plural(listed.total(), 'test')} that the log lists, such as {example}"
    expected = listed.total() + sum(unnamed.values())
    if have.total() < expected:
        return f"the log counts {plural(expected, 'test')}, and the reports hold {have.total():,}"
    if needs_more and have.total() == expected:
        return "one of its launches listed no test and left no report"
    return None
