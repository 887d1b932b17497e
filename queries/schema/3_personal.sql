-- The imported lanes that joined main's history by `--date`. definitions/personal.sql reads it.
create table _team_imports (sha text, lane text, primary key (sha, lane)) without rowid;

insert into _team_imports
select distinct e.sha, e.lane from _executions e cross join _commits c on c.sha = e.sha
where e.job_id is null and c.kind = 'import' and c.position is not null;

create index _lanes_imported on _lanes (vendor) where vendor = 'import';

-- An all-tests CSV lists a whole run, with or without its shards.
update _executions set kind = 'csv' where job_id is null and kind is null and (name like '%.csv' or name like '%.csv.gz');
