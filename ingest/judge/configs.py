"""Sort a lane's chosen jobs, and their losses, into the configs under which their tests are judged."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from parity.core.identity import module_of, verdict_config
from parity.core.kinds import Kind, LossKind
from parity.core.words import DEFAULT, DISTRIBUTED, FOUR_GPU, HEADLINE_CONFIGS, INDUCTOR
from parity.ingest.judge.evidence import ALL_TESTS_CSV, LOOSE_LOG, Execution, Loss, is_pr_run
from parity.ingest.judge.losses import config_not_run, not_picked
from parity.ingest.judge.proof import whole_files
from parity.ingest.judge.selection import Family
from parity.ingest.parse.records import Incident, Progress

# The job configs that can run a distributed test, most GPUs first.
FEEDS_DISTRIBUTED = (FOUR_GPU, DISTRIBUTED, DEFAULT)


class LaneFacts(NamedTuple):
    expected: Collection[str]  # the configs whose absence is a loss
    subset: bool  # it runs part of the suite on purpose
    imported: bool
    files_elsewhere: Mapping[str, Set[str]]  # by job config, the files that the commit's other lanes ran
    beside_ci: bool = False  # it is an import, and CUDA's results are from CI


@dataclass
class ConfigEvidence:
    config: str
    family: str | None = None
    counted: list[Execution] = field(default_factory=list)
    earlier: list[Execution] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    multi_gpu_losses: list[Loss] = field(default_factory=list)  # of jobs that might have run a skipped test
    whole_files: list[str] = field(default_factory=list)  # worked out only when a job ended badly
    moved_files: list[str] = field(default_factory=list)  # that ran under `inductor` in place of `default`
    four_gpu: bool = False
    tie: str | None = None
    subset: bool = False  # only the tests that it ran are compared

    @property
    def unchecked(self) -> bool:
        """Returns whether some job has no log, so a crash in it would go unseen."""
        covered = {execution.config for execution in self.counted if execution.kind == LOOSE_LOG and execution.has_log}
        return any(not (execution.has_log or execution.config in covered) for execution in self.counted)

    @property
    def skipped_groups(self) -> list[Incident]:
        """Returns the classes and files that were skipped as a whole."""
        return [
            incident
            for execution in self.counted
            for incident in execution.incidents
            if incident.kind in (Kind.SKIPPED_CLASS, Kind.SKIPPED_FILE)
            and verdict_config(execution.config, incident.test_file or "") == self.config
        ]

    @property
    def files(self) -> set[str]:
        """Returns those that its jobs have a report of."""
        return {
            file for each in self.counted for file in each.reported if verdict_config(each.config, file) == self.config
        }


def evidence_by_config(chosen: Mapping[str, Family], lane: LaneFacts) -> list[ConfigEvidence]:
    chosen = {config: family for config, family in chosen.items() if config in HEADLINE_CONFIGS or _tests(family)}
    configs = {verdict_config(config, "") for config in chosen} | set(lane.expected)
    if DEFAULT in chosen and any(map(_has_distributed_files, chosen[DEFAULT].counted)):
        configs.add(DISTRIBUTED)
    by_config = {config: _evidence(config, chosen, lane) for config in sorted(configs)}
    for evidence in by_config.values():
        if evidence.config not in HEADLINE_CONFIGS and not (
            lane.imported or any(each.reports for each in evidence.counted)
        ):
            evidence.losses = [loss._replace(expected=False) for loss in evidence.losses]
    if DEFAULT in chosen and not by_config[DEFAULT].subset:
        _note_moved_files(by_config[DEFAULT], chosen[DEFAULT], by_config.get(INDUCTOR), lane)
    return list(by_config.values())


def _evidence(config: str, chosen: Mapping[str, Family], lane: LaneFacts) -> ConfigEvidence:
    partial = lane.beside_ci and any(_is_partial(chosen[each]) for each in _feeding(config) if each in chosen)
    lane = lane._replace(subset=lane.subset or partial)
    evidence = ConfigEvidence(config, four_gpu=config == DISTRIBUTED and FOUR_GPU in chosen, subset=lane.subset)
    split_by_config = not lane.imported or any(each.total for family in chosen.values() for each in family.counted)
    for job_config in _feeding(config):
        if family := chosen.get(job_config):
            evidence.counted += family.counted
            evidence.earlier += family.earlier
            left_out = family.absent_shards if partial else []
            losses = [loss for loss in _losses(family) if _touches(loss, config) and loss not in left_out]
            if job_config == config or not evidence.family:
                evidence.family, evidence.tie = family.key.family, family.tie
        elif job_config != FOUR_GPU and split_by_config:
            losses = [config_not_run(job_config, job_config in lane.expected)]
        else:
            losses = []
        if config == DISTRIBUTED and job_config != DEFAULT:
            evidence.multi_gpu_losses += losses
        evidence.losses += [
            loss for loss in losses if loss.expected or loss.cause != LossKind.CONFIG_NOT_RUN or not lane.subset
        ]
    if any(loss.cause == LossKind.ENDED_EARLY for loss in evidence.losses):
        _prove_files(evidence, chosen, lane)
    return evidence


def _is_partial(family: Family) -> bool:
    """Returns whether what an import brought for a config is no whole set of shards."""
    jobs = [execution for execution in family.counted if execution.kind != LOOSE_LOG]
    if any(job.kind == ALL_TESTS_CSV for job in jobs):
        return False
    return bool(family.absent_shards) or not any(job.total for job in jobs)


def _feeding(config: str) -> Sequence[str]:
    return FEEDS_DISTRIBUTED if config == DISTRIBUTED else (config,)


def _prove_files(evidence: ConfigEvidence, chosen: Mapping[str, Family], lane: LaneFacts) -> None:
    proofs = {config: chosen[config].proof for config in dict.fromkeys(each.config for each in evidence.counted)}
    # A run on one GPU does not make up for a run on several that a job left out.
    early = {loss.job_config for loss in evidence.multi_gpu_losses if loss.cause == LossKind.ENDED_EARLY}
    expected = {config: set(map(module_of, lane.files_elsewhere.get(config, ()))) for config in early}
    # Nor does one config's share of a file make up for another's.
    shared = set[str]().union(*(proof.shared for proof in proofs.values()))
    for config in {loss.job_config for loss in evidence.losses if loss.cause == LossKind.ENDED_EARLY} - {FOUR_GPU}:
        theirs = set(map(module_of, lane.files_elsewhere.get(config, shared)))
        expected[config] = expected.get(config, set()) | (shared & theirs)
    evidence.whole_files = whole_files(proofs, expected)
    whole = set(evidence.whole_files)
    seen = evidence.files.union(*(proof.seen for proof in proofs.values() if lane.subset))
    unproved = sorted(file for file in seen if whole.isdisjoint((file, module_of(file))))
    evidence.multi_gpu_losses = list(_narrowed(evidence.multi_gpu_losses, unproved))
    if lane.subset:  # it leaves most files out on purpose, so only those that it began can be lost
        evidence.losses = [loss for loss in _narrowed(evidence.losses, unproved) if _touches(loss, evidence.config)]


def _narrowed(losses: list[Loss], files: list[str]) -> Iterator[Loss]:
    """Yields the losses, with each bad end replaced by one for each of these files."""
    for loss in losses:
        yield from (loss._replace(test_file=file) for file in files) if loss.cause == LossKind.ENDED_EARLY else [loss]


def _note_moved_files(
    default: ConfigEvidence, family: Family, inductor: ConfigEvidence | None, lane: LaneFacts
) -> None:
    """Notes the `inductor.*` files that PyTorch left to the `inductor` job, as it does on some lanes and not others."""
    in_default, in_inductor = default.files, inductor.files if inductor else set()
    default.moved_files = sorted(file for file in in_inductor - in_default if file.startswith("inductor."))
    if default.moved_files and any(loss.cause == LossKind.ENDED_EARLY for loss in default.losses):
        moved = set(default.moved_files) - family.proof.seen
        default.whole_files = sorted(moved.union(default.whole_files))
    if inductor:
        losses = [loss for loss in inductor.losses if loss.cause != LossKind.NOT_PICKED]
    else:
        losses = [] if lane.imported else [config_not_run(INDUCTOR, expected=False)]
    if not losses or any(not loss.test_file and loss.cause != LossKind.ENDED_EARLY for loss in default.losses):
        return
    # Without the inductor job's evidence, a file that `default` lacks may have moved or not.
    proof, elsewhere = family.proof, lane.files_elsewhere
    absent = elsewhere.get(DEFAULT, set()) - in_inductor - proof.seen - proof.whole
    for file in sorted(
        file for file in absent if file.startswith("inductor.") and file in elsewhere.get(INDUCTOR, absent)
    ):
        if loss := next((loss for loss in losses if loss.test_file in (None, file)), None):
            detail = f"{file} may have moved to the inductor job, and {loss.detail}"
            expected = loss.expected or loss.cause == LossKind.ENDED_EARLY
            default.losses.append(
                loss._replace(cause=LossKind.LOST_REPORT, detail=detail, test_file=file, expected=expected)
            )


def _has_distributed_files(execution: Execution) -> bool:
    files = [*execution.reported, *(incident.test_file or "" for incident in execution.incidents)]
    return any(verdict_config(DEFAULT, file) == DISTRIBUTED for file in files)


def _tests(family: Family) -> bool:
    """Returns whether the family runs tests. A benchmark that writes no report has lost nothing, however it ends."""
    return family.key.config == FOUR_GPU or any(
        execution.reports or execution.ran_tests or not execution.run for execution in family.counted
    )


def _losses(family: Family) -> Iterator[Loss]:
    """Yields what the family lost, and that it may have picked only part of the suite."""
    # Any red job may have left out steps. Where a log shows that one did, the others are not blamed.
    cut_short = {each.job_id for each in family.counted if each.run and each.left_work_undone}
    for loss in family.losses:
        if loss.cause != LossKind.ENDED_EARLY or not cut_short or loss.job_id in cut_short:
            yield loss
    is_pr = is_pr_run(family.run.event, family.run.branch)
    if is_pr or family.run.event == "workflow_dispatch":
        what = "a PR run" if is_pr else "a manual run"
        yield not_picked(family.key.config, f"run {family.run.id} is {what}, which may pick part of the suite")
    elif any(Progress.LEFT_OUT in (execution.slices or {}).values() for execution in family.counted):
        yield not_picked(family.key.config, "its log shows that target determination picked part of the suite")


def _touches(loss: Loss, config: str) -> bool:
    return loss.test_file is None or verdict_config(loss.job_config, loss.test_file) == config
