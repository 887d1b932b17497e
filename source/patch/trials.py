"""Run a site's tests several times with the site lifted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from parity.core.identity import bare_class, module_of
from parity.questions.gaps.unskip import environment_of
from parity.source.patch.scratch import Outcome, Result, Scratch
from parity.source.python.modules import Library
from parity.source.pytorch.locating import path_of


class Test(NamedTuple):
    config: str
    test_file: str
    test_class: str
    test_name: str


class Record(NamedTuple):
    """Of one test, over all runs."""

    outcome: Outcome
    passes: int
    runs: int
    message: str | None


class Trials:
    def __init__(self, scratch: Scratch, library: Library) -> None:
        self._scratch, self._library = scratch, library

    def not_skipped_here(self, tests: Collection[Test]) -> set[Test]:
        """Returns those that run on this machine as the source is, so that their passing says nothing of the skip."""
        ran = (Outcome.PASSED, Outcome.FAILED, Outcome.CRASHED)
        return {test for test, result in self._run_once(tests).items() if result.outcome in ran}

    def run(
        self, files: Mapping[str, bytes], tests: Collection[Test], times: int, step: Callable[[int], None]
    ) -> dict[Test, Record]:
        """Returns the runs' results. Each run is a new process. A hang ends the runs, since each would cost the full time-out."""
        runs: list[dict[Test, Result]] = []
        with self._scratch.changed(files):
            for done in range(times):
                step(done)
                runs.append(self._run_once(tests))
                if any(result.outcome == Outcome.TIMED_OUT for result in runs[-1].values()):
                    break
        return {test: _record([run[test] for run in runs]) for test in tests}

    def _run_once(self, tests: Iterable[Test]) -> dict[Test, Result]:
        processes: dict[tuple[str, tuple[tuple[str, str], ...]], list[Test]] = defaultdict(list)
        for test in tests:
            processes[test.test_file, tuple(environment_of(test.config, test.test_file).items())].append(test)
        found: dict[Test, Result] = {}
        for (test_file, environment), own in processes.items():
            names = list(dict.fromkeys((bare_class(test.test_class), test.test_name) for test in own))
            if module_of(test_file) != test_file:
                results = [Result(Outcome.NOT_RUN, "its file needs the backend that run_test.py sets up")] * len(names)
            elif path := path_of(self._library, test_file):
                results = self._scratch.run(path, names, dict(environment))
            else:
                results = [Result(Outcome.NOT_RUN, "the checkout has no such file")] * len(names)
            by_name = dict(zip(names, results, strict=True))
            found |= {test: by_name[bare_class(test.test_class), test.test_name] for test in own}
        return found


def _record(results: list[Result]) -> Record:
    others = [result for result in results if result.outcome != Outcome.PASSED]
    first = others[0] if others else Result(Outcome.PASSED)
    return Record(first.outcome, len(results) - len(others), len(results), first.message)
