-- Which jobs did a commit have, and what did each lose?
-- Those that count come first. Every parameter but `sha` is optional. `counted` is 1 or 0, and `reason` may be a `reason_kind`.
-- With `gpu` 1, only the GPU test jobs, any that count, and the builds that failed or still run.
--
-- name: As GitHub gives it.
-- seconds: From start to end.
-- reason: Why it does not count.
-- lost: The first of its rows in `losses`.
select
    id as job_id,
    name,
    lane,
    config,
    attempt,
    conclusion,
    seconds,
    counted,
    iif(counted, null, reason) as reason,
    (select min(detail) from losses l where l.sha = :sha and l.job_id = j.id and (l.expected or l.tests)) as lost
from jobs j
where sha = :sha and :counted in ('', cast(counted as text)) and :reason in ('', j.reason, reason_kind)
    and (:lane = '' or instr(',' || :lane || ',', ',' || coalesce(build_lane, lane) || ','))
    and {{ in_configs('config') }}
    and (:gpu != '1' or lane not in ('cpu', 'xpu', 'macos', 'windows') or counted or build_lane is not null)
order by counted desc, lane is null, lane, config, family, run_id, shard, id
