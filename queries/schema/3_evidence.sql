-- Format 3 judges stored evidence by other rules, so every commit that still has its evidence is published again.
insert or ignore into _to_restate select sha from _commits where not pruned and sha in (select sha from _lanes);

-- A loss that names no file is now unsound, whatever its cause. Pruned commits are never judged again, so it is set here.
update _lanes set sound = 0
where exists (
    select 1 from _sides s cross join _losses l on l.side_id in (s.id, s.cuda_id)
    where s.sha = _lanes.sha and s.lane = _lanes.lane
        and l.expected and l.test_file is null and l.cause not in ('ended_early', 'pruned')
);

alter table _jobs add column runner_name text;
-- Earlier releases listed a run's jobs without keeping their machines, so the next ingest of it lists them again.
alter table _runs add column runners_listed integer not null default 0;
-- The list of commits asks each of them for these few jobs.
create index _jobs_missing_builds on _jobs (run_id) where build_lane is not null;

-- Whether this format's rules read the execution's log. Earlier ones did not check its lists of tests against the reports.
alter table _executions add column log_is_current integer not null default 0;
-- S3 was asked for a log that an earlier release read, and has no usable one. `sync` does not ask again.
alter table _executions add column log_is_gone integer not null default 0;
-- How an imported job ended, where GitHub said so. A job from CI has that in `_jobs`.
alter table _executions add column job_conclusion text;
-- JSON: what the log said before each file failed, and under "", before the job did.
alter table _executions add column last_words text;
-- JSON: each list of `-k` and `--deselect` terms in its log, with the files that it was applied to.
alter table _executions add column skip_lists text;
-- A JSON list of the node ids that the log shows passing after subtests. A skip of one in a report is a subtest's.
alter table _executions add column passes_with_subtests text;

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
