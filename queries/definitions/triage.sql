{# The `value` or `updated_at` of the entry that holds for a test, or null. `test` is its file, class and name, and `field` is SQL.
   Of an entry for that config and one for every config, the newer wins. With neither, its latest former name's holds.
   `max` picks the row that the bare column is read from. `order by` and `in` would each build a table for every test. #}
{% macro of_entry(column, test, config, field) -%}
coalesce((
            select iif(max(own.updated_at || own.config) is null, null, own.{{ column }}) from _triage own
            where (own.test_file, own.test_class, own.test_name) = ({{ test|join(', ') }})
                and own.field = {{ field }} and +own.config in ('', {{ config }})
        ), (
            select own.{{ column }} from _former_names was
            cross join _triage own on (own.test_file, own.test_class, own.test_name) = (was.old_file, was.old_class, was.old_name)
            where (was.test_file, was.test_class, was.test_name) = ({{ test|join(', ') }})
                and own.field = {{ field }} and own.config in ('', {{ config }})
            order by was.until desc, own.updated_at desc, own.config desc
        ))
{%- endmacro %}

{# What a person has said of a test, or null. `test` names a row with a test's columns and its config. #}
{% macro triage_value(test, field) -%}
nullif({{ of_entry('value', (test ~ '.test_file', test ~ '.test_class', test ~ '.test_name'), test ~ '.config', "'" ~ field ~ "'") }}, '')
{%- endmacro %}

{# The same for a failure. `test` is its file, class and name. Of its test's entry and its signature's, the newer wins.
   A cleared entry leaves the other in force. #}
{% macro failure_triage_value(test, config, signature, field) -%}
(
            select said.value from (
                select {{ of_entry('value', test, config, field) }} as value, {{ of_entry('updated_at', test, config, field) }} as updated_at
                union all
                select shared.value, shared.updated_at from _triage shared
                where (shared.test_file, shared.test_class, shared.test_name, shared.field) = ('', 'signature', {{ signature }}, {{ field }})
            ) said
            where said.value != ''
            order by said.updated_at desc
        )
{%- endmacro %}
