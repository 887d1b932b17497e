{# Whether a row of _lanes is a run from outside trunk, which is in none of the team's figures and appears when asked for.
   That is any import, unless it joined main's history by its date, or the database holds nothing but imports. #}
{% macro is_personal(lane) -%}
({{ lane }}.vendor = 'import'
        and not exists (select 1 from _team_imports t where t.sha = {{ lane }}.sha and t.lane = {{ lane }}.lane)
        and exists (select 1 from _commits where kind != 'import'))
{%- endmacro %}

{# Whether a row with a `sha` and a `lane` is in _lanes_aside. #}
{% macro is_aside(row) -%}
exists (select 1 from _lanes_aside aside where aside.sha = {{ row }}.sha and aside.lane = {{ row }}.lane)
{%- endmacro %}
