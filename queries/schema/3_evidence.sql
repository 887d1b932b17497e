-- Whether this format's rules read the execution's log. Earlier ones did not check its lists of tests against the reports.
alter table _executions add column log_is_current integer not null default 0;

-- The files that ran by a log and have no report were worked out when asked for. The roll call stores them as incidents.
insert into _incidents (execution_id, from_log, kind, message, test_file)
select e.id, 1, 'missing_report', 'the log shows that it ran, but it has no report', file.value
from _executions e
cross join json_each(ifnull(e.unreported, '[]')) file
where e.reports and not e.pruned and not exists (
    select 1 from _reports r cross join _files f on f.id = r.file_id
    where r.execution_id = e.id and r.results and f.module = file.value
) and not exists (
    select 1 from _incidents
    where execution_id = e.id and kind = 'damaged_report'
        and (test_file = file.value or substr(test_file, 1, length(file.value) + 6) in (file.value || '_dist-', file.value || '_-init'))
);

-- Format 2 could take a slice's first pass for all of it. That matters only where run_test.py was cut off, so its proof
-- stands where the log ends with a failed file and nothing worse.
update _executions
set slices = null
where has_log and not pruned
    and iif(job_id is null, ended_badly, (select conclusion from _jobs where id = job_id) = 'failure')
    and not ifnull(
        ending glob 'ended after * (* failed*)' and (ending not glob '*exit code*' or ending glob '*exit code 1)'), 0
    );
