-- How an imported job ended, where GitHub said so. A job from CI has that in `_jobs`.
alter table _executions add column job_conclusion text;
