-- SQLite's `commit_diff`, for ClickHouse. Its meanings come from the same macros, and a test holds the two to the same rows.
-- It groups where SQLite joins, since ClickHouse then applies a filter on sha_a and sha_b before reading anything.

{# How the other commit would show this test, if it had no verdict for it. '' is a status with no row. #}
{% macro if_absent(class_ran) -%}
coalesce({{ absent_status(
        'arrayExists(loss -> ' ~ hides(
            'loss[1]',
            "loss[2] = ''",
            'has([v.test_file, v.module, v.flat_name], loss[2])',
            'hasAny(other.whole, [v.test_file, v.module])',
            class_ran,
        ) ~ ', other.lost)',
        '(other.subset = 1 or has(other.moved, v.test_file))',
    ) }}, '')
{%- endmacro %}

{# One commit's status for a test. Two sides with no file in common prove nothing missing. #}
{% macro shown(verdict, class_ran) -%}
{% set absent = 'if(' ~ class_ran ~ ', test.4, test.5)' -%}
multiIf({{ verdict }} != '', {{ verdict }}, no_shared_file and {{ absent }} = 'MISSED', 'UNKNOWN', {{ absent }})
{%- endmacro %}

{# The message of the term by which one commit's skip list leaves out a test that it misses, or null. #}
{% macro deselected(side) -%}
if({{ side }} = 'MISSED' and not has(list_{{ side }}.excluded, module), nullif(arrayFirst(
        term -> has(['', module], term.1) and arrayAll(word -> position(
            if(word < ' ', {{ node_id_text('module', 'test_class', 'test_name') }}, {{ keyword_text('module', 'test_class', 'test_name') }}),
            word
        ) > 0, term.3),
        list_{{ side }}.terms
    ).2, ''), null)
{%- endmacro %}

{% macro join_skip_list(side) -%}
any left join (
    select
        sha, lane as list_lane, config as list_config,
        JSONExtract(coalesce(skip_terms, '[]'), 'Array(Tuple(String, String, Array(String)))') as terms,
        JSONExtract(coalesce(excluded_files, '[]'), 'Array(String)') as excluded
    from {database}.diff_absences
) as list_{{ side }}
    on list_{{ side }}.sha = sha_{{ side }} and list_{{ side }}.list_lane = lane and list_{{ side }}.list_config = config
{%- endmacro %}

{% macro beside_the_other_commit() -%}
v.lane as lane,
    v.config as config,
    v.test_file as test_file,
    v.test_class as test_class,
    v.test_name as test_name,
    cast(assumeNotNull(v.status) as String) as status,
    v.message as message,
    assumeNotNull(v.module) as module,
    {{ if_absent('true') }} as absent_if_class_ran,
    {{ if_absent('false') }} as absent_otherwise,
    assumeNotNull(v.four_gpu = 1 and other.four_gpu = 0) as other_lacks_four
from {database}.diff_verdicts as v
all inner join (
    select
        *,
        -- A copy that format 1 pushed has no list of losses, and no proof that any absent test had its turn.
        JSONExtract(coalesce(losses, '[["lost_shard", ""]]'), 'Array(Array(String))') as lost,
        JSONExtract(coalesce(whole_files, '[]'), 'Array(String)') as whole,
        JSONExtract(coalesce(moved_files, '[]'), 'Array(String)') as moved
    from {database}.diff_absences
) as other on other.lane = v.lane and other.config = v.config
{%- endmacro %}

select
    sha_a,
    sha_b,
    lane,
    config,
    test_file,
    test_class,
    test_name,
    {{ diff_columns('a', 'b', change_with_skip_lists('a', 'b', deselected('a') ~ ' is not null', deselected('b') ~ ' is not null', change('a', 'b')), 'four_gpus_on_one_side') }},
    coalesce({{ deselected('a') }}, said_a) as message_a,
    coalesce({{ deselected('b') }}, said_b) as message_b,
    -- It pairs no tests that moved: each is `removed` under one name and `added` under the other.
    cast(null as Nullable(String)) as old_test_file,
    cast(null as Nullable(String)) as old_test_class,
    cast(null as Nullable(String)) as old_test_name
from (
    -- One row for each test that differs.
    select
        sha_a, sha_b, lane, config,
        class.1 as test_file,
        class.2 as test_class,
        test.1 as test_name,
        {{ shown('test.2', 'class.3') }} as a,
        {{ shown('test.3', 'class.4') }} as b,
        test.6 as four_gpus_on_one_side,
        test.7 as said_a,
        test.8 as said_b,
        class.6 as module
    from (
        -- One row for each config, to see whether its two sides have a file in common.
        select
            sha_a, sha_b, lane, config,
            max(class_ran_a) and max(class_ran_b)
                and uniqExact(test_file) = uniqExactIf(test_file, class_ran_a) + uniqExactIf(test_file, class_ran_b)
                as no_shared_file,
            groupArrayIf((test_file, test_class, class_ran_a, class_ran_b, tests, module), notEmpty(tests)) as classes
        from (
            -- One row for each class, since a run that picks its tests is judged by class.
            select
                sha_a, sha_b, lane, config, test_file, module, test_class,
                max(verdict_a != '') as class_ran_a,
                max(verdict_b != '') as class_ran_b,
                groupArrayIf(
                    (test_name, verdict_a, verdict_b, if_class_ran, otherwise, only_four, said_a, said_b),
                    verdict_a != verdict_b
                ) as tests
            from (
                -- One row for each test. `if_class_ran` and `otherwise` matter only when one commit has no verdict.
                select
                    sha_a, sha_b, lane, config, test_file, module, test_class, test_name,
                    maxIf(status, is_a) as verdict_a,
                    maxIf(status, not is_a) as verdict_b,
                    max(absent_if_class_ran) as if_class_ran,
                    max(absent_otherwise) as otherwise,
                    max(other_lacks_four) as only_four,
                    maxIf(message, is_a) as said_a,
                    maxIf(message, not is_a) as said_b
                from (
                    select v.sha as sha_a, other.sha as sha_b, 1 as is_a, {{ beside_the_other_commit() }}
                    union all
                    select other.sha as sha_a, v.sha as sha_b, 0 as is_a, {{ beside_the_other_commit() }}
                )
                where sha_a != sha_b
                group by sha_a, sha_b, lane, config, test_file, module, test_class, test_name
            )
            group by sha_a, sha_b, lane, config, test_file, module, test_class
        )
        group by sha_a, sha_b, lane, config
    )
    array join classes as class
    array join class.5 as test
) as differing
{{ join_skip_list('a') }}
{{ join_skip_list('b') }}
where a != b and a != '' and b != ''
