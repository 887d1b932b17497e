"""Turn what a user calls a commit, lane or config into a stored one."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from parity.core.errors import NotFound, ParityError, Unanswerable
from parity.core.words import CUDA, POSITIONS_PER_SECOND, short
from parity.queries.connection import Row, main_branch, rows, setting
from parity.questions.scope import missing_lanes

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
# 123, #123, pr/123, PR 123
_PR = re.compile(r"(?:(#|pr[ /#-]*))?([0-9]{1,18})", re.IGNORECASE)
LARGEST_NUMBER = 2**63 - 1  # that SQLite can hold
# Whether the lane `l` has a say in which commit is the newest for :lanes.
HAS_A_SAY = "not exists (select 1 from _lanes_aside a where a.sha = l.sha and a.lane = l.lane and (:lanes = '[]' or borrows_name))"
# Whether the commit `c` has each of :lanes, and they pass the `test`. With no lane asked, those that are `usual` must pass it.
_LANES_PASS = f"""
    not c.pruned and (
        select count(*) >= max(1, json_array_length(:lanes)) and {{test}} from lanes l
        where l.sha = c.sha and iif(:lanes = '[]', {{usual}}, l.lane in (select value from json_each(:lanes))) and {HAS_A_SAY}
    )
"""
_HAS_LANES = _LANES_PASS.format(usual="l.tests", test="min(coalesce(l.tests, 0))")
_SOUND = _LANES_PASS.format(
    usual="l.vendor != 'other'",
    test="c.ingested_at is not null and min(sound) and (:lanes != '[]' or max(lane != 'cuda'))",
)
# A lane whose jobs all died has finished too. With no lane asked, CUDA's jobs are not waited for.
_FINISHED = _LANES_PASS.format(
    usual="l.lane != 'cuda' and l.vendor != 'other'",
    test="""c.ingested_at is not null and min(not exists (
        select 1 from _runs r cross join _jobs j on j.run_id = r.id left join _executions e on e.job_id = j.id
        where r.sha = c.sha and j.status != 'completed' and (j.build_lane = l.lane or (j.lane = l.lane and e.counted))
    ))""",
)


class Side(NamedTuple):
    """A commit, and perhaps a lane: COMMIT or COMMIT@lane."""

    sha: str
    lane: str | None = None

    def __str__(self) -> str:
        return short(self.sha) + (f"@{self.lane}" if self.lane else "")


def duration(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,5}(?:\.\d+)?)([mhdw])", text.strip().lower())):
        raise ValueError(f"{text} is not a length of time, such as 90m, 6h, 3d or 2w")
    return timedelta(**{_UNITS[match[2]]: float(match[1])})


def resolve(db: sqlite3.Connection, name: str, lanes: Sequence[str] = ()) -> str:
    """Return the SHA for a label, `latest`, a branch, a PR or a SHA's start. `latest` must be sound for `lanes`."""
    if db.execute("select 1 from commits where sha = ?", (name,)).fetchone():
        return name
    lanes = lane_names(db, lanes)
    if name.lower() == "latest":
        return _latest(db, lanes)
    base, tilde, _ = name.partition("~")
    if tilde and (base.lower() == "latest" or is_branch(db, base)):
        return _older(db, name, resolve(db, base, lanes), lanes)
    # Each run in such a history may be of another lane.
    if lanes and _is_history_of_runs(db, name) and (sha := _newest(db, _HAS_LANES, lanes, branch=name)):
        return sha
    sql = "select sha from commits where branch = ? or sha = ? order by position desc"
    if tip := db.execute(sql, (name, setting(db, f"ref {name}"))).fetchone():
        return str(tip[0])
    if (pr := _PR.fullmatch(name)) and (pr[1] or _head(db, int(pr[2]))):
        return str(head_of(db, int(pr[2]))["sha"])
    is_hex = re.fullmatch(r"[0-9a-fA-F]+", name)
    sql = "select sha from commits where sha >= ?1 and sha < ?1 || 'g' and length(sha) = 40 limit 3"
    found = [sha for (sha,) in db.execute(sql, (name.lower(),))] if is_hex else []
    if len(found) > 1:
        raise ParityError(
            f"{name} could be {' or '.join(sha[: len(name) + 6] for sha in found)}. Give more of the SHA."
        )
    if not found:
        step = f"ingest --pr {name}" if pr and len(name) < 7 else f"ingest {name}" if is_hex else "commits"
        raise NotFound(f"no commit {name} in the database. Run: parity {step}")
    return str(found[0])


