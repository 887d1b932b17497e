alter table _triage add column seen text not null default '[]';    -- JSON: the ids of the entries that it took over from
alter table _triage add column rivals text not null default '[]';  -- JSON: the values that lost a conflict to it

-- Merges now name conflicts, so the triage file is compared with the database once more.
delete from _settings where name = 'triage_file_digest';
