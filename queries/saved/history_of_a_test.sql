-- How has a test fared on each lane?
-- One row per config, lane and commit, oldest first, for a branch's `last` commits (default 500). `branch` defaults to
-- main, else to the newest one. Give (none) for PRs and imports, which are also shown when no branch is stored.
-- `around` is a whole SHA: the commits then end at most half of `last` after it.
--
-- changed: 1 where the status differs from the last known one. Each PR is followed apart.
-- status: Its verdict, or MISSED or UNKNOWN. It is UNKNOWN on a pruned commit.
-- kind: `branch`, `pr` or `import`.
{% set last = "cast(coalesce(nullif(:last, ''), 500) as integer)" -%}
with line as materialized (
    select nullif(coalesce(
        nullif(:branch, ''),
        (select branch from commits where branch = 'main' and position),
        (select branch from commits where branch is not null and position order by position desc)
    ), '(none)') as branch
),

recent as materialized (
    select * from (
        select sha, kind, null as pr, position as place from commits
        where branch = (select branch from line) and position and position <= coalesce((
            select position from commits
            where branch = (select branch from line)
                and position >= (select position from commits where sha = :around and branch = (select branch from line))
            order by position limit 1 offset {{ last }} / 2
        ), 1 << 62)
        order by position desc limit {{ last }}
    )
    union all
    select * from (
        select c.sha, c.kind, c.pr, coalesce(c.committed_at, c.ingested_at) as place
        from line cross join commits c
        where line.branch is null and c.branch is null
        order by c.sha = :around desc, place desc limit {{ last }}
    )
),

seen as (
    select
        h.*,
        r.kind,
        r.pr,
        r.place,
        max(h.status not in ('MISSED', 'UNKNOWN')) over (partition by h.config, r.pr) as ever_ran
    from test_history h
    cross join recent r on r.sha = h.sha
    -- Joined from `recent`, SQLite expects many rows, and reads whole tables to build Bloom filters.
    where h.sha in (select sha from recent)
        and h.test_file = :test_file and h.test_class = :test_class and h.test_name = :test_name
        and {{ in_configs('h.config') }}
)

select
    config,
    lane,
    sha,
    committed_at,
    status,
    cast(status != 'UNKNOWN' and status is not lag(status) over (
        partition by pr, config, lane, status = 'UNKNOWN' order by place, sha
    ) as integer) as changed,
    flaky,
    seconds,
    message,
    cause,
    cause_detail,
    job_id,
    (select url from jobs where id = job_id) as job_url,
    position,
    kind,
    pr
from seen
where ever_ran and (:lane = '' or lane = :lane)
order by pr, config, lane = 'cuda', lane, place, sha
