-- Tells this database's backups from another's. Those taken before this step have no id.
insert into _settings values ('database_id', lower(hex(randomblob(16))));
insert into _settings select 'began_without_id', '1' where exists (select 1 from _commits);

-- The commits that a prune kept whole for their week. No later prune takes them, however they are judged by then.
create table _kept_commits (sha text primary key) without rowid;

-- Earlier releases did not record them. In each week that they pruned, they are what was left up to the newest pruned
-- commit, and the first one after it: any between the two would have been pruned.
insert into _kept_commits
with
    newest as (select max(committed_at) as pruned_at from _commits where pruned),
    whole as (
        select c.sha, c.committed_at, c.branch, c.position, c.committed_at <= pruned_at as passed_over,
            c.ingested_at is null or exists (select 1 from _executions where sha = c.sha and job_id is null) as spared
        from _commits c, newest
        where not c.pruned and c.position is not null and c.kind != 'import'
            and (c.branch, date(c.committed_at, 'weekday 0')) in (
                select branch, date(committed_at, 'weekday 0') from _commits where pruned
            )
    )
select sha from whole c
where passed_over or not exists (
    select 1 from whole where branch = c.branch and position < c.position and not passed_over and not spared
);
