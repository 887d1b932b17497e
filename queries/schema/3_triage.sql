alter table _triage add column seen text not null default '[]';    -- JSON: the ids of the entries that it took over from
alter table _triage add column rivals text not null default '[]';  -- JSON: the values that lost a conflict to it

-- Merges now name conflicts, so the triage file is compared with the database once more.
delete from _settings where name = 'triage_file_digest';

-- A user's list used to replace the built-in one, and now adds to it. The next writer rewords their rules to mean the same.
insert into _settings (name, value) select 'own_lists_replace', '1' from _settings where name = 'own_rules' and value != '';
delete from _settings where name = 'rules' and exists (select 1 from _settings where name = 'own_lists_replace');

-- The patches and pull requests' texts that `unskip` wrote. It replaces no other file.
create table _patch_files (name blob, digest text, primary key (name, digest)) without rowid;

-- What the site's condition reads: `rocm` alone, an `architecture`, a `version`, or `unknown`. Null from earlier releases.
alter table _sites add column condition text;
