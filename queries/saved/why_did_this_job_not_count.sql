-- Why did this job not count?
-- `job` is a job's id; or give `sha`, and `job` as any part of a name. `counted_instead` is the family that did count.
with asked as (
    select * from jobs where id = cast(:job as integer) and cast(id as text) = :job
    union
    select * from jobs where sha = :sha and instr(lower(name), lower(:job))
)
select
    j.id as job_id,
    j.name,
    j.counted,
    iif(j.counted, null, j.reason) as reason,
    case when not j.counted then (
        select family from configs c where (c.sha, c.lane, c.config) = (j.sha, j.lane, j.config)
    ) end as counted_instead,
    j.sha,
    j.lane,
    j.config,
    j.variant,
    j.workflow,
    j.event,
    j.attempt,
    j.conclusion,
    j.url
from asked j
order by j.counted, j.lane is null, j.lane, j.name, j.attempt
