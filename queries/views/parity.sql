-- How does each test on a lane compare with CUDA?
-- One row per commit, lane other than CUDA, and test on either side. `cause` says why the lane's status, or else CUDA's,
-- is MISSED or UNKNOWN.
select
    s.sha,
    s.lane,
    s.config,
    n.test_file,
    n.test_class,
    n.test_name,
    cast(case when g.outcome_id then 'SKIPPED' else 'MISSED' end as text) as status,
    cast('PASSED' as text) as cuda_status,
    cast(1 as integer) as is_gap,
    case when not g.outcome_id then (
        select cause from _causes where side_id = s.id and block_id = g.block_id and slot = g.slot
    ) end as cause,
    case when not g.outcome_id then (
        select detail from _causes where side_id = s.id and block_id = g.block_id and slot = g.slot
    ) end as cause_detail
from _sides s
cross join _gaps g on g.side_id = s.id
cross join _names n on n.block_id = g.block_id and n.slot = g.slot

-- The gaps are stored, so that asking for them alone does not visit every test.
union all

select
    c.sha_a,
    c.lane_a,
    c.config,
    c.test_file,
    c.test_class,
    c.test_name,
    cast(c.status_a as text),
    cast(c.status_b as text),
    cast(0 as integer),
    case when c.status_a in ('MISSED', 'UNKNOWN') or c.status_b in ('MISSED', 'UNKNOWN') then (
        select cause from _causes
        where side_id = iif(c.status_a in ('MISSED', 'UNKNOWN'), c.side_a, c.side_b) and block_id = c.block_id and slot = c.slot
    ) end,
    case when c.status_a in ('MISSED', 'UNKNOWN') or c.status_b in ('MISSED', 'UNKNOWN') then (
        select detail from _causes
        where side_id = iif(c.status_a in ('MISSED', 'UNKNOWN'), c.side_a, c.side_b) and block_id = c.block_id and slot = c.slot
    ) end
from _compared c
cross join _status_pairs p on p.status_a = c.status_a and p.status_b = c.status_b
where c.side_b = c.cuda_a and not c.excluded and not p.is_gap
