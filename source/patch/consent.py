"""Which skips are there on purpose, and so need `--site` or a trial, and for which architectures a skip is lifted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from parity.queries.connection import Row
from parity.questions.gaps.filters import State
from parity.source.patch.conditions import GFX, Reads
from parity.source.patch.editing import Unliftable
from parity.source.patch.patches import Lift, Patcher

_ADVICE = "Name it with --site, or try it with --run on that hardware"


class _Withheld(Exception):
    """Says why what the user asked for does not cover a site."""


class Consent(NamedTuple):
    """What the user asked for. `lanes` is empty without `--lane`, and `tried_on` without a trial on a ROCm GPU."""

    aliases: Mapping[str, str]
    lanes: Collection[str]
    is_named: bool
    tried_on: frozenset[str]

    def settle(self, lift: Lift, patcher: Patcher) -> None:
        """Settles whether the site is lifted, and for which architectures. Gaps of the others are not the lift's."""
        try:
            reads = patcher.reads(lift)
            only_for = self._only_for(reads, {gap["lane"] for gap in lift.gaps})
            gaps = [gap for gap in lift.gaps if not only_for or only_for & self._architectures(gap["lane"])]
            if not self.is_named:
                self._need_trial(reads, gaps)
            patcher.lifted([replace(lift, only_for=only_for)])
            lift.only_for, lift.gaps = only_for, gaps
        except _Withheld as why:
            lift.left = str(why)
        except Unliftable as why:
            lift.left = f"cannot be lifted safely: {why}"

    def _only_for(self, reads: Reads, lanes: set[str]) -> frozenset[str]:
        """Returns the architectures that leave a skip with gaps on these lanes. It is empty if the skip goes whole."""
        if not (reads.architecture and (self.tried_on or self.lanes)):
            return frozenset()
        chosen = lanes & set(self.lanes or lanes)
        freed = frozenset(each for lane in chosen for each in self._architectures(lane))
        if self.tried_on and not self.tried_on & freed:
            raise _Withheld(f"not tried: it skips by architecture, and no chosen gap of it is on {min(self.tried_on)}")
        if not (freed := self.tried_on or freed):
            raise _Withheld(f"it skips by architecture, and no gfx alias names that of {', '.join(sorted(chosen))}")
        return frozenset() if reads.named and reads.named <= freed else freed

    def _need_trial(self, reads: Reads, gaps: Sequence[Row]) -> None:
        """Refuses a skip that is there on purpose, unless it is being tried on its hardware."""
        declined = {gap["lane"] for gap in gaps if gap["state"] == State.WONT_FIX}
        if untried := sorted(lane for lane in declined if not self.tried_on & self._architectures(lane)):
            raise _Withheld(f"a gap of it is marked wont_fix on {', '.join(untried)}. {_ADVICE}")
        if (reads.architecture or reads.version) and not self.tried_on:
            what = "an architecture" if reads.architecture else "a version"
            raise _Withheld(f"its condition reads {what}. {_ADVICE}")

    def _architectures(self, lane: str) -> frozenset[str]:
        own = self.aliases.get(lane, lane)
        return frozenset(filter(GFX.fullmatch, [lane, *(word for word in self.aliases if self.aliases[word] == own)]))
