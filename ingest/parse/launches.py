"""Each launch of a slice in a log: what it was told to select, the tests that it listed, and how it ended."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from isal import isal_zlib

from parity.core.identity import dotted
from parity.ingest.parse.records import Progress, Slice, Slices, add_progress
from parity.ingest.parse.skip_lists import DESELECT, SkipLists, add_list, negated, split_options, terms_of

# Between two ids of a list: ...::test_x[a, b], test/test_a.py::TestA::test_y
_NEXT_ID = re.compile(r", (?=[\w./\\-]++(?<=\.py)::)")
SERIAL, NOT_SERIAL = "serial", "not serial"
BOTH_PASSES = frozenset((SERIAL, NOT_SERIAL))

# The markers by which PyTorch shares out a file's tests among its configs.
_SHARES = frozenset(("multigpu", "not multigpu", "periodic", "not periodic"))
_SELECTS_NOTHING = re.compile(
    r"-[vqsxf]+|-r\w+|--(?:verbose|use-pytest|subprocess|showlocals|locals|import-(?:slow|disabled)-tests)"
    r"|--(?:shard-id|num-shards|reruns|sc|tb|color|capture|durations|timeout|log-suffix|run-parallel|save-xml"
    r"|junit-xml(?:-reruns)?|multigpu-min-gpus)(?:=.*)?"
)
_selects_nothing = lru_cache(256)(_SELECTS_NOTHING.fullmatch)  # every launch repeats most words
_TAKES_A_VALUE = frozenset(("-m", "-k", DESELECT, "-p", "-n", "--junit-xml-reruns", "--multigpu-min-gpus"))


class Selection(NamedTuple):
    passes: frozenset[str]  # empty: it is narrowed in a way that is not understood
    share: str = ""


NARROWED = Selection(frozenset())


def selection_of(arguments: Sequence[str], classes: str) -> Selection:
    """Returns what a launch selects. `arguments` follow the test file's name. `classes` are the slice's own, which `-k` repeats.

    A skip list does not narrow a launch, since it says just which tests are left out.
    """
    markers: set[str] = set()
    words = iter(arguments)
    for word in words:
        value = next(words, "") if word in _TAKES_A_VALUE else None
        if word == "-m" and value is not None:
            markers = {term.strip("() ") for term in value.split(" and ")}
        elif word == "-k":
            if value != classes and not negated(value or ""):
                return NARROWED
        elif value is None and not _selects_nothing(word):
            return NARROWED
    if markers - BOTH_PASSES - _SHARES or markers >= BOTH_PASSES:
        return NARROWED
    return Selection(BOTH_PASSES & markers or BOTH_PASSES, " and ".join(sorted(markers & _SHARES)))


class Listed(NamedTuple):
    """The tests of one file in one list. A commit's lists are tens of megabytes and seldom read, so they are deflated."""

    size: int
    separator: str
    deflated: bytes

    @classmethod
    def of(cls, text: str, separator: str) -> Listed:
        return cls(text.count(separator) + 1, separator, isal_zlib.compress(text.encode(), isal_zlib.ISAL_BEST_SPEED))

    def ids(self) -> list[str]:
        """Returns the ids without their file: TestA::test_x"""
        return isal_zlib.decompress(self.deflated).decode().split(self.separator)


@dataclass
class Launch:
    which: Slice
    selection: Selection | None = None  # None: the log does not show its command
    lists: tuple[Listed, ...] = ()
    count: int | None = None  # the most tests that it said it had, where it did not name them all
    printed: bool = False  # run_test.py has given its result
    ended: bool = False
    succeeded: bool = False
    failed: bool = False
    finished: bool = False  # by a `Finished` or `failed!` line, which follows the last backend
    of_a_backend: bool = False  # a distributed file is launched again for each
    further_backend: bool = False

    @property
    def listed(self) -> int:
        return sum(each.size for each in self.lists)

    @property
    def is_silent(self) -> bool:
        """Returns whether it gave neither a list nor a count of its tests."""
        return not self.lists and self.count is None


