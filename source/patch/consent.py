"""Which skips are there on purpose, and so need `--site` or a trial, and for which architectures a skip is lifted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from parity.queries.connection import Row
from parity.questions.gaps.filters import State
from parity.source.patch.claims import has_rocm_gpu
from parity.source.patch.conditions import GFX, Reads
from parity.source.patch.trials import Machine

_ADVICE = "Name it with --site, or try it with --run on that hardware"


class Verdict(NamedTuple):
    left: str | None = None  # why the site stays
    only_for: frozenset[str] = frozenset()  # the architectures that leave it, unless it goes whole
    kept_lanes: frozenset[str] = frozenset()  # whose gaps it then still makes


class Consent(NamedTuple):
    """What the user asked for. `lanes` is empty without `--lane`."""

    aliases: Mapping[str, str]
    lanes: Collection[str]
    is_named: bool
    machine: Machine | None

    def verdict(self, reads: Reads, gaps: Sequence[Row]) -> Verdict:
        here = self._tried_on()
        lanes = {gap["lane"] for gap in gaps}
        chosen = lanes & set(self.lanes or lanes)
        freed = frozenset(each for lane in chosen for each in self._architectures(lane))
        verdict = Verdict()
        if reads.architecture and (here or self.lanes):
            if here and not here & freed:
                return Verdict(f"not tried: it skips by architecture, and no chosen gap of it is on {min(here)}")
            if not (freed := here or freed):
                return Verdict(f"it skips by architecture, and no gfx alias names that of {', '.join(sorted(chosen))}")
            kept = frozenset(lane for lane in lanes if not freed & self._architectures(lane))
            if not reads.named or not reads.named <= freed:
                verdict = Verdict(None, freed, kept)
        if self.is_named:
            return verdict
        declined = {gap["lane"] for gap in gaps if gap["state"] == State.WONT_FIX} - verdict.kept_lanes
        if untried := sorted(lane for lane in declined if not here & self._architectures(lane)):
            return Verdict(f"a gap of it is marked wont_fix on {', '.join(untried)}. {_ADVICE}")
        if (reads.architecture or reads.version) and not here:
            return Verdict(f"its condition reads {'an architecture' if reads.architecture else 'a version'}. {_ADVICE}")
        return verdict

    def _tried_on(self) -> frozenset[str]:
        is_on_gpu = self.machine and has_rocm_gpu(self.machine)
        return frozenset(GFX.findall(self.machine.hardware)[-1:] if self.machine and is_on_gpu else ())

    def _architectures(self, lane: str) -> frozenset[str]:
        own = self.aliases.get(lane, lane)
        return frozenset(filter(GFX.fullmatch, [lane, *(word for word in self.aliases if self.aliases[word] == own)]))
