{# Whether the rows `a` and `b` are about one test. #}
{% macro same_test(a, b) -%}
({{ a }}.config, {{ a }}.test_file, {{ a }}.test_class, {{ a }}.test_name) = ({{ b }}.config, {{ b }}.test_file, {{ b }}.test_class, {{ b }}.test_name)
{%- endmacro %}

{# The `status` or `message` that the test of the row `test` had on a commit and lane. #}
{% macro of_test(column, sha, lane, test) -%}
(select {{ column }} from test_history h where (h.sha, h.lane) = ({{ sha }}, {{ lane }}) and {{ same_test('h', test) }})
{%- endmacro %}

{# The config under which a job's file is judged, as identity.verdict_config gives it. #}
{% macro verdict_config(config, test_file) -%}
iif({{ config }} = 'distributed_4gpu' or ({{ config }} = 'default' and {{ test_file }} glob 'distributed.*'), 'distributed', {{ config }})
{%- endmacro %}

{# What landed between the `last_passed_sha` and the `since_sha` of a gap or failure. #}
{% macro compare_url(row) -%}
'https://github.com/' || (select value from _settings where name = 'repo')
        || '/compare/' || iif(length({{ row }}.since_sha) = 40, {{ row }}.last_passed_sha, null) || '...' || {{ row }}.since_sha
{%- endmacro %}
