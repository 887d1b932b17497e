-- What differs between any two commits and lanes?
-- One row per two commits and lanes, and test whose status differs or that moved. A is before and B after. Only configs
-- that both have are compared.
{% macro message(side) -%}
coalesce(case when d.status_{{ side }} = 'MISSED' then d.deselected_{{ side }} end, d.message_{{ side }}) as message_{{ side }}
{%- endmacro %}
select
    d.sha_a,
    d.lane_a,
    d.sha_b,
    d.lane_b,
    d.config,
    d.test_file,
    d.test_class,
    d.test_name,
    {{ diff_columns('d.status_a', 'd.status_b', change_with_skip_lists('d.status_a', 'd.status_b', 'd.deselected_a is not null', 'd.deselected_b is not null', 'p.change'), 'd.four_gpus_on_one_side') }},
    {{ message('a') }},
    {{ message('b') }},
    d.old_test_file,
    d.old_test_class,
    d.old_test_name
from _differences d
cross join _status_pairs p on p.status_a = d.status_a and p.status_b = d.status_b
