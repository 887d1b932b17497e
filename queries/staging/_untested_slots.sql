-- The tests that pass on CUDA and are expected to fail on a lane, then those that some lane skipped and no lane ran or lost.
-- Each of the latter is listed once, from the first lane that skipped it, CUDA before the others.
{% macro is_skip(list) -%}
(substr({{ list }}.codes, t.slot + 1, 1) = x'53' or substr({{ list }}.codes, t.slot + 1, 1) = x'73')
{%- endmacro %}
{% set other_lanes -%}
from _sides o
        left join _verdicts ov on ov.side_id = o.id and ov.block_id = v.block_id
        left join _lists ol on ol.id = ov.list_id
        where o.sha = s.sha and o.config = s.config and o.id != s.id and o.id not in (select id from _sides_aside)
{%- endset %}
{% set comes_first = "(o.lane != 'cuda', o.lane) < (s.lane != 'cuda', s.lane)" %}
select
    sha_a as sha,
    config,
    test_file,
    test_class,
    test_name,
    lane_a as lane,
    cast('xfailed' as text) as kind,
    side_a as side_id,
    block_id,
    slot
from _compared
where side_b = cuda_a and not excluded
    and codes_a is not codes_b and (instr(codes_a, x'58') or instr(codes_a, x'78'))  -- only such blocks are opened
    and codes_differ and status_a = 'XFAILED' and status_b = 'PASSED'

union all

select s.sha, s.config, f.name, c.name, t.name, cast(null as text), cast('skipped_everywhere' as text), s.id, v.block_id, t.slot
from _sides s
cross join _verdicts v on v.side_id = s.id
cross join _lists l on l.id = v.list_id and (instr(l.codes, x'53') or instr(l.codes, x'73'))
{{ join_block('v.block_id') }}
-- Joined, so that it is worked out once for a block: whether any other lane's codes differ. The block gets no row when an
-- earlier lane has the same codes, or a verdict in every slot.
cross join _either differs on differs.is_b = (
        select case when not total({{ comes_first }} and (
            ol.codes is l.codes or (length(ol.codes) >= length(l.codes) and not instr(ol.codes, x'2d'))
        )) then total(ol.codes is not l.codes) > 0 end
        {{ other_lanes }}
)
cross join _tests t on t.block_id = k.id
where not c.excluded and {{ is_skip('l') }} and s.id not in (select id from _sides_aside) and (not differs.is_b or not exists (
        select 1
        {{ other_lanes }} and case
            when {{ is_skip('ol') }} then {{ comes_first }}
            when substr(ol.codes, t.slot + 1, 1) in (select code from _codes) then 1
            else (select status from _absences where side_id = o.id and class_id = c.id) is 'UNKNOWN'
        end
))