def resolve_side(db: sqlite3.Connection, name: str, lanes: Sequence[str] = ()) -> Side:
    commit, at, lane = name.partition("@")
    sha = resolve(db, commit, [lane] if lane else lanes)
    return Side(sha, need_lanes(db, sha, [lane])[0] if at else None)


def resolve_pair(db: sqlite3.Connection, a: str, b: str, lanes: Sequence[str] = ()) -> tuple[Side, Side]:
    """Return both sides. One name means one commit: in `latest@cuda latest@mi350`, the newest that is sound for both lanes."""
    (name_a, _, lane_a), (name_b, _, lane_b) = a.partition("@"), b.partition("@")
    if name_a == name_b and lane_a and lane_b:
        sha = resolve(db, name_a, [lane_a, lane_b])
        if set(lane_names(db, [lane_a, lane_b])) <= set(lanes_of(db, sha)):  # some lanes never meet
            a, b = f"{sha}@{lane_a}", f"{sha}@{lane_b}"
    return resolve_side(db, a, lanes), resolve_side(db, b, lanes)


def lane_name(db: sqlite3.Connection, name: str) -> str:
    """Return a stored lane's own name, else what an alias stands for."""
    if not name.strip():
        raise NotFound("a lane's name is blank. Name one, or leave it out.")
    sql = "select value from json_each(?, '$.aliases') where key = ?"
    alias = db.execute(sql, (setting(db, "rules"), name.lower())).fetchone()
    meant = str(alias[0]) if alias else name.lower()
    return name if meant == name or db.execute("select 1 from lanes where lane = ?", (name,)).fetchone() else meant


def lane_names(db: sqlite3.Connection, names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(lane_name(db, name) for name in names))


def config_name(db: sqlite3.Connection, name: str) -> str:
    """Return a stored config's own name, in any letter case."""
    if db.execute("select 1 from configs where config = ?", (name,)).fetchone():
        return name
    found = db.execute("select config from configs where config = ? collate nocase", (name,)).fetchone()
    return str(found[0]) if found else name


def config_names(db: sqlite3.Connection, names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(config_name(db, name) for name in names))


def is_branch(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("select 1 from commits where branch = ?", (name,)).fetchone())


def default_branch(db: sqlite3.Connection) -> str:
    """Return the main branch, or when none of its commits is stored, the branch of the newest commit."""
    if is_branch(db, main := main_branch(db)):
        return main
    sql = "select branch from commits where branch is not null order by kind = 'import', position desc"
    other = db.execute(sql).fetchone()
    return str(other[0]) if other else main


def _is_history_of_runs(db: sqlite3.Connection, name: str) -> bool:
    """Return whether the name is one that --branch gave to imports."""
    newest = db.execute("select kind from commits where branch = ? order by position desc", (name,)).fetchone()
    return bool(newest) and newest[0] == "import" and name != main_branch(db)


def branch_of(db: sqlite3.Connection, sha: str) -> str:
    """Return the branch in whose history the commit is, else the default one."""
    row = commit(db, sha)
    return str(row["branch"]) if row["position"] else default_branch(db)


def distinct(db: sqlite3.Connection, view: str, column: str) -> list[str]:
    """Return an indexed column's values, in order. It takes one step for each, where `distinct` would visit every commit."""
    sql = f"""
        with recursive names (name) as (
            select min({column}) from {view}
            union all
            select (select min({column}) from {view} where {column} > name) from names where name is not null
        )
        select name from names where name is not null
    """
    return [name for (name,) in db.execute(sql)]


def stored_lanes(db: sqlite3.Connection) -> list[str]:
    """Return the lanes of any commit, CUDA last."""
    return sorted(distinct(db, "lanes", "lane"), key=lambda lane: lane == CUDA)


