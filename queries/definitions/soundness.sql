{# Whether a side lost no more than named files. Trends and `latest` ask for this, since some file crashes on most commits.
   What a job that ended badly leaves unproved counts as named files, up to 1% of CUDA's tests in the config. #}
{% macro is_sound(side_id) -%}
not exists (
        select 1
        from _losses lost
        where lost.side_id = {{ side_id }} and lost.expected and case
            when lost.cause = 'ended_early' then 100 * lost.tests > (
                select base.tests from _sides own cross join _sides base on base.id = coalesce(own.cuda_id, own.id)
                where own.id = lost.side_id
            )
            else lost.test_file is null and lost.cause != 'pruned'
        end
    )
{%- endmacro %}
