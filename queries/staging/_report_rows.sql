-- Every suite of every report, with its path put together again.
select
    e.sha,
    e.lane,
    e.job_id,
    e.variant,
    e.counted,
    e.config,
    case when r.moved then 'distributed' else e.config end as verdict_config,
    e.shard,
    e.total,
    f.name as test_file,
    f.module,
    r.results,
    cast(r.test_ms / 1000.0 as real) as test_seconds,
    cast(coalesce(r.suite_ms, r.test_ms) / 1000.0 as real) as suite_seconds,
    r.rank,
    (select stem from _stems where id = r.stem_id) || r.tail_text as source_file
from _executions e
cross join _reports r on r.execution_id = e.id
cross join _files f on f.id = r.file_id
