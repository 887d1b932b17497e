{# Whether the row `b` of _blamed_gaps is about the gap `g`. #}
{% macro blamed(b, g) -%}
({{ b }}.sha, {{ b }}.test_file, {{ b }}.test_class, {{ b }}.test_name) = ({{ g }}.sha, {{ g }}.test_file, {{ g }}.test_class, {{ g }}.test_name)
    and {{ b }}.message = coalesce({{ g }}.message, '') and {{ b }}.cause = coalesce({{ g }}.cause, '')
{%- endmacro %}

{# One column of the gap `g`'s site, such as `site` or `url`. Null when it has none. #}
{% macro of_site(column, g) -%}
cast(case when {{ g }}.sha in (select sha from _blames) then (
        select blamed.{{ column }} from _blamed_gaps blamed where {{ blamed('blamed', g) }}
    ) end as text)
{%- endmacro %}
