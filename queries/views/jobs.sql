-- Which jobs ran, and why does each count or not?
-- One row per GitHub job id. `original_job_id` is set on a re-run's clone of an untouched job.
select
    j.id,
    j.run_id,
    r.sha,
    j.attempt,
    j.name,
    j.family,
    j.kind,
    j.config,
    j.shard,
    j.total,
    j.variant,
    j.lane,
    j.original_job_id,
    cast(j.reason is null and coalesce(e.counted, 0) as integer) as counted,
    coalesce(j.reason, e.reason, 'not downloaded: no ingest asked for its lane and config') as reason,
    r.workflow,
    r.event,
    j.runner,
    j.status,
    j.conclusion,
    j.started_at,
    j.completed_at,
    cast(strftime('%s', j.completed_at) - strftime('%s', j.started_at) as integer) as seconds,
    e.reports,
    e.has_log,
    e.docker_image,
    e.toolkit,
    'https://github.com/' || (select value from _settings where name = 'repo')
        || '/actions/runs/' || j.run_id || '/job/' || j.id as url
from _runs r
join _jobs j on j.run_id = r.id
left join _executions e on e.job_id = j.id
