"""Sort the files of an import into jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from parity.core.errors import ParityError
from parity.core.identity import flat_name, layout_file
from parity.core.kinds import Kind
from parity.core.words import DEFAULT, RED
from parity.ingest.judge import torchrun
from parity.ingest.judge.evidence import LOOSE_LOG
from parity.ingest.judge.verdicts import Result, decide
from parity.ingest.local import log_matching
from parity.ingest.parse.archives import Route
from parity.ingest.parse.job_names import ShardName, read_shard_name
from parity.ingest.parse.log import Log, merged_log
from parity.ingest.parse.records import Incident, Slices
from parity.ingest.parse.stand_ins import OF_COLLECTION
from parity.ingest.reading import Broken, ExitCode, Item, LogFile, Report, evidence_of
from parity.ingest.store.results import Evidence, ReportFile

PathOf = Callable[[Route], str]
_GIVES_VERDICT = (Kind.CONSISTENT_FAILURE, Kind.FLAKY, Kind.RUN_INTEGRITY)


@dataclass
class LocalJob:
    name: str
    config: str
    evidence: Evidence = field(default_factory=lambda: Evidence([], []))
    shard: ShardName | None = None
    kind: str | None = None
    log: Log | None = None
    unlogged: Slices = field(default_factory=dict)  # the files that it vouches for without a log
    conclusion: str | None = None  # GitHub's, for a job of a run
    problem: str | None = None  # why its reports could not be had

    @property
    def incidents(self) -> list[Incident]:
        return self.evidence.incidents + (self.log.incidents if self.log else [])

    @property
    def gives_verdicts(self) -> bool:
        reported = any(batch.size for report in self.evidence.reports for batch in report.batches)
        return reported or any(each.kind in _GIVES_VERDICT and each.test_name for each in self.incidents)


def jobs_of(
    items: list[Item], places: Iterable[Route], config: str | None, ranks: int | None, path_of: PathOf
) -> list[LocalJob]:
    """Returns the import's jobs. Any of `places`, the folders and archives read, that is named as a shard is one, even if empty."""
    ids: dict[int | None, ShardName] = {
        name.job_id: name for item in items if (name := shard_of(item.route)) and name.job_id
    }
    sharded: dict[ShardName, list[Item]] = defaultdict(list)
    loose: list[Item] = []
    for item in filter(_is_evidence, items):
        shard, stem = shard_of(item.route), item.route[-1].partition(".")[0]
        if not shard and isinstance(item, LogFile) and stem.isdecimal():
            shard = ids.get(int(stem))
        (sharded[ids.get(shard.job_id, shard)] if shard else loose).append(item)
    configs = {shard.config for shard in sharded}
    for place in places:
        if (shard := read_shard_name(place[-1])) and shard.config not in configs:
            sharded[shard] = []
    check_totals(sharded)
    jobs = []
    for shard, own in sharded.items():
        label = f"test-{shard.config}-{shard.shard}-{shard.total}_{shard.job_id or ''}"
        jobs.append(one_job(label, config or shard.config, shard, list(_once(own, set())), path_of, ranks))
    if config and len({shard.config for shard in sharded}) > 1:
        _renumber(jobs)
    seen = {_fingerprint(item) for own in sharded.values() for item in own}
    loose_jobs = list(_loose_jobs(list(_once(loose, seen)), config or DEFAULT, ranks, path_of))
    jobs += loose_jobs
    log = _log_of(loose, [report for job in jobs for report in job.evidence.reports])
    unlogged = log_matching.unlogged_files([job.evidence for job in loose_jobs], log)
    for job, files in zip(loose_jobs, unlogged, strict=True):
        job.unlogged = files
    if log and log.recognised:
        return [*jobs, *_loose_log_jobs(log, jobs, config or DEFAULT)]
    _note_possible_stops(jobs)
    return jobs


def one_job(
    name: str, config: str, shard: ShardName | None, items: Sequence[Item], path_of: PathOf, ranks: int | None = None
) -> LocalJob:
    """Returns the job that is known to have left all these files."""
    evidence = evidence_of((item for item in items if not _run_name(item)), path_of)
    for _, run in _torchruns(items, ranks, path_of):
        evidence.reports.extend(run.reports)
        evidence.incidents.extend(run.incidents)
    return LocalJob(name, config, evidence, shard, log=_log_of(items, evidence.reports))


