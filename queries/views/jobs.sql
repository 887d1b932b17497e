-- Which jobs ran, and why does each count or not?
-- One row per GitHub job id.
--
-- id: GitHub's job id.
-- name: As GitHub gives it, perhaps cut short.
-- kind: `test` or `test-osdc`. Null for other jobs.
-- config: The job's own config.
-- shard: Its shard's number.
-- original_job_id: On a re-run's clone of an untouched job, the job that really ran.
-- reason: Why it counts, or does not.
-- runner: The kind of machine that ran it.
-- status: `queued`, `in_progress` or `completed`.
-- started_at: When it started.
-- completed_at: When it ended.
-- seconds: From start to end.
-- reports: How many readable reports it left.
-- has_log: 1 when its log was read.
-- docker_image: From its log.
-- toolkit: The ROCm or CUDA version, from its log.
-- url: Its page on GitHub.
-- reason_kind: The reason as a code: `counts`, `clone`, `not_a_test`, `failed_build`, `unfinished_build`, `skipped`,
--   `foreign_run`, `variant`, `special_build`, `outranked`, `rerun`, `no_lane`, `not_asked`, `ingest_unfinished` or `pruned`.
-- build_lane: On a failed or unfinished build, the lane that it would feed.
-- runner_name: The machine or pod that ran it, as GitHub names it.
-- runner_label: The label that it asked for: GitHub's, or else the one in its name.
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
    coalesce(j.reason, e.reason, case
        when c.ingested_at is null then 'an ingest of its commit is under way, or was cut short'
        when e.id is null then 'not downloaded: no ingest asked for its lane and config'
        else 'its commit was pruned'
    end) as reason,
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
        || '/actions/runs/' || j.run_id || '/job/' || j.id as url,
    case
        when j.reason is not null then j.reason_kind
        when e.reason is not null then e.reason_kind
        when c.ingested_at is null then 'ingest_unfinished'
        when e.id is null then 'not_asked'
        else 'pruned'
    end as reason_kind,
    j.build_lane,
    j.runner_name,
    coalesce(j.label, j.runner) as runner_label
from _runs r
join _jobs j on j.run_id = r.id
left join _commits c on c.sha = r.sha
left join _executions e on e.job_id = j.id
