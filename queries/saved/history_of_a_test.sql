-- How has a test fared on each lane?
-- One row per config, lane and commit, oldest first, for a branch's `last` commits (default 500). `changed` is 1 where
-- the status differs from the last known one. A database with no branch shows its imports and PRs instead.
with line as materialized (
    select coalesce(
        nullif(:branch, ''),
        (select branch from commits where branch = 'main' and position),
        (select branch from commits where branch is not null and position)
    ) as branch
),

recent as materialized (
    select * from (
        select sha, position as place from commits
        where branch = (select branch from line) and position and not pruned
        order by position desc limit cast(coalesce(nullif(:last, ''), 500) as integer)
    )
    union all
    select * from (
        select sha, coalesce(committed_at, ingested_at) as place from line cross join commits
        where line.branch is null
        order by 2 desc limit cast(coalesce(nullif(:last, ''), 500) as integer)
    )
),

seen as (
    select
        h.*,
        r.place,
        max(h.status not in ('MISSED', 'UNKNOWN')) over (partition by h.config) as ever_ran
    from test_history h
    cross join recent r on r.sha = h.sha
    -- Joined from `recent`, SQLite expects many rows, and reads whole tables to build Bloom filters.
    where h.sha in (select sha from recent)
        and h.test_file = :test_file and h.test_class = :test_class and h.test_name = :test_name
        and (:config = '' or h.config = :config)
)

select
    config,
    lane,
    sha,
    committed_at,
    status,
    cast(status != 'UNKNOWN' and status is not lag(status) over (
        partition by config, lane, status = 'UNKNOWN' order by place, sha
    ) as integer) as changed,
    flaky,
    seconds,
    message,
    cause,
    cause_detail,
    job_id,
    (select url from jobs where id = job_id) as job_url,
    position
from seen
where ever_ran and (:lane = '' or lane = :lane)
order by config, lane = 'cuda', lane, place, sha
