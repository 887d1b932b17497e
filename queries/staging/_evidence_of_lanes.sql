-- What each other ROCm lane last did with a test that this lane skips. Where it lost the test, its newest complete run speaks.
select
    s.sha,
    own.lane,
    own.config,
    d.test_file,
    d.test_class,
    d.test_name,
    s.lane as source,
    iif(d.status_b = 'UNKNOWN', s.complete_sha, s.run_sha) as source_sha,
    iif(d.status_b = 'UNKNOWN', {{ of_test('status', 's.complete_sha', 's.lane', 'd') }}, d.status_b) as status,
    null as runs
from (
    select sha, lane, config, run_sha, max(position), group_concat(iif(complete, run_sha, null)) as complete_sha
    from _newest_rocm_runs
    group by sha, lane, config
) s
cross join _rocm_configs own on own.sha = s.sha and own.config = s.config and own.lane != s.lane
cross join lane_diff d on (d.sha_a, d.lane_a, d.sha_b, d.lane_b, d.config) = (s.sha, own.lane, s.run_sha, s.lane, s.config)
where d.status_a = 'SKIPPED' and d.status_b != 'MISSED'
    and (d.change != 'unknown' or d.status_b = 'UNKNOWN')  -- a pass in a 4-GPU job that this lane lacks says nothing
