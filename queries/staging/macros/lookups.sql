{# A column of _test_statuses for the row `test` (block_id, slot), or for its partner `moved` where there is one. #}
{% macro on_side(column, side_id, test, moved=none) -%}
(select {{ column }} from _test_statuses where side_id = {{ side_id }}{% for key in ('block_id', 'slot') %}
        and {{ key }} = {% if moved %}coalesce({{ moved }}.{{ key }}, {{ test }}.{{ key }}){% else %}{{ test }}.{{ key }}{% endif %}
{%- endfor %})
{%- endmacro %}

{# A column of _causes for the row `test` (block_id, slot). Only `if_so` rows pay for it, and the others get null. #}
{% macro of_cause(column, side_id, test, if_so='true') -%}
case when {{ if_so }} then (
        select {{ column }} from _causes where side_id = {{ side_id }} and block_id = {{ test }}.block_id and slot = {{ test }}.slot
    ) end
{%- endmacro %}

{# The `status` or `four_gpu` of a test's verdict on a side, read from its code alone. Null if it has none. #}
{% macro of_verdict(column, side_id, block_id, slot) -%}
(
        select its_code.{{ column }} from _verdicts its cross join _lists its_list on its_list.id = its.list_id
        cross join _codes its_code on its_code.code = substr(its_list.codes, {{ slot }} + 1, 1)
        where its.side_id = {{ side_id }} and its.block_id = {{ block_id }}
    )
{%- endmacro %}

{# The status of the row `test` on the row `side`. Its verdict's code is quicker to read, and answers for most. #}
{% macro status_on(side, test) -%}
coalesce({{ of_verdict('status', side ~ '.id', test ~ '.block_id', test ~ '.slot') }}, {{ of_test('status', side ~ '.sha', test ~ '.lane', test) }})
{%- endmacro %}

{% macro has_verdict(side_id, block_id, slot) -%}
exists {{ of_verdict('code', side_id, block_id, slot) }}
{%- endmacro %}

{# Whether a side has a verdict in a class with this `id`, or with this `file_id`. #}
{% macro ran_any(side_id, column, value) -%}
exists (
        select 1 from _classes ran_class cross join _blocks ran_block on ran_block.class_id = ran_class.id
        cross join _verdicts ran on ran.side_id = {{ side_id }} and ran.block_id = ran_block.id
        where ran_class.{{ column }} = {{ value }}
    )
{%- endmacro %}

{# Whether a log of the row `side` says that a file is excluded on ROCm. #}
{% macro is_blocklisted(side, module) -%}
exists (
        select 1 from _executions e cross join _incidents i on i.execution_id = e.id
        where e.sha = {{ side }}.sha and e.lane = {{ side }}.lane and e.counted and i.kind = 'blocklisted' and i.test_file = {{ module }}
    )
{%- endmacro %}

{# Joins a block as `k`, its class as `c` and its file as `f`. #}
{% macro join_block(block_id) -%}
cross join _blocks k on k.id = {{ block_id }}
cross join _classes c on c.id = k.class_id
cross join _files f on f.id = c.file_id
{%- endmacro %}
