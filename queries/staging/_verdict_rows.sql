-- Every verdict, unpacked. `compared_status` is UNKNOWN for a skip that a lost job might have overruled.
select
    s.sha,
    s.lane,
    s.config,
    t.test_file,
    t.test_class,
    t.test_name,
    cast(iif(code.status = 'UNKNOWN', 'SKIPPED', code.status) as text) as status,
    cast(code.status = 'PASSED' and {{ alert('1') }} is not null as integer) as flaky,
    {{ verdict_seconds() }} as seconds,
    (select message from _outcomes where id = {{ verdict_outcome_id() }}) as message,
    (select detail from _outcomes where id = {{ alert('outcome_id') }}) as detail,  -- only a failure has one
    (select job_id from _executions where id = {{ verdict_execution_id() }}) as job_id,
    (select shard || '/' || total from _executions where id = {{ verdict_execution_id() }}) as shard,
    code.status as compared_status,
    code.four_gpu,
    t.module,
    t.flat as flat_name
from _sides s
join _verdicts v on v.side_id = s.id
join _known_tests t on t.block_id = v.block_id
join _lists l on l.id = v.list_id
join _lists sources on sources.id = v.sources_id
cross join _codes code on code.code = substr(l.codes, t.slot + 1, 1)
