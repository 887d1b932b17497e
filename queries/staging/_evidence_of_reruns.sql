-- What a lane's newest rerun_disabled_tests jobs, up to each commit, did with each test. One failure makes it FAILED.
select
    newest.sha,
    newest.lane,
    {{ verdict_config('x.config', 'x.test_file') }} as config,
    x.test_file,
    x.test_class,
    x.test_name,
    'rerun_disabled_tests' as source,
    min(x.sha) as source_sha,
    iif(min(x.status = 'PASSED'), 'PASSED', 'FAILED') as status,
    count(*) as runs
from (
    select r.sha, x.lane, x.config, x.sha as run_sha, max(r.position)
    from _recent_commits r
    cross join reports x on x.sha = r.recent_sha
    where x.variant = 'rerun_disabled_tests'
    group by r.sha, x.lane, x.config
) newest
cross join results x on (x.sha, x.lane, x.config) = (newest.run_sha, newest.lane, newest.config)
where x.variant = 'rerun_disabled_tests' and x.status != 'SKIPPED'
group by newest.sha, newest.lane, 3, x.test_file, x.test_class, x.test_name
