-- How long did each test file take in each job?
-- One row per suite of a report and test file.
--
-- config: The job's own config.
-- verdict_config: The config that its tests are judged under.
-- shard: The job's shard number.
-- results: Its test cases.
-- test_seconds: The sum of its test cases' times.
-- suite_seconds: The suite's own time, with set-up and retries.
select * from _report_rows
