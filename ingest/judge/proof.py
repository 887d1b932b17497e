"""Which files ran whole although a job ended badly: those whose launches cover every slice and pass.

A file whose launches are not all accounted for is lost in any job, red or green. roll_call.py finds those.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from parity.core.identity import module_of
from parity.core.kinds import Kind
from parity.ingest.judge.evidence import LOOSE_LOG, Execution
from parity.ingest.parse.records import Progress, Slice

_EXCLUDES_A_FILE = (Kind.BLOCKLISTED, Kind.SKIPPED_FILE)


class _Run(NamedTuple):
    """One slice, as one job's log shows it."""

    which: Slice
    progress: Progress
    reported: frozenset[str]  # the names under which that job has reports of the file: one, or one for each backend

    @property
    def had_nothing_to_run(self) -> bool:
        return self.progress == Progress.LEFT_OUT or (self.progress == Progress.SUCCEEDED and not self.reported)


class Proof(NamedTuple):
    """What the jobs of one config show."""

    whole: set[str]  # a name without a backend stands for every backend
    seen: set[str]  # the modules that they planned, started or reported
    shared: set[str]  # the modules of which they ran one share, and left the rest to another config

    def covers(self, test_file: str) -> bool:
        return test_file in self.whole or module_of(test_file) in self.whole


def proof_of(executions: Sequence[Execution]) -> Proof:
    """Returns which files the counted executions of one job config prove whole."""
    everyones = {file for execution in executions for file in execution.reported}
    runs: dict[str, list[_Run]] = defaultdict(list)
    for execution in executions:
        for run in _runs(execution.slices or {}, everyones if execution.kind == LOOSE_LOG else execution.reported):
            runs[run.which.test_file].append(run)
    whole = {name for test_file, own in runs.items() for name in _whole_names(test_file, own)}
    whole |= {
        incident.test_file
        for execution in executions
        for incident in execution.incidents
        if incident.kind in _EXCLUDES_A_FILE and incident.test_file
    }
    begun = [file for file, own in runs.items() if any(run.progress != Progress.EXCLUDED for run in own)]
    shared = {file for file, own in runs.items() if any(run.which.share for run in own)}
    return Proof(whole, set(map(module_of, [*begun, *everyones])), shared)


def whole_files(proofs: Mapping[str, Proof], expected: Mapping[str, Set[str]]) -> list[str]:
    """Returns the files that are whole in every job config that had a part in them.

    `expected`: for a job config, the modules that it should have run, whether or not its logs got as far as them.
    """
    return sorted(
        test_file
        for test_file in set[str]().union(*(proof.whole for proof in proofs.values()))
        if all(
            proof.covers(test_file)
            for config, proof in proofs.items()
            if module_of(test_file) in proof.seen or module_of(test_file) in expected.get(config, ())
        )
    )


def _runs(slices: Mapping[Slice, Progress], reported: Iterable[str]) -> Iterable[_Run]:
    names: dict[str, set[str]] = defaultdict(set)
    for name in reported:
        names[name].add(name)
        names[module_of(name)].add(name)
    return (_Run(which, progress, frozenset(names[which.test_file])) for which, progress in slices.items())


def _whole_names(test_file: str, runs: list[_Run]) -> set[str]:
    runs = [run for run in runs if run.progress != Progress.EXCLUDED]
    if not runs:
        return {test_file}
    # A narrowed launch covers nothing, and takes nothing from what the others cover.
    runs = [run for run in runs if run.progress != Progress.NARROWED or run.which.share] or runs
    if any(run.progress > Progress.ENDED for run in runs):
        return set()
    reporting = [run for run in runs if not run.had_nothing_to_run]
    names = {name for run in reporting for name in run.reported} if reporting else {test_file}
    whole = {name for name in names if _has_every_slice(runs, name)}
    # run_test.py takes a slice through each backend in turn, and leaves out the rest only after a failure.
    alike = all(run.reported == whole and run.progress == Progress.SUCCEEDED for run in reporting)
    return whole | {test_file} if len(whole) > 1 and alike else whole


def _has_every_slice(runs: list[_Run], name: str) -> bool:
    done = {run.which for run in runs if name in run.reported or run.had_nothing_to_run}
    counts = Counter((which.classes, which.share, which.total) for which in done if 1 <= which.number <= which.total)
    parts = {(run.which.classes, run.which.share, run.which.total) for run in runs}
    return all(counts[part] == part[-1] for part in parts) and _has_every_class({part[0] for part in parts})


def _has_every_class(selections: set[str]) -> bool:
    """Returns whether the selections cover the file, as `TestA or TestB` and `not (TestA or TestB)` do."""
    if "" in selections:
        return True
    named = {selection: set(re.findall(r"\w+", selection)) - {"not", "or"} for selection in selections}
    picked = {name for selection, names in named.items() if not selection.startswith("not ") for name in names}
    return any(selection.startswith("not ") and named[selection] <= picked for selection in named)
