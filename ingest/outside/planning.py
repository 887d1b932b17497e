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
from parity.ingest.store.listings import originals_of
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
    lanes: dict[str, list[TestJob]]  # under "" when neither the aliases nor --lane name one
    jobs: Sequence[Job] = ()
    artifacts: Sequence[Artifact] = ()
    loose: bool = False  # no rule names a job, so the run is read as one folder of files would be


class Planner(NamedTuple):
    rules: Rules
    namings: Sequence[Mapping[str, str]]  # the `[[repositories]]` that apply
    attempt: int
    lane: str | None
    warn: Callable[[str], None]

    def plan(self, listed: Sequence[Job], uploads: Uploads) -> Plan:
        listed = sorted(listed, key=lambda job: (job.attempt, job.id))
        clones = originals_of([job._asdict() for job in listed])
        jobs = [job for job in listed if job.id not in clones]
        found = [*self._by_rule(jobs)] or [*self._as_pytorch_names_them(jobs)]
        if not found:
            return self._loose(jobs, uploads)
        tries: dict[str, list[TestJob]] = defaultdict(list)
        for each in found:
            tries[each.job.name].append(each)
        lanes: dict[str, list[TestJob]] = defaultdict(list)
        for each in (each for own in tries.values() for each in self._with_artifacts(own, uploads)):
            lanes[each.lane or self.lane or ""].append(each)
        lanes = {lane: self._one_family_each(lanes[lane]) for lane in self._wanted(list(lanes))}
        kept = [each for own in lanes.values() for each in own]
        artifacts = dict.fromkeys(artifact for each in kept for artifact in each.artifacts)
        return Plan(lanes, [each.job for each in kept], list(artifacts))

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
        """Returns the jobs of one family for each config. Two builds on one lane would pass for re-runs of each other."""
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
        (lane,) = self._wanted(lanes) or [self.lane or ""]
        return Plan({lane: []}, latest, likely, loose=True)

    def _wanted(self, lanes: list[str]) -> list[str]:
        """Returns the one of the run's lanes that --lane names, else all of them."""
        if self.lane in lanes:
            return [self.lane]
        if self.lane and lanes:
            self.warn(f"--lane {self.lane} is not used: by the table of aliases, this run is on {', '.join(lanes)}")
        return lanes


def is_about_tests(name: str) -> bool:
    return bool(_ABOUT_TESTS.search(name))


def _at_work(tries: Sequence[TestJob], when: str | None) -> TestJob:
    begun = [each for each in tries if not when or (each.job.started_at and each.job.started_at <= when)]
    return begun[-1] if begun else tries[0]
