{# Whether the first side has a verdict for a test, and the second has none. #}
{% macro only_on(side_id, other_id, block_id, slot) -%}
({{ has_verdict(side_id, block_id, slot) }} and not {{ has_verdict(other_id, block_id, slot) }})
{%- endmacro %}

{# Joins `alias`, the row of _tests that a test of one side is on the other, if it moved. Only `if_so` rows pay for it. #}
{% macro join_partner(alias, side_id, other_id, block_id, slot, if_so='true') -%}
left join _tests {{ alias }} on ({{ alias }}.block_id, {{ alias }}.slot) = (
    select pair.other_block_id, pair.other_slot from _partners pair
    where {{ if_so }}
        and pair.side_id = {{ side_id }} and pair.other_id = {{ other_id }}
        and pair.block_id = {{ block_id }} and pair.slot = {{ slot }}
)
{%- endmacro %}
