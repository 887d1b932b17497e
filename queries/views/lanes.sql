-- What is each lane's headline?
-- One row per commit and lane. The comparisons with CUDA pool the headline's configs.
--
-- agree_pct: 100 less `disagree_pct`. Lost tests raise it, so use the range unless the lane is `sound`.
-- agree_min_pct: The least that UNKNOWN tests allow.
-- agree_max_pct: The most that UNKNOWN tests allow.
-- tests: Its verdicts, in every config.
-- failed: Its FAILED and ERROR verdicts, in every config.
-- flaky: Tests that failed and then passed, in every config.
-- passed: Its passes, less the tests that are UNKNOWN on CUDA.
-- passed_pct_of_cuda: `passed` as a share of `cuda_passed`.
-- complete: 0 when it or CUDA lost any evidence.
-- sound: 1 when no more than named files were lost, on either side.
-- vendor: `amd`, `nvidia`, `other` or `import`.
-- personal: 1 for a run from outside trunk, which is in none of the team's figures.
-- partial: 1 for an import that is compared only on the tests that it ran.
-- actionable_gaps: `gaps`, less those whose state is `wont_fix`. Null when the commit was pruned before those last changed.
-- configs: Those of the headline that its figures cover, with commas between.
select
    l.sha,
    l.lane,
    cast({{ agree_pct('l.disagree_pct') }} as real) as agree_pct,
    cast({{ agree_pct('l.disagree_max_pct') }} as real) as agree_min_pct,
    cast({{ agree_pct('l.disagree_min_pct') }} as real) as agree_max_pct,
    l.disagree_pct,
    l.gaps,
    l.cuda_total,
    l.unknown,
    l.tests,
    l.failed,
    l.flaky,
    l.passed,
    l.cuda_passed,
    cast({{ passed_pct('l.passed', 'l.cuda_passed') }} as real) as passed_pct_of_cuda,
    l.complete,
    l.sound,
    l.vendor,
    cast(l.gaps - (
        select iif(count(s.wont_fix) = count(*), sum(s.wont_fix), null)
        from _sides s
        where s.sha = l.sha and s.lane = l.lane and s.config in {{ headline_configs }}
    ) as integer) as actionable_gaps,
    cast((
        select group_concat(config) from (
            select s.config from _sides s cross join _summaries m on m.side_id = s.id
            where s.sha = l.sha and s.lane = l.lane and s.config in {{ headline_configs }} and m.cuda_total + m.unknown
                -- When only `default` was asked for, its jobs still put a few tests in `distributed`.
                and not exists (
                    select 1 from _losses
                    where side_id = s.id and cause = 'config_not_run' and job_config = s.config and not expected
                )
            order by s.config
        )
    ) as text) as configs,
    cast({{ is_personal('l') }} as integer) as personal,
    cast(l.vendor = 'import' and exists (select 1 from _sides s where s.sha = l.sha and s.lane = l.lane and s.subset) as integer)
        as partial
from _lanes l
