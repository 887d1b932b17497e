-- A JSON list of the node ids that the log shows passing after subtests. A skip of one in a report is a subtest's.
alter table _executions add column passes_with_subtests text;
