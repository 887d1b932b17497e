-- Any test on any side: its status as compared, and its verdict's details if it has one. Look rows up by key.
select
    s.id as side_id,
    k.id as block_id,
    t.slot,
    coalesce(code.status, (select status from _absences where side_id = s.id and class_id = k.class_id)) as status,
    json_extract(l.items, '$[' || t.slot || ']') as outcome_id,
    nullif(
        unicode(substr(v.low, t.slot + 1, 1)) + 50000 * coalesce(unicode(substr(v.high, t.slot + 1, 1)), 1) - 50002, -1
    ) / 1000.0 as seconds,
    case when code.status is not null then json_extract(
        v.executions,
        '$[' || coalesce((select json_extract(items, '$[' || t.slot || ']') from _lists where id = v.sources_id), 0) || ']'
    ) end as execution_id
from _sides s
cross join _blocks k
cross join _tests t on t.block_id = k.id
left join _verdicts v on v.side_id = s.id and v.block_id = k.id
left join _lists l on l.id = v.list_id
left join _codes code on code.code = substr(l.codes, t.slot + 1, 1)