class Launches:
    """A log's launches. Any line may be missing or reworded, so each event opens its launch if no earlier one has."""

    def __init__(self) -> None:
        self.all: list[Launch] = []
        self.skip_lists: SkipLists = {}
        self.last_started: Slice | None = None
        self.last_ended: Slice | None = None
        self._latest: dict[str, dict[Slice, Launch]] = defaultdict(dict)  # by file
        self._commands: dict[str, Sequence[str]] = {}  # by file, of launches whose start was not seen
        self._plan: Slices = {}
        self._in_two_passes: dict[Slice, bool] = {}

    def plan(self, which: Slice, progress: Progress, in_two_passes: bool | None = None) -> None:
        self._plan[which] = progress
        if in_two_passes is not None:
            self._in_two_passes[which] = in_two_passes

    def start(self, which: Slice) -> Launch:
        launch = self._latest[which.test_file][which] = Launch(which)
        if (arguments := self._commands.pop(which.test_file, None)) is not None:
            launch.selection = selection_of(arguments, which.classes)
        self.all.append(launch)
        self._plan.pop(which, None)
        self.last_started = which
        return launch

    def of(self, which: Slice) -> Launch:
        return self._latest[which.test_file].get(which) or self.start(which)

    def next_backend(self) -> None:
        if self.last_started:
            launch = self.of(self.last_started)
            (self._again(launch) if launch.printed or launch.lists else launch).of_a_backend = True

    def command(self, test_file: str, arguments: Sequence[str]) -> None:
        arguments = split_options(arguments)
        add_list(self.skip_lists, terms_of(arguments), [test_file])
        own = [launch for launch in self._latest[test_file].values() if not launch.finished]
        waiting = [launch for launch in own if launch.is_silent and not launch.printed]
        launch = next((each for each in waiting if each.selection is None or each.further_backend), None)
        if launch is None and own and self.last_started == own[-1].which and own[-1].printed:
            launch = self._again(own[-1])
        if launch:
            launch.selection = selection_of(arguments, launch.which.classes)
        else:
            self._commands[test_file] = arguments

    def result(self, which: Slice) -> Launch:
        """Returns the launch whose output run_test.py now prints."""
        launch = self.of(which)
        if launch.finished:
            launch = self.start(which)
        elif launch.printed:
            launch = self._again(launch)
        launch.printed = True
        return launch

    def end(self, which: Slice) -> Launch:
        launch = self.of(which)
        if not launch.ended:  # failures are printed once more at the very end
            launch.ended, self.last_ended = True, which
        return launch

    def collected(self, count: int, ids: str, speaking: Launch | None, test_file: str | None) -> None:
        """Notes `Running N items in this shard: ids`. `speaking` is the launch whose output is being printed."""
        lists = _lists_by_file(ids, count)
        for file, listed in lists.items():
            self._owner(file, speaking).lists += (listed,)
        if not count or sum(listed.size for listed in lists.values()) < count:
            named = next(iter(lists), test_file) if len(lists) <= 1 else None
            if counted := speaking or (self._owner(named, None) if named else None):
                counted.count = max(count, counted.count or 0)

    def _owner(self, test_file: str, speaking: Launch | None) -> Launch:
        if speaking and f".{test_file}".endswith(f".{speaking.which.test_file}"):
            return speaking
        own = [launch for launch in self._latest[test_file].values() if not launch.finished]
        if not own:
            own = [self.start(Slice(test_file))]
            own[0].selection, own[0].ended = NARROWED, True
        return next((launch for launch in own if launch.is_silent), own[-1])

    def _again(self, launch: Launch) -> Launch:
        again = self.start(launch.which)
        again.selection = again.selection or launch.selection
        again.of_a_backend = again.further_backend = True
        return again

    def failed(self) -> list[Slice]:
        return list(dict.fromkeys(launch.which for launch in self.all if launch.failed))

    def slices(self) -> Slices:
        launched: dict[Slice, list[Launch]] = defaultdict(list)
        for launch in self.all:
            launched[launch.which._replace(share=launch.selection.share if launch.selection else "")].append(launch)
        prints_finished = any(launch.finished and not launch.failed for launch in self.all)
        found = {which: self._progress(launches, prints_finished) for which, launches in launched.items()}
        files = {which.test_file for which in launched}
        for which, progress in sorted(self._plan.items()):
            if progress != Progress.EXCLUDED or which.test_file not in files:
                add_progress(found, which, progress)
        return found

    def _progress(self, launches: list[Launch], prints_finished: bool) -> Progress:
        """Returns how far it got. `prints_finished`: this run_test.py prints `Finished` lines, so nothing less is an end."""
        owed: frozenset[str] = frozenset()
        first_backend = [each for each in launches if not each.further_backend]
        # A narrowed launch covers nothing, and takes nothing from what the others cover.
        for place, launch in enumerate([each for each in first_backend if each.selection != NARROWED] or first_backend):
            owed = (owed or BOTH_PASSES) - self._passes(launch, place)
        last = launches[-1]
        if owed == {NOT_SERIAL} or not (last.finished if prints_finished or last.of_a_backend else last.ended):
            return Progress.UNFINISHED
        if owed:
            return Progress.NARROWED
        return Progress.SUCCEEDED if all(launch.succeeded for launch in launches) else Progress.ENDED

    def _passes(self, launch: Launch, place: int) -> frozenset[str]:
        """Returns the passes that it covers. Without its command, the plan or an empty first pass shows there are two."""
        if launch.selection:
            return launch.selection.passes
        in_two = self._in_two_passes.get(launch.which, place == 0 and launch.count == 0 and not launch.lists)
        return frozenset([SERIAL]) if in_two and place % 2 == 0 else BOTH_PASSES


def _lists_by_file(ids: str, count: int) -> dict[str, Listed]:
    """Returns each file's tests. The last id of a list that is cut short is left out."""
    path, separator, rest = ids.partition("::")
    if not separator:
        return {}
    if (listed := Listed.of(rest, f", {path}::")).size == count:  # all of one file, as nearly always
        return {dotted(path): listed}
    each = _NEXT_ID.split(ids)
    by_file: dict[str, list[str]] = defaultdict(list)
    for node in each if len(each) >= count else each[:-1]:
        path, _, name = node.partition("::")
        by_file[dotted(path)].append(name)
    return {file: Listed.of("\n".join(own), "\n") for file, own in by_file.items()}
