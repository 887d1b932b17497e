-- The failed and flaky verdicts, with their names and what the other lanes made of the same test.
select
    s.sha,
    s.lane,
    s.config,
    n.test_file,
    n.test_class,
    n.test_name,
    o.status,
    a.flaky,
    a.in_report,
    {{ on_side('seconds', 's.id', 'a') }} as seconds,
    cast(coalesce(  -- the first is quicker, and answers for most
        {{ of_verdict('status', 's.cuda_id', 'a.block_id', 'a.slot') }}, {{ on_side('status', 's.cuda_id', 'a') }}
    ) as text) as cuda_status,
    (
        select group_concat(other.lane, ', ')
        from _sides other
        cross join _alerts b on b.side_id = other.id and b.block_id = a.block_id and b.slot = a.slot
        where other.sha = s.sha and other.config = s.config and other.id != s.id and not b.flaky
    ) as also_failing_in,
    o.message,
    o.detail,
    o.signature,
    o.cause as exception,
    e.job_id,
    e.shard || '/' || e.total as shard,
    a.block_id,
    a.slot
from _sides s
cross join _alerts a on a.side_id = s.id
cross join _names n on n.block_id = a.block_id and n.slot = a.slot
join _outcomes o on o.id = a.outcome_id  -- before or after the names, whichever suits the filter
left join _executions e on e.id = a.execution_id
