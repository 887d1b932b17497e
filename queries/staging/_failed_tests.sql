-- Each failed test of each side, with its cause, age and job.
select
    s.sha,
    s.lane,
    s.config,
    n.test_file,
    n.test_class,
    n.test_name,
    o.status,
    (select status from _test_statuses where side_id = s.cuda_id and block_id = a.block_id and slot = a.slot) as cuda_status,
    o.message,
    o.signature,
    o.cause as exception,
    began.sha as since_sha,
    began.passed_sha as last_passed_sha,
    e.job_id,
    j.runner_name
from _sides s
cross join _commits c on c.sha = s.sha
cross join _alerts a on a.side_id = s.id
cross join _outcomes o on o.id = a.outcome_id and o.status != 'PASSED'
cross join _names n on n.block_id = a.block_id and n.slot = a.slot
left join _executions e on e.id = a.execution_id
left join _jobs j on j.id = e.job_id
left join _failure_changes began
    on (began.branch, began.lane, began.config, began.block_id, began.slot) = (c.branch, s.lane, s.config, a.block_id, a.slot)
    and began.position = (
        select position from _failure_changes
        where (branch, lane, config, block_id, slot) = (c.branch, s.lane, s.config, a.block_id, a.slot)
            and position <= c.position and was is null
        order by position desc
    )