def _note_possible_stops(jobs: list[LocalJob]) -> None:
    """Doubts each report with no log that ends with a failure, since `pytest -x` writes just such a report.

    The doubt covers the files of that report, and those with no report. Other reports still vouch for their own.
    """
    doubted: set[tuple[str, str]] = set()
    for job in (job for job in jobs if not (job.log and job.log.recognised)):
        for report in job.evidence.reports:
            if test := _failed_last(report):
                message = f"ends with a failure ({test[2]}) as `pytest -x` does, and came with no log"
                job.evidence.incidents.append(Incident(Kind.SESSION_LOST, message, *test))
                doubted.update((job.config, batch.test_file) for batch in report.batches)
    for job in jobs:
        job.unlogged = {key: got for key, got in job.unlogged.items() if (job.config, key.test_file) not in doubted}


def _failed_last(report: ReportFile) -> tuple[str, str, str] | None:
    """Returns the file, class and name of the report's last case, if that failed."""
    for batch in (batch for batch in reversed(report.batches) if batch.size and not batch.stands_in):
        outcome = batch.outcomes[batch.outcome_indexes[-1]]
        if outcome.message not in OF_COLLECTION:  # those are stored last, but came first
            return (batch.test_file, batch.classes[-1][0], batch.names()[-1]) if outcome.status in RED else None
    return None


def _is_evidence(item: Item) -> bool:
    return not isinstance(item, LogFile) or item.log.recognised or item.log.timestamped


def shard_of(route: Route) -> ShardName | None:
    return next(filter(None, map(read_shard_name, reversed(route))), None)


def check_totals(shards: Iterable[ShardName]) -> None:
    totals: dict[str, int] = {}
    for shard in shards:
        if totals.setdefault(shard.config, shard.total) != shard.total:
            counts = f"{totals[shard.config]} and {shard.total} shards"
            raise ParityError(f"these files hold two families of {shard.config}, of {counts}. Import each as a lane.")


def _renumber(jobs: list[LocalJob]) -> None:
    """Numbers several configs' shards on from each other, so that under one --config none is taken for a re-run."""
    totals = {job.shard.config: job.shard.total for job in jobs if job.shard}
    before = {config: sum(list(totals.values())[:place]) for place, config in enumerate(totals)}
    for job in jobs:
        if shard := job.shard:
            job.shard = shard._replace(shard=before[shard.config] + shard.shard, total=sum(totals.values()))


def _fingerprint(item: Item) -> object:
    if not isinstance(item, Report):
        return item.route
    ranked = torchrun.run_name(item.route[-1])
    # Ranks of two runs can be equal byte for byte, and each run needs its own.
    return layout_file(item.route), item.route[-1].removesuffix(".gz"), item.digest, ranked and _folder(item.route)


def _once(items: Iterable[Item], seen: set[object]) -> Iterator[Item]:
    """Yields the items, less the copies. Logs all stay: two of one name may differ, and `merged_log` tells."""
    for item in items:
        if (fingerprint := _fingerprint(item)) not in seen or isinstance(item, LogFile):
            seen.add(fingerprint)
            yield item


def _log_of(items: Iterable[Item], reports: list[ReportFile]) -> Log | None:
    logs = [item.log for item in items if isinstance(item, LogFile) and _is_evidence(item)]
    return log_matching.beside_reports(merged_log(logs), reports) if logs else None


def _folder(route: Route) -> Route:
    return route[:-2] if route[-2:-1] == ("per_rank",) else route[:-1]


def _loose_jobs(items: list[Item], config: str, ranks: int | None, path_of: PathOf) -> Iterator[LocalJob]:
    in_layout = []
    for item in items:
        if isinstance(item, Report) and layout_file(item.route):
            in_layout.append(item)
        elif isinstance(item, Report | Broken) and not _run_name(item):
            yield LocalJob(path_of(item.route), config, evidence_of([item], path_of))
    if in_layout:
        yield LocalJob("test-reports", config, evidence_of(in_layout, path_of))
    yield from (LocalJob(name, config, evidence) for name, evidence in _torchruns(items, ranks, path_of))


