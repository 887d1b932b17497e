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
            k.id as block_id,
            t.slot,
            loss.cause as loss_cause,
            loss.detail as loss,
            loss.job_id,
            loss.test_file as lost_file,
            (select outcome_id from _left_out_on_purpose where side_id = s.id and block_id = k.id and slot = t.slot)
                as term_outcome_id,
            exists (select 1 from _excluded_files where side_id = s.id and test_file = f.module) as file_excluded,
            skip.outcome_id as skip_id,
            skip.test_class is not null as skip_of_class,
            (select message from _outcomes where id = skip.outcome_id) as skip_message,
            (select ran from _test_statuses where side_id = s.id and block_id = k.id and slot = t.slot) as ran,
            exists (select 1 from _losses where side_id = s.id and cause = 'earlier_failure' and test_file = f.name) as no_turn,
            exists (
                select 1
                from _executions e
                cross join _incidents i on i.execution_id = e.id
                where e.sha = s.sha and e.lane = s.lane and e.counted and i.kind = 'blocklisted' and i.test_file = f.module
            ) as blocklisted,
            (
                select other.config
                from _sides other
                where other.sha = s.sha
                    and other.lane = s.lane
                    and (select ran from _test_statuses where side_id = other.id and block_id = k.id and slot = t.slot)
            ) as other_config,
            exists (
                select 1
                from _blocks sibling
                cross join _verdicts v on v.side_id = s.id and v.block_id = sibling.id
                where sibling.class_id = c.id
            ) as class_ran,
            exists (
                select 1
                from _classes cousin
                cross join _blocks sibling on sibling.class_id = cousin.id
                cross join _verdicts v on v.side_id = s.id and v.block_id = sibling.id
                where cousin.file_id = f.id
            ) as file_ran
        from _sides s
        cross join _blocks k
        cross join _tests t on t.block_id = k.id
        cross join _classes c on c.id = k.class_id
        cross join _files f on f.id = c.file_id
        left join _losses loss on loss.id = (select loss_id from _absences where side_id = s.id and class_id = c.id)
        left join _skipped_groups skip on skip.rowid = (
            select group_id from _group_skips where side_id = s.id and class_id = c.id
        )
    )
) explained
