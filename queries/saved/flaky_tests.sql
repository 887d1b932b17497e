-- Which tests are flaky, and is it getting worse?
-- One row per lane, config and test, over the `last` commits (default 100) up to `sha` (default: the newest on main).
-- Up to an import, those are the imports; up to a PR's commit, that PR's commits. `top` keeps so many of each
-- lane's flakiest tests and any that tie, which is quicker.
--
-- flakes: The commits on which it failed and then passed.
-- failures: Those on which it never passed.
-- runs: Those on which it passed or failed.
-- flake_pct: `flakes` as a share of `runs`.
-- newer_flake_pct: The same, in the newer half of the commits.
-- older_flake_pct: The same, in the older half.
-- last_flaked_sha: The newest commit on which it was flaky. `message` and `job_url` are from there.
with here as materialized (
    select
        sha, kind, branch, pr, position,
        coalesce(committed_at, ingested_at) as stored_at,
        max(0, cast(coalesce(nullif(:last, ''), 100) as integer) - 1) as earlier
    from commits
    where sha = coalesce(
        nullif(:sha, ''),
        (select sha from commits where branch = 'main' and position order by position desc),
        (select sha from commits order by coalesce(committed_at, ingested_at) desc)
    )
),

recent as materialized (
    select
        sha,
        row_number() over (order by place desc, sha = (select sha from here) desc, sha desc) as age,
        ntile(2) over (order by place desc, sha = (select sha from here) desc, sha desc) = 1 as is_newer
    from (
        select sha, coalesce(position, stored_at) as place from here
        union all
        select * from (
            select sha, position from commits
            where branch = (select branch from here) and position < (select position from here) and not pruned
            order by position desc limit coalesce((select earlier from here), 0)
        )
        union all
        select * from (
            select c.sha, coalesce(c.committed_at, c.ingested_at) as place
            from here cross join commits c
            where here.position is null and c.branch is null and c.kind = here.kind and c.pr is here.pr
                and c.sha != here.sha and place <= here.stored_at and not c.pruned
            order by place desc, c.sha desc limit coalesce((select earlier from here), 0)
        )
    )
),

counted as (
    {{ flake_counts(
        'recent',
        ":lane in ('', s.lane) and " ~ in_configs('s.config'),
        "cast(coalesce(nullif(:top, ''), 1 << 62) as integer)"
    ) }}
)

select
    lane,
    config,
    test_file,
    test_class,
    test_name,
    flakes,
    failures,
    runs,
    100.0 * flakes / runs as flake_pct,
    100.0 * newer_flakes / newer_runs as newer_flake_pct,
    100.0 * (flakes - newer_flakes) / (runs - newer_runs) as older_flake_pct,
    sha as last_flaked_sha,
    message,
    (select url from jobs where id = job_id) as job_url
from counted
order by flakes desc, flake_pct desc, lane, config, test_file, test_class, test_name
