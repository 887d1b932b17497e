-- A user's list used to replace the built-in one, and now adds to it. The next writer rewords their rules to mean the same.
insert into _settings (name, value) select 'own_lists_replace', '1' from _settings where name = 'own_rules' and value != '';
delete from _settings where name = 'rules' and exists (select 1 from _settings where name = 'own_lists_replace');
