-- What did each job report?
-- One row per named test case element, with retries and jobs that do not count.
--
-- config: The job's own config.
select * from _result_rows
