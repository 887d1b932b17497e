{# Whether a column is one of :config, which is a list with commas, or blank for all. #}
{% macro in_configs(column) -%}
(:config = '' or instr(',' || :config || ',', ',' || {{ column }} || ','))
{%- endmacro %}
