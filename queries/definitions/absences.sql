{# Whether one loss makes a test with no verdict UNKNOWN. SQLite and ClickHouse both get this. kinds.py lists the causes. #}
{% macro hides(cause, whole_config, names_file, file_is_whole, class_ran) -%}
case
        when {{ cause }} = 'ended_early' then (({{ whole_config }}) or ({{ names_file }})) and not ({{ file_is_whole }})
        when {{ cause }} = 'not_picked' then not ({{ class_ran }})
        when {{ cause }} = 'earlier_failure' then false
        else ({{ whole_config }}) or ({{ names_file }})
    end
{%- endmacro %}

{# Whether a loss hides all of its file or config, and not just what the other evidence leaves unproved. #}
{% macro is_outright(cause) -%}
{{ cause }} not in ('ended_early', 'not_picked', 'earlier_failure')
{%- endmacro %}

{# Whether two rows of _sides both have verdicts, and none in one file. Then neither proves a test missing. SQLite only. #}
{% macro share_no_file(a, b) -%}
({{ a }}.tests > 0 and {{ b }}.tests > 0 and not exists (
        select 1
        from _verdicts own
        cross join _blocks own_block on own_block.id = own.block_id
        cross join _classes own_class on own_class.id = own_block.class_id
        where own.side_id = {{ a }}.id and {{ ran_any(b ~ '.id', 'file_id', 'own_class.file_id') }}
    ))
{%- endmacro %}
