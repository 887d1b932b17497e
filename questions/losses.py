"""The evidence that a commit lost, as rows and as sentences."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence

from parity.core.kinds import LossKind
from parity.core.words import CUDA, plural, short
from parity.queries.connection import Row, rows
from parity.questions.scope.commits import Side, cuda_of, lanes_aside, lanes_of


def losses_of(
    db: sqlite3.Connection, side: Side, configs: Sequence[str] = (), with_cuda: bool = False, expected: bool = True
) -> list[Row]:
    """Return what makes a commit incomplete for a lane (default: for any). `with_cuda` adds CUDA's, in that lane's configs.

    Without `expected`, the other losses instead: what was left out on purpose, as a PR's run may.
    """
    sql = """
        select * from losses
        where sha in (:sha, :cuda_sha) and (
            (sha = :sha and coalesce(lane = :lane, lane not in (select lane from _lanes_aside where sha = :sha)))
            or (:with_cuda and lane = 'cuda' and config in (
                select config from configs where sha = :sha and coalesce(lane = :lane, 1)
            ))
        )
        order by lane = 'cuda', lane, config, cause != 'lost_shard', detail
    """
    found = rows(db, sql, **side._asdict(), cuda_sha=cuda_of(db, side.sha).sha, with_cuda=with_cuda)
    counted = (counted_on(db, side, loss) for loss in found if not configs or loss["config"] in configs)
    return [loss for loss in counted if loss["expected"] == expected]


def counted_on(db: sqlite3.Connection, side: Side, loss: Row) -> Row:
    """Return the loss with the tests that it hides from this side, where that is a run that borrows the CUDA.

    The stored number is for the team's lanes on the loss's own commit. Of several lanes, the most counts.
    """
    borrows = loss["sha"] != side.sha or side.lane in lanes_aside(db, side.sha)
    if not borrows or (loss["sha"], CUDA) != (cuda_of(db, side.sha).sha, loss["lane"]):
        return loss
    sql = """
        select count(*) from parity p
        where p.sha = :sha and p.lane = :lane and p.config = :config and p.cuda_status = 'UNKNOWN' and (
            :file is null or p.test_file in (select name from _files where :file in (name, module, flat))
        )
    """
    ended_early = loss["cause"] == LossKind.ENDED_EARLY
    if ended_early and not loss["test_file"]:
        sql = "select cuda_unproved from _sides where sha = :sha and lane = :lane and config = :config"
    given = {"sha": side.sha, "config": loss["config"], "file": loss["test_file"]}
    lanes = [side.lane] if side.lane else lanes_of(db, side.sha)
    counts = [tests for lane in lanes for (tests,) in db.execute(sql, given | {"lane": lane})]
    most = max(counts, default=0)
    # A bad end that hides nothing on its own commit may still hide a test of the run's.
    return loss | {"tests": most, "expected": int(loss["expected"] or (ended_early and most > 0))}


def unshared(db: sqlite3.Connection, side: Side, other: Side, configs: Sequence[str]) -> list[Row]:
    """Return the configs in which two sides have no test file in common, as losses. Those beside CUDA are among the stored ones."""
    if other == cuda_of(db, side.sha) or side == cuda_of(db, other.sha):
        return []
    sql = """
        select *, config as job_config, null as test_file, null as job_id, null as tests from _unshared_sides
        where (sha, lane, other_sha, other_lane) = (:sha, :lane, :other_sha, :other_lane)
    """
    found = rows(db, sql, sha=side.sha, lane=side.lane, other_sha=other.sha, other_lane=other.lane)
    return [loss for loss in found if loss["config"] in configs]


def hides_tests(db: sqlite3.Connection, ended_early: Row, unknown: Sequence[Row], on_purpose: Sequence[Row]) -> bool:
    """Return whether a job that ended early is why one of a comparison's tests is UNKNOWN, so that its loss counts.

    It may hide none of CUDA's tests, and still hide some that another commit ran. A class that a PR's run did not pick
    would be UNKNOWN anyway.
    """
    config = ended_early["config"]
    picks = any(loss["config"] == config and loss["cause"] == LossKind.NOT_PICKED for loss in on_purpose)
    of_class = "(sha, lane, config, test_file, test_class) = (:sha, :lane, :config, :test_file, :test_class)"
    ran = f"select 1 from verdicts where {of_class} limit 1"
    hidden = f"select 1 from test_history where {of_class} and test_name = :test_name and cause = :cause"
    one_of_each = {
        (row["test_file"], row["test_class"]): ended_early | row for row in unknown if row["config"] == config
    }
    return any(
        (not picks or db.execute(ran, test).fetchone()) and db.execute(hidden, test).fetchone()
        for test in one_of_each.values()
    )


def described(losses: Iterable[Row]) -> list[tuple[Row, str]]:
    """Return each lost shard or file's first loss and sentence. A `default` shard, in two configs, is named once."""
    merged: dict[tuple[str, ...], list[Row]] = {}
    for loss in losses:
        subject = f"file {loss['test_file']}" if loss["test_file"] else loss["detail"]
        merged.setdefault((loss["sha"], loss["lane"], loss["job_config"], subject), []).append(loss)
    found = []
    counted: set[tuple[str, ...]] = set()
    for (sha, lane, config, _), own in merged.items():
        details = list(dict.fromkeys(loss["detail"] for loss in own))
        more = f", and {len(details) - 1} more in that file" if len(details) > 1 else ""
        # Losses throughout one config hide the same tests, so their number is given once.
        hiding = {(sha, lane, loss["config"], loss["test_file"]): loss["tests"] or 0 for loss in own}
        tests = 0 if hiding.keys() <= counted else sum(hiding.values())
        counted |= hiding.keys()
        hidden = f" {plural(tests, 'test')} {is_or_are(tests)} UNKNOWN." if tests else ""
        sentence = f"{short(sha)} {lane} {config} is incomplete: {details[0]}{more}.{hidden} {own[0]['remedy']}"
        found.append((own[0], sentence))
    return found


def sentences(losses: Iterable[Row]) -> list[str]:
    return [sentence for _, sentence in described(losses)]


def is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"
