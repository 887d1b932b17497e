-- A commit's summaries and headlines. This is the only definition of their figures.
delete from _summaries where side_id in (select id from _sides where sha = :sha);

insert into _summaries
with counted as (
    select
        s.id,
        t.status,
        t.cuda_status,
        t.tests,
        t.cuda_ran,
        p.is_gap,
        p.may_be_gap and not p.is_gap as possible,
        -- slow counts only what CUDA passed, and a subset lane only what both sides ran.
        (s.config != 'slow' or t.cuda_status = 'PASSED') and (t.ran or not s.subset) and t.cuda_ran as in_total
    from _sides s
    cross join _tallies t on t.side_id = s.id
    cross join _status_pairs p on p.status_a = t.status and p.status_b = t.cuda_status
    where s.sha = :sha
),

totals as (
    select
        s.id,
        s.cuda_id,
        total(c.tests * c.in_total) as cuda_total,
        total(c.tests * (c.in_total and c.cuda_status = 'PASSED')) as cuda_passed,
        total(c.tests * (c.status = 'PASSED')) as passed,
        total(c.tests * (c.is_gap and c.status = 'SKIPPED')) as skipped_gaps,
        total(c.tests * (c.is_gap and c.status = 'MISSED')) as missed_gaps,
        total(c.tests * ('UNKNOWN' in (c.status, c.cuda_status))) as unknown,
        total(c.tests * (c.status in ('FAILED', 'ERROR'))) as failed,
        total(c.tests * c.possible) as possible_gaps,
        total(c.tests * (not c.in_total and 'UNKNOWN' in (c.status, c.cuda_status))) as possible_tests,
        total(c.tests * (not c.in_total and c.possible)) as possible_both
    from _sides s
    left join counted c on c.id = s.id
    where s.sha = :sha and s.cuda_id is not null
    group by s.id
)

select
    id, cuda_total, cuda_passed, passed, skipped_gaps, missed_gaps, unknown, failed,
    possible_gaps, possible_tests, possible_both,
    (select count(*) from _compared where side_a = totals.id and side_b = totals.cuda_id and excluded),
    not exists (select 1 from _losses where side_id in (totals.id, totals.cuda_id) and (expected or rule < 4))
        and (unknown = 0 or (select kind from _commits where sha = :sha) = 'pr')
from totals;

update _lanes
set (tests, failed, flaky) = (
        select coalesce(sum(tests), 0), coalesce(sum(failed), 0), coalesce(sum(flaky), 0)
        from _sides s
        where s.sha = :sha and s.lane = _lanes.lane
    ),
    (complete, sound) = (
        select count(*) = 0, total(l.rule != 3) = 0
        from _sides s
        cross join _losses l on l.side_id in (s.id, s.cuda_id)
        where s.sha = :sha and s.lane = _lanes.lane and l.expected
    ),
    (passed, cuda_total, cuda_passed, gaps, unknown, disagree_pct, disagree_min_pct, disagree_max_pct) = (
        select
            -- Where CUDA's status is unknown its passes are not counted, so neither are ours.
            sum(m.passed - coalesce((
                select sum(tests) from _tallies where side_id = s.id and status = 'PASSED' and cuda_status = 'UNKNOWN'
            ), 0)),
            sum(m.cuda_total),
            sum(m.cuda_passed),
            sum(m.skipped_gaps + m.missed_gaps),
            sum(m.unknown),
            100.0 * sum(m.skipped_gaps + m.missed_gaps) / sum(m.cuda_total),
            100.0 * sum(m.skipped_gaps + m.missed_gaps) / sum(m.cuda_total + m.possible_tests),
            100.0 * sum(m.skipped_gaps + m.missed_gaps + m.possible_gaps) / sum(m.cuda_total + m.possible_both)
        from _sides s
        cross join _summaries m on m.side_id = s.id
        where s.sha = :sha and s.lane = _lanes.lane and s.config in ('default', 'distributed', 'inductor')
    )
where sha = :sha
