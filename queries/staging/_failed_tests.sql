-- The rows of `failures` that are of a test.
{# No join, so that only a query that reads it pays. #}
{% macro of_start(column) -%}
cast((
        select began.{{ column }} from _failure_changes began
        where (began.branch, began.lane, began.config, began.block_id, began.slot) = (c.branch, a.lane, a.config, a.block_id, a.slot)
            and began.position <= c.position and began.was is null
        order by began.position desc
    ) as text)
{%- endmacro %}
{% set named = ('a.test_file', 'a.test_class', 'a.test_name') -%}
select
    a.sha, a.lane, a.config, a.test_file, a.test_class, a.test_name, a.status, a.cuda_status, a.message, a.signature, a.exception,
    {{ of_start('sha') }} as since_sha,
    {{ of_start('passed_sha') }} as last_passed_sha,
    a.job_id,
    (select runner_name from _jobs where id = a.job_id) as runner_name,
    {{ owned(named, 'a.config', 'a.signature', 'a.message') }},
    a.block_id,
    a.slot
from _alert_rows a
join _commits c on c.sha = a.sha
{{ join_entered(named, 'a.signature') }}
where not a.flaky
