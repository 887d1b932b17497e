"""One JUnit file to batches of identified results, and the incidents that it shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import IO
from xml.parsers.expat import ExpatError

from parity.core import identity
from parity.core.errors import ParityError
from parity.core.kinds import Kind
from parity.core.words import RED, SKIPPED
from parity.ingest.parse import stand_ins, xml_text
from parity.ingest.parse.folding import read_folded
from parity.ingest.parse.junit import NotJUnit, Suite, read_suites
from parity.ingest.parse.records import INTEGRITY_TEST, LOST_EVIDENCE, Batch, Damaged, Incident, Outcome
from parity.ingest.parse.stand_ins import StandIn
from parity.ingest.parse.text import microseconds_of, seconds_of

_READ_WHOLE = 32 << 20
_HEAD = 64 << 10
_WORKER_CRASHED = "' crashed while running '"  # in xdist's message

# For each class and test name, a number for each way in which the report writes it.
_Spellings = dict[tuple[str, str], dict[str, int]]


def read_report(stream: IO[bytes], size: int, path: Sequence[str]) -> tuple[list[Batch], list[Incident]]:
    """Returns a report's results and incidents. Raises Damaged or NotJUnit."""
    suites = _suites_of_a_report(stream, size)
    folder = identity.layout_file(path)
    taken_out = [pair for suite in suites for pair in _take_stand_ins(suite, folder)]
    spellings: _Spellings = defaultdict(dict)
    batches = [batch for suite in suites for batch in _batches(suite, folder, spellings)]
    incidents = [incident for batch in batches for incident in _incidents(batch)]
    incidents += [stand_in.incident for stand_in, _ in taken_out]
    if any(stand_in.from_collection and batch.outcomes[0].status in RED for stand_in, batch in taken_out):
        if not batches and not folder:
            incidents.append(Incident(Kind.SESSION_LOST, "ran no test, since pytest could not load every file"))
        # pytest counts these files as the failed session's results, and so do we.
        taken_out = [(each, batch._replace(stands_in=not each.from_collection)) for each, batch in taken_out]
    batches += [batch for _, batch in taken_out]
    if not batches and folder:  # a process that selected nothing still took time
        seconds = sum(seconds_of(suite.time) or 0 for suite in suites)
        batches = [Batch(folder, None, seconds, [], [], [], [], [])]
    if any(suite.nameless for suite in suites):
        incidents.append(Incident(Kind.INTERRUPTED, f"{path[-1]} holds a test case with no name", folder))
    if any(suite.path[-1:] == (LOST_EVIDENCE,) for suite in suites):
        incidents.append(Incident(Kind.MISSING_REPORT, f"{path[-1]} was exported from incomplete evidence"))
    return batches, incidents


def _suites_of_a_report(stream: IO[bytes], size: int) -> list[Suite]:
    """Returns the suites. XML of another kind is no damage, however broken, unless it is the rest of a report."""
    try:
        return _suites(stream, size)
    except Damaged:
        stream.seek(0)
        if not (root := xml_text.other_root(stream.read(_HEAD))):
            raise
    except NotJUnit as error:
        root = str(error)
    stream.seek(max(0, size - _HEAD))
    raise Damaged("its start is missing or garbled") if xml_text.lost_its_start(root, stream.read()) else NotJUnit(root)


def _suites(stream: IO[bytes], size: int) -> list[Suite]:
    """Returns the suites. Runners write much that XML forbids, so a report is damaged only if a repair does not help."""
    try:
        if size <= _READ_WHOLE:
            data = stream.read()
            with suppress(ExpatError, LookupError, ValueError):  # the last two: an encoding that expat lacks
                return read_folded(data) or read_suites([data])
            with suppress(ParityError):  # a test printed bytes that are not text
                return read_suites([xml_text.repaired(data)])
            stream.seek(0)
        return read_suites(xml_text.repaired_pieces(stream))
    except ExpatError as error:
        raise Damaged("it is empty" if size == 0 else f"it is cut short or garbled ({error})") from None
    except UnicodeError:
        raise Damaged("it is not in the encoding that it declares") from None


def _take_stand_ins(suite: Suite, folder: str | None) -> list[tuple[StandIn, Batch]]:
    """Removes the stand-in cases from the suite, and returns each with a batch of its own."""
    if not stand_ins.may_hold_stand_ins(suite):
        return []
    shapes, timestamp = list(suite.shapes), microseconds_of(suite.timestamp)
    kept, found = [], []
    for classname, name, time, index in zip(
        suite.classnames, suite.names, suite.times, suite.shape_indexes, strict=True
    ):
        stand_in = stand_ins.stand_in_of(classname, name, shapes[index], folder)
        kept.append(stand_in is None)
        if stand_in:
            columns = [stand_in.test_class], [name], [time], [shapes[index].outcome], [0]
            found.append((stand_in, Batch(stand_in.test_file, timestamp, None, *columns, stands_in=True)))
    suite.classnames, suite.names, suite.times = (
        list(compress(column, kept)) for column in (suite.classnames, suite.names, suite.times)
    )
    suite.shape_indexes = list(compress(suite.shape_indexes, kept))
    return found


