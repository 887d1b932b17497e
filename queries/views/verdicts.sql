-- How did each test end?
-- One row per commit, lane and test. `seconds`, `job_id` and `shard` are those of the deciding result, and `detail` is a
-- failure's traceback.
select
    sha,
    lane,
    config,
    test_file,
    test_class,
    test_name,
    status,
    flaky,
    seconds,
    message,
    detail,
    (select job_id from _executions where id = execution_id) as job_id,
    (select shard || '/' || total from _executions where id = execution_id) as shard
from (
    select
        s.sha,
        s.lane,
        s.config,
        f.name as test_file,
        c.name as test_class,
        t.name as test_name,
        o.status,
        cast(o.status = 'PASSED' and o.failed_first as integer) as flaky,
        cast(nullif(
            unicode(substr(v.low, t.slot + 1, 1)) + 50000 * coalesce(unicode(substr(v.high, t.slot + 1, 1)), 1) - 50002, -1
        ) / 1000.0 as real) as seconds,
        o.message,
        o.detail,
        json_extract(
            v.executions,
            '$[' || coalesce((select json_extract(items, '$[' || t.slot || ']') from _lists where id = v.sources_id), 0) || ']'
        ) as execution_id
    from _sides s
    join _verdicts v on v.side_id = s.id
    join _blocks k on k.id = v.block_id
    join _classes c on c.id = k.class_id
    join _files f on f.id = c.file_id
    join _lists l on l.id = v.list_id
    join _tests t on t.block_id = k.id
    cross join _outcomes o on o.id = json_extract(l.items, '$[' || t.slot || ']')
)
