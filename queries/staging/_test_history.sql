-- Every test on every side of a config that it has ever run under. Filter it by test.
-- Before it moved, it has the verdicts of its former name.
select
    n.test_file,
    n.test_class,
    n.test_name,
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
    {{ of_cause('cause', 's.id', 'x', "x.status in ('MISSED', 'UNKNOWN')") }} as cause,
    {{ of_cause('detail', 's.id', 'x', "x.status in ('MISSED', 'UNKNOWN')") }} as cause_detail,
    (select job_id from _executions where id = x.execution_id) as job_id,
    cast({{ of_cause('job_id', 's.id', 'x', "x.status = 'UNKNOWN'") }} as integer) as lost_job_id
from _known_tests n
cross join _commits m
cross join _sides s on s.sha = m.sha
cross join _homes h on h.block_id = n.block_id and h.config = s.config
left join _former_names former on former.rowid = (
    select o.rowid from _former_names o
    where (o.test_name, o.test_class, o.test_file) = (n.test_name, n.test_class, n.test_file) and o.until > m.position
        and {{ has_verdict('s.id', 'o.old_block_id', 'o.old_slot') }} and not {{ has_verdict('s.id', 'n.block_id', 'n.slot') }}
    order by o.until
)
cross join _test_statuses x
    on x.side_id = s.id and x.block_id = coalesce(former.old_block_id, n.block_id) and x.slot = coalesce(former.old_slot, n.slot)
where x.status is not null