def _batches(suite: Suite, folder: str | None, spellings: _Spellings) -> Iterator[Batch]:
    if not suite.names:
        return
    shapes = list(suite.shapes)
    outcomes = [shape.outcome for shape in shapes]
    names, indexes = suite.names, suite.shape_indexes
    if _may_change("".join(names)):
        names, indexes = _lasting_names(suite, outcomes, spellings)
    timestamp, seconds = microseconds_of(suite.timestamp), seconds_of(suite.time)
    if folder:
        classes = _classes(suite.classnames, folder, in_layout=True)
        yield Batch(folder, timestamp, seconds, classes, names, suite.times, outcomes, indexes)
        return
    rows_of: dict[str, list[int]] = defaultdict(list)
    files: dict[tuple[str, int], str] = {}
    suites = [stand_ins.without_time(name) for name in suite.path]
    for row, key in enumerate(zip(suite.classnames, suite.shape_indexes, strict=True)):
        if key not in files:
            files[key] = identity.file_of(shapes[key[1]].file, key[0], suites)
        rows_of[files[key]].append(row)
    for test_file, rows in sorted(rows_of.items(), key=lambda pair: pair[1][-1]):  # so the last case stays last
        used = {index: place for place, index in enumerate(dict.fromkeys(indexes[row] for row in rows))}
        yield Batch(
            test_file,
            timestamp,
            seconds if len(rows_of) == 1 else None,
            _classes([suite.classnames[row] for row in rows], test_file, in_layout=False),
            [names[row] for row in rows],
            [suite.times[row] for row in rows],
            [outcomes[index] for index in used],
            [used[indexes[row]] for row in rows],
        )


def _classes(classnames: list[str], test_file: str, in_layout: bool) -> list[str]:
    if classnames.count(classnames[0]) == len(classnames):
        return [identity.class_of(classnames[0], test_file, in_layout)] * len(classnames)
    classes = {classname: identity.class_of(classname, test_file, in_layout) for classname in set(classnames)}
    return classnames if list(classes) == list(classes.values()) else list(map(classes.__getitem__, classnames))


def _may_change(name: str) -> bool:
    return " " in name or "@" in name


def _lasting_names(suite: Suite, outcomes: list[Outcome], spellings: _Spellings) -> tuple[list[str], list[int]]:
    """Returns names without addresses, groups or subtests, and their places in `outcomes`, which this extends.

    Cases that come to share a name are not retries of each other, so each gets its own `spelling`.
    """
    names, indexes = list(suite.names), list(suite.shape_indexes)
    for row in [row for row, written in enumerate(names) if _may_change(written)]:
        written, outcome = names[row], outcomes[indexes[row]]
        names[row] = identity.name_of(stand_ins.method_of_subtest(written, suite.path, outcome))
        if names[row] != written:
            seen = spellings[suite.classnames[row], names[row]]
            if spelling := seen.setdefault(written, len(seen)):
                outcomes.append(outcome._replace(spelling=spelling))
                indexes[row] = len(outcomes) - 1
    return names, indexes


def _incidents(batch: Batch) -> Iterator[Incident]:
    """Yields what real tests' results show beyond their statuses."""
    telling = {
        index
        for index, outcome in enumerate(batch.outcomes)
        if outcome.status in RED or (outcome.status == SKIPPED and outcome.failed_first)
    }
    for row in [row for row, index in enumerate(batch.outcome_indexes) if index in telling] if telling else ():
        outcome, test = batch.outcomes[batch.outcome_indexes[row]], (batch.classes[row], batch.names[row])
        if outcome.status == SKIPPED:
            message = f"failed, and its rerun was skipped: {outcome.detail or 'no message'}"
            yield Incident(Kind.FAILED_THEN_SKIPPED, message, batch.test_file, *test)
        elif test[1] == INTEGRITY_TEST:  # in a merged report
            yield Incident(Kind.LOST_RANK, outcome.message or "a rank was lost", batch.test_file)
        elif _WORKER_CRASHED in (outcome.message or ""):
            yield Incident(Kind.SESSION_LOST, f"lost an xdist worker in {test[1]}", batch.test_file, *test)
