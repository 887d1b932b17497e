-- Why a test is MISSED or UNKNOWN on a side. Look rows up by key.
select
    side_id,
    block_id,
    slot,
    cause,
    lane || ': ' || case cause
        when 'needs_more_gpus' then 'it was skipped, but a job with more GPUs that might have run it is missing'
        when 'earlier_failure' then 'it was skipped because an earlier test failed, so it never had its turn'
        when 'blocklisted' then 'the log says that its file is excluded on ROCm'
        when 'deselected' then 'it was ' || (select message from _outcomes where id = term_outcome_id)
        when 'excluded' then 'the log shows that run_test.py was told to exclude its file'
        when 'other_config' then 'it ran under ' || other_config
        when 'no_log' then 'it is in no report, and a job has no log to check for a crash'
        when 'file_not_run' then 'its file ran no test'
        when 'class_not_generated' then 'its file ran, without this class'
        when 'test_not_generated' then 'its class ran, without this test or parameter'
        when 'class_skipped' then 'its whole class was skipped' || coalesce(': ' || skip_message, '')
        when 'file_skipped' then 'its whole file was skipped' || coalesce(': ' || skip_message, '')
        when 'ended_early' then (
            select group_concat(detail, '; ')
            from _losses
            where side_id = explained.side_id and cause = 'ended_early' and test_file is explained.lost_file
        )
        else loss
    end as detail,
    job_id
from (
    select
        *,
        case
            when ran and no_turn then 'earlier_failure'
            when ran then 'needs_more_gpus'
            when loss_cause is not null then loss_cause
            when term_outcome_id then 'deselected'
            when skip_id then iif(skip_of_class, 'class_skipped', 'file_skipped')
            when blocklisted then 'blocklisted'
            when other_config is not null then 'other_config'
            when file_excluded then 'excluded'
            when unchecked then 'no_log'
            when class_ran then 'test_not_generated'
            when file_ran then 'class_not_generated'
            else 'file_not_run'
        end as cause
    from (
        select
            s.id as side_id,
            s.lane,
            s.unchecked,
            n.block_id,
            n.slot,
            loss.cause as loss_cause,
            loss.detail as loss,
            loss.job_id,
            loss.test_file as lost_file,
            (select outcome_id from _left_out_on_purpose where side_id = s.id and block_id = n.block_id and slot = n.slot)
                as term_outcome_id,
            exists (select 1 from _excluded_files where side_id = s.id and test_file = n.module) as file_excluded,
            skip.outcome_id as skip_id,
            skip.test_class is not null as skip_of_class,
            (select message from _outcomes where id = skip.outcome_id) as skip_message,
            {{ on_side('ran', 's.id', 'n') }} as ran,
            exists (select 1 from _losses where side_id = s.id and cause = 'earlier_failure' and test_file = n.test_file) as no_turn,
            {{ is_blocklisted('s', 'n.module') }} as blocklisted,
            (
                select other.config from _sides other
                where other.sha = s.sha and other.lane = s.lane and {{ on_side('ran', 'other.id', 'n') }}
            ) as other_config,
            {{ ran_any('s.id', 'id', 'n.class_id') }} as class_ran,
            {{ ran_any('s.id', 'file_id', 'n.file_id') }} as file_ran
        from _sides s
        cross join _names n
        left join _losses loss on loss.id = (select loss_id from _absences where side_id = s.id and class_id = n.class_id)
        left join _skipped_groups skip on skip.rowid = (
            select group_id from _group_skips where side_id = s.id and class_id = n.class_id
        )
    )
) explained
