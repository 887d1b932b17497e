-- The counts of each of a commit's lanes and configs, beside CUDA's.
update _losses
set tests = (
    select coalesce(max(iif(s.id = _losses.side_id, s.unproved, s.cuda_unproved)), 0)
    from _sides s
    cross join _lanes l using (sha, lane)
    where s.sha = :sha and (s.id = _losses.side_id or (s.cuda_id = _losses.side_id and l.vendor != 'other' and not {{ is_aside('l') }}))
)
where cause = 'ended_early' and test_file is null and side_id in (select id from _sides where sha = :sha);

-- A job that ended badly makes the commit incomplete only where it hides a test.
update _losses
set expected = tests > 0
where cause = 'ended_early' and side_id in (
    select s.id from _sides s cross join _lanes l using (sha, lane) where s.sha = :sha and l.vendor != 'other'
);

delete from _summaries where side_id in (select id from _sides where sha = :sha);

insert into _summaries (
    side_id, cuda_total, cuda_passed, passed, skipped_gaps, missed_gaps, unknown, failed,
    possible_gaps, possible_tests, possible_both, ran, passed_unmatched, excluded, complete
)
with tallied as (
    select s.id, s.cuda_id, s.config, s.subset, t.status, t.cuda_status as base_status, t.ran, t.cuda_ran as base_ran, t.tests
    from _sides s
    left join _tallies t on t.side_id = s.id
    where s.sha = :sha and s.cuda_id is not null
),

totals as (
    select id, cuda_id, {{ summary_counts() }}
    from tallied
    group by id
)

select
    id, base_total, base_passed, passed, skipped_gaps, missed_gaps, unknown, failed,
    possible_gaps, possible_tests, possible_both, lane_tests, passed_unmatched,
    (select count(*) from _compared where side_a = totals.id and side_b = totals.cuda_id and excluded),
    not exists (select 1 from _losses where side_id in (totals.id, totals.cuda_id) and (expected or {{ is_outright('cause') }}))
        and (unknown = 0 or (select kind from _commits where sha = :sha) = 'pr')
from totals;

update _lanes
set (tests, failed, flaky) = (
        select coalesce(sum(tests), 0), coalesce(sum(failed), 0), coalesce(sum(flaky), 0)
        from _sides s
        where s.sha = :sha and s.lane = _lanes.lane
    ),
    sound = (
        select coalesce(min({{ is_sound('s.id') }} and {{ is_sound('s.cuda_id') }}), 1)
        from _sides s
        where s.sha = :sha and s.lane = _lanes.lane
    ),
    complete = (
        select count(*) = 0
        from _sides s
        cross join _losses l on l.side_id in (s.id, s.cuda_id)
        where s.sha = :sha and s.lane = _lanes.lane
            -- A bad end of a borrowed CUDA may hide tests from this run alone.
            and (l.expected or (_lanes.vendor = 'import' and s.cuda_unproved))
    )
where sha = :sha
