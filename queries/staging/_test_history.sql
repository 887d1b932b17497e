-- Every test on every side of a config that it has ever run under. Filter it by test.
-- Before it moved, it has the verdicts of its former name.
select
    f.name as test_file,
    c.name as test_class,
    t.name as test_name,
    s.config,
    s.lane,
    s.sha,
    m.branch,
    m.position,
    m.committed_at,
    x.status,
    cast(x.flaky as integer) as flaky,
    x.seconds,
    (select message from _outcomes where id = x.outcome_id) as message,
    case when x.status in ('MISSED', 'UNKNOWN') then (
        select cause from _causes where side_id = s.id and block_id = x.block_id and slot = x.slot
    ) end as cause,
    case when x.status in ('MISSED', 'UNKNOWN') then (
        select detail from _causes where side_id = s.id and block_id = x.block_id and slot = x.slot
    ) end as cause_detail,
    (select job_id from _executions where id = x.execution_id) as job_id,
    case when x.status = 'UNKNOWN' then (
        select job_id from _causes where side_id = s.id and block_id = x.block_id and slot = x.slot
    ) end as lost_job_id
from _files f
join _classes c on c.file_id = f.id
join _blocks k on k.class_id = c.id
join _tests t on t.block_id = k.id
cross join _commits m
cross join _sides s on s.sha = m.sha
cross join _homes h on h.block_id = k.id and h.config = s.config
left join _former_names former on former.rowid = (
    select o.rowid from _former_names o
    where (o.test_name, o.test_class, o.test_file) = (t.name, c.name, f.name) and o.until > m.position
        and {{ has_verdict('s.id', 'o.old_block_id', 'o.old_slot') }} and not {{ has_verdict('s.id', 'k.id', 't.slot') }}
    order by o.until
)
cross join _test_statuses x
    on x.side_id = s.id and x.block_id = coalesce(former.old_block_id, k.id) and x.slot = coalesce(former.old_slot, t.slot)
where x.status is not null
