{# The one grouping of a commit's gaps. `keys` maps each column that names a group to its value, and lanes are never added together.
   SQLite works out even the figures that nothing reads, so `figures` adds those that are wanted, and `weighed` guards the slow ones. #}
{% macro gap_groups(keys, condition, figures={}, weighed='true') -%}
select
    sha,
    lane,
    {% for name, value in keys.items() %}{{ value }} as {{ name }},
    {% endfor %}count(*) as gaps,
    {% for name, figure in figures.items() %}{{ figure }} as {{ name }},
    {% endfor %}
    {{ disagree_pct(
        'sum(config in ' ~ headline_configs ~ ')', '(select cuda_total from lanes l where l.sha = :sha and l.lane = g.lane)'
    ) }} as agree_points,
    total(case when {{ weighed }} then cuda_seconds end) / 60 as gpu_minutes,
    count(distinct case when {{ weighed }} then test_file end) as files,
    min(case when {{ weighed }} then test_file || '::' || test_name end) as example
from gaps g
where {{ condition }}
group by {{ range(2, keys|length + 3)|join(', ') }}
{%- endmacro %}
