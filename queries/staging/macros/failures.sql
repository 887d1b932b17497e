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
