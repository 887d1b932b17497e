"""The notes of a report: what its figures leave out."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator

from parity.core.kinds import LossKind
from parity.core.words import CUDA, DISTRIBUTED, HEADLINE_CONFIGS, plural, short
from parity.questions.report.lane_reports import LaneReport, Report
from parity.questions.scope.commits import Side


def notes_of(report: Report) -> list[str]:
    notes = list(report.notes)
    if report.commit["pruned"]:
        notes.append("This commit was pruned: its figures are kept, but not its tests.")
    if not report.two_sided:
        notes.append(f"Nothing is compared: {_why_alone(report)}. To name a baseline, give --against COMMIT@lane.")
    for say in (_not_compared, _shown_apart, _left_out_on_purpose, _unchecked, _four_gpu, _excluded, _ties):
        notes += by_sentence((lane.lane, sentence) for lane in report.lanes for sentence in say(lane))
    notes += [f"{lane}: not compared, as the baseline lacks this lane." for lane in report.unpaired]
    notes += [notice.text for notice in report.absent if not notice.incomplete]
    for pairing in (lane.pairing for lane in report.lanes if report.base_commit):
        names = (shlex.quote(str(side)) for side in (pairing.base, pairing.side))
        notes.append(f"{pairing.lane}: for what regressed or was fixed, run: parity diff {' '.join(names)}")
    return notes


def untested_lines(report: Report) -> Iterator[str]:
    """Yield a sentence on the coverage that is lost though it is no gap, if there is any."""
    parts = [f"{plural(count, 'test')} skipped on every lane"] if (count := report.skipped_everywhere) else []
    if xfailed := [f"{lane.xfailed:,} on {lane.lane}" for lane in report.lanes if lane.xfailed]:
        parts.append(f"tests that pass on CUDA but are xfailed ({', '.join(xfailed)})")
    if parts:
        command = "" if report.commit["pruned"] else f" Run: parity gaps {shlex.quote(short(report.sha))} --untested"
        yield f"Untested, and not counted as gaps: {', and '.join(parts)}.{command}"


def _why_alone(report: Report) -> str:
    return "cuda is the only lane here" if report.lanes[0].lane == CUDA else f"{short(report.sha)} has no cuda results"


def by_sentence(said: Iterable[tuple[str, str]]) -> list[str]:
    """Return each sentence once, after the names of the lanes that it is said of."""
    lanes = defaultdict(list)
    for lane, sentence in dict.fromkeys(said):
        lanes[sentence].append(lane)
    return [f"{', '.join(names)}: {sentence}" for sentence, names in lanes.items()]


def _base(lane: LaneReport) -> str:
    return CUDA if lane.pairing.with_cuda else str(lane.pairing.base)


def _not_compared(lane: LaneReport) -> Iterator[str]:
    never_ran = [
        loss["config"]
        for loss in lane.losses
        if (loss["sha"], loss["lane"]) == lane.pairing.base
        and loss["cause"] == LossKind.CONFIG_NOT_RUN
        and not lane.configs[loss["config"]].base_total
    ]
    if configs := list(dict.fromkeys([*never_ran, *lane.pairing.only_here])):
        yield f"not compared, as {_base(lane)} has no results for it: {', '.join(configs)}."
    if configs := list(lane.pairing.only_base):
        yield f"not compared, as only {_base(lane)} has results for it: {', '.join(configs)}."


def _shown_apart(lane: LaneReport) -> Iterator[str]:
    if lane.pairing.subset and lane.pairing.base:
        yield "runs part of the suite on purpose, so only the tests that both sides ran are counted."
    if apart := [config for config in lane.configs if config not in lane.pooled_configs]:
        yield f"shown apart from the headline: {', '.join(apart)}."
    if lane.pairing.base and lane.pooled_configs and len(lane.pooled_configs) < len(HEADLINE_CONFIGS):
        yield f"the headline covers only {' and '.join(lane.pooled_configs)}."


def _left_out_on_purpose(lane: LaneReport) -> Iterator[str]:
    """Yield a sentence for UNKNOWN tests that are no fault of the run."""
    for loss in lane.losses:
        if not loss["expected"] and loss["config"] in lane.configs and lane.configs[loss["config"]].unknown:
            side = loss["lane"] if lane.pairing.with_cuda else Side(loss["sha"], loss["lane"])
            yield f"some tests are UNKNOWN on {side}, as {loss['detail']}."


def _unchecked(lane: LaneReport) -> Iterator[str]:
    if count := sum(figures.unchecked for figures in lane.configs.values()):
        which = "it" if count == 1 else "some"
        yield f"{plural(count, 'MISSED test')} could not be checked against a log, so a crash may explain {which}."


def _four_gpu(lane: LaneReport) -> Iterator[str]:
    sources = [source for source in lane.sources if source["config"] == DISTRIBUTED]
    ran = [(source["sha"], source["lane"]) for source in sources if source["four_gpu"]]
    here, there = lane.pairing.side in ran, lane.pairing.base in ran
    if here or there:
        where = f"here and on {_base(lane)}" if here and there else "here" if here else f"only on {_base(lane)}"
        one_sided = here != there and lane.pairing.base and not lane.pairing.with_cuda
        caveat = " A difference in a test that it ran is UNKNOWN." if one_sided else ""
        yield f"distributed_4gpu ran {where}, and counts under distributed.{caveat}"
    elif any(source["runs"] for source in sources):
        yield "distributed_4gpu did not run."


def _excluded(lane: LaneReport) -> Iterator[str]:
    if count := sum(figures.excluded for figures in lane.configs.values()):
        verb = "is" if count == 1 else "are"
        yield f"{plural(count, 'test')} in excluded files and classes {verb} left out of the comparison."


def _ties(lane: LaneReport) -> Iterator[str]:
    return (f"a tie on {source['lane']} {source['tie']}." for source in lane.sources if source["tie"])
