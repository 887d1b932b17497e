-- Which builds do a commit's results come from, and are all their shards there?
-- One row per lane and job config.
--
-- whole_shards: The shards that were not lost, and that left no test UNKNOWN.
-- shards: How many the build has.
-- lost_job_id: The first job that is not whole.
-- longest_seconds: Its slowest job, from start to end.
-- toolkit: The ROCm or CUDA version.
with lost as materialized (
    select distinct lane, job_config, shard, job_id from losses
    where sha = :sha and (cause = 'lost_shard' or (expected and tests))
)

select
    j.lane,
    j.config,
    j.family,
    j.workflow,
    j.event,
    j.run_id,
    sum(not exists (
        select 1 from lost
        where (lost.lane, lost.job_config) = (j.lane, j.config) and (lost.job_id = j.id or lost.shard = j.shard || '/' || j.total)
    )) as whole_shards,
    coalesce(max(j.total), 1) as shards,
    (select min(job_id) from lost where (lost.lane, lost.job_config) = (j.lane, j.config)) as lost_job_id,
    max(j.seconds) as longest_seconds,
    max(j.toolkit) as toolkit
from jobs j
where j.sha = :sha and j.counted
group by j.lane, j.config, j.family, j.run_id
order by j.lane = 'cuda', j.lane, j.config
