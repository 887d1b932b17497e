{# What two statuses mean together. SQLite and ClickHouse both get these, so they use only SQL that both know. #}

{# A gap: skipped or missing on the lane, and passed on CUDA or whatever stands in its place. #}
{% macro is_gap(status, base_status) -%}
({{ status }} in ('SKIPPED', 'MISSED') and {{ base_status }} = 'PASSED')
{%- endmacro %}

{# A gap, or one that lost evidence may hide. #}
{% macro may_be_gap(status, base_status) -%}
({{ status }} in ('SKIPPED', 'MISSED', 'UNKNOWN') and {{ base_status }} in ('PASSED', 'UNKNOWN'))
{%- endmacro %}

{# What a diff calls a test that went from status a to status b. Only one that moved is listed with the same status. #}
{% macro change(a, b) -%}
case
        when {{ a }} = 'UNKNOWN' or {{ b }} = 'UNKNOWN' then 'unknown'
        when {{ a }} = {{ b }} then 'renamed'
        when {{ b }} = 'MISSED' then 'removed'
        when {{ b }} in ('FAILED', 'ERROR') and {{ a }} not in ('FAILED', 'ERROR') then 'regressed'
        when {{ a }} = 'MISSED' then 'added'
        when {{ b }} = 'SKIPPED' then 'newly_skipped'
        when {{ a }} in ('FAILED', 'ERROR') and {{ b }} = 'PASSED' then 'fixed'
        when {{ a }} = 'SKIPPED' and {{ b }} = 'PASSED' then 'unskipped'
        else 'changed'
    end
{%- endmacro %}

{# A diff's last three columns. Nothing can be said of a test that a 4-GPU job ran on only one of the two commits. #}
{% macro diff_columns(a, b, change, four_gpus_on_one_side) -%}
case when {{ four_gpus_on_one_side }} and {{ a }} = 'MISSED' then 'UNKNOWN' else {{ a }} end as status_a,
    case when {{ four_gpus_on_one_side }} and {{ b }} = 'MISSED' then 'UNKNOWN' else {{ b }} end as status_b,
    case when {{ four_gpus_on_one_side }} then 'unknown' else {{ change }} end as change
{%- endmacro %}

{# The status of a test that a side has no verdict for. Null means no row: the side leaves it out on purpose. #}
{% macro absent_status(lost, left_out) -%}
case when {{ lost }} then 'UNKNOWN' when not {{ left_out }} then 'MISSED' end
{%- endmacro %}
