-- Which tests failed, and had they failed before?
-- `lane` and `before` are optional. Failures that CUDA does not share come first, and among them the new ones.
--
-- status_before: Its status on the commit `before`.
-- also_failing_in: The commit's other lanes that fail it.
select
    a.lane,
    a.config,
    a.test_file,
    a.test_class,
    a.test_name,
    a.status,
    a.cuda_status,
    {{ status_on('was', 'a') }} as status_before,
    a.also_failing_in,
    a.message,
    a.job_id
from _alert_rows a
left join _sides was on (was.sha, was.lane, was.config) = (:before, a.lane, a.config)
where a.sha = :sha and :lane in ('', a.lane) and not a.flaky
order by
    coalesce(a.cuda_status, '') in ('FAILED', 'ERROR'),
    coalesce(status_before, '') in ('FAILED', 'ERROR'),
    a.lane, a.config, a.test_file, a.test_class, a.test_name
