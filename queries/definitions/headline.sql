{# The headline's figures. Python gets the same expressions through rollups/figures.sql. #}

{# The denominator: tests with a CUDA verdict. `slow` counts only what CUDA passed, and a subset lane only what both ran. #}
{% macro in_total(config, base_status, ran, base_ran, subset) -%}
(({{ config }} != 'slow' or {{ base_status }} = 'PASSED') and ({{ ran }} or not {{ subset }}) and {{ base_ran }})
{%- endmacro %}

{# A config's counts, from rows of config, status, base_status, ran, base_ran, subset and tests. #}
{% macro summary_counts() -%}
{%- set counted = in_total('config', 'base_status', 'ran', 'base_ran', 'subset') -%}
{%- set gap = is_gap('status', 'base_status') -%}
{%- set unknown = "'UNKNOWN' in (status, base_status)" -%}
{%- set possible = may_be_gap('status', 'base_status') ~ ' and not ' ~ gap -%}
{%- for name, condition in [
    ('base_total', counted),
    ('base_passed', counted ~ " and base_status = 'PASSED'"),
    ('passed', "status = 'PASSED'"),
    ('skipped_gaps', gap ~ " and status = 'SKIPPED'"),
    ('missed_gaps', gap ~ " and status = 'MISSED'"),
    ('unknown', unknown),
    ('failed', "status in ('FAILED', 'ERROR')"),
    ('possible_gaps', possible),
    ('possible_tests', unknown ~ ' and not ' ~ counted),
    ('possible_both', possible ~ ' and not ' ~ counted),
    ('lane_tests', 'ran'),
    ('passed_unmatched', "status = 'PASSED' and base_status = 'UNKNOWN'"),
] %}
    coalesce(sum(tests * ({{ condition }})), 0) as {{ name }}{{ '' if loop.last else ',' }}
{%- endfor %}
{%- endmacro %}

{# Null for a lane with no results: having no gaps is then no agreement. #}
{% macro disagree_pct(gaps, total, lane_tests='1') -%}
case when {{ lane_tests }} > 0 then 100.0 * ({{ gaps }}) / nullif({{ total }}, 0) end
{%- endmacro %}

{# The least and the most that UNKNOWN tests allow. #}
{% macro disagree_min_pct(gaps, total, possible_tests, lane_tests) -%}
{{ disagree_pct(gaps, total ~ ' + ' ~ possible_tests, lane_tests) }}
{%- endmacro %}

{% macro disagree_max_pct(gaps, total, possible_gaps, possible_both, lane_tests) -%}
{{ disagree_pct(gaps ~ ' + ' ~ possible_gaps, total ~ ' + ' ~ possible_both, lane_tests) }}
{%- endmacro %}

{% macro agree_pct(disagree_pct) -%}
100 - ({{ disagree_pct }})
{%- endmacro %}

{# `passed` leaves out the tests that are UNKNOWN on CUDA, as CUDA's passes do. #}
{% macro passed_pct(passed, base_passed) -%}
100.0 * ({{ passed }}) / nullif({{ base_passed }}, 0)
{%- endmacro %}
