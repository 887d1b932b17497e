-- Which tests are flaky, and is it getting worse?
-- Over the `last` commits (default 100) up to `sha` (default: the newest on main). `runs` counts the commits on which a
-- test passed or failed, and `flakes` those where it failed and then passed. The newer and older halves are rated apart.
with here as materialized (
    select sha, branch, position from commits where sha = :sha
    union all
    select * from (
        select sha, branch, position from commits where :sha = '' and branch = 'main' and position order by position desc limit 1
    )
),

recent as materialized (
    select sha, position, ntile(2) over (order by position desc) = 1 as is_newer
    from (
        select sha, position from here
        union all
        select * from (
            select sha, position from commits
            where branch = (select branch from here) and position < (select position from here) and not pruned
            order by position desc limit max(0, cast(coalesce(nullif(:last, ''), 100) as integer) - 1)
        )
    )
),

flaked as materialized (
    select a.lane, a.config, a.test_file, a.test_class, a.test_name, max(r.position), r.sha, a.message, a.job_id
    from recent r
    cross join alerts a on a.sha = r.sha
    where a.flaky and (:lane = '' or a.lane = :lane)
        and (:config = '' or instr(',' || :config || ',', ',' || a.config || ','))
    group by a.lane, a.config, a.test_file, a.test_class, a.test_name
)

select
    f.lane,
    f.config,
    f.test_file,
    f.test_class,
    f.test_name,
    sum(h.flaky) as flakes,
    sum(h.status != 'PASSED') as failures,
    count(*) as runs,
    100.0 * sum(h.flaky) / count(*) as flake_pct,
    100.0 * sum(h.flaky and r.is_newer) / sum(r.is_newer) as newer_flake_pct,
    100.0 * sum(h.flaky and not r.is_newer) / sum(not r.is_newer) as older_flake_pct,
    f.sha as last_flaked_sha,
    f.message,
    (select url from jobs where id = f.job_id) as job_url
from flaked f
cross join test_history h on (h.test_file, h.test_class, h.test_name, h.lane, h.config)
    = (f.test_file, f.test_class, f.test_name, f.lane, f.config)
cross join recent r on r.sha = h.sha
where h.sha in (select sha from recent) and h.status in ('PASSED', 'FAILED', 'ERROR')
group by f.lane, f.config, f.test_file, f.test_class, f.test_name
order by flakes desc, flake_pct desc, f.lane, f.config, f.test_file, f.test_class, f.test_name
