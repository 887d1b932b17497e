"""How far a lane's AGREE % moved. A move compares sound commits, in the same configs, over a period that it names."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from parity.core.kinds import LossKind
from parity.core.words import CUDA, FOUR_GPU, HEADLINE_CONFIGS, plural, short
from parity.queries import catalog
from parity.queries.connection import Row, rows
from parity.questions.figures import Figures, Tally, is_firm
from parity.questions.losses import losses_of
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.questions.scope.neighbours import WEEK
from parity.questions.scope.pairings import Pairing

DAY = 24 * 3600
_CANDIDATES = 200  # sound commits to try, on each side of the period's start


@dataclass(frozen=True)
class Move:
    before: Row  # of `commits`
    after: Row
    lane: str
    configs: list[str]
    figures_before: Figures
    figures_after: Figures
    same_jobs: bool  # `distributed_4gpu` ran on both commits or on neither

    @property
    def exact(self) -> bool:
        return self.same_jobs and not (self.figures_before.unknown or self.figures_after.unknown)

    @property
    def points(self) -> float:
        """Return the difference of the two AGREE % figures as they are printed, so that a reader's own sum agrees."""
        before, after = self.figures_before.agree_pct, self.figures_after.agree_pct
        assert before is not None and after is not None
        return round(round(after, 2) - round(before, 2), 2)

    @property
    def bounds(self) -> tuple[float, float]:
        """Return the least and the most `points` that the UNKNOWN tests of both commits allow."""
        before, after = self.figures_before.agree_range, self.figures_after.agree_range
        assert before and after
        return round(round(after[0], 2) - round(before[1], 2), 2), round(round(after[1], 2) - round(before[0], 2), 2)

    @property
    def direction(self) -> str:
        """Return `up`, `down` or `unchanged`, whatever the UNKNOWN tests did. Otherwise `unclear`."""
        least, most = self.bounds
        if not self.same_jobs:
            return "unclear"
        return "up" if least > 0 else "down" if most < 0 else "unchanged" if least == most else "unclear"

    @property
    def seconds(self) -> int:
        """Return the time between the two commits, or imports."""
        before, after = (
            datetime.fromisoformat(commit["committed_at"] or commit["ingested_at"])
            for commit in (self.before, self.after)
        )
        return int((after - before).total_seconds())

    @property
    def period(self) -> str:
        seconds = abs(self.seconds)
        unit, name = (DAY, "day") if seconds >= 2 * DAY else (3600, "hour") if seconds >= 2 * 3600 else (60, "minute")
        return plural(round(seconds / unit), name) if seconds >= 60 else "under a minute"

    @property
    def change(self) -> str:
        least, most = self.bounds
        if self.direction == "unchanged":
            return self.direction
        if self.direction == "unclear":
            amount = " to ".join(dict.fromkeys(f"{bound:+.2f}" for bound in (least, most)))
            return f"unclear ({amount} points{'' if self.same_jobs else f', with {FOUR_GPU} on one commit only'})"
        amount = " to ".join(f"{size:.2f}" for size in sorted({abs(least), abs(most)}))
        return f"{self.direction} {amount} points"

    def __str__(self) -> str:
        """Return the move in words, with its configs when they are not the headline's."""
        configs = "" if set(self.configs) == set(HEADLINE_CONFIGS) else f" ({', '.join(self.configs)})"
        return f"{self.change} in {self.period}, since {short(self.before['sha'])}{configs}"


def move(db: sqlite3.Connection, sha: str, lane: str, configs: Sequence[str] = (), seconds: int = WEEK) -> Move | None:
    """Return the move since the newest commit that is so much older, or in a shorter history, since the oldest.

    Only a sound commit that has all of this one's configs will do. `configs` defaults to the headline's.
    """
    commit, after = commits.commit(db, sha), Side(sha, lane)
    own = _left_out(db, after, configs)
    if not (commit["position"] and own and _is_sound(db, after, list(own))):
        return None
    needed = {config for config, parts in own.items() if not parts}
    for earlier in _candidates(db, commit, lane, seconds):
        shared = shared_configs(db, Side(earlier, lane), after, configs)
        if needed <= set(shared) and (found := between(db, earlier, sha, lane, configs)):
            return found
    return None


def between(db: sqlite3.Connection, before: str, after: str, lane: str, configs: Sequence[str] = ()) -> Move | None:
    """Return the move in the configs that both have, or None when either is unsound, partial or without results."""
    sides = Side(before, lane), Side(after, lane)
    shared = shared_configs(db, *sides, configs)
    if not (shared and all(_is_sound(db, side, shared) and not is_partial(db, side, shared) for side in sides)):
        return None
    old, new = (figures_in(db, side, shared) for side in sides)
    if old.agree_pct is None or new.agree_pct is None:
        return None
    same_jobs = _four_gpu(db, sides[0], shared) == _four_gpu(db, sides[1], shared)
    return Move(commits.commit(db, before), commits.commit(db, after), lane, shared, old, new, same_jobs)


