-- What the newest trial of a site, among each commit's recent ones, did with each test. It speaks for the lanes whose gap had that site.
select
    r.sha,
    g.lane,
    t.config,
    t.test_file,
    t.test_class,
    t.test_name,
    iif(t.rocm_version is null, 'trial without ROCm', 'trial') as source,
    t.sha as source_sha,
    iif(t.outcome = 'passed', 'PASSED', 'FAILED') as status,
    t.runs
from _recent_commits r
cross join gap_sites g on g.sha = r.recent_sha
cross join trial_runs t on {{ same_test('t', 'g') }} and (t.sha, t.site) = (g.sha, g.site)
where r.recent_sha in (select sha from trial_runs) and t.newest and t.outcome not in ('skipped', 'not_run')