def _run_name(item: Item) -> str | None:
    """Returns the name of the test file, if torchrun left this item."""
    is_ours = isinstance(item, ExitCode) or (isinstance(item, Report) and not layout_file(item.route))
    return torchrun.run_name(item.route[-1]) if is_ours else None


def _torchruns(items: Sequence[Item], ranks: int | None, path_of: PathOf) -> Iterator[tuple[str, Evidence]]:
    ranked: dict[tuple[Route, str], list[Item]] = defaultdict(list)
    for item in items:
        if name := _run_name(item):
            ranked[_folder(item.route), name].append(item)
    # A zip and its unpacked copy hold the same run.
    runs = {(name, frozenset((item.route[-1], item[1]) for item in own)): own for (_, name), own in ranked.items()}
    seen = (torchrun.rank_of(item.route[-1]) for own in runs.values() for item in own)
    ranks = ranks or max((rank + 1 for rank in seen if rank is not None), default=1)
    prefix = _flat_prefix((name, own) for (name, _), own in runs.items())
    for (name, _), own in runs.items():
        yield name, _torchrun_evidence(prefix + name, own, ranks, path_of)


def _flat_prefix(runs: Iterable[tuple[str, list[Item]]]) -> str:
    """Returns what the suite leaves off the front of a file's name, learned from the files that did report."""
    reports = ((name, item) for name, own in runs for item in own if isinstance(item, Report))
    flats = ((name, flat_name(file)) for name, report in reports for file in log_matching.files_in([report]))
    return min((flat.removesuffix(name) for name, flat in flats if flat.endswith(name)), key=len, default="")


def _torchrun_evidence(flat: str, items: list[Item], ranks: int, path_of: PathOf) -> Evidence:
    reports = [item for item in items if isinstance(item, Report)]
    codes = [item.code for item in items if isinstance(item, ExitCode)]
    per_rank = [report for report in reports if torchrun.rank_of(report.route[-1]) is not None]
    readable = [report for report in per_rank or reports if report.readable]
    files = log_matching.files_in(readable) or [flat]
    evidence = evidence_of(per_rank or reports, path_of)
    for place, report in enumerate(readable):
        evidence.reports[place] = evidence.reports[place]._replace(rank=torchrun.rank_of(report.route[-1]))
    evidence.incidents[:] = [
        incident._replace(test_file=file)
        for incident in evidence.incidents
        for file in ([incident.test_file] if incident.test_file else files)
    ]
    red = any(map(_ends_red, readable))
    ranks_read = len(readable) if per_rank else ranks * bool(readable)  # a merged report stands for every rank
    if readable or reports or codes != [5]:
        evidence.incidents.extend(torchrun.incidents_of(files, codes, ranks_read, ranks, red))
    return evidence


def _ends_red(report: Report) -> bool:
    """Returns whether a test stayed failed. A failure that a retry put right does not explain a bad exit code."""
    tries: dict[tuple[str, str, str], list[Result]] = defaultdict(list)
    if any(outcome.status in RED for batch in report.batches for outcome in batch.outcomes):
        for batch in report.batches:
            for test_class, name, outcome in batch.results():
                tries[batch.test_file, test_class, name].append(Result(outcome, 0, 0, 0, batch.timestamp))
    return any(decide(results).outcome.status in RED for results in tries.values())


def _loose_log_jobs(log: Log, jobs: list[LocalJob], fallback: str) -> Iterator[LocalJob]:
    reports: dict[str, list[ReportFile]] = defaultdict(list)
    for job in jobs:
        reports[job.config] += job.evidence.reports
    name = log.name if log.ended_badly and log.name else "the log"
    for config, incidents in log_matching.incidents_by_config(log, reports, fallback).items():
        job = LocalJob(name, config, kind=LOOSE_LOG, log=replace(log, incidents=incidents))
        if not any(reports.values()):
            job.evidence.incidents.append(Incident(Kind.MISSING_REPORT, "there is a log but no report"))
        yield job