def shared_configs(db: sqlite3.Connection, a: Side, b: Side, configs: Sequence[str] = ()) -> list[str]:
    """Return those of `configs` (default: the headline's) that both sides set beside CUDA, with the same jobs asked for."""
    ours, theirs = (_left_out(db, side, configs) for side in (a, b))
    return [config for config, parts in ours.items() if theirs.get(config) == parts]


def is_partial(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> bool:
    """Return whether a PR's run may have picked part of the suite. Its AGREE % is then of other tests than its base's."""
    if commits.commit(db, side.sha)["kind"] != "pr":
        return False
    left_out = losses_of(db, side, configs, with_cuda=True, expected=False)
    return any(loss["cause"] == LossKind.NOT_PICKED for loss in left_out)


def figures_in(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> Figures:
    """Return a lane's figures against its commit's CUDA, pooled over these configs."""
    cuda = commits.cuda_of(db, side.sha)
    pairing = Pairing(side.sha, side.lane or CUDA, cuda, tuple(configs), baseline=cuda.sha)
    return Tally(db, pairing).figures(configs)


def _left_out(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> dict[str, set[str]]:
    """Return each config that is compared with CUDA, and the job configs that feed it but that no ingest asked for.

    After `ingest --config default`, `distributed` holds only the few tests that `default` jobs run.
    """
    sql = """
        select s.config, l.job_config
        from parity_summary s
        left join losses l on l.sha in (:sha, :cuda_sha) and l.lane = iif(l.lane = 'cuda' or l.sha != :sha, 'cuda', :lane)
            and l.config = s.config
            and l.cause = 'config_not_run' and not l.expected
        where s.sha = :sha and s.lane = :lane
    """
    found = rows(db, sql, **side._asdict(), cuda_sha=commits.cuda_of(db, side.sha).sha)
    return {
        config: {row["job_config"] for row in own if row["job_config"]}
        for config in dict.fromkeys(configs or HEADLINE_CONFIGS)
        if (own := [row for row in found if row["config"] == config])
    }


def _is_sound(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> bool:
    """Return whether these configs are sound, by the stored summaries, which a pruned commit keeps."""
    commit = commits.commit(db, side.sha)
    if not commit["ingested_at"]:
        return False
    if db.execute("select 1 from lanes where sha = ? and lane = ? and sound", side).fetchone():
        return True
    unsound = db.execute("select config from parity_summary where sha = ? and lane = ? and not sound", side)
    return not commit["pruned"] and not any(config in configs for (config,) in unsound)


def _four_gpu(db: sqlite3.Connection, side: Side, configs: Sequence[str]) -> set[str]:
    sql = "select lane, config from configs where sha = ? and lane = ? and four_gpu"
    sides = side, commits.cuda_of(db, side.sha)
    return {lane for each in sides for lane, config in db.execute(sql, each) if config in configs}


def _candidates(db: sqlite3.Connection, commit: Row, lane: str, seconds: int) -> Iterator[str]:
    """Yield the sound commits that are old enough, newest first, and then the others, oldest first."""
    sql = """
        select sha from commits c
        where branch = :branch and position between :first and :last
            and (select sound from lanes l where l.sha = c.sha and l.lane = :lane)
            and not exists (select 1 from _lanes_aside a where a.sha = c.sha and a.lane = :lane and borrows_name)
        order by position {} limit :limit
    """
    start = min(commits.position_before(commit["position"], seconds), commit["position"] - 1)
    for first, last, order in ((0, start, "desc"), (start + 1, commit["position"] - 1, "asc")):
        given = {"branch": commit["branch"], "lane": lane, "first": first, "last": last, "limit": _CANDIDATES}
        yield from (sha for (sha,) in db.execute(sql.format(order), given).fetchall())


def trend(db: sqlite3.Connection, branch: str | None, last: int, lane: str | None = None) -> list[Row]:
    """Return the rows of the saved query agree_trend, oldest first, of one lane or of all."""
    sql = f"select * from ({catalog.installed(db, 'agree_trend').sql}) where :lane is null or lane = :lane"
    return rows(db, sql, branch=branch, last=last, lane=lane)


def has_point(row: Row) -> bool:
    """Return whether a row's AGREE % may be drawn as a point."""
    return row["agree_pct"] is not None and is_firm(row["sound"], (row["agree_min_pct"], row["agree_max_pct"]))
