"""For one lane and job config, choose the executions that count, and say why each other one does not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from parity.core.kinds import LossKind
from parity.ingest.job_reasons import Reason, ReasonKind
from parity.ingest.judge.evidence import FOREIGN_EVENTS, Execution, Loss, Run
from parity.ingest.judge.losses import absent_shard, losses_of
from parity.ingest.judge.proof import Proof, proof_of
from parity.ingest.parse.job_names import NORMAL


class _Key(NamedTuple):
    config: str
    run: Run | None
    family: str | None
    kind: str | None
    total: int | None


@dataclass
class Family:
    """One family's executions of one config in one run, or all that an import brought for a config."""

    key: _Key
    counted: list[Execution] = field(default_factory=list)
    earlier: list[Execution] = field(default_factory=list)
    absent_shards: list[Loss] = field(default_factory=list)  # these are among `losses` too
    losses: list[Loss] = field(default_factory=list)
    reasons: dict[int, Reason] = field(default_factory=dict)
    tie: str | None = None

    @property
    def run(self) -> Run:
        return self.key.run or Run(0, "", "", None, "")

    @cached_property
    def proof(self) -> Proof:
        return proof_of(self.counted)


# Higher wins. Each comes with what the loser is told.
_RANKING: tuple[tuple[Callable[[Family], bool | int | str], str], ...] = (
    (lambda family: family.run.event != "workflow_dispatch", "a manual run may pick a few tests"),
    (lambda family: all(loss.cause != LossKind.LOST_SHARD for loss in family.losses), "it lost a shard"),
    (lambda family: {"push": 2, "schedule": 1}.get(family.run.event, 0), "push goes before schedule and other events"),
    (lambda family: family.run.workflow == "trunk", "trunk goes before other workflows"),
    (lambda family: family.counted[0].family_configs, "it covers fewer configs"),
    (lambda family: f"{family.run.created_at} {family.run.id:020}", "its run is older"),
)


class Selection(NamedTuple):
    chosen: dict[str, Family]  # by job config
    reasons: dict[int, Reason]  # by execution

    @property
    def counted(self) -> set[int]:
        return {execution.id for family in self.chosen.values() for execution in family.counted}


def _never_counts(execution: Execution) -> Reason | None:
    if execution.run and execution.run.event in FOREIGN_EVENTS:
        return Reason(ReasonKind.FOREIGN_RUN, f"a run started by {execution.run.event} does not test this commit")
    if execution.variant != NORMAL:
        return Reason(ReasonKind.VARIANT, f"a {execution.variant} variant")
    return Reason(ReasonKind.SPECIAL_BUILD, f"a special build ({execution.special})") if execution.special else None


def select(executions: Iterable[Execution]) -> Selection:
    """Returns which of one lane's executions count, and why each does or does not."""
    reasons: dict[int, Reason] = {}
    groups: dict[_Key, list[Execution]] = defaultdict(list)
    for e in executions:
        if reason := _never_counts(e):
            reasons[e.id] = reason
        else:
            groups[_Key(e.config, e.run, *((e.family, None, e.total) if e.run else (None, None, None)))].append(e)
    rivals: dict[str, list[Family]] = defaultdict(list)
    for key, group in groups.items():
        rivals[key.config] += [_family(key._replace(kind=kind), own) for kind, own in _by_kind(group).items()]
    chosen = {}
    for config, families in sorted(rivals.items()):
        families.sort(key=lambda family: (family.key.family or "", family.key.kind or "", -(family.key.total or 0)))
        best = chosen[config] = max(families, key=lambda family: [rank(family) for rank, _ in _RANKING])
        reasons |= best.reasons
        for other in (family for family in families if family is not best):
            why = next((why for rank, why in _RANKING if rank(other) != rank(best)), None)
            if why is None:
                why = "they rank the same, and that name sorts first"
                best.tie = f"{config}: {best.key.family} was chosen over {other.key.family} only because it sorts first"
            winner = f"{best.key.family} of run {best.run.id} ({best.run.workflow})"
            reasons |= dict.fromkeys(other.reasons, Reason(ReasonKind.OUTRANKED, f"{winner} counts instead: {why}"))
    return Selection(chosen, reasons)


def _by_kind(executions: list[Execution]) -> dict[str | None, list[Execution]]:
    """Groups executions by kind. A re-run may move a shard to `test-osdc`, so only kinds that ran at once are rivals."""
    turns = {(e.shard, e.sequence[0], e.kind) for e in executions if e.run}
    if len(turns) == len({turn[:2] for turn in turns}):
        return {None: executions}
    return {kind: [e for e in executions if e.kind == kind] for *_, kind in turns}


def _family(key: _Key, executions: list[Execution]) -> Family:
    family = Family(key)
    shards: dict[tuple[int, int], list[Execution]] = defaultdict(list)
    for execution in sorted(executions, key=lambda execution: execution.sequence):
        shards[(execution.shard, 0) if execution.shard else (0, execution.id)].append(execution)
    for _, tries in sorted(shards.items()):
        last = next((execution for execution in reversed(tries) if execution.reports), tries[-1])
        place = tries.index(last)
        family.counted.append(last)
        family.earlier += tries[:place]
        family.losses += losses_of(last)
        family.reasons[last.id] = Reason(ReasonKind.COUNTS, "counts")
        for execution in tries[:place]:
            family.reasons[execution.id] = Reason(ReasonKind.RERUN, f"re-run as job {last.job_id or last.name}")
        for execution in tries[place + 1 :]:
            family.reasons[execution.id] = Reason(ReasonKind.RERUN, "a re-run with no readable reports")
    total = max(execution.total or 0 for execution in executions)
    absent = (shard for shard in range(1, total + 1) if (shard, 0) not in shards)
    family.absent_shards = [absent_shard(key.config, shard, total, imported=key.run is None) for shard in absent]
    family.losses += family.absent_shards
    return family
