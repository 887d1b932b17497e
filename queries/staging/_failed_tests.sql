-- The failed ones of _alert_rows, with their age and machine.
select
    a.sha, a.lane, a.config, a.test_file, a.test_class, a.test_name, a.status, a.cuda_status, a.message, a.signature, a.exception,
    began.sha as since_sha,
    began.passed_sha as last_passed_sha,
    a.job_id,
    j.runner_name
from _alert_rows a
join _commits c on c.sha = a.sha
left join _jobs j on j.id = a.job_id
left join _failure_changes began
    on (began.branch, began.lane, began.config, began.block_id, began.slot) = (c.branch, a.lane, a.config, a.block_id, a.slot)
    and began.position = (
        select position from _failure_changes
        where (branch, lane, config, block_id, slot) = (c.branch, a.lane, a.config, a.block_id, a.slot)
            and position <= c.position and was is null
        order by position desc
    )
where not a.flaky
