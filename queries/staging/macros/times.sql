{# How long each test file took in each shard that counts, of the reports that `condition` keeps.
   The ranks of a torchrun run side by side, so the slowest counts. A file's backends run in turn, so they add up. #}
{% macro file_times(condition) -%}
select
        sha, lane, config, verdict_config, shard, max(total) as total, module, sum(seconds) as seconds, sum(results) as results
    from (
        select sha, lane, config, verdict_config, shard, total, module, max(seconds) as seconds, max(results) as results
        from (
            select
                sha, lane, config, verdict_config, coalesce(shard, 1) as shard, total, module, test_file,
                sum(test_seconds) as seconds, sum(results) as results
            from reports
            where counted and results and {{ condition }}
            group by sha, lane, config, verdict_config, 5, test_file, rank
        )
        group by sha, lane, config, verdict_config, shard, test_file
    )
    group by sha, lane, config, verdict_config, shard, module
{%- endmacro %}

{# The same over all shards, for :sha and the commits `others`: on :lane and on CUDA, in :config. #}
{% macro file_totals(others, condition='true') -%}
select sha, lane, verdict_config as config, module as test_file, sum(seconds) as seconds, sum(results) as results
    from ({{ file_times('sha in (:sha, ' ~ others ~ ') and ' ~ condition ~ " and (:lane = '' or lane in (:lane, 'cuda'))") }})
    where {{ in_configs('verdict_config') }}
    group by sha, lane, verdict_config, module
{%- endmacro %}
