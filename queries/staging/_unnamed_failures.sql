-- The failed files and jobs that no failed verdict stands for. A job has no `test_file`.
select s.sha, s.lane, s.config, f.test_file, f.status, f.message, f.signature, e.job_id, f.cause, f.side_id, f.execution_id
from _sides s
cross join _other_failures f on f.side_id = s.id
cross join _executions e on e.id = f.execution_id
-- A file in which several tests died is still one row.
where f.test_file is null
    or f.rowid = (select min(rowid) from _other_failures where side_id = f.side_id and test_file = f.test_file)
