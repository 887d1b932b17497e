{# What a run's skip list does to a test. #}

{# What a `-k` term is looked for in. As in pytest, it is any part of a folder, file, class or name, in any letter case. #}
{% macro keyword_text(module, test_class, test_name) -%}
lower(replace({{ module }}, '.', ' ') || '.py ' || {{ test_class }} || ' ' || {{ test_name }})
{%- endmacro %}

{# What a `--deselect` term is looked for in. It is the start of the node id, which a tab marks. #}
{% macro node_id_text(module, test_class, test_name) -%}
char(9) || {{ module }} || '::' || coalesce(nullif(replace({{ test_class }}, '.', '::'), '') || '::', '') || {{ test_name }}
{%- endmacro %}

{# The outcome of the term that leaves a test out, or null. The limit of -1 keeps SQLite from building the texts for each term. #}
{% macro deselecting(side_id, module, test_class, test_name) -%}
case when exists (select 1 from _skip_lists where side_id = {{ side_id }}) then (
        select term.outcome_id
        from (
            select
                {{ keyword_text(module, test_class, test_name) }} as names,
                {{ node_id_text(module, test_class, test_name) }} as node_id
            limit -1
        ) test
        cross join _skip_lists list on list.side_id = {{ side_id }} and list.test_file in ('', {{ module }})
        cross join _skip_terms term on term.side_id = list.side_id and term.list = list.list
        where instr(iif(term.needle < ' ', test.node_id, test.names), term.needle)
            and not exists (select 1 from json_each(term.other_needles) word where not instr(test.names, word.value))
        limit 1
    ) end
{%- endmacro %}

{# A side's terms in the order in which `deselecting` tries them, for another database to do the same. #}
{% macro skip_terms_as_json(side_id) -%}
(
        select json_group_array(json_array(list.test_file, o.message, json(json_insert(term.other_needles, '$[#]', term.needle))))
        from _skip_lists list
        cross join _skip_terms term on term.side_id = list.side_id and term.list = list.list
        cross join _outcomes o on o.id = term.outcome_id
        where list.side_id = {{ side_id }}
    )
{%- endmacro %}

{# Whether a gap's term names it: its class or file, or its name with or without the device, dtype and parameters. #}
{% macro named_by_term() -%}
{% set stem = "substr(test_name, 1, instr(test_name || '[', '[') - 1)" -%}
(term glob '*.py' or term glob '*/' or exists (
        select 1
        from json_each(json_array(
            test_class, test_name, {{ stem }}, replace({{ stem }} || ' ', '_' || dtype || ' ', ''),
            replace({{ stem }} || ' ', '_cuda' || coalesce('_' || dtype, '') || ' ', ''),
            replace({{ stem }} || ' ', '_cpu' || coalesce('_' || dtype, '') || ' ', '')
        )) name
        where substr('::' || replace(rtrim(term, ')'), ' ', '::'), -2 - length(name.value)) = '::' || name.value collate nocase
    ))
{%- endmacro %}

{# To a diff, a deselected test is skipped, and neither removed nor added. #}
{% macro change_with_skip_lists(a, b, deselected_a, deselected_b, change) -%}
case
        when {{ change }} = 'removed' and {{ deselected_b }} then case when {{ a }} = 'SKIPPED' then 'changed' else 'newly_skipped' end
        when {{ change }} = 'added' and {{ deselected_a }} then case when {{ b }} = 'PASSED' then 'unskipped' else 'changed' end
        else {{ change }}
    end
{%- endmacro %}