def configs_of(db: sqlite3.Connection, side: Side) -> set[str]:
    """Return the configs of the side's lane, or with none, of all its commit's lanes."""
    sql = "select config from configs where sha = ?1 and coalesce(lane = ?2, 1)"
    return {config for (config,) in db.execute(sql, side)}


def lanes_of(db: sqlite3.Connection, sha: str) -> list[str]:
    """Return the commit's lanes, CUDA last."""
    return [lane for (lane,) in db.execute("select lane from lanes where sha = ? order by lane = 'cuda', lane", (sha,))]


def lanes_aside(db: sqlite3.Connection, sha: str) -> list[str]:
    """Return the personal lanes that were imported beside the team's results on this commit."""
    return [lane for (lane,) in db.execute("select lane from _lanes_aside where sha = ? order by lane", (sha,))]


def usual_lanes(db: sqlite3.Connection, sha: str) -> list[str]:
    """Return the lanes that a question covers when it names none, CUDA last."""
    aside = lanes_aside(db, sha)
    return [lane for lane in lanes_of(db, sha) if lane not in aside]


def need_lanes(db: sqlite3.Connection, sha: str, asked: Sequence[str]) -> list[str]:
    """Return the lanes asked for, which the commit must have."""
    stored, lanes = lanes_of(db, sha), lane_names(db, asked)
    for lane in lanes:
        if lane not in stored:
            if cause := missing_lanes.cause(db, sha, lane):
                raise Unanswerable(f"{short(sha)} has no lane {lane}. {cause}")
            choices = f"Its lanes are: {', '.join(stored)}." if stored else f"Run: parity ingest {short(sha)}"
            error = Unanswerable if lane in stored_lanes(db) else NotFound
            raise error(f"{short(sha)} has no lane {lane}. {choices}")
    return lanes


def need_known_lanes(db: sqlite3.Connection, lanes: Sequence[str]) -> None:
    for lane in lanes:
        if not db.execute("select 1 from lanes where lane = ?", (lane,)).fetchone():
            raise NotFound(f"no stored commit has a lane {lane}. The lanes are: {', '.join(sorted(stored_lanes(db)))}.")


def lanes_with_results(db: sqlite3.Connection, lanes: Sequence[str]) -> list[str]:
    """Return those for which some commit has results. Raise NotFound for a lane that has no job either, as `cpu` may."""
    stored = stored_lanes(db)
    for lane in lanes:
        if lane not in stored and not db.execute("select 1 from jobs where lane = ?", (lane,)).fetchone():
            need_known_lanes(db, [lane])
    return [lane for lane in lanes if lane in stored]


def need_known_configs(db: sqlite3.Connection, names: Sequence[str]) -> list[str]:
    """Return each config's stored name. Some commit's results or jobs must have each."""
    configs = config_names(db, names)
    sql = "select 1 from configs where config = ?1 union all select 1 from jobs where config = ?1"
    if unknown := [config for config in configs if not db.execute(sql, (config,)).fetchone()]:
        known = ", ".join(config for (config,) in db.execute("select distinct config from configs order by config"))
        raise NotFound(f"no stored commit has a config {unknown[0]}. The configs are: {known}.")
    return configs


def need_details(db: sqlite3.Connection, sha: str) -> None:
    if commit(db, sha)["pruned"]:
        raise Unanswerable(f"{short(sha)} was pruned, so only its summary is left. Choose another, or ingest it again.")


def compared_lanes(db: sqlite3.Connection, sha: str, asked: Sequence[str] = ()) -> list[str]:
    """Return the lanes to compare with CUDA: those asked for, else all."""
    return [lane for lane in need_lanes(db, sha, asked) or usual_lanes(db, sha) if lane != CUDA]


def commit(db: sqlite3.Connection, sha: str) -> Row:
    return rows(db, "select * from commits where sha = :sha", sha=sha)[0]


def cuda_of(db: sqlite3.Connection, sha: str) -> Side:
    """Return the CUDA that the commit's lanes are compared with: its baseline's, or its own. It may have no results."""
    return Side(commit(db, sha)["baseline_sha"] or sha, CUDA)


def has_cuda(db: sqlite3.Connection, sha: str) -> bool:
    return CUDA in lanes_of(db, cuda_of(db, sha).sha)


