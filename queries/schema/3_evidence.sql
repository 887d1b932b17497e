-- Whether this format's rules read the execution's log. Earlier ones did not check its lists of tests against the reports.
alter table _executions add column log_is_current integer not null default 0;
