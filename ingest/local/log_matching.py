"""Match an import's logs to its reports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from parity.core.identity import module_of
from parity.core.kinds import Kind
from parity.ingest.judge import torchrun
from parity.ingest.parse.log import Log
from parity.ingest.parse.records import Incident, Progress, Slice, Slices, add_progress
from parity.ingest.reading import Report
from parity.ingest.store.results import Evidence, ReportFile

_NAMES_A_RESULT = (Kind.CONSISTENT_FAILURE, Kind.FLAKY)


def beside_reports(log: Log, reports: Sequence[ReportFile]) -> Log:
    """Returns the log, with what only its reports can add: the files of sessions that name none, and the files with no report."""
    by_name: dict[str, list[ReportFile]] = defaultdict(list)
    for report in reports:
        by_name[PurePosixPath(report.path).name.removesuffix(".gz")].append(report)
    slices, ran = dict(log.slices), set[str]()
    for session in log.sessions:
        written = [by_name[name][0] for name in session.reports if len(by_name[name]) == 1]
        for file in files_in(written):
            add_progress(slices, Slice(file), Progress.SUCCEEDED if session.ended_normally else Progress.UNFINISHED)
        if session.ended_normally and session.results:
            ran.update(session.files)
    # A log's paths depend on where its tests were started, so the last part of a name is enough.
    with_results = (batch.test_file for report in reports for batch in report.batches if batch.size)
    parts = {part for file in with_results for part in module_of(file).split(".")}
    missing = sorted(file for file in ran if module_of(file).rpartition(".")[2] not in parts) if reports else []
    lost = [Incident(Kind.MISSING_REPORT, "the log shows that it ran, but it has no report", file) for file in missing]
    log = replace(log, slices=slices, incidents=log.incidents + lost)
    return _counted_against(log, reports, set(missing))


def _counted_against(log: Log, reports: Sequence[ReportFile], missing: set[str]) -> Log:
    """Returns the log. If it ran more tests than the reports hold, one was lost or overwritten, so no file is proved."""
    if any(torchrun.run_name(PurePosixPath(report.path).name) for report in reports):
        return log  # a retry overwrites these, and their exit codes tell what is lost
    distinct = {
        (*session.files, *session.reports, session.collected) if session.files else place: session
        for place, session in enumerate(log.sessions)
        if session.ended_normally and missing.isdisjoint(session.files)
    }
    ran = sum(session.fewest_cases for session in distinct.values())
    held = sum(batch.size for report in reports for batch in report.batches)
    if ran <= held:
        return log
    files = {file for session in log.sessions for file in session.files} | set(files_in(reports))
    return replace(
        log,
        slices=log.slices | dict.fromkeys(map(Slice, sorted(files)), Progress.UNFINISHED),
        ending=log.ending if log.ended_badly else f"shows {ran:,} tests, of which the reports hold {held:,}",
        ended_badly=True,
    )


def unlogged_files(evidence: Sequence[Evidence], log: Log | None) -> Iterator[Slices]:
    """Yields, for each job outside any shard, the files that are taken to be whole, as in an import with no log.

    These are the files that the log does not name. But a session that stopped early may have left a partial report
    without naming its files, and so may a runner that we cannot follow. Then no report is taken on trust.
    """
    log = log or Log()
    named = {which.test_file for which in log.slices} | {incident.test_file for incident in log.incidents}
    trusted = not log.ended_badly or (log.shows_tests and all(session.ended_normally for session in log.sessions))
    for own in evidence:
        lost = any(incident.kind == Kind.SESSION_LOST for incident in own.incidents)
        files = files_in(own.reports) if trusted and not lost else []
        yield {Slice(file): Progress.SUCCEEDED for file in files if named.isdisjoint((file, module_of(file)))}


def incidents_by_config(log: Log, reports: Mapping[str, list[ReportFile]], fallback: str) -> dict[str, list[Incident]]:
    """Returns the incidents of a log outside any job, for each config. A test that no report holds gets one verdict."""
    named = {incident.test_file for incident in log.incidents if incident.kind in _NAMES_A_RESULT}
    of_file: dict[str | None, set[str]] = defaultdict(set)
    of_test: dict[tuple[str | None, ...], set[str]] = defaultdict(set)
    for config, own in reports.items():
        for batch in (batch for report in own for batch in report.batches):
            if (module := module_of(batch.test_file)) in named:
                of_file[module].add(config)
                for test_class, name, _ in batch.results():
                    of_test[module, test_class, name].add(config)
    incidents: dict[str, list[Incident]] = {config: [] for config in reports or [fallback]}
    for incident in log.incidents:
        configs = set(incidents)
        if incident.kind in _NAMES_A_RESULT and incident.test_name:
            configs = of_test[incident.test_file, incident.test_class, incident.test_name]
        if not configs:
            likely = of_file[incident.test_file] or set(incidents)
            configs = {fallback if fallback in likely else min(likely)}
            message = f"the log names {incident.test_name}, which is in no report"
            for config in incidents.keys() - configs:
                incidents[config].append(Incident(Kind.MISSING_REPORT, message, incident.test_file))
        for config in configs:
            incidents[config].append(incident)
    return incidents


def files_in(reports: Iterable[ReportFile | Report]) -> list[str]:
    return list(dict.fromkeys(batch.test_file for report in reports for batch in report.batches))