def newest(db: sqlite3.Connection, lanes: Sequence[str]) -> str:
    """Return the newest commit that has results for these lanes, sound or not."""
    return _newest(db, _HAS_LANES, lanes) or _latest(db, lanes)


def newest_finished(db: sqlite3.Connection, lanes: Sequence[str] = (), branch: str | None = None) -> str | None:
    """Return the newest commit on which these lanes (default: all its own but CUDA) have finished, sound or not."""
    return _newest(db, _FINISHED, lane_names(db, lanes), branch=branch)


def newest_sound(
    db: sqlite3.Connection, lanes: Sequence[str] = (), at_most: int | None = None, branch: str | None = None
) -> str | None:
    """Return the newest commit of a branch that is sound for these lanes (default: all its own), up to a position."""
    return _newest(db, _SOUND, lanes, at_most, branch)


def head_of(db: sqlite3.Connection, number: int) -> Row:
    """Return the head that GitHub last reported, even after a force-push back to an older one. No other head stands in for it."""
    if not (sha := _head(db, number)):
        raise NotFound(f"no PR {number} in the database. Run: parity ingest --pr {number}")
    if not lanes_of(db, sha):
        step = missing_lanes.cause(db, sha) or f"Run: parity ingest --pr {number}"
        raise Unanswerable(f"PR {number}'s head {short(sha)} has no results. {step}")
    return commit(db, sha) | {"pr": number}


def _head(db: sqlite3.Connection, number: int) -> str | None:
    """Return the PR's head. One that was ingested by its SHA, or by the first release, is not in `_pull_requests`."""
    sql = """
        select coalesce(
            (select head_sha from _pull_requests where number = ?1),
            (select sha from commits where pr = ?1 order by committed_at desc, ingested_at desc)
        )
    """
    return db.execute(sql, (number,)).fetchone()[0] if 0 < number <= LARGEST_NUMBER else None


def _newest(
    db: sqlite3.Connection, condition: str, lanes: Sequence[str], at_most: int | None = None, branch: str | None = None
) -> str | None:
    sql = f"select sha from commits c where branch = :branch and position <= :position and {condition} order by position desc"
    branch, position = branch or default_branch(db), at_most or LARGEST_NUMBER
    found = rows(db, f"{sql} limit 1", branch=branch, position=position, lanes=json.dumps(list(set(lanes))))
    return found[0]["sha"] if found else None


def _latest(db: sqlite3.Connection, lanes: Sequence[str]) -> str:
    if sha := newest_sound(db, lanes) or _newest(db, _HAS_LANES, lanes):
        return sha
    if db.execute("select 1 from lanes").fetchone():
        need_known_lanes(db, lanes)
    sql = f"""
        select sha from commits c
        order by :lanes = '[]' and (select min(personal) from lanes where sha = c.sha) is 1, {_HAS_LANES} desc,
            coalesce(committed_at, ingested_at) desc
        limit 1
    """
    if row := db.execute(sql, {"lanes": json.dumps(lanes)}).fetchone():
        return str(row[0])
    raise Unanswerable("the database has no commit yet. Run: parity ingest")


def _older(db: sqlite3.Connection, name: str, newest: str, lanes: Sequence[str]) -> str:
    """Return the commit that a name such as latest~7d stands for, in the history of `newest`."""
    age, branch = name.partition("~")[2], commit(db, newest)["branch"]
    try:
        seconds = int(duration(age).total_seconds())
    except ValueError as error:
        raise ParityError(f"{name} names no commit: {error}.") from None
    if position := commit(db, newest)["position"]:
        at_most = position_before(position, seconds)
        if sha := newest_sound(db, lanes, at_most, branch) or _newest(db, _HAS_LANES, lanes, at_most, branch):
            return sha
    step = "commits" if _is_history_of_runs(db, branch) else "sync --since with a longer time."
    raise NotFound(f"no stored commit is {age} older than {short(newest)}. Run: parity {step}")


def position_before(position: int, seconds: int) -> int:
    """Return the last position that is at least so many seconds earlier."""
    return (position // POSITIONS_PER_SECOND - seconds + 1) * POSITIONS_PER_SECOND - 1
