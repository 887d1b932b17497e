-- Any test on any side: its status as compared, and its verdict's details if it has one. Look rows up by key.
select
    s.id as side_id,
    k.id as block_id,
    t.slot,
    coalesce(code.status, (select status from _absences where side_id = s.id and class_id = k.class_id)) as status,
    iif(code.code is null, null, {{ verdict_outcome_id() }}) as outcome_id,  -- an absent test has a usual outcome too
    {{ verdict_seconds() }} as seconds,
    iif(code.code is null, null, {{ verdict_execution_id() }}) as execution_id,
    code.code is not null as ran,
    coalesce(code.status = 'PASSED' and {{ alert('1') }} is not null, 0) as flaky
from _sides s
cross join _blocks k
cross join _tests t on t.block_id = k.id
left join _verdicts v on v.side_id = s.id and v.block_id = k.id
left join _lists l on l.id = v.list_id
left join _codes code on code.code = substr(l.codes, t.slot + 1, 1)
left join _lists sources on sources.id = v.sources_id
