{# How to read what ingest/store/ writes. docs/storage.md explains it. #}

{# The bytes 0 to 255 in order. SQLite has no function between a byte and its number. #}
{% macro every_byte() -%}
x'{% for number in range(256) %}{{ '%02x' % number }}{% endfor %}'
{%- endmacro %}

{# The item of a JSON array that a list names. Here and below, a position counts from 1, as SQL does. #}
{% macro item(array, list, position) -%}
json_extract({{ array }}, '$[' || (instr({{ every_byte() }}, nullif(substr({{ list }}, {{ position }}, 1), x'')) - 1) || ']')
{%- endmacro %}

{# Where a chunk's list of slots has this one, or 0. #}
{% macro position(slots, slot) -%}
instr({{ slots }}, substr({{ every_byte() }}, {{ slot }} + 1, 1))
{%- endmacro %}

{# The outcome in slot `t.slot` of the chunk `x`, whose usual outcomes are `usual`, with the list `numbers`. #}
{% macro result_outcome_id() -%}
coalesce(json_extract(x.exceptions, '$."' || t.slot || '"'), {{ item('usual.outcomes', 'numbers.codes', 't.slot + 1') }})
{%- endmacro %}

{% macro join_usual() -%}
cross join _usuals usual on usual.id = x.usual_id cross join _lists numbers on numbers.id = usual.numbers_id
{%- endmacro %}

{# The duration of a chunk's result. queries/staging/durations.py explains the digits. #}
{% macro seconds(chunk, position) -%}
cast(nullif(
        unicode(substr({{ chunk }}.low, {{ position }}, 1)) - 2
            + iif({{ chunk }}.high is null, 0, 50000 * (coalesce(unicode(substr({{ chunk }}.high, {{ position }}, 1)), 1) - 1)),
        -1
    ) / 1000.0 as real)
{%- endmacro %}

{#
    The rest describe the verdict in slot `t.slot` of `v`, a row of _verdicts whose list of sources is `sources`.
    They are subqueries because SQLite runs a join even when a count needs none of its columns.
#}

{% macro deciding_chunk(joins='') -%}
_chunks x {{ joins }} where x.id = {{ item('v.chunks', 'sources.codes', 't.slot + 1') }}
{%- endmacro %}

{% macro deciding_position() -%}
{{ position('(select codes from _lists where id = x.slots_id)', 't.slot') }}
{%- endmacro %}

{% macro alert(column) -%}
(select {{ column }} from _alerts where side_id = v.side_id and block_id = v.block_id and slot = t.slot)
{%- endmacro %}

{# Deciding changes an outcome only when the test failed or was flaky, and then _alerts has it. #}
{% macro verdict_outcome_id() -%}
coalesce({{ alert('outcome_id') }}, (
        select {{ result_outcome_id() }} from {{ deciding_chunk(join_usual()) }}
    ))
{%- endmacro %}

{% macro verdict_seconds() -%}
cast((select {{ seconds('x', deciding_position()) }} from {{ deciding_chunk() }}) as real)
{%- endmacro %}

{% macro verdict_execution_id() -%}
coalesce((select x.execution_id from {{ deciding_chunk() }}), {{ alert('execution_id') }})
{%- endmacro %}
