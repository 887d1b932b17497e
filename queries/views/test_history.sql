-- How has a test fared?
-- One row per test, commit and lane, with MISSED and UNKNOWN where it has no verdict. Filter it by test. On a pruned
-- commit every test is UNKNOWN.
--
-- status: Its verdict, or MISSED or UNKNOWN.
-- lost_job_id: For UNKNOWN, the job whose evidence was lost.
select * from _test_history
