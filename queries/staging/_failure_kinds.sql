-- Each failed test, with no more than is quick to find. Those of one side with the same `signature` and `kind` have the same
-- status on CUDA, triage and newness, so one row of _failed_tests speaks for them all.
{% set named = ('f.name', 'c.name', 't.name') -%}
select
    s.sha, s.lane, s.config, o.signature,
    iif(substr(cuda.codes, a.slot + 1, 1) > x'2d', substr(cuda.codes, a.slot + 1, 1), c.id)  -- x'2d' is no verdict
        || iif(here.slot is null, '', ' changed ' || (here.was is null) || (here.passed_sha is null))
        || iif(exists (select 1 from _failure_owners), ifnull(' owner ' || {{ by_owner_rules(named, 'o.message') }}, ''), '')
        || iif(t.name in (select test_name from _former_names), ' moved ' || k.id || ' ' || a.slot, ifnull((
            select group_concat(json_array(field, config, value, updated_at)) from _triage e
            where (e.test_file, e.test_class, e.test_name) = ({{ named|join(', ') }})
        ), '')) as kind,
    f.name as test_file, c.name as test_class, t.name as test_name, a.block_id, a.slot, a.execution_id
from _sides s
cross join _commits m on m.sha = s.sha
cross join {{ red_blocks('s') }} red
{{ join_block('red.value') }}
left join _verdicts v on v.side_id = s.cuda_id and v.block_id = k.id
left join _lists cuda on cuda.id = v.list_id
cross join _alerts a on a.side_id = s.id and a.block_id = k.id and not a.flaky
cross join _tests t on t.block_id = k.id and t.slot = a.slot
cross join _outcomes o on o.id = a.outcome_id
left join _failure_changes here
    on (here.branch, here.lane, here.config, here.block_id, here.slot, here.position) = (m.branch, s.lane, s.config, k.id, a.slot, m.position)
