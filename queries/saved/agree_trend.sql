-- How has each lane's AGREE % moved?
-- One row per commit and lane, oldest first, over the `last` commits (default 100) of `branch`. That defaults to main,
-- else to the newest one.
--
-- agree_pct: Lost tests raise it, so use the range unless the lane is `sound`.
-- agree_min_pct: The least that UNKNOWN tests allow.
-- agree_max_pct: The most that UNKNOWN tests allow.
-- complete: 0 when the lane or CUDA lost any evidence.
-- sound: 1 when no more than named files were lost.
-- configs: Those of the headline that the lane ran. A figure compares only with others of the same configs.
select
    c.sha,
    c.committed_at,
    l.lane,
    l.agree_pct,
    l.agree_min_pct,
    l.agree_max_pct,
    l.gaps,
    l.complete,
    l.sound,
    l.configs
from (
    select sha, committed_at, position from commits
    where branch = coalesce(
        nullif(:branch, ''),
        (select branch from commits where branch = 'main'),
        (select branch from commits where position order by kind = 'import', position desc)
    )
    order by position desc
    limit cast(coalesce(nullif(:last, ''), 100) as integer)
) c
cross join lanes l on l.sha = c.sha
where l.lane != 'cuda' and l.vendor != 'other' and not {{ is_aside('l') }}
order by c.position, l.lane
