{# What a person has said of a test, or null. `test` names a row with a test's columns and its config.
   Of an entry for that config and one for every config, the newer wins. #}
{% macro triage_value(test, field) -%}
(
            select nullif(said.value, '') from _triage said
            where (said.test_file, said.test_class, said.test_name) = ({{ test }}.test_file, {{ test }}.test_class, {{ test }}.test_name)
                and said.field = '{{ field }}' and said.config in ('', {{ test }}.config)
            order by said.updated_at desc, said.config desc
        )
{%- endmacro %}

{# The same for a failure. `test` is its file, class and name. Of its test's entry and its signature's, the newer wins.
   A cleared entry leaves the other in force. #}
{% macro failure_triage_value(test, config, signature, field) -%}
(
            select said.value from (
                select * from (
                    select own.value, own.updated_at from _triage own
                    where (own.test_file, own.test_class, own.test_name) = ({{ test|join(', ') }})
                        and own.field = '{{ field }}' and own.config in ('', {{ config }})
                    order by own.updated_at desc, own.config desc
                    limit 1
                )
                union all
                select shared.value, shared.updated_at from _triage shared
                where (shared.test_file, shared.test_class, shared.test_name, shared.field) = ('', 'signature', {{ signature }}, '{{ field }}')
            ) said
            where said.value != ''
            order by said.updated_at desc
        )
{%- endmacro %}
