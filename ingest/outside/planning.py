"""Say, from a run's listings alone, which of its jobs ran tests, on which lane, and which artifacts are theirs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import DEFAULT
from parity.ingest.judge.lanes import OTHER, UNNAMED_AMD_LANE, aliased_lane, lane_of, special_build
from parity.ingest.parse.job_names import NORMAL, ShardName, read_run
from parity.ingest.rules import Rules
from parity.ingest.rules.naming import regex_of
from parity.ingest.upstream.records import Artifact, Job

Uploads = Mapping[Artifact, str | None]  # and when each was made
_ABOUT_TESTS = re.compile(r"(?<!la)test|junit|report|result", re.IGNORECASE)
_SMALL = 10 << 20  # bytes: such an artifact is looked into whatever its name


@dataclass
class TestJob:
    """One real running of a job that a rule names."""

    job: Job
    family: str
    lane: str | None
    config: str
    shard: ShardName | None
    artifact_pattern: str
    artifacts: list[Artifact] = field(default_factory=list)


class Plan(NamedTuple):
    named: dict[str, list[TestJob]]  # by lane
    # When no rule names a job, the run is read as one folder of files would be.
    loose_lane: str = ""
    loose_jobs: Sequence[Job] = ()
    loose_artifacts: Sequence[Artifact] = ()

    @property
    def jobs(self) -> list[Job]:
        return [*(each.job for own in self.named.values() for each in own), *self.loose_jobs]

    @property
    def artifacts(self) -> list[Artifact]:
        named = (artifact for own in self.named.values() for each in own for artifact in each.artifacts)
        return [*dict.fromkeys(named), *self.loose_artifacts]


class Planner(NamedTuple):
    rules: Rules
    namings: Sequence[Mapping[str, str]]  # the `[[repositories]]` that apply
    attempt: int
    lane: str | None
    warn: Callable[[str], None]

    def plan(self, listed: Sequence[Job], uploads: Uploads) -> Plan:
        jobs = _really_run(listed)
        found = [*self._by_rule(jobs)] or [*self._as_pytorch_names_them(jobs)]
        if not found:
            return self._loose(jobs, uploads)
        tries: dict[str, list[TestJob]] = defaultdict(list)
        for each in found:
            tries[each.job.name].append(each)
        kept = [each for own in tries.values() for each in self._with_artifacts(own, uploads)]
        lanes: dict[str, list[TestJob]] = defaultdict(list)
        for each in kept:
            lanes[each.lane or self._given_lane()].append(each)
        if self.lane in lanes:
            lanes = {self.lane: lanes[self.lane]}
        elif lanes:
            self._overrule(*lanes)
        return Plan({lane: self._one_family_each(own) for lane, own in lanes.items()})

    def _by_rule(self, jobs: Sequence[Job]) -> Iterator[TestJob]:
        for job in jobs:
            for naming in self.namings:
                # A workflow that another calls has the caller's job before its own.
                if match := re.fullmatch(f"(?P<caller>.* / )?{regex_of(naming['job'], {})}", job.name):
                    said = match.groupdict("")
                    config, family = said.get("config", DEFAULT), said.get("family", "")
                    place = (int(said["shard"]), int(said["total"])) if "shard" in said else None
                    shard = ShardName(config, *place, job.id, job.attempt) if place else None
                    lane = aliased_lane(family, job.label or "", self.rules)
                    artifact = regex_of(naming["artifact"], said)
                    yield TestJob(job, said["caller"] + family, lane, config, shard, artifact)
                    break

    def _as_pytorch_names_them(self, jobs: Sequence[Job]) -> Iterator[TestJob]:
        for job, name in zip(jobs, read_run([job.name for job in jobs]), strict=True):
            if name.config and name.shard and name.total:
                family = name.family or ""
                lane = lane_of(family, job.label or name.runner or "", name.config, self.rules)
                if name.variant == NORMAL and lane.vendor != OTHER and not special_build(family, self.rules):
                    shard = ShardName(name.config, name.shard, name.total, job.id, job.attempt)
                    known = None if lane.name == UNNAMED_AMD_LANE else lane.name
                    yield TestJob(job, family, known, name.config, shard, rf"test-reports-.*_{job.id}(?:\.zip)?")

    def _with_artifacts(self, tries: list[TestJob], uploads: Uploads) -> list[TestJob]:
        """Returns the tries of one job that count. Their artifacts may share a name, so each goes to the try then at work."""
        for artifact, made in uploads.items():
            if fitting := [each for each in tries if re.fullmatch(each.artifact_pattern, artifact.name)]:
                _at_work(fitting, made).artifacts.append(artifact)
        tries = [each for each in tries if each.job.attempt <= self.attempt]
        if tries and not tries[0].shard:  # the store tells a re-run by its shard
            return [next((each for each in reversed(tries) if each.artifacts), tries[-1])]
        return tries

    def _one_family_each(self, jobs: list[TestJob]) -> list[TestJob]:
        """Two builds on one lane would pass for re-runs of each other."""
        first: dict[str, str] = {}
        for each in sorted(jobs, key=lambda each: each.family):
            first.setdefault(each.config, each.family)
        for config, family in sorted({(each.config, each.family) for each in jobs} - {*first.items()}):
            self.warn(f"{config}: {first[config]} was chosen over {family} only because it sorts first")
        return [each for each in jobs if first[each.config] == each.family]

    def _loose(self, jobs: Sequence[Job], uploads: Uploads) -> Plan:
        begun = [job for job in jobs if job.attempt <= self.attempt and job.conclusion != "skipped"]
        latest = list({job.name: job for job in begun}.values())
        later = min((job.started_at for job in jobs if job.attempt > self.attempt and job.started_at), default=None)
        in_time = [artifact for artifact, made in uploads.items() if not (later and made and made >= later)]
        newest = {each.name: each for each in sorted(in_time, key=lambda each: int(each.location))}.values()
        likely = [each for each in newest if is_about_tests(each.name) or (each.size or 0) <= _SMALL]
        if large := sorted(each.name for each in newest if each not in likely):
            self.warn(f"not downloaded, being large and not named for tests: {', '.join(large)}")
        if not likely:
            return Plan({})
        testing = [job for job in latest if is_about_tests(job.name)] or latest
        lanes = sorted({lane for job in testing if (lane := aliased_lane(job.name, job.label or "", self.rules))})
        if len(lanes) > 1:
            raise ParityError(
                f"this run tests on {' and '.join(lanes)}, and nothing says which artifact is whose. "
                "Add a [[repositories]] rule for its names. See: parity rules show --defaults"
            )
        if lanes:
            self._overrule(*lanes)
        return Plan({}, lanes[0] if lanes else self.lane or "", latest, likely)

    def _given_lane(self) -> str:
        if not self.lane:
            raise no_lane()
        return self.lane

    def _overrule(self, *lanes: str) -> None:
        if self.lane and self.lane not in lanes:
            self.warn(f"--lane {self.lane} is not used: by the table of aliases, this run is on {', '.join(lanes)}")


def no_lane() -> ParityError:
    return ParityError("the table of aliases does not know this run's GPU. Name its lane with --lane.")


def is_about_tests(name: str) -> bool:
    return bool(_ABOUT_TESTS.search(name))


def _really_run(jobs: Sequence[Job]) -> list[Job]:
    """Returns the jobs in order of attempt, less the clones that a re-run makes, which keep their name and times."""
    first: dict[object, Job] = {}
    for job in sorted(jobs, key=lambda job: (job.attempt, job.id)):
        first.setdefault((job.name, job.started_at, job.completed_at) if job.completed_at else job.id, job)
    return list(first.values())


def _at_work(tries: Sequence[TestJob], when: str | None) -> TestJob:
    begun = [each for each in tries if not when or (each.job.started_at and each.job.started_at <= when)]
    return begun[-1] if begun else tries[0]
