-- Which skipped tests could be enabled today?
-- Those that pass on another ROCm lane, or in every run of this lane's rerun_disabled_tests jobs. Each source gives its
-- newest evidence in the 500 commits up to this one. A pass from before the skip was added is no evidence.
with here as materialized (
    select sha, branch, position from commits where sha = :sha and not pruned
),

recent as materialized (
    select sha, coalesce(position, 0) as position from here
    union
    select * from (
        select sha, position from commits
        where branch = (select branch from here) and position < (select position from here) and not pruned
        order by position desc limit 499
    )
),

own as materialized (
    select c.lane, c.config
    from here
    cross join configs c on c.sha = here.sha
    cross join lanes l on l.sha = c.sha and l.lane = c.lane
    where iif(:lane = '', l.vendor in ('amd', 'import') and c.lane != 'cuda', c.lane = :lane)
        and (:config = '' or instr(',' || :config || ',', ',' || c.config || ','))
),

sides as materialized (
    select c.sha, (select position from commits where sha = c.sha) as position, c.lane, c.config, c.complete
    from configs c
    where c.sha in (select sha from recent) and c.lane != 'cuda' and c.tests
        and (select vendor from lanes l where l.sha = c.sha and l.lane = c.lane) in ('amd', 'import')
),

-- Each lane's newest commit, and its newest whole one for the tests that were lost there.
sources as materialized (
    select lane, config, sha, max(coalesce(position, 0)), (
        select whole.sha from sides whole
        where whole.lane = s.lane and whole.config = s.config and whole.complete
        order by whole.position desc
    ) as whole_sha
    from sides s
    group by lane, config
),

elsewhere as materialized (
    select
        own.lane,
        own.config,
        d.test_file,
        d.test_class,
        d.test_name,
        s.lane as source,
        iif(d.status_b = 'UNKNOWN', s.whole_sha, s.sha) as sha,
        iif(d.status_b != 'UNKNOWN', d.status_b, (
            select status from test_history h
            where (h.sha, h.lane, h.config) = (s.whole_sha, s.lane, s.config)
                and (h.test_file, h.test_class, h.test_name) = (d.test_file, d.test_class, d.test_name)
        )) as status,
        null as runs
    from own
    cross join sources s on s.config = own.config and s.lane != own.lane
    cross join lane_diff d on (d.sha_a, d.lane_a, d.sha_b, d.lane_b, d.config) = (:sha, own.lane, s.sha, s.lane, s.config)
    where d.status_a = 'SKIPPED' and d.status_b != 'MISSED'
        and (d.change != 'unknown' or d.status_b = 'UNKNOWN')  -- a pass in a 4-GPU job that this lane lacks says nothing
),

rerun_files as materialized (
    select distinct r.sha, r.position, x.lane, x.config as job_config, x.verdict_config as config, x.test_file
    from recent r
    cross join reports x on x.sha = r.sha
    where x.variant = 'rerun_disabled_tests' and x.lane in (select lane from own)
),

rerun_results as materialized (
    select x.sha, x.lane, x.config as job_config, x.test_file, x.test_class, x.test_name, x.status
    from (select sha, lane, job_config, max(position) from rerun_files group by lane, job_config) newest
    cross join results x on (x.sha, x.lane, x.config) = (newest.sha, newest.lane, newest.job_config)
    where x.variant = 'rerun_disabled_tests'
),

evidence as materialized (
    select * from elsewhere where status in ('PASSED', 'FAILED', 'ERROR')
    union all
    select
        lane, config, test_file, test_class, test_name, 'rerun_disabled_tests', min(sha),
        iif(min(status = 'PASSED'), 'PASSED', 'FAILED'), count(*)
    from rerun_results
    join rerun_files using (sha, lane, job_config, test_file)
    join own using (lane, config)
    where status != 'SKIPPED'
    group by lane, config, test_file, test_class, test_name
),

skipped_gaps as materialized (
    select
        g.lane, g.config, g.test_file, g.test_class, g.test_name, g.skip_reason, g.assignee, g.issue_url,
        iif(g.last_passed_sha is null, 0, (select position from commits where sha = g.since_sha)) as skipped_from
    from own
    cross join gaps g on (g.sha, g.lane, g.config) = (:sha, own.lane, own.config)
    where g.status = 'SKIPPED' and exists (select 1 from evidence)
),

candidates as materialized (
    select
        lane, config, test_file, test_class, test_name, skip_reason, assignee, issue_url,
        cast(skipped_from is not null as integer) as is_gap,
        sum(status = 'PASSED') as sources,
        group_concat(iif(status = 'PASSED', source, null), ', ') as passes_on,
        group_concat(iif(status != 'PASSED', source, null), ', ') as fails_on,
        group_concat(
            iif(status = 'PASSED', source || coalesce(' (' || runs || ' of ' || runs || ')', '') || ' at ' || name, null), ', '
        ) as evidence
    from (
        select *, iif(length(sha) = 40, substr(sha, 1, 9), sha) as name
        from evidence e
        left join skipped_gaps using (lane, config, test_file, test_class, test_name)
        where runs or sha = :sha or (select position from commits c where c.sha = e.sha) >= skipped_from
        order by source
    )
    group by lane, config, test_file, test_class, test_name
    -- A failure on this very lane outweighs passes elsewhere.
    having sources and not max(runs is not null and status != 'PASSED')
)

select
    c.lane,
    c.config,
    c.test_file,
    c.test_class,
    c.test_name,
    c.is_gap,
    c.passes_on,
    c.fails_on,
    c.evidence,
    (
        select message from test_history h
        where (h.sha, h.lane, h.config) = (:sha, c.lane, c.config)
            and (h.test_file, h.test_class, h.test_name) = (c.test_file, c.test_class, c.test_name)
    ) as message,
    c.skip_reason,
    c.assignee,
    c.issue_url,
    'PYTORCH_TEST_WITH_ROCM=1 ' || case
        when c.config = 'slow' then 'PYTORCH_TEST_WITH_SLOW=1 '
        when c.config = 'inductor' and c.test_file not glob 'inductor.*' then 'PYTORCH_TEST_WITH_INDUCTOR=1 '
        else ''
    end || case
        -- A file that runs once for each backend needs what run_test.py sets up.
        when c.test_file glob '*_dist-*' or c.test_file glob '*_-init-*' then 'python test/run_test.py --include='''
            || replace(replace(substr(
                c.test_file, 1, coalesce(nullif(instr(c.test_file, '_dist-'), 0), instr(c.test_file, '_-init-')) - 1
            ), '.', '/'), '''', '''\''''')
            || ''' -k ''' || replace(ltrim(c.test_name, '-'), '''', '''\''''') || ''''
        else 'python -m pytest ''' || replace(
            'test/' || replace(c.test_file, '.', '/') || '.py::'
                || iif(c.test_class = '', '', replace(c.test_class, '.', '::') || '::') || c.test_name,
            '''', '''\'''''
        ) || ''''
    end as command
from candidates c
where c.is_gap or 'SKIPPED' = (
    select status from test_history h
    where (h.sha, h.lane, h.config) = (:sha, c.lane, c.config)
        and (h.test_file, h.test_class, h.test_name) = (c.test_file, c.test_class, c.test_name)
)
order by c.fails_on is not null, c.is_gap desc, c.sources desc, c.lane, c.config, c.test_file, c.test_class, c.test_name
