-- How do disabled tests fare when they are run anyway?
-- One row per lane, job config and test, from the newest rerun_disabled_tests jobs that are stored for the commit's
-- branch. Outside a branch, from the commit's own.
with recent as materialized (
    select sha, coalesce(position, 0) as position from commits where sha = :sha
    union
    select * from (
        select sha, position from commits
        where branch = (select branch from commits where sha = :sha) and position and not pruned
        order by position desc limit 500
    )
)

select
    x.sha,
    newest.position,
    x.lane,
    x.config,
    x.test_file,
    x.test_class,
    x.test_name,
    sum(x.status = 'PASSED') as passes,
    sum(x.status in ('FAILED', 'ERROR')) as failures
{{ from_newest_reruns("x.lane != 'cuda'") }}
group by x.lane, x.config, x.test_file, x.test_class, x.test_name
order by failures desc, x.lane, x.config, x.test_file, x.test_class, x.test_name
