{# Whether the commit :new_since surely lacked the failure in row `f`: that test, with that signature. #}
{% macro is_new_failure() -%}
(
    select t.status is not 'UNKNOWN' and (select signature from _outcomes where id = t.outcome_id and status = t.status) is not f.signature
    from _sides s
    cross join _names n on (n.test_file, n.test_class, n.test_name) = (f.test_file, f.test_class, f.test_name)
    cross join _sides own on (own.sha, own.lane, own.config) = (f.sha, f.lane, f.config)
    {{ join_partner('moved', 'own.id', 's.id', 'n.block_id', 'n.slot') }}
    cross join _test_statuses t
        on t.side_id = s.id and t.block_id = coalesce(moved.block_id, n.block_id) and t.slot = coalesce(moved.slot, n.slot)
    where (s.sha, s.lane, s.config) = (:new_since, f.lane, f.config)
)
{%- endmacro %}

{# The blocks in which the row `side` has a failure, as a table. As `in`, it would read every failure: this seeks from block to block. #}
{% macro red_blocks(side) -%}
json_each((select json_group_array(block_id) from (select distinct block_id from _alerts where side_id = {{ side }}.id and {{ side }}.failed)))
{%- endmacro %}

{# A failure's assignee by the owner rules. Here and below, `test` is a file, class and name. #}
{% macro by_owner_rules(test, message) -%}
{% set file, class, name = test -%}
(
        select w.assignee from _failure_owners w
        where (w.test_name, w.test_class, w.test_file, w.message)
            = ({{ name }}, {{ class }}, coalesce({{ file }}, ''), coalesce({{ message }}, ''))
    )
{%- endmacro %}

{# Whether triage may have an entry for a failure. Joined, so that it is worked out once for all fields. #}
{% macro join_entered(test, signature) -%}
cross join _either entered on entered.is_b = (
    exists (select 1 from _triage e where (e.test_file, e.test_class, e.test_name) = ({{ test|join(', ') }}))
    or {{ test[2] }} in (select test_name from _former_names)
    or ifnull({{ signature }}, '') in (select test_name from _triage where (test_file, test_class) = ('', 'signature'))
)
{%- endmacro %}

{# A failure's columns of triage, after `join_entered`. #}
{% macro owned(test, config, signature, message) -%}
{%- macro said(field) %}case when entered.is_b then {{ failure_triage_value(test, config, signature, field) }} end{% endmacro -%}
cast(coalesce({{ said("'assignee'") }}, {{ by_owner_rules(test, message) }}) as text) as assignee,
    cast(coalesce({{ said("'state'") }}, 'open') as text) as state,
    cast({{ said("'ticket'") }} as text) as ticket,
    cast({{ said("'comments'") }} as text) as comments,
    cast(case when entered.is_b then exists (
        select 1 from json_each('["ticket", "assignee", "state", "comments", "skip_reason", "review_by"]') any_field
        where {{ failure_triage_value(test, config, signature, 'any_field.value') }} is not null
    ) else 0 end as integer) as triaged
{%- endmacro %}
