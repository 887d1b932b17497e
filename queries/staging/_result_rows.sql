-- Every result, unpacked.
{% set here = position('slots.codes', 't.slot') -%}
select
    e.sha,
    e.lane,
    e.job_id,
    e.variant,
    e.counted,
    e.config,
    f.name as test_file,
    c.name as test_class,
    t.name as test_name,
    o.status,
    {{ seconds('x', here) }} as seconds,
    o.message,
    o.detail,
    r.rank,
    (select stem from _stems where id = r.stem_id) || r.tail_text as source_file
from _executions e
cross join _reports r on r.execution_id = e.id
cross join _files f on f.id = r.file_id
cross join _chunks x on x.id between r.first_chunk and r.last_chunk
cross join _blocks k on k.id = x.block_id
cross join _classes c on c.id = k.class_id
cross join _lists slots on slots.id = x.slots_id
{{ join_usual() }}
cross join _tests t on t.block_id = x.block_id and {{ here }}
cross join _outcomes o on o.id = {{ result_outcome_id() }}
